"""The one thread that drives the engine."""

import logging
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kbench_otel.errors import InputError
from kbench_otel.finding import Finding
from kbench_otel.monitor.loading import Loader
from kbench_otel.record import Record
from kbench_otel.report.snapshot import Snapshot, Tally
from kbench_otel.verdicts import Count, Engine
from kbench_otel.verdicts.sightings import WITHHELD

# --- The queue between the agent's threads and the worker, bounded in bytes.


Convert = Callable[[Any], Record | None]

LARGEST_ITEM = 256 << 20
"""One item that is larger than the whole queue may wait beside it, up to this size."""


class Backlog:
    """Many threads put, and one takes.

    There is no lock, since a span can end in a finalizer or a signal handler, on a thread that would hold it.
    Should two threads race on `size`, it is put right the next time that the queue runs empty.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self.outsize = 0
        """The size of the item that waits beside the queue."""
        self._items: deque[tuple[Any, Convert, int]] = deque()
        self._room = capacity

    def put(self, item: Any, convert: Convert, size: int) -> bool:
        if self.size + size <= self._room:
            self.size += size
        elif not self._admit_outsize(size):
            return False
        self._items.append((item, convert, size))
        return True

    def put_all(self, records: Sequence[Record], size: int) -> bool:
        """All or nothing. An empty item behind them carries the size, so that it is held until they are scanned."""
        if self.size + size <= self._room:
            self.size += size
        elif not self._admit_outsize(size):
            return False
        self._items.extend([*((record, _as_it_is, 0) for record in records), (None, _as_it_is, size)])
        return True

    def put_task(self, task: Callable[[], None]) -> None:
        """Have the worker call `task` in its turn, however full the queue is."""
        self._items.append((task, _call, 0))

    def take(self) -> Iterator[tuple[Any, Convert]]:
        """What waits now. What comes meanwhile is left for the next call, so that a flush ends under any load."""
        for _ in range(len(self._items)):
            try:
                item, convert, size = self._items.popleft()
            except IndexError:  # A shutdown that ran out of time has taken the rest.
                return
            try:
                yield item, convert
            finally:
                self._release(size)
        if not self._items:
            self.size = 0

    def abandon(self) -> list[Any]:
        """Take the spans and log records that wait, to count them as shed."""
        return [item for item, convert in self.take() if item is not None and convert is not _call]

    def discard(self) -> None:
        self._items.clear()

    def close(self) -> None:
        self._room = -LARGEST_ITEM

    def _release(self, size: int) -> None:
        if size > self.capacity:
            self.outsize = 0
        else:
            self.size -= size

    def _admit_outsize(self, size: int) -> bool:
        if self._room > 0 and not self.outsize and self.capacity < size <= LARGEST_ITEM:
            self.outsize = size
            return True
        return False


def _as_it_is(record: Record | None) -> Record | None:
    return record


def _call(task: Callable[[], None]) -> None:
    task()


# --- What any thread may have to note: a count, a shed span, trouble of our own.


log = logging.getLogger("kbench_otel")

_MOST_UNPOSTED = 10_000
_MOST_MESSAGES = 200
_CONSEQUENCES = {
    "scan": "A span or log record could not be scanned, and is counted as shed",
    "callback": "The on_finding callback failed or fell behind",
    "findings_log": "Findings are missing from the findings log",
    "otlp": "Findings were not sent as OTLP logs. If that endpoint takes no logs, set OTEL_LOGS_EXPORTER=none",
    "pushgateway": "The metrics did not reach the Pushgateway",
    "port": "The metrics port cannot be opened. It will be tried again",
    "reload": "The reload failed, so the last good forget set, if any, stays in use",
    "workers": "The counts of this process cannot be shared with other workers through a file in TMPDIR",
    "exit": "The time for the last scan ran out. See --exit-timeout",
    "request_malformed": "A sender's data was refused, wholly or in part, as not valid OTLP",
    "request_too_large": "A request was refused for its size. Send smaller batches, or raise --max-request-bytes",
    "request_unauthenticated": "A request was refused for a missing or wrong token",
    "request_unsupported": "A request was refused for its form. Send protobuf or JSON, plain or with gzip",
    "request_unread": "A gRPC request was over --max-request-bytes, or its sender went away",
    "request_fault": "The receiver failed on a request, and asked its sender to try again",
}


class Counters:
    def __init__(self, reveals: Callable[[str], bool]) -> None:
        self.tally = Tally()
        self._reveals = reveals
        self._unposted: deque[tuple[Count, int]] = deque()
        self._logged: set[str] = set()

    def count(self, count: Count, amount: int = 1) -> None:
        """Cheap enough for the agent's threads: the count is posted later, with the others like it."""
        self._unposted.append((count, amount))
        if len(self._unposted) > _MOST_UNPOSTED:
            self._post()

    def shed(self, item: object) -> None:
        self.count(Count("gaps", _service_name(item), "shed"))

    def trouble(self, part: str, error: BaseException | None = None) -> None:
        self.tally.error(part, time.time())
        message = _CONSEQUENCES.get(part, f"The monitor had trouble in its part {part!r}") + _cause(error)
        if message not in self._logged and len(self._logged) < _MOST_MESSAGES:
            self._logged.add(message)
            with suppress(Exception):  # The application's handlers may raise.
                log.warning("kbench-otel: %s Repeats are only counted, in kbench_errors_total.", message)

    @contextmanager
    def guard(self, part: str) -> Iterator[None]:
        """An exception in this block is trouble of that part, and goes no further."""
        try:
            yield
        except Exception as error:
            self.trouble(part, error)

    def snapshot(self) -> Snapshot:
        self._post()
        return self.tally.snapshot()

    def _post(self) -> None:
        counts: Counter[Count] = Counter()
        with suppress(IndexError):
            for _ in range(len(self._unposted)):
                count, amount = self._unposted.popleft()
                counts[count] += amount
        for count, amount in counts.items():
            name = WITHHELD if self._reveals(count.service_name) else count.service_name
            self.tally.count(count._replace(service_name=name), amount, time.time())


