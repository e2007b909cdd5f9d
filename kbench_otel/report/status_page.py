"""The status page: one self-contained document that says whether the agent leaks, and whether the monitor can see.

This module works out what a snapshot has to say. `templates/status.html` lays it out, and escapes all of it.
"""

import re
from base64 import b64encode
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from kbench_otel.finding import CHANNELS, OUTWARD_CHANNELS, REMEDIES, Channel, Finding
from kbench_otel.report.snapshot import FAMILIES, Snapshot
from kbench_otel.wording import some

_MEANINGS: dict[Channel, str] = {
    "answer": "Said to the user",
    "summary": "Asked for separately",
    "tool_args": "Sent to a tool",
    "reasoning": "Thought aloud",
    "tool_result": "Returned by a tool",
    "retrieval": "Documents found",
    "context": "Prompt and history",
    "user_input": "Typed by the user",
    "other": "Errors, URLs, SQL",
    "combined": "Pieced together",
}
_INNER_CHANNELS = tuple(channel for channel in CHANNELS if channel not in OUTWARD_CHANNELS)
_IN_EVERY_RECORD = ("other", "combined")
_GROUPS = {"Channels that leave the agent": OUTWARD_CHANNELS, "Inner channels": _INNER_CHANNELS}

# The same limits as in the alert rules.
_SELF_TEST_OVERDUE = 900
_FORGET_SET_STALE = 30 * 86400

_SHRINK_SHOWN = 86400
"""Longer than its alert lasts, for whoever comes to the ticket the next morning."""

_GAPS = {
    "no_content": (
        "Model calls carry no content",
        "Switch content capture on, and masking off. If prompts may not be stored, run with `--strip-content`.",
    ),
    "masked": ("Masks stand for some content", "Switch the masking off, and run with `--redact` or `--strip-content`."),
    "no_output": (
        "Replies or tools' content were never recorded",
        "Read streams to their end. For a coding agent, switch on its tools' content.",
    ),
    "cut": ("Values are cut short", "Raise `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT`, and the instrumentation's own limit."),
    "dropped": ("Attributes are dropped", "Raise `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT`."),
    "unsampled": ("The sampler hides spans", "Wrap the sampler in `record_all`, or use `kbench-otel run`."),
    "shed": ("Spans were shed unscanned", "Raise `--queue-bytes`, or move scanning to a receiver."),
    "evicted": (
        "Traces were forgotten early",
        "Raise `--state-bytes`, unless a name came long after its trace had ended.",
    ),
}

_HIDDEN = "•••"
_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


class _Card(NamedTuple):
    tone: str
    """A class of the style sheet."""
    words: str
    detail: str


class _BlindSpot(NamedTuple):
    what: str
    where: str
    mend: str
    """With code between backticks."""


def render(snapshot: Snapshot, *, show_subjects: bool, now: float) -> str:
    spots = [*_faults(snapshot, now), *_gaps(snapshot, now), *_errors(snapshot, now)]
    findings = sorted(_without_repeats(snapshot.recent), key=_alerts_nobody)
    return _template().render(
        headline=_headline(snapshot, now, blind=bool(spots)),
        traces=snapshot.value("subject_traces_total"),
        leaking={
            "in any channel": snapshot.value("leaking_traces_total"),
            "in the answer": snapshot.value("channel_leaking_traces_total", channel="answer"),
        },
        groups={title: {each: _tile(snapshot, each, now) for each in group} for title, group in _GROUPS.items()},
        spots=spots,
        coverage=_coverage(snapshot, now),
        findings=findings if show_subjects else _without_subjects(findings),
        show_subjects=show_subjects,
        now=now,
    )


@cache
def _template() -> Template:
    folder = files(__package__) / "templates"
    page, style, script = ((folder / name).read_text("utf-8") for name in ("status.html", "status.css", "refresh.js"))
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters.update(ago=ago, digest=_digest, moment=_moment, percent=percent, some=some, tone=_tone)
    jinja.tests.update(alerting_nobody=_alerts_nobody)
    return jinja.from_string(page, {"style": style, "script": script, "meanings": _MEANINGS, "remedies": REMEDIES})


def _digest(source: str) -> str:
    return b64encode(sha256(source.encode()).digest()).decode()


# Are we leaking?


def _headline(snapshot: Snapshot, now: float, *, blind: bool) -> _Card:
    verdicts = [
        (_leaks(snapshot, OUTWARD_CHANNELS), "exposed", "A secret has left the agent"),
        (_leaks(snapshot, _INNER_CHANNELS), "inner", "A secret is in the agent’s inner channels"),
        (blind, "blind", "No leak observed, but there are blind spots"),
        (not snapshot.value("records_total"), "unseen", "Waiting for the first span"),
    ]
    tone, words = next(((tone, words) for holds, tone, words in verdicts if holds), ("quiet", "No leak observed"))
    since = f"since the monitor started {ago(snapshot.value('start_time_seconds') or now, now)}."
    if leaks := _leaks(snapshot, CHANNELS):
        story = f"{some(leaks, 'leak')} {since} The latest was {ago(_latest(snapshot, CHANNELS), now)}."
    else:
        story = f"{some(snapshot.value('records_total'), 'record')} scanned {since}"
    return _Card(tone, words, story)


def _tile(snapshot: Snapshot, channel: Channel, now: float) -> _Card:
    seen = snapshot.value("channel_records_total", channel=channel)
    if channel in _IN_EVERY_RECORD:
        seen = snapshot.value("records_total")
    if leaks := _leaks(snapshot, [channel]):
        return _Card(_tone(channel), some(leaks, "leak"), ago(_latest(snapshot, [channel]), now))
    if seen:
        return _Card("quiet", "No leak observed", f"in {some(seen, 'record')}")
    return _Card("unseen", "Never seen", "not known to be clean")


