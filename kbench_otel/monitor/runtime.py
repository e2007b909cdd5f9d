"""A monitor from its start to its last scan.

`Startup` is what it reads and opens, and lasts through a fork. `Runtime` is its threads and its counts, of which a
forked child gets new ones.
"""

import os
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from kbench_otel.finding import Finding
from kbench_otel.forget_set import ForgetSet, Paths
from kbench_otel.monitor.counters import Counters, OverdueError
from kbench_otel.monitor.exits import reminder
from kbench_otel.monitor.jobs import Job, Outbox
from kbench_otel.monitor.loading import POLL, Loader
from kbench_otel.monitor.publishing import Port, Pusher, Slot
from kbench_otel.monitor.scanner import Backlog, Scanner
from kbench_otel.monitor.self_test import self_test
from kbench_otel.monitor.settings import Settings
from kbench_otel.monitor.workers import Peers
from kbench_otel.report.findings_log import FindingsLog
from kbench_otel.report.otlp_logs import OtlpLogs, destination
from kbench_otel.verdicts import Engine
from kbench_otel.wording import some

if TYPE_CHECKING:
    from kbench_otel.monitor.recording import Recorder
    from kbench_otel.report.ledger import Ledger

GivenSet: TypeAlias = Paths | ForgetSet | None
OnFinding: TypeAlias = Callable[[Finding], object]

_SCAN_INTERVAL = 0.05
"""The worker looks for itself, since to wake it for each span would cost the agent more than the hand-over does."""
_HURRIED_INTERVAL = 0.01
_SHARE_INTERVAL = 0.25
_LEDGER_INTERVAL = 0.25
_PUSH_INTERVAL = 15
_SWEEP_INTERVAL = 3600
_RELOAD_PATIENCE = 60
_SCAN_SHARE = 0.7
"""The part of the exit's time limit that scanning may take. The rest is for getting the result out."""
_SPARE_SHARE = 0.15
"""What each later step of the exit gets at least, though the one before it has overrun."""
_READER_PATIENCE, _LONGEST_PATIENCE = 3, 30
"""For how many of those time limits, and for how many seconds at most, the reader of a pipe may take nothing."""


@dataclass(frozen=True)
class Printer:
    """An `on_finding` that stands in for the findings log, and whose reader is waited for in the same way."""

    write: OnFinding

    def __call__(self, finding: Finding) -> None:
        self.write(finding)


class Startup:
    """Raises `InputError` for all that should stop start-up, before any thread or port exists."""

    def __init__(self, forget_set: GivenSet, settings: Settings, *, live: bool, patient: bool = False) -> None:
        self.settings, self.live = settings, live
        self.origin = origin(forget_set, settings)
        settings.check_outputs("findings", "ledger")
        self.loader = Loader(settings, forget_set if isinstance(forget_set, ForgetSet) else None, patient=patient)
        self.findings_log = _open_log(settings.findings) if settings.findings else None
        self.ledger = _open_ledger(settings.ledger, settings.findings) if settings.ledger else None
        self.callbacks: list[OnFinding] = []
        self.peers = Peers(settings)
        self.pid = os.getpid()

    def close(self) -> None:
        self.peers.leave()
        for file in filter(None, (self.findings_log, self.ledger)):
            file.close()


def resolve(forget_set: GivenSet, settings: Mapping[str, object]) -> Settings:
    return Settings.resolve(forget_set=None if isinstance(forget_set, ForgetSet) else forget_set, **settings)


def origin(forget_set: GivenSet, settings: Settings) -> object:
    """Where the forget set comes from, in a form that can be compared."""
    return id(forget_set) if isinstance(forget_set, ForgetSet) else settings.origin


def _open_log(path: str) -> FindingsLog:
    findings_log = FindingsLog(path)
    findings_log.prepare("--findings")
    return findings_log


def _open_ledger(path: str, findings: str | None) -> "Ledger":
    from kbench_otel.report.ledger import Ledger  # Only those who keep one pay for its import.

    return Ledger(path, apart_from=findings)


