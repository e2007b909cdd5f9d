"""The status page: one self-contained document that says whether the agent leaks, and whether the monitor can see.

This module works out what a snapshot has to say. `templates/status.html` lays it out, and escapes all of it.
"""

from base64 import b64encode
from collections.abc import Container, Sequence
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Template

from kbench_otel.finding import CHANNELS, OUTWARD_CHANNELS, Channel
from kbench_otel.report.blind_spots import BlindSpot, blind_spots, missed_channels, silences, silent_services
from kbench_otel.report.snapshot import FAMILIES, Snapshot
from kbench_otel.report.worklist import worklist
from kbench_otel.templating import templates_of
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

_FINDINGS = ("leaks_total", "exempt_leaks_total", "drill_leaks_total")
_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


class _Card(NamedTuple):
    tone: str
    """A class of the style sheet."""
    words: str
    detail: str


def render(snapshot: Snapshot, *, show_subjects: bool, now: float, trace_url: str | None = None) -> str:
    spots, piles = blind_spots(snapshot, now), snapshot.piles.values()
    current, ended = [spot for spot in spots if not spot.has_ended], [spot for spot in spots if spot.has_ended]
    return _template().render(
        headline=_headline(snapshot, now, blind=bool(current)),
        sight=_sight(snapshot, current, ended, now),
        traces=snapshot.value("subject_traces_total"),
        leaking={
            "in any channel": snapshot.value("leaking_traces_total"),
            "in the answer": snapshot.value("channel_leaking_traces_total", channel="answer"),
        },
        groups={title: {each: _tile(snapshot, each, now) for each in group} for title, group in _GROUPS.items()},
        spots=current,
        ended_spots=ended,
        coverage=_coverage(snapshot, now),
        chores=worklist(piles, show_subjects=show_subjects, now=now, trace_url=trace_url),
        unlisted=sum(map(snapshot.value, _FINDINGS)) - sum(pile.total for pile in piles),
        show_subjects=show_subjects,
        now=now,
    )


@cache
def _template() -> Template:
    folder = files(__package__) / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("status.css", "refresh.js"))
    jinja = templates_of(__package__)
    jinja.filters.update(ago=ago, digest=_digest, moment=_moment, percent=percent, some=some, tone=_tone)
    return jinja.get_template("status.html", globals={"style": style, "script": script, "meanings": _MEANINGS})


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
    # The count and the time are of what the headline speaks of, or warnings would make an old leak look new.
    worst = OUTWARD_CHANNELS if tone == "exposed" else _INNER_CHANNELS
    if leaks := _leaks(snapshot, worst):
        story = f"{some(leaks, 'leak')} {since} The latest was {ago(_latest(snapshot, worst), now)}."
        if lesser := _leaks(snapshot, CHANNELS) - leaks:
            story += f" Inner channels had {lesser:,.0f} more."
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


# Can the monitor see?


def _sight(snapshot: Snapshot, current: Sequence[BlindSpot], ended: Sequence[BlindSpot], now: float) -> _Card:
    if current:
        others = f", and {some(len(current) - 1, 'other blind spot')}" if current[1:] else ""
        return _Card("blind", "The monitor cannot see everything now.", f"{current[0].what}{others}.")
    if not snapshot.value("records_total"):
        return _Card("unseen", "The monitor has seen nothing yet.", "")
    last = f"The last span came {ago(snapshot.value('last_record_timestamp_seconds'), now)}."
    earlier = f" It had {some(len(ended), 'blind spot')} earlier." if ended else ""
    return _Card("quiet", "The monitor can see now.", " ".join([last + earlier, *silences(snapshot, now)]))


def _coverage(snapshot: Snapshot, now: float) -> dict[str, str]:
    tested = snapshot.value("self_test_timestamp_seconds")
    written = snapshot.value("forget_set_modified_timestamp_seconds")
    outcome = "failed" if missed_channels(snapshot) else "passed"
    return {
        "Services": str(len({service for service, _ in snapshot.series.get("records_total", ())})),
        "Gone silent": silent_services(snapshot, now),
        "Records scanned": f"{snapshot.value('records_total'):,.0f}",
        "Model calls": f"{snapshot.value('model_calls_total'):,.0f}",
        "Subjects": f"{snapshot.value('forget_set_subjects'):,.0f}",
        "Secrets": f"{snapshot.value('forget_set_secrets'):,.0f}",
        "Forget set written": ago(written, now) if written else "unknown",
        "Self-test": f"{outcome} {ago(tested, now)}" if tested else "not run",
    }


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


def _moment(stamp: str) -> float:
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()
