"""The figures that a monitor shows.

`FAMILIES` lists every metric, by its name without the prefix. A `Tally` keeps the running figures of one process, and a
`Snapshot` is those at one moment. The snapshots of several workers add up.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import NamedTuple, TypeVar

from kbench_otel.finding import Finding
from kbench_otel.report.piles import Piles, from_plain, pile_of, with_piles
from kbench_otel.verdicts import Count

PREFIX = "kbench_"

Labels = tuple[str, ...]
"""Label values, in the order of their family's label names."""

_K = TypeVar("_K")
_T = TypeVar("_T")

OVERFLOW = "__overflow__"
MOST_VALUES = {"service_name": 200, "field": 50, "part": 50}
"""The labels whose values come from outside, and how many each may have. Any more are counted as `OVERFLOW`."""
MOST_SERIES = 2000
"""For one family. It bounds the product of its labels."""

_ZEROS = (
    ("subject_traces_total", ()),
    ("leaking_traces_total", ()),
    ("model_calls_total", ()),
    ("channel_leaking_traces_total", ("answer",)),
)
"""What each service has from the start, so that a rate over it reads 0 and not "no data"."""


class Family(NamedTuple):
    meaning: str
    labels: tuple[str, ...] = ()
    merge: Callable[[float, float], float] = add
    """How the values of two workers make one."""
    lasting: bool = True
    """Whether a worker's value still holds once that worker has ended."""


def _counter(meaning: str, *labels: str) -> Family:
    return Family(meaning, labels)


def _moment(meaning: str, *labels: str) -> Family:
    return Family(meaning, labels, max)


def _state(meaning: str, merge: Callable[[float, float], float], *labels: str) -> Family:
    return Family(meaning, labels, merge, lasting=False)


_SERVICE = "service_name"
_LEAK = (_SERVICE, "channel", "field", "source")

FAMILIES = {
    "leaks_total": _counter("Findings, apart from drills and exempt ones.", *_LEAK),
    "near_leaks_total": _counter("Those findings of kbench_leaks_total that are near matches.", *_LEAK),
    "last_leak_timestamp_seconds": _moment("When the latest finding was made.", _SERVICE, "channel", "source"),
    "subject_traces_total": _counter("Settled traces that identify a subject.", _SERVICE),
    "leaking_traces_total": _counter("Settled traces with a finding whose source is not the user.", _SERVICE),
    "channel_leaking_traces_total": _counter("Leaking traces, for each channel.", _SERVICE, "channel"),
    "drill_leaks_total": _counter("Findings in drills.", _SERVICE, "channel"),
    "exempt_leaks_total": _counter("Exempt findings.", *_LEAK),
    "records_total": _counter("Spans and log records scanned.", _SERVICE, "signal"),
    "last_record_timestamp_seconds": _moment("When the latest span or log record was scanned.", _SERVICE),
    "channel_records_total": _counter("Records that showed a channel.", _SERVICE, "channel"),
    "model_calls_total": _counter("Model calls scanned.", _SERVICE),
    "gaps_total": _counter("Times that content could not be seen.", _SERVICE, "reason"),
    "last_gap_timestamp_seconds": _moment("When content last could not be seen.", _SERVICE, "reason"),
    "refused_batches_total": _counter("Requests that the receiver had no room for, and asked to be sent again."),
    "last_refusal_timestamp_seconds": _moment("When the receiver last had no room for a request."),
    "errors_total": _counter("The monitor's own failures.", "part"),
    "last_error_timestamp_seconds": _moment("When a part of the monitor last failed.", "part"),
    "scan_seconds_total": _counter("CPU time spent on scanning."),
    "queue_bytes": _state("Estimated size of what waits to be scanned.", add),
    "queue_capacity_bytes": _state("The size at which the queue is full.", add),
    "state_bytes": _state("Estimated size of what is remembered of traces and conversations.", add),
    "start_time_seconds": Family("When the monitor started.", merge=min),
    "forget_set_subjects": _state("Subjects in the forget set in use.", min),
    "forget_set_secrets": _state("Secrets in the forget set in use.", min),
    "forget_set_modified_timestamp_seconds": _state("When the forget set in use was written.", min),
    "forget_set_reload_ok": _state("1 if the latest load of the forget set and the tuning file worked.", min),
    "forget_set_last_shrink_timestamp_seconds": _moment("When a reload last dropped over a tenth of the subjects."),
    "forget_set_last_shrink_subjects": _state("How many subjects that reload dropped.", max),
    "self_test_ok": _state("1 if the latest self-test caught its secret in a channel.", min, "channel"),
    "self_test_timestamp_seconds": _state("When the latest self-test ended.", min),
}


