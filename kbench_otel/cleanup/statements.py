"""What a history says of one subject: when they were watched, the gaps, and what was exposed.

Most subjects were on the same forget sets as many others, so the periods are worked out once for all of those.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypeVar

from kbench_otel.cleanup.history import FleetHistory, Lapse, Recorded, Shift, seconds
from kbench_otel.forget_set.subjects import pseudonym
from kbench_otel.otlp.archive import Outcome
from kbench_otel.report.rosters import NEVER

FORMAT_VERSION = 1
_TO_SPREAD = 120
"""Seconds that a service's monitors get to take up a subject, from when the first of them has."""

Interval = tuple[float, float]
_T = TypeVar("_T")


class Period(NamedTuple):
    start: float
    end: float
    service: str
    by: tuple[str, ...]
    spans: int


@dataclass(frozen=True, eq=False)
class Watching:
    periods: Sequence[Period]
    gaps: Sequence[Lapse]
    left_out: Sequence[str]
    """The services that had spans in that time, and never the subject on their list."""
    is_listed: bool
    has_values: bool
    effective_from: float
    """0 unless it cut the watch short."""
    start: float | None
    end: float | None
    is_running: bool


@dataclass(frozen=True)
class Statement:
    subject: str
    watching: Watching
    traces: int
    exposures: Sequence[Recorded]
    """Oldest first."""
    apart: Mapping[str, int]
    """How many findings are no exposures, by their standing."""

    @property
    def outcome(self) -> Literal["exposed", "not_observed", "not_watched"]:
        return "exposed" if self.exposures else "not_observed" if self.watching.periods else "not_watched"

    @property
    def status(self) -> Outcome:
        if self.exposures:
            return Outcome.LEAKS
        return Outcome.BLIND if self.watching.gaps or not self.watching.periods else Outcome.NOT_OBSERVED

    @property
    def not_observed_since(self) -> float | None:
        """The last exposure or the start of the watch, whichever is later. None if nothing was watched after that."""
        start, end = self.watching.start, self.watching.end
        if start is None or end is None or not self.exposures:
            return start
        last = seconds(self.exposures[-1].time)
        return max(start, last) if end >= last + 1 else None  # A finding's time is in whole seconds.

    def grouped(self, *keys: str) -> list[list[Recorded]]:
        """The exposures that agree in these, the latest group first."""
        return sorted(groups_of(self.exposures, attrgetter(*keys)), key=lambda group: group[-1], reverse=True)

    def to_dict(self) -> dict[str, Any]:
        def period(each: Period | Lapse, **more: object) -> dict[str, object]:
            return {"service": each.service, "from": iso(each.start), "to": iso(each.end), **more}

        def exposure(group: list[Recorded]) -> dict[str, object]:
            last = group[-1]
            said = {key: getattr(last, key) for key in ("field", "channel", "source", "service")}
            dates = {"first_seen": group[0].time, "last_seen": last.time, "last_trace_id": last.trace_id}
            return {"secret": f"{self.subject}/{last.field}", **said, "count": len(group), **dates}

        return {
            "version": FORMAT_VERSION,
            "subject": self.subject,
            "outcome": self.outcome,
            "not_observed_since": iso(self.not_observed_since),
            "as_of": iso(self.watching.end),
            "still_running": self.watching.is_running,
            "counts_from": iso(self.watching.effective_from or None),
            "watched": [period(each, by=each.by, spans=each.spans) for each in self.watching.periods],
            "gaps": [period(each, reason=each.reason) for each in self.watching.gaps],
            "not_listed_in": self.watching.left_out,
            "traces_about_subject": self.traces,
            "exposures": [*map(exposure, self.grouped("field", "channel", "source", "service"))],
            "kept_apart": {standing: self.apart.get(standing, 0) for standing in ("user", "exempt", "drill")},
        }