class Runtime:
    def __init__(self, startup: Startup, port: int | None) -> None:
        settings, loader = startup.settings, startup.loader
        self._startup = startup
        self.pid = os.getpid()
        self.backlog = Backlog(settings.queue_bytes)
        self.counters = Counters(lambda text: loader.is_waiting or loader.loaded.matcher.reveals(text))
        self.slot = Slot(startup.peers.shared_file, self.counters)
        self.port = None if port is None else Port(port, settings, self.slot, self.counters)
        loaded = loader.loaded
        recorder = self._recorder = self._make_recorder(loaded.matcher.forget_set)
        engine = Engine(
            *loaded,
            live=startup.live,
            settle_after=settings.settle_after,
            max_bytes=settings.state_bytes,
            drill_token=settings.drill_token,
            on_subjects=recorder.note_trace if recorder else None,
        )
        on_new_set = recorder.change_set if recorder else None
        self._scanner = Scanner(
            engine, loader, self.backlog, self.counters, self._report, live=startup.live, on_new_set=on_new_set
        )
        self._outboxes: list[Outbox] = []
        self._jobs: list[Job] = []
        self._findings_file: FindingsLog | None = None
        self._news = self._stopped = False
        self._pushed = 0.0
        self._scanning = self._add_job("scan", self._scanner.scan_backlog, _SCAN_INTERVAL)
        self._sharing = self._add_job("workers", self._share, _SHARE_INTERVAL)
        self._reloading = self._add_job("reload", loader.poll, min(POLL, settings.forget_set_interval))
        self._pushing = self._make_pushing(settings.pushgateway) if settings.pushgateway else None
        self._recording = self._add_job("ledger", recorder.tend, _LEDGER_INTERVAL) if recorder else None
        if settings.self_test_interval:
            self._add_job("self_test", self._queue_self_test, settings.self_test_interval)
            self._queue_self_test()

    def start(self) -> None:
        self.counters.tally.set("start_time_seconds", time.time())
        self.counters.tally.set("queue_capacity_bytes", self.backlog.capacity)
        self.counters.tally.add("scan_seconds_total", 0)
        if not self._startup.live:
            self.counters.tally.add("refused_batches_total", 0)
        if self._startup.peers.shared_file is None and not self._startup.peers.leads:
            self.counters.trouble("workers")
        self._share()
        if (findings_log := self._startup.findings_log) and findings_log.is_stream:
            self._open_outbox("findings_log", lambda findings: findings_log.write(*findings), is_read=True)
        else:
            self._findings_file = findings_log
        for job in self._jobs:
            job.start()
        for callback in self._startup.callbacks:
            self.call_back(callback)
        if to := destination(self._startup.settings.otlp_endpoint):
            with self.counters.guard("otlp"):  # An application's own pins can leave the exporter unable to import.
                self._open_outbox("otlp", OtlpLogs(to).send, batch=512)

    def call_back(self, callback: OnFinding) -> None:
        self._open_outbox("callback", partial(_call_back, callback), is_read=isinstance(callback, Printer))

    def note_refusal(self) -> None:
        self.counters.tally.refusal(time.time())
        if self._recorder:
            self._recorder.note_gap("busy")

    def wait_for_scan(self, deadline: float) -> bool:
        return self._scanning.complete(deadline)

    def reload(self) -> bool:
        """Take up a change of the files now, and not in a second or two. False if they cannot be used."""
        loader = self._startup.loader
        for _ in range(2):  # A change is taken up once two looks agree.
            if not loader.is_current():
                self._reloading.complete(time.monotonic() + _RELOAD_PATIENCE)
        return loader.is_current()

    def settle(self, deadline: float) -> None:
        """As `flush`, with the traces that are still open."""
        self.backlog.put_task(self._scanner.settle_all)
        self.flush(deadline)

    def flush(self, deadline: float) -> bool:
        """Scan what is queued, and hand its findings to every output."""
        scanned = self.wait_for_scan(deadline) and not self._startup.loader.is_waiting
        if self._recorder:
            self._recorder.hurry()
        return all(
            [scanned, *(not job.is_hung and job.complete(deadline) for job in (self._sharing, *self._outputs()))]
        )

    def hurry(self, deadline: float) -> None:
        """From now on the process may be gone at any moment."""
        self._scanning.interval = _HURRIED_INTERVAL
        self._sharing.interval = _HURRIED_INTERVAL
        self.flush(deadline)

    def finish(self, start: float, timeout: float, *, abruptly: bool) -> None:
        """The last scan, and its delivery. A signal handler may call this again while it waits."""
        if self._stopped:
            return
        self.backlog.close()

        def by(share: float) -> float:
            return max(start + timeout * share, time.monotonic() + timeout * _SPARE_SHARE)

        self._scan_last(by)
        self._set_gauges()
        if self._recorder:
            self._recorder.stop()
        self._deliver_last(by, None if abruptly and self._pushed == self._progress() else self._pushing)
        self._stop()
        if self.port and not abruptly:
            self.port.close()
        self.counters.tally.set("queue_capacity_bytes", 0)  # By this a launcher knows that the last scan was made.
        self.slot.leave()
        self.counters.log_trouble(patience=0 if abruptly else timeout * _SPARE_SHARE)

    def disown(self) -> None:
        """In a forked child. Threads are gone by now, but gevent's stand-ins for them are not."""
        self._stop()
        self.backlog.discard()
        if self.port and self.port.server:
            self.port.server.disown()

    def _scan_last(self, by: Callable[[float], float]) -> None:
        """`by` gives the deadline for a share of the exit's time limit."""
        for outbox in self._outboxes:
            outbox.is_bounded = False
        if self._scanner.has_work and not self._startup.loader.is_waiting:
            self.backlog.put_task(self._scanner.settle_all)
            if not self._scanning.complete(by(_SCAN_SHARE)):
                self.counters.trouble("exit")
                self._scanner.shed_backlog()
                self.backlog.put_task(self._scanner.settle_all)
                self._scanning.complete(by(_SCAN_SHARE + _SPARE_SHARE))
        self._scanner.give_up()

    def _deliver_last(self, by: Callable[[float], float], pushing: Job | None) -> None:
        jobs = [*filter(None, (self._recording, pushing))]
        for job in jobs:
            job.nudge()  # Now, so that an outbox that hangs leaves it its time.
        deadline = by(1)
        for outbox in self._outboxes:
            if left := outbox.drain(deadline, self._startup.settings.exit_timeout):
                self.counters.trouble(outbox.part, OverdueError(f"The exit left {some(left, 'finding')} behind."), left)
        for job in jobs:
            if not job.complete(by(1)):
                self.counters.trouble("exit")

    def _stop(self) -> None:
        self._stopped = True
        for job in (*self._jobs, *self._outboxes):
            job.stop()

    def _outputs(self) -> list[Job]:
        return [*filter(None, (self._recording, self._pushing)), *self._outboxes]

    def _report(self, findings: Sequence[Finding]) -> None:
        """A file comes before the metrics, so that whoever is alerted finds the line there."""
        for finding in findings:
            if self._findings_file:
                with self.counters.guard("findings_log"):
                    self._findings_file.write(finding)
            if self._recorder:
                self._recorder.note_finding(finding)
            self.counters.tally.finding(finding, time.time())
            for outbox in self._outboxes:
                outbox.put(finding)
            self._news = True

    def _share(self) -> None:
        reminder.poll()
        self._set_gauges()
        for output in self._outputs():
            output.complain_if_hung()
        if self.port:
            self.port.tend()
        self.slot.publish()
        if self._news and self._pushing:
            self._news = False
            self._pushing.nudge()
        self.counters.tell(self._startup.loader.take_news())

    def _set_gauges(self) -> None:
        self.counters.tally.set("queue_bytes", max(self.backlog.size, 0) + self.backlog.outsize)
        for name, value in self._startup.loader.gauges().items():
            self.counters.tally.set(name, value)

    def _queue_self_test(self) -> None:
        if self._startup.loader.is_waiting:  # Nothing is scanned, so nothing would be caught.
            self.counters.tally.set("self_test_ok", 0, "answer")
            self.counters.tally.set("self_test_timestamp_seconds", time.time())
        self.backlog.put_task(self._self_test)

    def _self_test(self) -> None:
        for channel, caught in self_test(time.time()).items():
            self.counters.tally.set("self_test_ok", int(caught), channel)
        self.counters.tally.set("self_test_timestamp_seconds", time.time())

    def _add_job(self, part: str, step: Callable[[], None], interval: float) -> Job:
        self._jobs.append(Job(part, step, interval, self.counters.trouble))
        return self._jobs[-1]

    def _make_recorder(self, forget_set: ForgetSet) -> "Recorder | None":
        if not (startup := self._startup).ledger:
            return None
        from kbench_otel.monitor.recording import Recorder

        is_fork = self.pid != startup.pid
        return Recorder(startup.ledger, startup.loader, self.counters, forget_set, live=startup.live, is_fork=is_fork)

    def _make_pushing(self, url: str) -> Job:
        pusher = Pusher(url, self.slot)
        if self.pid == self._startup.pid:
            self._add_job("sweep", pusher.sweep, _SWEEP_INTERVAL).nudge()
        return self._add_job("pushgateway", partial(self._push, pusher), _PUSH_INTERVAL)

    def _push(self, pusher: Pusher) -> None:
        progress = self._progress()
        pusher.push()
        self._pushed = progress

    def _progress(self) -> float:
        """A number that rises whenever this process has something new to tell."""
        own = self.counters.snapshot()
        return sum(own.value(name) for name in ("records_total", "gaps_total", "leaks_total"))

    def _open_outbox(
        self, part: str, deliver: Callable[[Sequence[Finding]], object], *, batch: int = 1, is_read: bool = False
    ) -> None:
        patience = min(self._startup.settings.exit_timeout * _READER_PATIENCE, _LONGEST_PATIENCE) if is_read else 0
        outbox = Outbox(part, deliver, self.counters.trouble, batch=batch, patience=patience)
        outbox.start()
        self._outboxes.append(outbox)


def _call_back(callback: OnFinding, findings: Sequence[Finding]) -> None:
    if isinstance(result := callback(*findings), Coroutine):
        import asyncio  # Slow to import, and whoever wrote `async def` has it already.

        asyncio.run(result)
