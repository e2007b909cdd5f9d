"""The moments in a process's life that a monitor must not miss: a fork, and each way of ending."""

import atexit
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from kbench_otel.monitor.workers import forget_locks


class Hooks(NamedTuple):
    restart: Callable[[], None]
    """In a forked child, which has none of our threads."""
    hurry: Callable[[], None]
    """The process has been told to end, and will do so in its own time and way."""
    shutdown: Callable[[], None]


_watched: list[Hooks] = []
_forking = threading.local()


def watch(hooks: Hooks) -> None:
    _watched.append(hooks)
    _hook_forks_and_exits()
    _hook_sigterm()


def unwatch(hooks: Hooks) -> None:
    if hooks in _watched:
        _watched.remove(hooks)


def _shutdown_all() -> None:
    for hooks in list(_watched):
        hooks.shutdown()


# At import, since what is registered first runs last: the application's own handlers may still end spans.
atexit.register(_shutdown_all)


class _OnSigterm:
    def __init__(self, previous: Any) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        # A later handler that calls the one before it does not expect to be killed. And process 1 cannot be.
        if not callable(self.previous) and signal.getsignal(number) is self and os.getpid() != 1:
            signal.signal(number, signal.SIG_DFL)  # First, so that a second signal does not have to wait.
            try:
                _shutdown_all()
            finally:
                os.kill(os.getpid(), number)
            return
        for hooks in list(_watched):
            hooks.hurry()
        if callable(self.previous):
            self.previous(number, frame)


def _hook_sigterm() -> None:
    previous = signal.getsignal(signal.SIGTERM)
    ours_to_take = previous not in (signal.SIG_IGN, None) and not isinstance(previous, _OnSigterm)
    if ours_to_take:
        with suppress(ValueError):  # Only the main thread may.
            signal.signal(signal.SIGTERM, _OnSigterm(previous))


@cache
def _hook_forks_and_exits() -> None:
    # This is how the children of multiprocessing and of most task queues leave, and it runs no handlers.
    _scan_before(os, "_exit", lambda _: True)
    # uvicorn's workers end by putting SIGTERM's default back, and raising it once more.
    _scan_before(signal, "raise_signal", _is_fatal)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold_sigterm, after_in_parent=_release_sigterm, after_in_child=_restart_all)


def _scan_before(module: ModuleType, name: str, ends_the_process: Callable[[int], bool]) -> None:
    original = getattr(module, name)

    @wraps(original, assigned=("__name__", "__qualname__", "__doc__"))
    def wrapped(status: int) -> None:  # `os._exit` also takes it by this name.
        try:
            if ends_the_process(status):
                _shutdown_all()
        finally:
            original(status)

    wrapped.__module__ = module.__name__  # Where pickle will look for it.
    setattr(module, name, wrapped)


def _is_fatal(number: int) -> bool:
    return number in (signal.SIGTERM, signal.SIGINT) and signal.getsignal(number) == signal.SIG_DFL


def _hold_sigterm() -> None:
    """Python forgets a signal that reaches a new child too early. Without our handler, it would have ended it."""
    handler = signal.getsignal(signal.SIGTERM)
    fatal = isinstance(handler, _OnSigterm) and not callable(handler.previous)
    _forking.held = fatal and signal.SIGTERM not in signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})


def _release_sigterm() -> None:
    if getattr(_forking, "held", False):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})


def _restart_all() -> None:
    _release_sigterm()
    forget_locks()
    for hooks in list(_watched):
        hooks.restart()
