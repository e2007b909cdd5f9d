"""The monitor that an application holds, and which processors of one forget set share one."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from prometheus_client import REGISTRY, CollectorRegistry

from kbench_otel.errors import InputError
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher
from kbench_otel.monitor.counters import log
from kbench_otel.monitor.exits import Hooks, unwatch, watch
from kbench_otel.monitor.runtime import GivenSet, OnFinding, Runtime, Startup, origin, resolve
from kbench_otel.monitor.settings import Settings, variable
from kbench_otel.monitor.workers import RUN_VARIABLE
from kbench_otel.record import Record
from kbench_otel.report.prometheus import show_in
from kbench_otel.report.snapshot import Snapshot
from kbench_otel.verdicts import Count

_T = TypeVar("_T")


class LeakMonitor:
    """Owns the queue, the worker and the outputs. Bad settings raise `InputError` here, and nothing raises later.

    `forget_set` is the path of a file or a folder, or a list of them.
    The metrics go to `metrics_port`, to `registry`, or with neither to prometheus-client's default registry.
    `on_finding` is called with each finding, on a thread of ours. The other keywords are the fields of `Settings`.
    `live=False` is for records that come in any order, as they do to the receiver. With `patient=True`, a forget set
    that cannot be read does not raise: records are held in the queue until it can.
    """

    _shared: ClassVar[list["LeakMonitor"]] = []

    def __init__(
        self,
        forget_set: GivenSet = None,
        *,
        registry: CollectorRegistry | None = None,
        on_finding: OnFinding | None = None,
        live: bool = True,
        patient: bool = False,
        **settings: Any,
    ) -> None:
        if not (on_finding is None or callable(on_finding)):
            raise InputError("on_finding: must be a function that takes a finding.")
        if not (registry is None or hasattr(registry, "register")):
            raise InputError("registry: must be a prometheus_client.CollectorRegistry.")
        self.settings = resolve(forget_set, settings)
        self._startup = Startup(forget_set, self.settings, live=live, patient=patient)
        self._requests: list[_Wish] = []
        self._holders: set[object] = {self}  # Whoever made it, and may go on to give it to other processors.
        self._last_words: list[Callable[[], object]] = []
        self._closing = threading.RLock()
        self._closing_since: float | None = None
        self._closed = False
        self._registries: list[CollectorRegistry] = []
        self._runtime = Runtime(self._startup, self.settings.metrics_port)
        self._runtime.start()
        self._add_outputs(REGISTRY if registry is None and self.settings.metrics_port is None else registry, on_finding)
        self._hooks = Hooks(self._restart, self._hurry, self._stop)
        watch(self._hooks)
        # The first self-test is over before the first scrape, and before a fork could catch it in an import.
        self._runtime.wait_for_scan(time.monotonic() + 2)

    @classmethod
    def shared(
        cls,
        forget_set: GivenSet = None,
        *,
        signal: str | None = None,
        registry: CollectorRegistry | None = None,
        on_finding: OnFinding | None = None,
        patient: bool = False,
        **settings: Any,
    ) -> "LeakMonitor":
        """For a processor of this `signal`: a running monitor of this forget set that suits it, or else a new one."""
        given = frozenset(name for name, value in settings.items() if value is not None)
        request = _Wish(signal, resolve(forget_set, settings), registry, on_finding, given)
        others = [each for each in cls._shared if each._startup.origin == origin(forget_set, request.settings)]
        if monitor := next((each for each in reversed(others) if each._suits(request)), None):
            monitor._add_outputs(registry, on_finding)
        else:
            monitor = cls(forget_set, registry=registry, on_finding=on_finding, patient=patient, **settings)
            monitor._holders.clear()
            cls._shared.append(monitor)
            if others and request.meant_to_join(others[-1]._requests):
                log.warning(
                    "kbench-otel: Processors with different settings do not share a monitor. Give both the same."
                )
        if request not in monitor._requests:
            monitor._requests.append(request)
        return monitor

    @property
    def matcher(self) -> Matcher:
        return self._startup.loader.loaded.matcher

    @property
    def tuning(self) -> Tuning:
        return self._startup.loader.loaded.tuning

    @property
    def metrics_port(self) -> int | None:
        """The port that is really served, by this process or another of the run."""
        return self._runtime.port.bound if self._runtime.port else None

    def submit(self, item: _T, convert: Callable[[_T], Record | None], size: int) -> bool:
        """Queue an item of about `size` bytes, which the worker will convert. False if it was shed, and counted."""
        if self._runtime.backlog.put(item, convert, size):
            return True
        self._runtime.counters.shed(item)
        return False

    def offer(self, records: Sequence[Record], size: int) -> bool:
        """Queue all the records or none. A refusal is not counted as shed, since the sender may try again."""
        if not (is_taken := self._runtime.backlog.put_all(records, size)):
            self.note_refusal()
        return is_taken

    def note_refusal(self) -> None:
        """Count a batch that was turned away for lack of room. `offer` counts its own."""
        self._runtime.note_refusal()

    def count(self, count: Count, amount: int = 1) -> None:
        self._runtime.counters.count(count, amount)

    def trouble(self, part: str, error: BaseException | None = None) -> None:
        """Count a failure of ours, and log the first of its kind. The exception's text is left out."""
        self._runtime.counters.trouble(part, error)

    def snapshot(self) -> Snapshot:
        """The total over all the workers of this run."""
        return self._runtime.slot.total()

    def force_flush(self, timeout_millis: float | None = 30000) -> bool:
        """Scan what is queued, and hand the findings to every output. False if the time ran out first."""
        seconds = 30 if timeout_millis is None else timeout_millis / 1000  # The SDK's own processors take None.
        return self._closed or self._runtime.flush(time.monotonic() + seconds)

    def hold(self) -> Callable[[], None]:
        """For each of several users. Its result is that user's `shutdown`: each settles all, and the last stops us."""

        def release() -> None:
            self._holders.discard(release)
            if not self._holders:
                self.shutdown()
            elif not self._closed:
                self._runtime.settle(time.monotonic() + self.settings.exit_timeout)

        if self._closed:
            log.warning("kbench-otel: NOT WATCHING: a processor was given a monitor that has been shut down.")
        self._holders.add(release)
        return release

    def on_shutdown(self, callback: Callable[[], object]) -> None:
        """Have `callback` called after the last scan, in whichever way the process ends."""
        self._last_words.append(callback)

    def shutdown(self) -> None:
        """Scan what is queued and settle every trace, within `exit_timeout`. What comes later is shed."""
        self._stop(abruptly=False)

    def _stop(self, abruptly: bool) -> None:
        if self._runtime.pid != os.getpid():  # Forked behind Python's back, so the runtime is the parent's.
            return
        with self._closing:
            if self in self._shared:
                self._shared.remove(self)
            # SIGTERM can bring this thread here again while it waits, and the process then ends when that call does.
            start = self._closing_since = self._closing_since or time.monotonic()
            with self._runtime.counters.guard("shutdown"):
                self._runtime.finish(start, self.settings.exit_timeout, abruptly=abruptly)
            if not self._closed:
                self._closed = True
                for step in (self._leave_counts, self._startup.close, *self._last_words):
                    with self._runtime.counters.guard("shutdown"):
                        step()
            unwatch(self._hooks)

    def _hurry(self) -> None:
        if not self._closed and self._runtime.pid == os.getpid():
            with suppress(Exception):  # Under gevent, a signal handler may not wait. The runtime hurries all the same.
                self._runtime.hurry(time.monotonic() + self.settings.exit_timeout)

    def _restart(self) -> None:
        """What was queued and counted is the parent's, so the child starts from nothing."""
        parents = self._runtime
        parents.disown()
        self._closing = threading.RLock()
        if self._closing_since:
            unwatch(self._hooks)
            return
        self._runtime = Runtime(self._startup, parents.port.number if parents.port else None)
        with self._runtime.counters.guard("fork"):
            self._runtime.start()

    def _suits(self, request: "_Wish") -> bool:
        is_used = bool(self.snapshot().value("records_total"))
        return request.can_join(self._requests, is_used=is_used) and self._runtime.reload()

    def _add_outputs(self, registry: CollectorRegistry | None, callback: OnFinding | None) -> None:
        if registry is not None and registry not in self._registries:
            self._registries.append(registry)
            show_in(registry, self._startup.peers.key, self.snapshot)
        if callback is not None and callback not in self._startup.callbacks:
            self._startup.callbacks.append(callback)
            self._runtime.call_back(callback)

    def _leave_counts(self) -> None:
        """A registry keeps our counts, but need not keep us and the forget set."""
        for registry in self._registries:
            show_in(registry, self._startup.peers.key, self.snapshot().lasting)


