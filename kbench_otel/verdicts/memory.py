"""The memory of subjects: whom each trace or conversation is about, long after its text has gone.

The engine asks it what the earlier turns of a conversation have shown, and redaction whose common values have to go.
"""

import math
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from typing import Generic, TypeVar

_Fact = TypeVar("_Fact", bound=Hashable)
_BYTES_PER_FACT = 400
"""And as many for each key."""


class _Known(dict[_Fact, int]):
    """When each fact was first shown."""

    __slots__ = ("size",)

    def __init__(self) -> None:
        self.size = 0


class Memory(Generic[_Fact]):
    """Facts under the id of a trace or a conversation. What has not been used for the longest goes to make room, and
    `on_loss` hears of it.

    It needs no lock, which a fork could leave held: each step is one operation on a dict, and what two callers count
    twice is also given back twice.
    """

    def __init__(
        self, max_bytes: float, on_loss: Callable[[Hashable, Collection[_Fact]], object] = lambda key, facts: None
    ) -> None:
        self.size = 0
        self._max_bytes, self._on_loss = max_bytes, on_loss
        self._known: OrderedDict[Hashable, _Known[_Fact]] = OrderedDict()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._known

    def note(self, key: Hashable, facts: Iterable[_Fact], time: int = 0) -> list[_Fact]:
        """Returns those that are new."""
        known, new = self._used(key) or self._known.setdefault(key, _Known()), []
        for fact in facts:
            if (since := known.get(fact)) is None:
                new.append(fact)
            if since is None or time < since:
                known[fact] = time
        growth = _BYTES_PER_FACT * (len(new) + (not known.size))
        known.size += growth
        self.size += growth
        while self.size > self._max_bytes and self._known:
            oldest, lost = self._known.popitem(last=False)
            self.size -= lost.size
            self._on_loss(oldest, lost)
        return new

    def recall(self, key: Hashable, until: float = math.inf) -> list[_Fact]:
        """Those that had been shown by then, the oldest first."""
        if not (known := self._used(key)):
            return []
        times = known.copy()
        return sorted([fact for fact, time in times.items() if time <= until], key=times.__getitem__)

    def _used(self, key: Hashable) -> _Known[_Fact] | None:
        if (known := self._known.get(key)) is not None:
            with suppress(KeyError):  # Another caller has just dropped it.
                self._known.move_to_end(key)
        return known
