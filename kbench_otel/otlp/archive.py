"""`scan`: the records of many saved files through one engine, and what that adds up to."""

import heapq
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from itertools import count
from pathlib import Path

from kbench_otel.channels import program_event
from kbench_otel.files import STDIN, OnProgress
from kbench_otel.finding import Finding
from kbench_otel.otlp.saved import read_records
from kbench_otel.otlp.walk import Problem
from kbench_otel.record import Record
from kbench_otel.verdicts import Count, Engine

_OPEN_AT_ONCE = 32
_PROBLEMS_KEPT = 20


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


def scan(files: Sequence[Path], engine: Engine, sight: Sight, on_progress: OnProgress) -> Iterator[Finding]:
    """The findings of all the files together. `sight` is whole once the last has been given."""
    numbers = {path: number for number, path in enumerate(files, 1)}

    def read(path: Path) -> Iterator[Record]:
        on_problem = partial(sight.add_problem, _shown_name(path, numbers[path], engine.matcher.reveals))
        return read_records(path, on_problem, on_progress)

    sight.files += len(files)
    # The clock stands still, so that no trace is settled for being quiet: the rest of it may be further on.
    now = time.time()
    for record in _interleaved(files, read):
        sight.has_sessions |= record.signal == "log" and bool(program_event(record))
        yield from map(sight.noted, engine.add(record, now))
    yield from map(sight.noted, engine.settle_all(now))
    sight.counts += engine.take_counts()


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
