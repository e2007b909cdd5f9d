"""From a fleet's ledgers to one history: who was on which forget set, when each was watched, and the gaps.

Lines may come twice and in any order, as when a rotated file is given with its copy. What cannot be read is a gap.
"""

import json
import math
from base64 import b64decode
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from sys import intern
from typing import Any, NamedTuple, TypeVar, get_args

from kbench_otel.cleanup.fixes import utc
from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, opened
from kbench_otel.otlp.saved import files_in
from kbench_otel.report import rosters
from kbench_otel.report.ledger import (
    LONGEST_WATCH,
    SUBJECT_BYTES,
    TRACE_BYTES,
    VERSION,
    Standing,
    has_ended,
    starts_a_ledger,
    subject_mark,
)

UNKNOWN_SERVICE = "unknown_service"
_OVERDUE = 3 * LONGEST_WATCH
"""Seconds without a line after which a monitor is not taken to be running."""
_LATEST = 2**63 / 1e9
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
"""What taking a line apart raises, if it is not as we write it."""

_T = TypeVar("_T")


class Recorded(NamedTuple):
    """A finding, as far as a ledger has it."""

    time: str
    service: str
    trace_id: str
    field: str
    channel: str
    source: str
    standing: str


@dataclass
class Shift:
    """A time in which one monitor, or one scan, watched one service with one forget set."""

    service: str
    by: str
    roster: str
    start: float
    end: float
    counts: dict[str, int] = field(default_factory=dict)
    """Of spans and log records. Those under one key are the same, wherever it turns up."""
    last_record: float = -math.inf


class Lapse(NamedTuple):
    service: str
    reason: str
    start: float
    end: float
    roster: str | None = None
    """None if it is a gap for everyone."""


class _Line(NamedTuple):
    """A watch, or several in a row that differ only in their counts."""

    start: float
    end: float
    stopped: bool
    by: str
    roster: str | None
    records: dict[str, int]
    files: dict[str, int]
    gaps: frozenset[tuple[str, str]]

    def goes_on_in(self, line: "_Line") -> bool:
        is_alike = (self.roster, self.gaps, self.records.keys()) == (line.roster, line.gaps, line.records.keys())
        return is_alike and self.end == line.start and not self.stopped


@dataclass(frozen=True)
class FleetHistory:
    bases: Mapping[str, str | None]
    """Each roster, after the one that it is a change of."""
    changes: Mapping[str, Mapping[float, int]]
    """For a subject and each `effective_from` that they have had, a bit for each roster in which they came or went."""
    shifts: Sequence[Shift]
    lapses: Sequence[Lapse]
    findings: Mapping[str, Collection[Recorded]]
    traces: Mapping[bytes, bytearray]
    running: Collection[str]
    """The services of the monitors that have neither stopped nor fallen silent."""

    def traces_about(self, *subjects: str) -> int:
        marks = b"".join([self.traces.get(subject_mark(subject), b"") for subject in subjects])
        return len({marks[at : at + TRACE_BYTES] for at in range(0, len(marks), TRACE_BYTES)})


def read_history(
    paths: Sequence[Path], only: Collection[str] | None, now: float, on_problem: Callable[[str], object]
) -> FleetHistory:
    """Of `only` these subjects, or of all. A problem names its line, and repeats none of it."""
    merger = _Merger(only, on_problem)
    ledgers = sum(merger.read(file, is_named=file == path) for path in paths for file in files_in(path))
    if not ledgers:
        raise InputError("No ledger was found. Pass the files that --ledger wrote, or their folder.")
    return merger.history(now)


class _NewerError(ValueError):
    pass


