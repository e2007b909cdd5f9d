"""Our threads. Each does one job again and again, so that an output that is slow or hangs stops nothing else."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from opentelemetry import context

from kbench_otel.finding import Finding
from kbench_otel.monitor.counters import OverdueError

Trouble = Callable[[str, BaseException | None], None]

_HUNG_AFTER = 10.0
"""Seconds after which an output that has not returned is trouble."""
_MOST_WAITING = 20_000


class Job:
    """Done at an interval, and whenever it is asked for. No exception ends it."""

    def __init__(self, part: str, step: Callable[[], None], interval: float, trouble: Trouble) -> None:
        self.part, self.interval = part, interval
        self._step, self._trouble = step, trouble
        self._busy_since: float | None = None
        self._next_complaint = 0.0
        # Its `put` takes no lock that the caller might hold already, so a signal handler can use it.
        self._requests: SimpleQueue[threading.Lock | None] = SimpleQueue()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name=f"kbench-{part}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def nudge(self) -> None:
        """Have the job done now."""
        if self._requests.empty():
            self._requests.put(None)

    def complete(self, deadline: float) -> bool:
        """Wait for a round that starts after this call. `deadline` is on the monotonic clock."""
        # SIGTERM can reach a forked child before its threads have started. Nothing has been given to them yet.
        if threading.current_thread() is self._thread or not self._thread.is_alive():
            return True
        # Not an Event: a signal handler may interrupt its `wait` and come here again, and its `set` would then block.
        done = threading.Lock()
        done.acquire()
        self._requests.put(done)
        return self._stopped or done.acquire(timeout=min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX))

    def stop(self) -> None:
        self._stopped = True
        self._requests.put(None)

    @property
    def is_hung(self) -> bool:
        return self._busy_for() > _HUNG_AFTER

    def complain_if_hung(self) -> None:
        """From another thread. It is counted again and again, so that the alert lasts as long as the hang."""
        if self.is_hung and time.monotonic() > self._next_complaint:
            self._next_complaint = time.monotonic() + _HUNG_AFTER
            self._trouble(self.part, OverdueError(f"It has hung for {_HUNG_AFTER:g} s, and later findings must wait."))

    def _busy_for(self) -> float:
        return 0 if (since := self._busy_since) is None else time.monotonic() - since

    def _run(self) -> None:
        # Or an instrumented HTTP client would turn our own requests into spans.
        context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))
        # Once stopped it still answers those who wait, or a flush that met a shutdown would sit out its time limit.
        while not self._stopped or not self._requests.empty():
            waiting = self._wait()
            self._busy_since = time.monotonic()
            try:
                if not self._stopped:
                    self._step()
            except BaseException as error:
                self._trouble(self.part, error)
            self._busy_since = None
            for done in filter(None, waiting):
                done.release()

    def _wait(self) -> "list[threading.Lock | None]":
        requests = []
        with suppress(Empty):
            requests.append(self._requests.get(timeout=self.interval))
            while not self._requests.empty():
                requests.append(self._requests.get_nowait())
        return requests


class Outbox(Job):
    """Findings on their way to one output.

    With `patience`, the output is a reader that is to get every finding: the scanner and the exit wait for it, until it
    has taken nothing for that many seconds. Any other output loses what it has no room or no time for.
    """

    def __init__(
        self,
        part: str,
        deliver: Callable[[Sequence[Finding]], object],
        trouble: Trouble,
        *,
        batch: int = 1,
        patience: float = 0,
    ) -> None:
        super().__init__(part, self._deliver_all, 60, trouble)
        self._deliver, self._batch, self._patience = deliver, batch, patience
        self._waiting: deque[Finding] = deque()
        """Those that are being delivered are still here."""
        self.is_bounded = True
        """Not in the last scan, which has no time to wait, and only the queue's findings to add."""

    def put(self, finding: Finding) -> None:
        while self._is_full() and self._busy_for() < self._patience and not self._stopped:
            time.sleep(0.01)
        if self._is_full() or self._stopped:
            self._trouble(self.part, None)
            return
        self._waiting.append(finding)
        self.nudge()

    def drain(self, deadline: float, longest: float) -> int:
        """Wait and stop, and return how many findings are left. One delivery is given `longest` seconds in all."""
        start = time.monotonic()
        while self._waiting:
            now = time.monotonic()
            since = now - self._busy_for()
            limit = max(since, start) + self._patience if self._patience else min(deadline, since + longest)
            if limit <= now or self.complete(limit):
                break
        # A callback that shuts the monitor down has got its own finding.
        left = 0 if self._stopped else len(self._waiting) - (threading.current_thread() is self._thread)
        self.stop()
        return left

    def _is_full(self) -> bool:
        return self.is_bounded and len(self._waiting) >= _MOST_WAITING

    def _deliver_all(self) -> None:
        left = len(self._waiting)
        while left and not self._stopped:
            findings = [self._waiting[place] for place in range(min(left, self._batch))]
            left -= len(findings)
            try:
                self._deliver(findings)
            except BaseException as error:
                self._trouble(self.part, error)
            self._busy_since = time.monotonic()
            for _ in findings:
                self._waiting.popleft()
