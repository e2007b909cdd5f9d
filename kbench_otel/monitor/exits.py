"""The moments in a process's life that a monitor must not miss: a fork, and each way of ending.

Some endings run no exit handler, so two functions are wrapped and SIGTERM is handled for as long as a monitor runs.
A hook of ours that cannot be taken out, because another has been put over it, only passes each call on.
"""

import atexit
import os
import signal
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


def unwatch(hooks: Hooks) -> None:
    with _changing:
        if hooks in _watched:
            _watched.remove(hooks)
        if not _watched:
            _unwrap(os, "_exit")
            _unwrap(signal, "raise_signal")
            if isinstance(handler := signal.getsignal(signal.SIGTERM), _OnSigterm):
                _handle_sigterm(handler.previous)


def _stop_all(*, abruptly: bool = False) -> None:
    for hooks in list(_watched):
        hooks.stop(abruptly)


def _wrap(module: ModuleType, name: str, ends_the_process: Callable[[int], bool]) -> None:
    if _original_of(original := getattr(module, name)):
        return

    @wraps(original, assigned=("__name__", "__qualname__", "__doc__"))
    def wrapped(status: int) -> None:  # `os._exit` also takes it by this name.
        try:
            if ends_the_process(status):
                _stop_all(abruptly=module is os)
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
                _stop_all()
            finally:
                os.kill(os.getpid(), number)
            return
        for hooks in list(_watched):
            hooks.hurry()
        if callable(self.previous):
            self.previous(number, frame)


def _handle_sigterm(handler: Any) -> None:
    """Only the main thread may. If another stops the last monitor, our handler steps aside at the next signal."""
    with suppress(ValueError):
        signal.signal(signal.SIGTERM, handler)


def _hold_sigterm() -> None:
    """Python forgets a signal that reaches a new child too early. Without our handler, it would have ended it."""
    handler = signal.getsignal(signal.SIGTERM)
    fatal = isinstance(handler, _OnSigterm) and not callable(handler.previous)
    _forking.held = fatal and signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})


def _release_sigterm() -> None:
    if getattr(_forking, "held", False):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})


def _restart_all() -> None:
    global _changing
    _changing = threading.RLock()  # The thread that held it may not have come along.
    _release_sigterm()
    for hooks in list(_watched):
        hooks.restart()


# At import, since the exit handler that is registered first runs last: the application's own may still end spans.
atexit.register(_stop_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_sigterm, after_in_parent=_release_sigterm, after_in_child=_restart_all)
