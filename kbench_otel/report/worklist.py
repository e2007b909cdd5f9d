"""The status page's things to fix: one for each cause, worst first, with no more in it than its visitor may see."""

import hmac
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple
from urllib.parse import quote

from kbench_otel.finding import CHANNELS, OUTWARD_CHANNELS, Cause, Finding
from kbench_otel.report.piles import MOST_SECRETS, MOST_TRACES, ROOM, Pile

_HIDDEN = "•••"
_STILL_LEAKING = 900
"""As long as the alert lasts."""
_SALT = os.urandom(16)
_SEVERITIES = [*ROOM]
_CHANNELS = [*dict.fromkeys([*OUTWARD_CHANNELS, *CHANNELS])]
_HAVE_NAMES = ("retrieval", "tool", "weights")


class Lead(NamedTuple):
    """A trace to open, and where to look in it."""

    trace_id: str
    time: str
    sampled: bool
    link: str | None
    facts: dict[str, str | None]


class Chore(NamedTuple):
    key: str
    """The same in each update of the page. It is salted, or it would be a test for guesses at a hidden name."""
    severity: str
    cause: Cause
    counts: dict[str, int]
    noted: float
    secrets: list[str]
    has_more_secrets: bool
    leads: list[Lead]

    @property
    def lacks_name(self) -> bool:
        return self.cause.source in _HAVE_NAMES and not self.cause.name


def worklist(piles: Collection[Pile], *, show_subjects: bool, now: float, trace_url: str | None) -> list[Chore]:
    """Within a severity, what still leaks comes first, and then the largest. By time alone, rows would keep jumping."""
    causes = defaultdict(list)
    for pile in sorted(
        piles, key=lambda it: (_SEVERITIES.index(it.severity), now - it.noted > _STILL_LEAKING, -it.total, _key(it))
    ):
        causes[pile.cause].append(pile)
    veil = _Veil(None if show_subjects else _finder_of_ids(piles))
    return [_chore(alike, veil, trace_url) for alike in causes.values()]


class _Veil(NamedTuple):
    """A document is often named after its subject, and an attribute's key, a tool or a model can be."""

    holds_id: Callable[[str], object] | None
    """None for a visitor who may see ids."""

    def label(self, text: str) -> str:
        return _HIDDEN if self.holds_id and self.holds_id(text) else text

    def name(self, cause: Cause) -> str:
        return _HIDDEN if self.holds_id and cause.name and cause.source == "retrieval" else self.label(cause.name)

    def secret(self, secret: str) -> str:
        return f"{_HIDDEN}/{secret.rpartition('/')[2]}" if self.holds_id else secret


def _finder_of_ids(piles: Collection[Pile]) -> Callable[[str], object]:
    secrets = {secret for pile in piles for secret in (*pile.secrets, *(each.secret for each in pile.latest))}
    ids = "|".join(sorted({re.escape(secret.rpartition("/")[0]) for secret in secrets}))
    return re.compile(rf"(?<![^\W_])(?:{ids})(?![^\W_])", re.IGNORECASE).search


def _chore(piles: Sequence[Pile], veil: _Veil, trace_url: str | None) -> Chore:
    """The worst pile is the first, and so are its secrets and its traces."""
    worst = piles[0]
    counts = sum((Counter(pile.counts) for pile in piles), Counter[str]())
    secrets = [*dict.fromkeys(secret for pile in piles for secret in reversed([*pile.secrets]))]
    traces: dict[str, Finding] = {}
    for finding in (finding for pile in piles for finding in pile.latest):
        traces.setdefault(finding.trace_id, finding)
    return Chore(
        key=_key(worst),
        severity=worst.severity,
        cause=worst.cause._replace(name=veil.name(worst.cause), service=veil.label(worst.cause.service)),
        counts={channel: counts[channel] for channel in _CHANNELS if channel in counts},
        noted=max(pile.noted for pile in piles),
        secrets=sorted({*map(veil.secret, secrets[: MOST_SECRETS - 1])}),
        has_more_secrets=len(secrets) >= MOST_SECRETS,
        leads=[_lead(finding, veil, trace_url) for finding in [*traces.values()][: MOST_TRACES + 1]],
    )


def _lead(finding: Finding, veil: _Veil, trace_url: str | None) -> Lead:
    facts = {
        "secret": veil.secret(finding.secret),
        "in": finding.channel,
        "sent to": veil.label(finding.tool or "") if finding.channel == "tool_args" else None,
        "service": None if finding.cause.service else veil.label(finding.service_name),
        "at": veil.label(finding.location),
        "match": "near" if finding.match == "near" else None,
    }
    is_stored = finding.trace_id and finding.sampled
    link = _link(trace_url, finding) if trace_url and is_stored else None
    return Lead(finding.trace_id, finding.time, finding.sampled, link, facts)


def _link(template: str, finding: Finding) -> str:
    """Not by `str.format`, since Grafana's addresses have JSON in them."""
    ids = {"{trace_id}": finding.trace_id, "{span_id}": finding.span_id}
    return re.sub("|".join(map(re.escape, ids)), lambda mark: quote(ids[mark[0]], safe="", errors="replace"), template)


def _key(pile: Pile) -> str:
    return hmac.digest(_SALT, ascii(pile.cause).encode(), "sha256")[:8].hex()