@dataclass(frozen=True)
class _Wish:
    """What a processor asks of its monitor."""

    signal: str | None
    settings: Settings
    registry: object
    on_finding: object
    given: frozenset[str] = field(compare=False)
    """The settings that came as arguments."""

    def can_join(self, earlier: Sequence["_Wish"], *, is_used: bool) -> bool:
        """Whether the monitor that was made for `earlier` would do all that this one asks, and nothing unlooked for.

        A log processor must meet the spans, so it may leave out what the span processor said, and the other way round.
        So may a program under `kbench-otel run`. But a second processor of one signal gets just what it asks for.
        """
        if self in earlier:
            return True
        if not earlier or not self._agrees_with(earlier[0].settings):
            return False
        return RUN_VARIABLE in os.environ or (self._completes(earlier) and self._can_add_outputs(earlier, is_used))

    def meant_to_join(self, earlier: Sequence["_Wish"]) -> bool:
        """Whether a monitor of its own is likely to be a surprise."""
        has_output = self.registry is not None or self.on_finding is not None or self.settings.metrics_port is not None
        return self._completes(earlier) or not has_output

    def _completes(self, earlier: Sequence["_Wish"]) -> bool:
        return self.signal is None or all(each.signal != self.signal for each in earlier)

    def _agrees_with(self, running: Settings) -> bool:
        """A setting was asked for if it came as an argument, or if a variable has moved it from its default."""
        asked = {name for name, value in vars(self.settings).items() if value != getattr(Settings, name)} | self.given
        ours, theirs = self.settings.to_environment(), running.to_environment()  # In which paths are absolute.
        return all(ours[variable(name)] == theirs[variable(name)] for name in asked - {"forget_set"})

    def _can_add_outputs(self, earlier: Sequence["_Wish"], is_used: bool) -> bool:
        """A new output must not stand beside another, nor show what was found before it came."""
        for name in ("registry", "on_finding"):
            taken = [output for each in earlier if (output := getattr(each, name)) is not None]
            if getattr(self, name) not in (None, *taken) and (taken or is_used):
                return False
        return True
