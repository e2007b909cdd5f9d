"""From the agent's threads to the engine: a queue that is bounded in bytes, and the one thread that empties it."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kbench_otel.finding import Finding
from kbench_otel.forget_set import ForgetSet
from kbench_otel.monitor.counters import Counters
from kbench_otel.monitor.loading import Loader
from kbench_otel.monitor.turns import short_turns
from kbench_otel.record import Record
from kbench_otel.verdicts import Count, Engine

Convert = Callable[[Any], Record | None]

LARGEST_ITEM = 256 << 20
"""One item that is larger than the whole queue may wait beside it, up to this size."""
_LONG_ITEM = 256 << 10
"""From this size an item takes many turns, and may outlast the process: the counts so far are handed in before it."""
_TURN = 0.002
"""Seconds of scanning after which the agent's threads are offered the interpreter."""
_TICK = 0.25
_MOST_OPEN = 1000


class Backlog:
    """Many threads put, and one takes.

    There is no lock, since a span can end in a finalizer or a signal handler, on a thread that would hold it.
    Should two threads race on `size`, it is put right the next time that the queue runs empty.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self.outsize = 0
        """The size of the item that waits beside the queue."""
        self._items: deque[tuple[Any, Convert, int]] = deque()
        self._room = capacity

    @property
    def has_records(self) -> bool:
        """The one that is being scanned still has its size here."""
        return any(convert is not _call for _, convert, _ in self._items.copy()) or self.size + self.outsize > 0

    def put(self, item: Any, convert: Convert, size: int) -> bool:
        if self.size + size <= self._room:
            self.size += size
        elif not self._admit_outsize(size):
            return False
        self._items.append((item, convert, size))
        return True

    def put_all(self, records: Sequence[Record], size: int) -> bool:
        """All or nothing. An empty item behind them carries the size, so that it is held until they are scanned."""
        if self.size + size <= self._room:
            self.size += size
        elif not self._admit_outsize(size):
            return False
        self._items.extend([*((record, _as_it_is, 0) for record in records), (None, _as_it_is, size)])
        return True

    def put_task(self, task: Callable[[], None]) -> None:
        """Have the worker call `task` in its turn, however full the queue is."""
        self._items.append((task, _call, 0))

    def take(self) -> Iterator[tuple[Any, Convert, int]]:
        """What waits now. What comes meanwhile is left for the next call, so that a flush ends under any load."""
        for _ in range(len(self._items)):
            try:
                entry = self._items.popleft()
            except IndexError:  # A shutdown that ran out of time has taken the rest.
                return
            try:
                yield entry
            finally:
                self._release(entry[2])
        if not self._items:
            self.size = 0

    def discard(self) -> None:
        self._items.clear()

    def close(self) -> None:
        self._room = -LARGEST_ITEM

    def _release(self, size: int) -> None:
        if size > self.capacity:
            self.outsize = 0
        else:
            self.size -= size

    def _admit_outsize(self, size: int) -> bool:
        if self._room > 0 and not self.outsize and self.capacity < size <= LARGEST_ITEM:
            self.outsize = size
            return True
        return False


def _as_it_is(record: Record | None) -> Record | None:
    return record


def _call(task: Callable[[], None]) -> None:
    task()


class Scanner:
    """Drives the engine. Its time-outs go by the monotonic clock, since the wall clock can be set back."""

    def __init__(
        self,
        engine: Engine,
        loader: Loader,
        backlog: Backlog,
        counters: Counters,
        report: Callable[[Sequence[Finding]], None],
        *,
        live: bool,
        on_new_set: Callable[[ForgetSet], None] | None = None,
    ) -> None:
        """`on_new_set` is called once all that was scanned for the old one has been counted."""
        self._engine, self._loader, self._backlog = engine, loader, backlog
        self._counters, self._report, self._live = counters, report, live
        self._on_new_set = on_new_set
        self._next_tick = 0.0
        self._busy_since: float | None = None
        """This thread's CPU time when the scanning that is not yet accounted for began."""
        self._in_hand: Any = None
        self._is_settled = True
        self._open: dict[str, str] = {}
        """The service of each of the latest traces that the engine may not have read to the end."""

    @property
    def has_work(self) -> bool:
        """Whether anything was handed over since every trace was last settled."""
        return self._backlog.has_records or not self._is_settled

    def scan_backlog(self) -> None:
        if self._loader.is_waiting:
            return
        turn_ends = self._begin_turn()
        for item, convert, size in self._backlog.take():
            self._in_hand = None if convert is _call else item
            try:
                if size >= _LONG_ITEM:
                    self._post_counts()
                    with short_turns():
                        self._scan(convert(item))
                else:
                    self._scan(convert(item))
            except BaseException as error:
                self._counters.trouble("scan", error)
                self._counters.shed(item)
            self._in_hand = None
            if time.monotonic() > turn_ends:
                self._end_turn()
                turn_ends = self._begin_turn()
        self._tick()

    def settle_all(self) -> None:
        self._report(self._engine.settle_all(time.monotonic()))
        self._post_counts()
        self._open, self._is_settled = {}, True

    def shed_backlog(self) -> None:
        for item, convert, _ in self._backlog.take():
            if item is not None and convert is not _call:
                self._counters.shed(item)

    def give_up(self) -> None:
        """From another thread: count as gaps what waits, what is half scanned, and each service's open traces."""
        self.shed_backlog()
        item, self._in_hand = self._in_hand, None
        services, self._open = set(self._open.copy().values()), {}
        if item is not None:
            self._counters.shed(item)
        for service_name in services:
            self._counters.count(Count("gaps", service_name, "shed"))

    def _scan(self, record: Record | None) -> None:
        if record is None:
            return
        self._is_settled = False
        if self._busy_since is None:
            self._busy_since = time.thread_time()
        if findings := self._engine.add(record, time.monotonic()):
            self._report(findings)
        traces = self._open
        if self._live and record.local_root:
            traces.pop(record.trace_id, None)
        elif record.trace_id and record.trace_id not in traces:
            traces[record.trace_id] = record.service_name
            if len(traces) > _MOST_OPEN:
                del traces[next(iter(traces))]

    def _begin_turn(self) -> float:
        matcher, tuning = self._loader.loaded
        if matcher is not self._engine.matcher:
            self._engine.matcher, self._engine.tuning = matcher, tuning
            if self._on_new_set:
                self._post_counts()
                self._on_new_set(matcher.forget_set)
        return time.monotonic() + _TURN

    def _end_turn(self) -> None:
        if time.monotonic() > self._next_tick:
            self._tick()
        # Python would make a thread that is back from I/O wait 5 ms for us, each time. But to yield costs us our turn
        # against busy threads, so we stop being polite before anything has to be shed.
        if self._backlog.size < self._backlog.capacity / 2:
            time.sleep(0)

    def _tick(self) -> None:
        now = time.monotonic()
        self._next_tick = now + _TICK
        self._report(self._engine.tick(now))
        self._post_counts()

    def _post_counts(self) -> None:
        tally = self._counters.tally
        for count, amount in self._engine.take_counts().items():
            tally.count(count, amount, time.time())
        tally.set("state_bytes", self._engine.size)
        if self._busy_since is not None:
            tally.add("scan_seconds_total", time.thread_time() - self._busy_since)
            self._busy_since = None
