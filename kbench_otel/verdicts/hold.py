"""Where traces wait, within a budget of bytes: which gives way first, when each is due, and which have gone."""

from array import array
from collections import OrderedDict
from collections.abc import Callable, Iterator

from kbench_otel.record import Record
from kbench_otel.verdicts.trace import Trace

_OUT_OF_ORDER, _LATEST = 60 * 10**9, 2**63 - 1


class _Shelf:
    """Traces, the one longest untouched first, each with the size that it is counted at."""

    def __init__(self, share: int) -> None:
        self.traces: OrderedDict[str, tuple[Trace, int]] = OrderedDict()
        self.size = 0
        self.share = share
        """What it may keep when room is short."""


class Traces:
    """Most traces are about nobody. They pass over the first shelf, and are forgotten at its end unless they are
    unfinished. Those that matter give up their text before they give up their place.

    With `in_order`, no more of a trace or of what came before it is expected once its root has come, until a record
    shows that the input is not in order after all.
    """

    def __init__(self, max_bytes: int, *, in_order: bool) -> None:
        self.size = 0
        self.most_text = max_bytes // 4
        """For one trace."""
        self._max_bytes = max_bytes
        self._in_order = in_order
        self._latest = 0
        self._recent, self._unread, self._read, self._bare = (_Shelf(max_bytes * n // 8) for n in (1, 2, 2, 3))
        self._shelves: dict[str, _Shelf] = {}

    def get(self, trace_id: str) -> Trace | None:
        shelf = self._shelves.get(trace_id)
        return shelf.traces[trace_id][0] if shelf else None

    def note_arrival(self, record: Record, trace: Trace) -> None:
        self._latest = max(self._latest, record.end)
        if trace.has_root or record.end < self._latest - _OUT_OF_ORDER:
            self._in_order = False

    def put(self, trace: Trace, drop_text: Callable[[Trace], None]) -> list[Trace]:
        """Store a new or changed trace. Returns those that had to make room."""
        self._take(trace.id)
        self._shelve(trace, self._recent)
        gone = []
        while self._recent.size > self._recent.share and len(self._recent.traces) > 1:
            old = self._take_oldest(self._recent)
            if old.matters:
                self._shelve(old, self._read if old.held else self._bare)
            elif old.held and not (self._in_order and old.has_root):
                self._shelve(old, self._unread)
            else:
                gone.append(old)
        while self.size > self._max_bytes:
            shelves = (self._unread, self._read, self._bare, self._recent)
            old = self._take_oldest(shelf := next(each for each in shelves if each.size > each.share))
            if old.held and (shelf is not self._unread or old.matters):
                drop_text(old)
                self._shelve(old, self._bare)
            else:
                gone.append(old)
        return gone

    def resize(self, trace: Trace) -> None:
        if shelf := self._shelves.get(trace.id):
            change = trace.size - shelf.traces[trace.id][1]
            shelf.traces[trace.id] = trace, trace.size
            shelf.size += change
            self.size += change

    def _shelve(self, trace: Trace, shelf: _Shelf) -> None:
        self._shelves[trace.id] = shelf
        shelf.traces[trace.id] = trace, (size := trace.size)
        shelf.size += size
        self.size += size

    def _take(self, trace_id: str) -> None:
        if shelf := self._shelves.pop(trace_id, None):
            _, size = shelf.traces.pop(trace_id)
            shelf.size -= size
            self.size -= size

    def _take_oldest(self, shelf: _Shelf) -> Trace:
        trace, _ = next(iter(shelf.traces.values()))
        self._take(trace.id)
        return trace


class Deadlines:
    """When each trace is due, unless another of its records comes first.

    There are few lengths of wait, so a queue for each stays in order with no heap.
    """

    def __init__(self) -> None:
        self._by_wait: dict[float, OrderedDict[str, float]] = {}

    def set(self, trace_id: str, now: float, wait: float) -> None:
        for queue in self._by_wait.values():
            queue.pop(trace_id, None)
        if wait not in self._by_wait:
            self._by_wait[wait] = OrderedDict()
        self._by_wait[wait][trace_id] = now + wait

    def cancel(self, trace_id: str) -> bool:
        """Whether there was one."""
        return any(queue.pop(trace_id, None) is not None for queue in self._by_wait.values())

    def passed(self, now: float) -> Iterator[str]:
        for queue in self._by_wait.values():
            while queue and next(iter(queue.values())) <= now:
                yield queue.popitem(last=False)[0]


class Marks:
    """Hashes of what has come and gone, each with a time, in fixed memory. At least the last `most` are remembered."""

    def __init__(self, most: int) -> None:
        self._most = self._room = most
        self._young, self._old = self._generation(), self._generation()

    def add(self, key: object, time: int = 0) -> None:
        if not self._room:
            self._young, self._old, self._room = self._generation(), self._young, self._most
        latest, place = max(min(time, _LATEST), self._time(key) or 0), _place(self._young, key)
        self._room -= not self._young[place]
        self._young[place], self._young[place + 1] = hash(key) or 1, latest

    def __contains__(self, key: object) -> bool:
        return self._time(key) is not None

    def is_after(self, key: object, time: int) -> bool:
        return (self._time(key) or 0) > time

    def _time(self, key: object) -> int | None:
        for table in (self._young, self._old):
            if table[place := _place(table, key)]:
                return table[place + 1]
        return None

    def _generation(self) -> "array[int]":
        """Pairs of a hash and a time, never more than half full. A dict would take several times the room."""
        return array("q", [0]) * (4 * self._most)


def _place(table: "array[int]", key: object) -> int:
    """Where the key is, or else where it would go."""
    wanted = hash(key) or 1
    place = 2 * wanted % len(table)
    while table[place] and table[place] != wanted:
        place = (place + 2) % len(table)
    return place
