"""Findings, summed up by the thing to fix, in bounded memory and in a form that adds up over workers.

A cause has one pile for each severity, and each severity has room of its own. So no number of lesser findings, of that
cause or of others, can push out a worse one or its traces.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

from kbench_otel.finding import OUTWARD_CHANNELS, Cause, Finding

ROOM = {"critical": 50, "warning": 30, "user": 10, "exempt": 10, "drill": 10}
"""The severities, worst first, and how many piles each keeps. The one that has been quiet for longest gives way."""
MOST_TRACES = 3
MOST_SECRETS = 7

_KEYS = [field.name for field in fields(Finding)]
_values = attrgetter(*_KEYS)


class Pile(NamedTuple):
    cause: Cause
    severity: str
    counts: Mapping[str, int]
    """Of findings, by channel."""
    secrets: Mapping[str, float]
    """The latest few, with when each was noted."""
    latest: Mapping[Finding, float]
    """One finding of each of the latest traces, newest first. The times are ours, as a sender's clock may be wrong."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def noted(self) -> float:
        return max(self.latest.values())

    def to_plain(self) -> object:
        return *self[:-1], [(_values(finding), noted) for finding, noted in self.latest.items()]


Piles = Mapping[tuple[Cause, str], Pile]


def pile_of(finding: Finding, now: float) -> Pile:
    return Pile(finding.cause, _severity(finding), {finding.channel: 1}, {finding.secret: now}, {finding: now})


def from_plain(plain: Any) -> Pile:
    cause, severity, counts, secrets, latest = plain
    findings = {Finding(**dict(zip(_KEYS, values, strict=True))): noted for values, noted in latest}
    return Pile(Cause(*cause), severity, counts, secrets, findings)


def with_piles(piles: Piles, more: Iterable[Pile]) -> Piles:
    result = dict(piles)
    for pile in more:
        key = pile.cause, pile.severity
        result[key] = _joined(result[key], pile) if key in result else pile
    if len(result) > len(piles):
        for severity, room in ROOM.items():
            alike = [key for key in result if key[1] == severity]
            for key in sorted(alike, key=lambda key: (result[key].noted, key))[:-room] if len(alike) > room else ():
                del result[key]
    return result


def _severity(finding: Finding) -> str:
    """The first two are those of the alerts. The others alert nobody."""
    if not finding.counts:
        return finding.cause.standing
    if finding.source == "user":
        return "user"
    return "critical" if finding.channel in OUTWARD_CHANNELS else "warning"


def _joined(one: Pile, other: Pile) -> Pile:
    counts = {each: one.counts.get(each, 0) + other.counts.get(each, 0) for each in {**one.counts, **other.counts}}
    secrets = {
        each: max(one.secrets.get(each, 0), other.secrets.get(each, 0)) for each in {*one.secrets, *other.secrets}
    }
    # A subject after whom the cause is named stays, so that the page knows to hide that name.
    name = one.cause.name.casefold()
    ranked = sorted(secrets, key=lambda each: (each.rpartition("/")[0].casefold() in name, secrets[each], each))
    traces: dict[str, tuple[Finding, float]] = {}
    for finding, noted in sorted([*other.latest.items(), *one.latest.items()], key=lambda each: -each[1]):
        traces.setdefault(finding.trace_id, (finding, noted))
    kept = {each: secrets[each] for each in ranked[-MOST_SECRETS:]}
    return one._replace(counts=counts, secrets=kept, latest=dict([*traces.values()][:MOST_TRACES]))
