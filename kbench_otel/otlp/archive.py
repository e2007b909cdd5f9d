"""`scan`: the records of many saved files through one engine, and what that adds up to."""

import hashlib
import heapq
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from itertools import count
from pathlib import Path

from kbench_otel.channels import program_event
from kbench_otel.files import STDIN, OnProgress
from kbench_otel.finding import Finding
from kbench_otel.matching import Matcher
from kbench_otel.otlp.saved import read_records
from kbench_otel.otlp.walk import Problem
from kbench_otel.record import Record
from kbench_otel.report.ledger import Ledger, TraceMarks, Watch
from kbench_otel.verdicts import Count, Engine
from kbench_otel.verdicts.disclosure import Disclosure

_OPEN_AT_ONCE = 32
_PROBLEMS_KEPT = 20
_LATEST = 2**63


class Outcome(IntEnum):
    """The exit status."""

    NOT_OBSERVED = 0
    LEAKS = 1
    BAD_INPUT = 2
    BLIND = 3


@dataclass
class Sight:
    """What a scan saw and could not see. It holds no value and no name."""

    files: int = 0
    leaks: int = 0
    drills: int = 0
    exempt: int = 0
    has_sessions: bool = False
    """Whether there were log events of a program that needs no spans to show its work."""
    counts: Counter[Count] = field(default_factory=Counter)
    problem_count: int = 0
    problems: list[str] = field(default_factory=list)
    """The first few, each as `file, place: cause`."""

    def total(self, name: str, detail: str | None = None) -> int:
        return sum(n for count, n in self.counts.items() if count.name == name and detail in (None, count.detail))

    def noted(self, finding: Finding) -> Finding:
        self.leaks += finding.counts
        self.drills += finding.drill
        self.exempt += not finding.counts and not finding.drill
        return finding

    def add_problem(self, file: str, problem: Problem) -> None:
        self.problem_count += 1
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(f"{', '.join(filter(None, (file, problem.place)))}: {problem.cause}.")

    @property
    def lacks_spans(self) -> bool:
        return not (self.total("records", "span") or (self.has_sessions and self.total("channel_records")))

    @property
    def outcome(self) -> Outcome:
        if self.leaks:
            return Outcome.LEAKS
        if self.problem_count:
            return Outcome.BAD_INPUT
        return Outcome.BLIND if self.total("gaps") or self.lacks_spans else Outcome.NOT_OBSERVED


@dataclass
class _Extent:
    """What a scan read of one service."""

    start: float = math.inf
    end: float = -math.inf
    files: Counter[str] = field(default_factory=Counter)


class ScanEntry:
    """A scan as its ledger has it: each service was watched from its first record to its last.

    A file's records are counted under a hash of its first. So a statement knows a file that was scanned again, though
    it has been renamed, packed or added to since.
    """

    def __init__(self, ledger: Ledger, matcher: Matcher) -> None:
        self._ledger, self._forget_set, self._label = ledger, matcher.forget_set, Disclosure(matcher).label
        self._extents: defaultdict[str, _Extent] = defaultdict(_Extent)
        self.traces = TraceMarks()

    def follow(self, records: Iterator[Record]) -> Iterator[Record]:
        """Those of one file."""
        counts: Counter[str] = Counter()
        hashes: dict[str, str] = {}
        for record in records:
            extent = self._extents[service := self._label(record.service_name)]
            if service not in hashes:
                first = record.signal, record.trace_id, record.span_id, record.end
                hashes[service] = hashlib.blake2b(ascii(first).encode(), digest_size=8).hexdigest()
            counts[service] += 1
            for moment in (record.start, record.end):
                if 0 < moment < _LATEST:
                    extent.start, extent.end = min(extent.start, moment / 1e9), max(extent.end, moment / 1e9)
            yield record
        for service, name in hashes.items():
            self._extents[service].files |= {name: counts[service]}

    def noted(self, finding: Finding) -> Finding:
        with self._ledger.or_input_error():
            self._ledger.write_finding(finding)
        return finding

    def write(self, sight: Sight) -> None:
        """Once the scan is whole. One that was interrupted claims no watch."""
        gaps = {"unreadable_input": sight.problem_count, "no_spans": int(sight.lacks_spans and bool(self._extents))}
        traces = self.traces.take()
        for service, extent in self._extents.items() or [("", _Extent())]:
            own = {each.detail: n for each, n in sight.counts.items() if each[:2] == ("gaps", service)}
            start, end = (extent.start, extent.end) if extent.start <= extent.end else (time.time(),) * 2
            watch = Watch(
                monitor=self._ledger.monitor_id(),
                by="scan",
                start=start,
                end=end,
                records={service: extent.files.total()} if service else {},
                files=extent.files,
                gaps=[(service, reason, n) for reason, n in (own | gaps).items() if n],
                traces=traces,
                stopped=True,
            )
            with self._ledger.or_input_error():
                self._ledger.write_watch(watch, self._forget_set)
            traces = b""


def scan(
    files: Sequence[Path], engine: Engine, sight: Sight, on_progress: OnProgress, entry: ScanEntry | None = None
) -> Iterator[Finding]:
    """The findings of all the files together. `sight` is whole once the last has been given."""
    numbers = {path: number for number, path in enumerate(files, 1)}

    def read(path: Path) -> Iterator[Record]:
        on_problem = partial(sight.add_problem, _shown_name(path, numbers[path], engine.matcher.reveals))
        records = read_records(path, on_problem, on_progress)
        return entry.follow(records) if entry else records

    def noted(finding: Finding) -> Finding:
        return sight.noted(entry.noted(finding) if entry else finding)

    sight.files += len(files)
    # The clock stands still, so that no trace is settled for being quiet: the rest of it may be further on.
    now = time.time()
    for record in _interleaved(files, read):
        sight.has_sessions |= record.signal == "log" and bool(program_event(record))
        yield from map(noted, engine.add(record, now))
    yield from map(noted, engine.settle_all(now))
    sight.counts += engine.take_counts()
    if entry:
        entry.write(sight)


def _shown_name(path: Path, number: int, reveals: Callable[[str], bool]) -> str:
    """An export is often named after the person that it is about."""
    if path == STDIN:
        return "standard input"
    return f"file {number} (its path holds a name or a value)" if reveals(str(path)) else str(path)


def _interleaved(files: Sequence[Path], read: Callable[[Path], Iterator[Record]]) -> Iterator[Record]:
    """Roughly in order of time, as a trace's spans and logs often lie in different files.

    Read one after the other, the first file would have to be remembered whole.
    """
    unopened = map(read, sorted(files, key=_first_time) if len(files) > _OPEN_AT_ONCE else files)
    heads: list[tuple[int, int, Record, Iterator[Record]]] = []
    turns = count()

    def advance(records: Iterator[Record]) -> None:
        if (record := next(records, None)) is not None:
            heapq.heappush(heads, (record.end, next(turns), record, records))

    while True:
        while len(heads) < _OPEN_AT_ONCE and (records := next(unopened, None)):
            advance(records)
        if not heads:
            return
        _, _, record, records = heapq.heappop(heads)
        yield record
        advance(records)


def _first_time(path: Path) -> int:
    """A pipe can be read only once. Problems are left for the real reading to report."""
    try:
        if path == STDIN or not path.is_file():
            return 0
    except OSError:
        return 0
    return next((record.end for record in read_records(path, lambda problem: None)), 0)
