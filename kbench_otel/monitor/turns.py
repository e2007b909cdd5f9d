"""Short turns with the interpreter's lock, while a thread of ours has long work to do.

Each time that the agent comes back from a socket or a sleep, it waits for the lock until our thread's turn is over. A
turn is 5 ms by default, and one asyncio request comes back dozens of times. Python has one length for all threads, so
it is shortened while we work, and then put back.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from kbench_otel.monitor.exits import reset_after_fork

SHORT_TURN = 0.0001
"""Seconds. It costs only while two threads want the lock at once."""


class _Turns:
    def __init__(self) -> None:
        self._lock, self._workers, self._usual = RLock(), 0, 0.0

    @contextmanager
    def shortened(self) -> Iterator[None]:
        with self._lock:
            if not self._workers:
                self._usual = sys.getswitchinterval()
                _set(min(self._usual, SHORT_TURN))
            self._workers += 1
        try:
            yield
        finally:
            with self._lock:
                self._workers -= 1
                if not self._workers:
                    self._put_back()

    def after_fork(self) -> None:
        if self._workers:
            self._put_back()
        self._lock, self._workers = RLock(), 0

    def _put_back(self) -> None:
        """Unless the application has chosen a length of its own meanwhile."""
        if abs(sys.getswitchinterval() - SHORT_TURN) < 1e-7:
            _set(self._usual)


def _set(seconds: float) -> None:
    sys.setswitchinterval(seconds + 5e-7)  # Python rounds down to microseconds.


_turns = _Turns()
short_turns = _turns.shortened
reset_after_fork(_turns.after_fork)
