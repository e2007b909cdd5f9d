"""The moments in a process's life that a monitor must not miss: a fork, and each way of ending.

Some endings run no exit handler, so two functions are wrapped and SIGTERM is handled for as long as a monitor runs.
A hook of ours that cannot be taken out, because another has been put over it, only passes each call on.
"""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FrameType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary


class Hooks(NamedTuple):
    restart: Callable[[], None]
    """In a forked child, which has none of our threads."""
    hurry: Callable[[], None]
    """The process has been told to end, and will do so in its own time and way."""
    stop: Callable[[bool], None]
    """It is told whether the process ends abruptly, which is to wait only for work that would otherwise be lost."""


_watched: list[Hooks] = []
_resets: list[Callable[[], None]] = []
_originals: WeakKeyDictionary[Callable[[int], None], Callable[[int], None]] = WeakKeyDictionary()
"""What each of our wrappers has wrapped. A mark on the wrapper would be copied to whatever wraps it in turn."""
_changing = threading.RLock()
_forking = threading.local()


def watch(hooks: Hooks) -> None:
    with _changing:
        _watched.append(hooks)
        # This is how the children of multiprocessing and of most task queues leave.
        _wrap(os, "_exit", lambda _: True)
        # uvicorn's workers end by putting SIGTERM's default back, and raising it once more.
        _wrap(signal, "raise_signal", _is_fatal)
        previous = signal.getsignal(signal.SIGTERM)
        if previous not in (signal.SIG_IGN, None) and not isinstance(previous, _OnSigterm):
            _handle_sigterm(_OnSigterm(previous))
        if "--multiprocessing-fork" in sys.orig_argv or _has_a_multiprocessing_parent():
            reminder.start()


def unwatch(hooks: Hooks) -> None:
    with _changing:
        if hooks in _watched:
            _watched.remove(hooks)
        if not _watched:
            reminder.stop()
            _unwrap(os, "_exit")
            _unwrap(signal, "raise_signal")
            if isinstance(handler := signal.getsignal(signal.SIGTERM), _OnSigterm):
                _handle_sigterm(handler.previous)


def stop_all(*, abruptly: bool = False) -> None:
    for hooks in list(_watched):
        hooks.stop(abruptly)


def _wrap(module: ModuleType, name: str, ends_the_process: Callable[[int], bool]) -> None:
    if _original_of(original := getattr(module, name)):
        return

    @wraps(original, assigned=("__name__", "__qualname__", "__doc__"))
    def wrapped(status: int) -> None:  # `os._exit` also takes it by this name.
        try:
            if ends_the_process(status):
                stop_all(abruptly=module is os)
        finally:
            original(status)

    wrapped.__module__ = module.__name__  # Where pickle will look for it.
    _originals[wrapped] = original
    setattr(module, name, wrapped)


def _unwrap(module: ModuleType, name: str) -> None:
    if original := _original_of(getattr(module, name)):
        setattr(module, name, original)


def _original_of(function: Any) -> Callable[[int], None] | None:
    with suppress(TypeError):  # Not every callable can be a key.
        return _originals.get(function)
    return None


def _is_fatal(number: int) -> bool:
    return number in (signal.SIGTERM, signal.SIGINT) and signal.getsignal(number) == signal.SIG_DFL


class _OnSigterm:
    def __init__(self, previous: Any) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        is_first = signal.getsignal(number) is self
        # A later handler that calls the one before it does not expect to be killed. And process 1 cannot be.
        is_fatal = is_first and not callable(self.previous) and os.getpid() != 1
        if is_fatal or (is_first and not _watched):
            signal.signal(number, self.previous)  # First, so that a second signal does not have to wait.
        if is_fatal:
            try:
                stop_all()
            finally:
                os.kill(os.getpid(), number)
            return
        for hooks in list(_watched):
            hooks.hurry()
        if callable(self.previous):
            self.previous(number, frame)


class _Reminder:
    """Python misses a signal that comes just as the main thread starts to wait for a lock of multiprocessing's. A pool
    sends its workers one SIGTERM, and waits for ever. So there the signal is noted in a pipe, and sent again.
    """

    def __init__(self) -> None:
        self._pipe: tuple[int, int] | None = None
        self._is_due = False

    def start(self) -> None:
        if self._pipe or not _is_ours_and_fatal() or threading.current_thread() is not threading.main_thread():
            return
        self._pipe = os.pipe()
        for end in self._pipe:
            os.set_blocking(end, False)
        if (theirs := signal.set_wakeup_fd(self._pipe[1], warn_on_full_buffer=False)) != -1:
            signal.set_wakeup_fd(theirs)
            self.stop()

    def stop(self) -> None:
        if self._pipe and threading.current_thread() is threading.main_thread():
            pipe, self._pipe, self._is_due = self._pipe, None, False
            if (theirs := signal.set_wakeup_fd(-1)) != pipe[1]:
                signal.set_wakeup_fd(theirs)
            for end in pipe:
                os.close(end)

    def poll(self) -> None:
        """From another thread. Our handler steps aside as soon as it runs."""
        if self._is_due and _is_ours_and_fatal():
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        with suppress(OSError):
            self._is_due = self._is_due or bool((pipe := self._pipe) and signal.SIGTERM in os.read(pipe[0], 4096))


reminder = _Reminder()


def _has_a_multiprocessing_parent() -> bool:
    return bool((module := sys.modules.get("multiprocessing.process")) and module.parent_process())


def _is_ours_and_fatal() -> bool:
    handler = signal.getsignal(signal.SIGTERM)
    return isinstance(handler, _OnSigterm) and not callable(handler.previous) and os.name == "posix"


def _handle_sigterm(handler: Any) -> None:
    """Only the main thread may. If another stops the last monitor, our handler steps aside at the next signal."""
    with suppress(ValueError):
        signal.signal(signal.SIGTERM, handler)


def _hold_sigterm() -> None:
    """Python forgets a signal that reaches a new child too early. Without our handler, it would have ended it."""
    held = _is_ours_and_fatal() and signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    _forking.held = held


def _release_sigterm() -> None:
    if getattr(_forking, "held", False):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})


def reset_after_fork(reset: Callable[[], None]) -> None:
    """Have it called in a forked child before any monitor restarts there, whatever the order of imports."""
    _resets.append(reset)


def _restart_all() -> None:
    global _changing
    _changing = threading.RLock()  # The thread that held it may not have come along.
    for reset in _resets:
        reset()
    reminder.stop()  # Its pipe is the parent's.
    if (
        _watched
        and (forker := sys._getframe().f_back)
        and forker.f_globals.get("__name__", "").startswith("multiprocessing.")
    ):
        reminder.start()
    _release_sigterm()
    for hooks in list(_watched):
        hooks.restart()


# At import, since the exit handler that is registered first runs last: the application's own may still end spans.
atexit.register(stop_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_sigterm, after_in_parent=_release_sigterm, after_in_child=_restart_all)