class _Merger:
    def __init__(self, only: Collection[str] | None, on_problem: Callable[[str], object]) -> None:
        self._only, self._on_problem = only, on_problem
        self._marks = None if only is None else set(map(subject_mark, only))
        self._bases: dict[str, str | None] = {}
        self._changes: defaultdict[str, dict[float, int]] = defaultdict(dict)
        self._monitors: defaultdict[str, list[_Line]] = defaultdict(list)
        self._findings: defaultdict[str, dict[object, Recorded]] = defaultdict(dict)
        self._traces: defaultdict[bytes, bytearray] = defaultdict(bytearray)
        self._unread: list[tuple[float, float]] = []
        """When each line that could not be read was written, as far as its neighbours tell."""
        self._takers = {"set": self._take_set, "watch": self._take_watch, "finding": self._take_finding}

    def read(self, path: Path, *, is_named: bool) -> bool:
        """False for some other file in a folder."""
        name = "standard input" if path == STDIN else str(path)
        problems: list[str] = []
        unread: list[tuple[float, float]] = []
        is_ledger, written, undated = False, -math.inf, False

        def note(problem: str) -> None:
            nonlocal undated
            problems.append(problem)
            undated = True

        try:
            with opened(path, lambda cause: note(f"{name}: {cause}.")) as file:
                is_ledger = file.gzipped and not file.head and undated
                for number, line in enumerate(file.stream, 1):
                    try:
                        moment = self._take(text) if (text := line.strip(b"\0 \t\r\n")) else None
                        is_ledger |= bool(text)
                    except _DAMAGE as error:
                        is_ledger |= isinstance(error, _NewerError) or starts_a_ledger(text)
                        note(f"{name}, line {number}: {_cause(error)}.")
                        continue
                    if moment is not None:
                        unread += [(written, max(written, moment))] * undated
                        written, undated = moment, False
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}. A statement needs every ledger.") from None
        if problems and not is_ledger:
            if is_named:
                raise InputError(f"{name}: is not a ledger. Pass the file that --ledger wrote.")
            self._on_problem(f"{name}: is not a ledger.")
            return False
        self._unread += unread + [(written, math.inf)] * undated
        for problem in problems:
            self._on_problem(problem)
        return True

    def _take(self, line: bytes) -> float | None:
        """Returns when it was written, if it says."""
        entry = json.loads(line)
        if _as(int, entry["version"]) > VERSION:
            raise _NewerError
        return self._takers[entry["kind"]](entry)

    def _take_set(self, entry: dict[str, Any]) -> None:
        name, base = _as(str, entry["set"]), entry["base"]
        if name in self._bases or not (base is None or base in self._bases):
            return
        items = [*map(rosters.split, rosters.unpack(entry["ids"]))]
        bit, self._bases[name] = 1 << len(self._bases), base
        shared: dict[int, int] = {}
        for subject, since in items:
            if self._only is None or subject in self._only:
                before = (changes := self._changes[subject]).get(since, 0)
                changes[since] = shared.get(before) or shared.setdefault(before, before | bit)

    def _take_watch(self, entry: dict[str, Any]) -> float | None:
        line = _Line(
            start=_moment(entry["from"]),
            end=_moment(entry["to"]),
            stopped=bool(entry.get("stopped")),
            by=intern(entry["by"]),
            roster=None if entry["set"] is None else intern(entry["set"]),
            records=_counts(entry.get("records", {})),
            files=_counts(entry.get("files", {})),
            gaps=frozenset((intern(service), intern(reason)) for service, reason, _ in entry.get("gaps", ())),
        )
        marks, step = b64decode(entry.get("traces", "")), SUBJECT_BYTES + TRACE_BYTES
        if line.end < line.start or len(marks) % step:
            raise ValueError
        monitor = _as(str, entry["monitor"])
        if line.by == "scan":  # It has a line for each service.
            monitor += f" {[*line.records]}"
        elif line.end - line.start > _OVERDUE:  # It was suspended.
            line = line._replace(gaps=line.gaps | {("", "no_monitor")})
        _insert(line, self._monitors[monitor])
        for at in range(0, len(marks), step):
            subject = marks[at : at + SUBJECT_BYTES]
            if self._marks is None or subject in self._marks:
                self._traces[subject] += marks[at + SUBJECT_BYTES : at + step]
        return None if line.by == "scan" else line.end

    def _take_finding(self, entry: dict[str, Any]) -> None:
        subject, _, field = entry["secret"].rpartition("/")
        said = {key: _as(str, entry[key]) for key in ("service", "trace_id", "channel", "source", "standing")}
        seen = Recorded(time=utc(entry["time"]), field=field, **said)
        if seen.standing not in get_args(Standing):
            raise ValueError
        if self._only is None or subject in self._only:
            # A scan can know a source that a processor did not yet.
            known, key = self._findings[subject], (seen.trace_id or seen.time, field, seen.channel, seen.standing)
            known[key] = min(known.get(key, seen), seen, key=lambda each: (each.source == "unknown", each))

    def history(self, now: float) -> FleetHistory:
        services: defaultdict[str, set[str]] = defaultdict(set)
        first_record: dict[str, float] = {}
        for monitor, lines in self._monitors.items():
            for line in lines:
                for service in line.records:
                    services[_family(monitor)].add(service)
                    first_record[service] = min(line.start, first_record.get(service, math.inf))
        shifts: list[Shift] = []
        lapses: list[Lapse] = []
        going_on: list[Shift] = []
        for monitor, lines in self._monitors.items():
            theirs = sorted(services[_family(monitor)])
            is_running = not (lines[-1].stopped or now - lines[-1].end > _OVERDUE or has_ended(monitor))
            own = [*_shifts(monitor, [line for line in lines if line.roster in self._bases], theirs)]
            shifts += own
            going_on += [shift for shift in own if is_running and shift.end == lines[-1].end]
            for lapse in self._lapses(lines, None if is_running else now):
                named = [lapse.service] if lapse.service else theirs or [UNKNOWN_SERVICE]
                lapses += [lapse._replace(service=service) for service in named]
        latest = {shift.service: shift.end for shift in sorted(shifts, key=lambda each: each.end)}
        for shift in going_on:  # Its next line is not due yet, and will cover the time between other workers.
            shift.end = min(shift.end + LONGEST_WATCH, latest[shift.service])
        for shift in shifts:  # A receiver may have run for long before a service first sent to it.
            shift.start = max(shift.start, first_record[shift.service])
        return FleetHistory(
            self._bases,
            self._changes,
            [shift for shift in shifts if shift.start <= shift.end],
            lapses + self._unread_lapses(now),
            {subject: known.values() for subject, known in self._findings.items()},
            self._traces,
            {shift.service for shift in going_on},
        )

    def _lapses(self, lines: Sequence[_Line], ended_by: float | None) -> Iterator[Lapse]:
        """Those of one monitor."""
        for line, following in zip(lines, [*lines[1:], None], strict=True):
            roster = line.roster if line.roster in self._bases else None
            yield from (Lapse(service, reason, line.start, line.end, roster) for service, reason in line.gaps)
            if line.roster and not roster:
                yield Lapse("", "unreadable_ledger", line.start, line.end)
            if following and not line.stopped and following.start > line.end:
                yield Lapse("", "missing_entries", line.end, following.start)
            if not (following or line.stopped or ended_by is None):
                yield Lapse("", "crash", line.end, max(line.end, min(line.end + LONGEST_WATCH, ended_by)), roster)

    def _unread_lapses(self, now: float) -> list[Lapse]:
        lines = [line for lines in self._monitors.values() for line in lines]
        first, last = min((line.start for line in lines), default=now), max((line.end for line in lines), default=now)
        return [Lapse(UNKNOWN_SERVICE, "unreadable_ledger", max(a, first), min(b, last)) for a, b in self._unread]


