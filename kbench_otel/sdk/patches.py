"""Where the SDK has no hook: patches of its classes, and a search for the processors that a provider has.

A patch is in place only while something that needs it is alive. Shutting down does not end the need: a span can end
while its provider is still flushing the other processors.
"""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any
from weakref import finalize

_KEY = "_kbench_members"
_HOOKS = ("on_end", "on_emit", "emit")

# Re-entrant, since the garbage collector can run `_release` in the middle of `keep_for`.
_lock = RLock()


class Patch:
    """Calls of the method go to `hook`, with the original method as a first argument."""

    def __init__(self, owner: type, name: str, hook: Callable[..., Any]) -> None:
        self._owner, self._name, self._hook = owner, name, hook
        self._users = 0
        self._applied: Any = None

    def keep_for(self, user: object) -> None:
        with _lock:
            self._users += 1
            finalize(user, self._release).atexit = False
            if not self._applied:
                original, hook = getattr(self._owner, self._name), self._hook
                self._applied = wraps(original)(lambda *args, **kwargs: hook(original, *args, **kwargs))
                setattr(self._owner, self._name, self._applied)

    def _release(self) -> None:
        with _lock:
            self._users -= 1
            # One that another library has wrapped in its turn has to stay. With no user it changes nothing.
            if not self._users and self._applied and getattr(self._owner, self._name) is self._applied:
                setattr(self._owner, self._name, self._applied.__wrapped__)
                self._applied = None


def processors_in(root: Any) -> list[Any]:
    """All that `root` passes a provider's spans or logs to, however wrapped. Kept until a processor is added to it."""
    state = getattr(root, "__dict__", {})
    listed = state.get("_span_processors") or state.get("_log_record_processors")
    known: tuple[object, list[Any]] | None = state.get(_KEY)
    if known is None or known[0] is not listed:
        known = state[_KEY] = listed, _search(root)
    return known[1]


def _search(root: Any) -> list[Any]:
    reached, seen = [root], {id(root)}
    for processor in reached:
        for held in list(getattr(processor, "__dict__", {}).values()):
            for member in tuple(held) if type(held) in (tuple, list) else [held]:
                if id(member) not in seen and any(hasattr(type(member), hook) for hook in _HOOKS):
                    seen.add(id(member))
                    reached.append(member)
    return reached
