"""The command as a child that gets each of the launcher's signals once, and whose end is the launcher's end."""

import ctypes
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from signal import Signals

_PASSED_ON = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_PR_SET_PDEATHSIG = 1


class Child:
    """It shares the launcher's terminal, process group and open files, as if it had been started directly."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._signals: SimpleQueue[int] = SimpleQueue()
        # A signal that is ignored, as under nohup, is caught only once the child has inherited that.
        self._catch(*(number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN))
        self._process = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=_orphan_guard())
        self._catch(*_PASSED_ON, signal.SIGCHLD)
        # The launcher and the witness may both die of a signal, and neither's core is of any use.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self._witness = _witness()

    def wait(self, each_second: Callable[[], None]) -> int:
        """The child's exit status, or minus the signal that ended it."""
        while (status := self._process.poll()) is None:
            try:
                number = self._signals.get(timeout=1)
            except Empty:
                each_second()
                continue
            if number in _PASSED_ON and not self._has_reached_the_child(number):
                self._process.send_signal(number)
        if self._witness:
            self._witness.communicate()
        return status

    def _catch(self, *numbers: Signals) -> None:
        for number in numbers:
            signal.signal(number, lambda number, _: self._signals.put(number))

    def _has_reached_the_child(self, number: int) -> bool:
        """Ctrl-C and `kill -- -GROUP` go to the whole group. Nothing in a signal says so, but the witness dies."""
        with suppress(subprocess.TimeoutExpired, ProcessLookupError):
            if self._witness and (ended_by := -self._witness.wait(0.1)):
                self._witness.communicate()
                self._witness = _witness()
                return ended_by == number and os.getpgid(self._process.pid) == os.getpgrp()
        return False


def end_like(status: int) -> int:
    """Die of the signal that the child died of, since a shell or a supervisor can tell that from an exit status."""
    if status >= 0:
        return status
    with suppress(OSError):  # SIGKILL has no handler to reset.
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
    return 128 - status  # Process 1 of a container survives that.


def _witness() -> "subprocess.Popen[bytes] | None":
    """An idle process in our group. An image with no `cat` goes without, and has every signal passed on."""
    with suppress(OSError):
        return subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env={"PATH": os.defpath})
    return None


def _orphan_guard() -> Callable[[], object] | None:
    """SIGKILL cannot be caught, but Linux can be asked to pass it on."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