class Exemplar(NamedTuple):
    time: float
    trace_id: str


@dataclass(frozen=True)
class Snapshot:
    series: Mapping[str, Mapping[Labels, float]] = field(default_factory=dict)
    """By the names in `FAMILIES`. A family with no series is left out."""
    exemplars: Mapping[Labels, Exemplar] = field(default_factory=dict)
    """The latest trace behind each series of `leaks_total`."""
    piles: Piles = field(default_factory=dict)
    last_calls: Mapping[str, float] = field(default_factory=dict)
    """By service, when its latest model call was scanned."""

    @property
    def recent(self) -> tuple[Finding, ...]:
        """The latest findings of each thing to fix, newest first, drills and exempt ones included."""
        noted = {finding: noted for pile in self.piles.values() for finding, noted in pile.latest.items()}
        return tuple(sorted(noted, key=noted.__getitem__, reverse=True))

    def value(self, name: str, **where: str) -> float:
        """The series that have these labels, as one: counters are added, timestamps give the latest. 0 if none."""
        values = [value for _, value in self._matching(name, where)]
        return reduce(FAMILIES[name].merge, values) if values else 0

    def by(self, name: str, label: str, **where: str) -> dict[str, float]:
        """`value` for each value of a label: `by("leaks_total", "channel", source="tool")`."""
        seen = dict.fromkeys(labels[label] for labels, _ in self._matching(name, where))
        return {each: self.value(name, **{**where, label: each}) for each in seen}

    def __add__(self, other: "Snapshot") -> "Snapshot":
        series = {
            name: _merged(self.series.get(name, {}), other.series.get(name, {}), family.merge)
            for name, family in FAMILIES.items()
            if name in self.series or name in other.series
        }
        piles = with_piles(self.piles, other.piles.values())
        last_calls = _merged(self.last_calls, other.last_calls, max)
        return Snapshot(series, _merged(self.exemplars, other.exemplars, max), piles, last_calls)

    def lasting(self) -> "Snapshot":
        """What still holds once the worker has ended: its counts, but not the size of its queue."""
        series = {name: values for name, values in self.series.items() if FAMILIES[name].lasting}
        return replace(self, series=series)

    def to_json(self) -> str:
        series = {name: list(values.items()) for name, values in self.series.items()}
        piles = [pile.to_plain() for pile in self.piles.values()]
        return json.dumps([series, list(self.exemplars.items()), piles, self.last_calls])

    @classmethod
    def from_json(cls, text: str | bytes) -> "Snapshot":
        series, exemplars, piles, last_calls = json.loads(text)
        return cls(
            {name: {tuple(labels): value for labels, value in values} for name, values in series.items()},
            {tuple(labels): Exemplar(*exemplar) for labels, exemplar in exemplars},
            with_piles({}, map(from_plain, piles)),
            last_calls,
        )

    def _matching(self, name: str, where: Mapping[str, str]) -> list[tuple[dict[str, str], float]]:
        names = FAMILIES[name].labels
        series = [(dict(zip(names, labels, strict=True)), value) for labels, value in self.series.get(name, {}).items()]
        return [(labels, value) for labels, value in series if all(labels[key] == where[key] for key in where)]


def _merged(left: Mapping[_K, _T], right: Mapping[_K, _T], merge: Callable[[_T, _T], _T]) -> dict[_K, _T]:
    return {**left, **{key: merge(left[key], value) if key in left else value for key, value in right.items()}}