def iso(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def groups_of(items: Iterable[_T], key: Callable[[_T], object]) -> list[list[_T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [*groups.values()]


def ids_for(given: str) -> tuple[str, str]:
    """Where the forget set's id is personal data, a ledger has its pseudonym."""
    return pseudonym(given.strip()), given.strip()


@dataclass
class _Cover:
    """Shifts of one service and one roster that touch, as those of a fleet's workers do."""

    start: float
    end: float
    by: set[str] = field(default_factory=set)
    last_record: float = -math.inf
    live: int = 0
    files: dict[str, int] = field(default_factory=dict)

    def add(self, shift: Shift) -> None:
        self.end, self.last_record = max(self.end, shift.end), max(self.last_record, shift.last_record)
        self.by.add(shift.by)
        if shift.by == "scan":
            _keep_larger(self.files, shift.counts)
        else:
            self.live += sum(shift.counts.values())


class Statements:
    def __init__(self, history: FleetHistory) -> None:
        self._history = history
        self._covers: defaultdict[str, defaultdict[str, list[_Cover]]] = defaultdict(lambda: defaultdict(list))
        """By service and roster."""
        for shift in sorted(history.shifts, key=lambda each: each.start):
            covers = self._covers[shift.service][shift.roster]
            if not covers or covers[-1].end < shift.start:
                covers.append(_Cover(shift.start, shift.end))
            covers[-1].add(shift)
        self._monitored = {
            service: union((cover.start, cover.end) for covers in rosters.values() for cover in covers)
            for service, rosters in self._covers.items()
        }
        self._lapses = _joined(history.lapses)
        self._first = min((each.start for each in history.shifts), default=0)
        self._watching = lru_cache(1)(self._work_out)

    def of_all(self) -> Iterator[Statement]:
        """Those who were watched alike come together."""
        return map(self.of, sorted({*self._history.changes, *self._history.findings}, key=self._changes))

    def of(self, subject: str, *other_ids: str) -> Statement:
        history, ids = self._history, (subject, *other_ids)
        findings = sorted(each for one in ids for each in history.findings.get(one, ()))
        return Statement(
            subject,
            self._watching(self._changes(*ids)),
            history.traces_about(*ids),
            [each for each in findings if each.standing == "exposure"],
            Counter(each.standing for each in findings if each.standing != "exposure") if findings else {},
        )

    def _changes(self, *ids: str) -> tuple[tuple[float, int], ...]:
        changes = (each for one in ids for each in self._history.changes.get(one, {}).items())
        return tuple((since if since > self._first else 0, bits) for since, bits in changes)

    def _work_out(self, changes: tuple[tuple[float, int], ...]) -> Watching:
        rosters = self._rosters_with(changes)
        listed = {roster: since for roster, since in rosters.items() if since != NEVER}
        periods: list[Period] = []
        gaps: list[Lapse] = []
        for service in self._covers:
            if own := self._periods(service, listed):
                periods += own
                gaps += self._unwatched(service, own, listed)
        periods.sort()
        start, end = (periods[0].start, max(each.end for each in periods)) if periods else (None, None)
        for lapse in self._lapses:
            if lapse.end >= ((start or 0) if lapse.roster is None else listed.get(lapse.roster, math.inf)):
                gaps.append(lapse)
        watched, since = {each.service for each in periods}, min(listed.values(), default=0)
        return Watching(
            periods=periods,
            gaps=_joined(gap._replace(roster=None) for gap in gaps),
            left_out=[] if start is None else sorted(self._busy_without(listed, start) - watched),
            is_listed=bool(rosters),
            has_values=bool(listed),
            effective_from=since if since >= (start or 0) else 0,
            start=start,
            end=end,
            is_running=not watched.isdisjoint(self._history.running),
        )

    def _busy_without(self, listed: Mapping[str, float], since: float) -> set[str]:
        return {
            service
            for service, rosters in self._covers.items()
            for roster, covers in rosters.items()
            if roster not in listed and any(cover.last_record > since for cover in covers)
        }

    def _rosters_with(self, changes: Iterable[tuple[float, int]]) -> dict[str, float]:
        """Each with the subject's `effective_from` there."""
        listed: dict[str, float] = {}
        for since, bits in changes:
            holding: set[str | None] = set()
            for number, (roster, base) in enumerate(self._history.bases.items()):
                if (base in holding) != bool(bits >> number & 1):
                    holding.add(roster)
                    listed[roster] = since
        return listed

    def _periods(self, service: str, listed: Mapping[str, float]) -> list[Period]:
        """None unless a record was scanned for the subject: a monitor that saw nothing proves nothing."""
        rosters = self._covers[service].items()
        covers = [(listed[roster], cover) for roster, covers in rosters if roster in listed for cover in covers]
        if not any(cover.last_record >= since for since, cover in covers):
            return []
        groups: list[_Cover] = []
        for start, cover in sorted(
            ((max(since, cover.start), cover) for since, cover in covers), key=lambda each: each[0]
        ):
            if start > cover.end:
                continue
            if not groups or groups[-1].end < start:
                groups.append(_Cover(start, cover.end))
            group = groups[-1]
            group.end, group.live = max(group.end, cover.end), group.live + cover.live
            group.by |= cover.by
            _keep_larger(group.files, cover.files)
        # Where a scan and a monitor cover the same time, they are taken to have seen the same spans.
        return [
            Period(each.start, each.end, service, tuple(sorted(each.by)), max(each.live, sum(each.files.values())))
            for each in groups
        ]

    def _unwatched(self, service: str, periods: Sequence[Period], listed: Mapping[str, float]) -> Iterator[Lapse]:
        """From the first watch on: when the service had no monitor, or one that did not have the subject."""
        monitored, first = self._monitored[service], periods[0].start
        whole = first, monitored[-1][1]
        holes = _without(whole, monitored)
        yield from (Lapse(service, "no_monitor", *each) for each in holes)
        unlisted = _without(whole, union([*holes, *(each[:2] for each in periods)]))
        others = (cover for roster, covers in self._covers[service].items() if roster not in listed for cover in covers)
        spread = first + _TO_SPREAD
        unlisted += [
            (max(cover.start, spread), cover.end) for cover in others if cover.live and cover.last_record > spread
        ]
        yield from (Lapse(service, "not_listed", *each) for each in unlisted)


def _keep_larger(counts: dict[str, int], more: Mapping[str, int]) -> None:
    for key, count in more.items():
        counts[key] = max(count, counts.get(key, 0))


def _joined(lapses: Iterable[Lapse]) -> list[Lapse]:
    """Those of one kind that touch become one. In order of time."""
    kinds = defaultdict(list)
    for service, reason, start, end, roster in lapses:
        kinds[service, reason, roster].append((start, end))
    joined = (Lapse(*kind[:2], *each, kind[2]) for kind, intervals in kinds.items() for each in union(intervals))
    return sorted(joined, key=lambda each: (each.start, each.end, each.service, each.reason))


def union(intervals: Iterable[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _without(whole: Interval, parts: Iterable[Interval]) -> list[Interval]:
    """`parts` are in order, and end no later than the whole."""
    left, (start, end) = [], whole
    for part in parts:
        left.append((start, part[0]))
        start = max(start, part[1])
    return [each for each in (*left, (start, end)) if each[0] < each[1]]