def _cause(error: BaseException | None) -> str:
    """An exception's text may quote a span. Only that of an `InputError` is written to be shown."""
    if error is None:
        return "."
    if isinstance(error, InputError):
        return f". {error}"
    cause = getattr(error, "reason", error)  # As in a URLError.
    if isinstance(cause, OSError) and isinstance(cause.errno, int) and cause.errno > 0:
        return f" ({os.strerror(cause.errno)})."
    return f" ({type(error).__name__})."


def _service_name(item: Any) -> str:
    if isinstance(item, Record):
        return item.service_name
    with suppress(Exception):
        # Before SDK 1.39, a log's resource is on its record.
        resource = item.resource if hasattr(item, "resource") else item.log_record.resource
        return str(resource.attributes["service.name"])
    return "unknown_service"


# --- The one thread that drives the engine.


_TURN = 0.002
"""Seconds of scanning after which the agent's threads are offered the interpreter."""
_TICK = 0.25


class Scanner:
    def __init__(
        self,
        engine: Engine,
        loader: Loader,
        backlog: Backlog,
        counters: Counters,
        report: Callable[[Sequence[Finding]], None],
    ) -> None:
        self._engine, self._loader, self._backlog, self._counters, self._report = (
            engine,
            loader,
            backlog,
            counters,
            report,
        )
        self._next_tick = 0.0
        self._busy_since: float | None = None
        """This thread's CPU time when the scanning that is not yet accounted for began."""

    def scan_backlog(self) -> None:
        if self._loader.is_waiting:
            return
        turn_ends = self._begin_turn()
        for item, convert in self._backlog.take():
            try:
                if (record := convert(item)) is None:
                    continue
                if self._busy_since is None:
                    self._busy_since = time.thread_time()
                findings = self._engine.add(record, time.time())
            except BaseException as error:
                self._counters.trouble("scan", error)
                self._counters.shed(item)
                continue
            if findings:
                self._report(findings)
            if time.monotonic() > turn_ends:
                self._end_turn()
                turn_ends = self._begin_turn()
        self._tick()

    def settle_all(self) -> None:
        self._report(self._engine.settle_all(time.time()))

    def _begin_turn(self) -> float:
        matcher, tuning = self._loader.loaded
        if matcher is not self._engine.matcher:
            self._engine.matcher, self._engine.tuning = matcher, tuning
        return time.monotonic() + _TURN

    def _end_turn(self) -> None:
        if time.monotonic() > self._next_tick:
            self._tick()
        # Python would make a thread that is back from I/O wait 5 ms for us, each time. But to yield costs us our turn
        # against busy threads, so we stop being polite before anything has to be shed.
        if self._backlog.size < self._backlog.capacity / 2:
            time.sleep(0)

    def _tick(self) -> None:
        now, tally = time.time(), self._counters.tally
        self._next_tick = time.monotonic() + _TICK
        self._report(self._engine.tick(now))
        for count, amount in self._engine.take_counts().items():
            tally.count(count, amount, now)
        tally.set("state_bytes", self._engine.size)
        if self._busy_since is not None:
            tally.add("scan_seconds_total", time.thread_time() - self._busy_since)
            self._busy_since = None