def _insert(line: _Line, lines: list[_Line]) -> None:
    """Among one monitor's, unless they have it. A steady month then takes no more memory than a minute."""
    at = bisect_right(lines, line.start, key=lambda each: each.start)
    if at and line.end <= lines[at - 1].end:
        return
    if at and (before := lines[at - 1]).goes_on_in(line):
        records = {service: count + before.records[service] for service, count in line.records.items()}
        lines[at - 1] = line._replace(start=before.start, records=records)
    else:
        lines.insert(at, line)


def _shifts(monitor: str, lines: Iterable[_Line], services: Sequence[str]) -> Iterator[Shift]:
    """A monitor watches each service that it or its forks have seen, though there are quiet minutes."""
    current: dict[str, Shift] = {}
    for line in lines:
        for service in line.records if line.by == "scan" else services:
            shift = current.get(service)
            if shift is None or (shift.roster, shift.end) != (line.roster, line.start):
                shift = current[service] = Shift(service, line.by, str(line.roster), line.start, line.end)
                yield shift
            shift.end = line.end
            if count := line.records.get(service):
                key = f"{monitor} {shift.start}"
                shift.counts.update(line.files or {key: shift.counts.get(key, 0) + count})
                shift.last_record = line.end


def _family(monitor: str) -> str:
    return monitor.partition(".")[0]


def seconds(time: str) -> float:
    """Of a time as findings write it."""
    return datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp()


def _cause(error: Exception) -> str:
    if isinstance(error, _NewerError):
        return "was written by a newer kbench-otel. Upgrade this one"
    return "is damaged or cut short"


def _as(kind: type[_T], value: object) -> _T:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _moment(value: float) -> float:
    if not 0 <= value <= _LATEST:
        raise ValueError
    return value


def _counts(counts: Mapping[str, object]) -> dict[str, int]:
    return {intern(name): _as(int, count) for name, count in counts.items()}
