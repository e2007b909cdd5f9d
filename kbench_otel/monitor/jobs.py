"""Findings on their way to something that may be slow."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from opentelemetry import context

from kbench_otel.finding import Finding

# --- A job that a thread of ours does again and again.


Trouble = Callable[[str, BaseException | None], None]


class Job:
    """Done at an interval, and whenever it is asked for. No exception ends it."""

    def __init__(self, part: str, step: Callable[[], None], interval: float, trouble: Trouble) -> None:
        self.interval = interval
        self._part, self._step, self._trouble = part, step, trouble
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

    def _run(self) -> None:
        # Or an instrumented HTTP client would turn our own requests into spans.
        context.attach(context.set_value(context._SUPPRESS_INSTRUMENTATION_KEY, True))
        # Once stopped it still answers those who wait, or a flush that met a shutdown would sit out its time limit.
        while not self._stopped or not self._requests.empty():
            waiting = self._wait()
            try:
                if not self._stopped:
                    self._step()
            except BaseException as error:
                self._trouble(self._part, error)
            for done in filter(None, waiting):
                done.release()

    def _wait(self) -> "list[threading.Lock | None]":
        requests = []
        with suppress(Empty):
            requests.append(self._requests.get(timeout=self.interval))
            while not self._requests.empty():
                requests.append(self._requests.get_nowait())
        return requests


# --- Findings on their way to something that may be slow.


MOST_WAITING = 20_000


class Outbox:
    """Delivers from a thread of its own, so that a callback or an endpoint that hangs stops nothing else."""

    def __init__(self, part: str, deliver: Callable[[Sequence[Finding]], object], batch: int, trouble: Trouble) -> None:
        self._part, self._deliver, self._batch, self._trouble = part, deliver, batch, trouble
        self._waiting: deque[Finding] = deque()
        self.job = Job(part, self._deliver_all, 60, trouble)

    def put(self, finding: Finding) -> None:
        if len(self._waiting) >= MOST_WAITING:
            self._trouble(self._part, None)
            return
        self._waiting.append(finding)
        self.job.nudge()

    def _deliver_all(self) -> None:
        left = len(self._waiting)
        while left:
            findings = [self._waiting.popleft() for _ in range(min(left, self._batch))]
            left -= len(findings)
            try:
                self._deliver(findings)
            except BaseException as error:
                self._trouble(self._part, error)