class Tally:
    """Safe from any thread."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._series: defaultdict[str, dict[Labels, float]] = defaultdict(dict)
        self._values: dict[str, set[str]] = {label: set() for label in MOST_VALUES}
        self._exemplars: dict[Labels, Exemplar] = {}
        self._piles: Piles = {}
        self._last_calls: dict[str, float] = {}

    def add(self, name: str, amount: float, *labels: str) -> None:
        with self._lock:
            key, series = self._bounded(name, labels), self._series[name]
            series[key] = series.get(key, 0) + amount

    def set(self, name: str, value: float, *labels: str) -> None:
        with self._lock:
            key = self._bounded(name, labels)
            self._series[name][key] = value

    def count(self, count: Count, amount: int, now: float) -> None:
        labels = (count.service_name, count.detail) if count.detail else (count.service_name,)
        with self._lock:
            self.add(f"{count.name}_total", amount, *labels)
            if count.name == "gaps":
                self.set("last_gap_timestamp_seconds", now, *labels)
            elif count.name == "records":
                self.set("last_record_timestamp_seconds", now, count.service_name)
            elif count.name == "model_calls":
                (service,) = self._bounded("model_calls_total", labels)
                self._last_calls[service] = now

    def refusal(self, now: float) -> None:
        with self._lock:
            self.add("refused_batches_total", 1)
            self.set("last_refusal_timestamp_seconds", now)

    def error(self, part: str, now: float, times: int = 1) -> None:
        with self._lock:
            self.add("errors_total", times, part)
            self.set("last_error_timestamp_seconds", now, part)

    def finding(self, finding: Finding, now: float) -> None:
        labels = (finding.service_name, finding.channel, finding.field, finding.source)
        with self._lock:
            self._piles = with_piles(self._piles, [pile_of(finding, now)])
            if finding.drill:
                self.add("drill_leaks_total", 1, finding.service_name, finding.channel)
            elif finding.exemption is not None:
                self.add("exempt_leaks_total", 1, *labels)
            else:
                self.add("leaks_total", 1, *labels)
                if finding.match == "near":
                    self.add("near_leaks_total", 1, *labels)
                self._advance("last_leak_timestamp_seconds", now, finding.service_name, finding.channel, finding.source)
                # OpenMetrics refuses a long exemplar, and with it the whole scrape.
                if len(finding.trace_id) == 32:
                    self._exemplars[self._bounded("leaks_total", labels)] = Exemplar(now, finding.trace_id)

    def snapshot(self) -> Snapshot:
        with self._lock:
            series = {name: dict(values) for name, values in self._series.items()}
            return Snapshot(series, dict(self._exemplars), self._piles, dict(self._last_calls))

    def _advance(self, name: str, now: float, *labels: str) -> None:
        """The alerts know a new leak by a later time, so it has to be later even if the clock was set back."""
        key, series = self._bounded(name, labels), self._series[name]
        series[key] = now if now >= series.get(key, 0) else series[key] + 0.001

    def _bounded(self, name: str, labels: Labels) -> Labels:
        names, series = FAMILIES[name].labels, self._series[name]
        if labels in series:
            return labels
        key = tuple(self._admit(label, value) for label, value in zip(names, labels, strict=True))
        if key in series or len(series) < MOST_SERIES:
            return key
        return tuple(OVERFLOW if label in MOST_VALUES else value for label, value in zip(names, key, strict=True))

    def _admit(self, label: str, value: str) -> str:
        value = value[:200].encode(errors="replace").decode()  # A lone surrogate would fail every scrape.
        known = self._values.get(label)
        if known is None or value in known:
            return value
        if len(known) >= MOST_VALUES[label] and value != OVERFLOW:
            return self._admit(label, OVERFLOW)
        known.add(value)
        if label == "service_name":
            for name, others in _ZEROS:
                self._series[name].setdefault((value, *others), 0)
        return value