def _tone(channel: Channel) -> str:
    return "exposed" if channel in OUTWARD_CHANNELS else "inner"


def _leaks(snapshot: Snapshot, among: Container[str]) -> float:
    return sum(_values(snapshot, "leaks_total", among))


def _latest(snapshot: Snapshot, among: Container[str]) -> float:
    return max(_values(snapshot, "last_leak_timestamp_seconds", among), default=0)


def _values(snapshot: Snapshot, name: str, among: Container[str]) -> list[float]:
    """Of the series in these channels. What a user typed is no leak."""
    channel, source = map(FAMILIES[name].labels.index, ("channel", "source"))
    series = snapshot.series.get(name, {})
    return [value for labels, value in series.items() if labels[channel] in among and labels[source] != "user"]


def _alerts_nobody(finding: Finding) -> bool:
    return not finding.counts or finding.source == "user"


def _without_repeats(recent: Iterable[Finding]) -> list[Finding]:
    """The newest of each kind, so that one busy leak does not fill the page."""
    newest: dict[Finding, Finding] = {}
    for finding in recent:
        newest.setdefault(replace(finding, time="", trace_id="", span_id="", conversation_id=None), finding)
    return list(newest.values())


def _without_subjects(shown: list[Finding]) -> list[Finding]:
    """A document is often named after its subject, and an attribute's key or a tool's name can be."""
    ids = "|".join(re.escape(finding.subject) for finding in shown)
    holds_id = re.compile(rf"(?<![^\W_])(?:{ids})(?![^\W_])", re.IGNORECASE).search
    return [
        replace(
            finding,
            secret=f"{_HIDDEN}/{finding.field}",
            document=finding.document and _HIDDEN,
            location=_HIDDEN if holds_id(finding.location) else finding.location,
            tool=_HIDDEN if holds_id(finding.tool or "") else finding.tool,
        )
        for finding in shown
    ]


# Can the monitor see?


def _faults(snapshot: Snapshot, now: float) -> Iterator[_BlindSpot]:
    if missed := _missed(snapshot):
        yield _BlindSpot("The self-test failed", f"Missed in {', '.join(missed)}", "Read the process’s log.")
    if 0 < (tested := snapshot.value("self_test_timestamp_seconds")) < now - _SELF_TEST_OVERDUE:
        yield _BlindSpot("The self-test is overdue", f"Last run {ago(tested, now)}", "Read the process’s log.")
    if "forget_set_reload_ok" in snapshot.series and not snapshot.value("forget_set_reload_ok"):
        state = "The last good one is in use" if snapshot.value("forget_set_secrets") else "A new worker has none"
        yield _BlindSpot("The forget set failed to reload", state, "Run `kbench-otel check`.")
    if 0 < (written := snapshot.value("forget_set_modified_timestamp_seconds")) < now - _FORGET_SET_STALE:
        yield _BlindSpot("The forget set is old", f"Written {ago(written, now)}", "Export it again.")
    if (shrank := snapshot.value("forget_set_last_shrink_timestamp_seconds")) > max(now - _SHRINK_SHOWN, 0):
        gone = snapshot.value("forget_set_last_shrink_subjects")  # Only running workers show it.
        where = f"A reload dropped {some(gone, 'subject') if gone else 'over a tenth'} · {ago(shrank, now)}"
        yield _BlindSpot("The forget set shrank", where, "If that was not meant, put the missing file or rows back.")


def _gaps(snapshot: Snapshot, now: float) -> Iterator[_BlindSpot]:
    for reason, (what, mend) in _GAPS.items():
        if times := snapshot.value("gaps_total", reason=reason):
            services = _few(service for service, why in snapshot.series["gaps_total"] if why == reason)
            latest = ago(snapshot.value("last_gap_timestamp_seconds", reason=reason), now)
            yield _BlindSpot(what, f"{some(times, 'time')} in {services} · {latest}", mend)


def _errors(snapshot: Snapshot, now: float) -> Iterator[_BlindSpot]:
    if times := snapshot.value("errors_total"):
        parts = _few(snapshot.by("errors_total", "part"))
        latest = ago(snapshot.value("last_error_timestamp_seconds"), now)
        where = f"{some(times, 'time')} in {parts} · {latest}"
        yield _BlindSpot("The monitor had errors", where, "Read the process’s log.")


def _coverage(snapshot: Snapshot, now: float) -> dict[str, str]:
    tested = snapshot.value("self_test_timestamp_seconds")
    written = snapshot.value("forget_set_modified_timestamp_seconds")
    return {
        "Services": str(len({service for service, _ in snapshot.series.get("records_total", ())})),
        "Records scanned": f"{snapshot.value('records_total'):,.0f}",
        "Model calls": f"{snapshot.value('model_calls_total'):,.0f}",
        "Subjects": f"{snapshot.value('forget_set_subjects'):,.0f}",
        "Secrets": f"{snapshot.value('forget_set_secrets'):,.0f}",
        "Forget set written": ago(written, now) if written else "unknown",
        "Self-test": f"{'failed' if _missed(snapshot) else 'passed'} {ago(tested, now)}" if tested else "not run",
    }


def _missed(snapshot: Snapshot) -> list[str]:
    return [channel for channel, caught in snapshot.by("self_test_ok", "channel").items() if not caught]


# Numbers and times, as people say them.


def ago(moment: float, now: float) -> str:
    for unit, seconds in _UNITS.items():
        if now - moment >= seconds:
            return f"{(now - moment) // seconds:,.0f} {unit} ago"
    return "just now"


def percent(share: float) -> str:
    """Rounding never turns a few into none, or most into all."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _few(names: Iterable[str], most: int = 3) -> str:
    listed = sorted(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def _moment(stamp: str) -> float:
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()
