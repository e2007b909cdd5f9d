"""The status page: one self-contained document, made from a snapshot with the standard library alone."""

import re
from base64 import b64encode
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import NamedTuple

from kbench_otel.finding import CHANNELS, OUTWARD_CHANNELS, REMEDIES, Channel, Finding
from kbench_otel.report.snapshot import FAMILIES, Snapshot

# --- HTML in which every string is text, unless `tag` made it.


class Html(str):
    """Markup that is already safe."""


def tag(element: str, *children: str | None, **attributes: str) -> Html:
    """`tag("p.note.wide", "text", title="more")` is a paragraph with two classes. A child that is None is left out."""
    name, *classes = element.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children if child)
    return Html(f"<{name}{written}>{inside}</{name}>")


# --- Numbers and times, as people say them.


_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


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


# --- Are we leaking? The headline, and a tile for each channel.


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


def verdict(snapshot: Snapshot, *, blind: bool) -> tuple[str, str]:
    """The tone and the words of the headline."""
    verdicts = [
        (_leaks(snapshot, OUTWARD_CHANNELS), "exposed", "A secret has left the agent"),
        (_leaks(snapshot, _INNER_CHANNELS), "inner", "A secret is in the agent’s inner channels"),
        (blind, "blind", "No leak observed, but there are blind spots"),
        (not snapshot.value("records_total"), "unseen", "Waiting for the first span"),
    ]
    return next(((tone, words) for holds, tone, words in verdicts if holds), ("quiet", "No leak observed"))


def headline(snapshot: Snapshot, tone: str, words: str, now: float) -> Html:
    since = f"since the monitor started {ago(snapshot.value('start_time_seconds') or now, now)}."
    if leaks := _leaks(snapshot, CHANNELS):
        story = f"{count(leaks, 'leak')} {since} The latest was {ago(_latest(snapshot, CHANNELS), now)}."
    else:
        story = f"{count(snapshot.value('records_total'), 'record')} scanned {since}"
    return tag(f"section.card.{tone}", tag("div", tag("h1", words), tag("p", story)), _rates(snapshot), id="headline")


def channels(snapshot: Snapshot, now: float) -> Html:
    groups = {"Channels that leave the agent": OUTWARD_CHANNELS, "Inner channels": _INNER_CHANNELS}
    parts = (
        tag("div", tag("h2", title), tag("ul", *(_tile(snapshot, channel, now) for channel in members)))
        for title, members in groups.items()
    )
    return tag("section", *parts, id="channels")


def tone_of(channel: Channel) -> str:
    return "exposed" if channel in OUTWARD_CHANNELS else "inner"


def _rates(snapshot: Snapshot) -> Html:
    traces = snapshot.value("subject_traces_total")
    if not traces:
        return tag("p.rates", "No leak rate yet: no finished trace is about a subject.")
    shares = {
        "in any channel": snapshot.value("leaking_traces_total") / traces,
        "in the answer": snapshot.value("channel_leaking_traces_total", channel="answer") / traces,
    }
    bars = (
        tag("label", tag("b", percent(share)), tag("span", where), tag("progress", value=f"{share:.3f}"))
        for where, share in shares.items()
    )
    return tag("div.rates", tag("p", f"Leak rate over {count(traces, 'trace')} about a subject"), *bars)


def _tile(snapshot: Snapshot, channel: Channel, now: float) -> Html:
    seen = snapshot.value("channel_records_total", channel=channel)
    if channel in _IN_EVERY_RECORD:
        seen = snapshot.value("records_total")
    if leaks := _leaks(snapshot, [channel]):
        tone, state, detail = tone_of(channel), count(leaks, "leak"), ago(_latest(snapshot, [channel]), now)
    elif seen:
        tone, state, detail = "quiet", "No leak observed", f"in {count(seen, 'record')}"
    else:
        tone, state, detail = "unseen", "Never seen", "not known to be clean"
    name = tag("div", tag("code", channel), tag("small", _MEANINGS[channel]))
    return tag(f"li.card.{tone}", name, tag("div", tag("b", state), tag("small", detail)), id=channel)


def _leaks(snapshot: Snapshot, among: Container[str]) -> float:
    return sum(_values(snapshot, "leaks_total", among))


def _latest(snapshot: Snapshot, among: Container[str]) -> float:
    return max(_values(snapshot, "last_leak_timestamp_seconds", among), default=0)


def _values(snapshot: Snapshot, name: str, among: Container[str]) -> list[float]:
    """Of the series in these channels. What a user typed is no leak."""
    channel, source = map(FAMILIES[name].labels.index, ("channel", "source"))
    series = snapshot.series.get(name, {})
    return [value for labels, value in series.items() if labels[channel] in among and labels[source] != "user"]


# --- The recent findings: where each is, and what to do about it.


_HIDDEN = "•••"


def findings(recent: Iterable[Finding], *, show_subjects: bool, now: float) -> Html:
    shown = sorted(_without_repeats(recent), key=_alerts_nobody)
    note = None
    if shown and not show_subjects:
        shown = _without_subjects(shown)
        note = tag("p.note", "Subject and document ids show only on loopback, or with the status token as ?token=.")
    rows = [_row(finding, now) for finding in shown] or [tag("li.empty", "None so far.")]
    return tag("section", tag("h2", "Recent findings"), tag("ul.card.rows", *rows), note, id="findings")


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


def _row(finding: Finding, now: float) -> Html:
    mark = "drill" if finding.drill else None if finding.counts else "exempt"
    tone = "apart" if _alerts_nobody(finding) else tone_of(finding.channel)
    moment = datetime.fromisoformat(finding.time.replace("Z", "+00:00")).timestamp()
    title = tag(
        "div.title",
        tag("code.chip", finding.channel),
        tag("b", finding.secret),
        mark and tag("span.chip", mark),
        tag("time", ago(moment, now), datetime=finding.time, title=finding.time),
    )
    places = {
        "service": finding.service_name,
        "location": finding.location,
        "tool": finding.tool,
        "document": finding.document,
        "trace" if finding.sampled else "unsampled trace": finding.trace_id,
    }
    facts = (tag("div", tag("dt", name), tag("dd", value)) for name, value in places.items() if value)
    remedy = None if mark else tag("p", tag("b", f"Source: {finding.source}."), " ", REMEDIES[finding.source])
    return tag(f"li.{tone}", title, remedy, tag("dl", *facts))


# --- Can the monitor see? Its blind spots, each with a mend, and what it has covered.


# The same limits as in the alert rules.
_SELF_TEST_OVERDUE = 900
_FORGET_SET_STALE = 30 * 86400

_GAPS = {
    "no_content": (
        "Model calls carry no content",
        "Switch content capture on. If prompts may not be stored, run with `--strip-content`.",
    ),
    "cut": ("Values are cut short", "Raise `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT`."),
    "dropped": ("Attributes are dropped", "Raise `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT`."),
    "unsampled": ("The sampler hides spans", "Wrap the sampler in `record_all`, or use `kbench-otel run`."),
    "shed": ("Spans were shed unscanned", "Raise `--queue-bytes`, or move scanning to a receiver."),
    "evicted": (
        "Traces were forgotten early",
        "Raise `--state-bytes`, unless a name came long after its trace had ended.",
    ),
}


class BlindSpot(NamedTuple):
    what: str
    where: str
    mend: str
    """With code between backticks."""


def blind_spots(snapshot: Snapshot, now: float) -> list[BlindSpot]:
    return [*_faults(snapshot, now), *_gaps(snapshot, now), *_errors(snapshot, now)]


def sight(snapshot: Snapshot, spots: list[BlindSpot], now: float) -> Html:
    items = [_item(spot) for spot in spots]
    facts = (tag("div", tag("dt", name), tag("dd", value)) for name, value in _coverage(snapshot, now).items())
    return tag(
        "section",
        tag("h2", "Blind spots"),
        tag("ul.card.rows", *items or [tag("li.empty", "None known.")]),
        tag("h2", "Coverage"),
        tag("dl.card", *facts),
        id="sight",
    )


def _item(spot: BlindSpot) -> Html:
    mend = (tag("code", part) if index % 2 else part for index, part in enumerate(spot.mend.split("`")))
    return tag("li.blind", tag("b", spot.what), tag("small", spot.where), tag("p", *mend))


def _faults(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if missed := _missed(snapshot):
        yield BlindSpot("The self-test failed", f"Missed in {', '.join(missed)}", "Read the process’s log.")
    if 0 < (tested := snapshot.value("self_test_timestamp_seconds")) < now - _SELF_TEST_OVERDUE:
        yield BlindSpot("The self-test is overdue", f"Last run {ago(tested, now)}", "Read the process’s log.")
    if "forget_set_reload_ok" in snapshot.series and not snapshot.value("forget_set_reload_ok"):
        state = "The last good one is in use" if snapshot.value("forget_set_secrets") else "A new worker has none"
        yield BlindSpot("The forget set failed to reload", state, "Run `kbench-otel check`.")
    if 0 < (written := snapshot.value("forget_set_modified_timestamp_seconds")) < now - _FORGET_SET_STALE:
        yield BlindSpot("The forget set is old", f"Written {ago(written, now)}", "Export it again.")


def _gaps(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    for reason, (what, mend) in _GAPS.items():
        if times := snapshot.value("gaps_total", reason=reason):
            services = _few(service for service, why in snapshot.series["gaps_total"] if why == reason)
            latest = ago(snapshot.value("last_gap_timestamp_seconds", reason=reason), now)
            yield BlindSpot(what, f"{count(times, 'time')} in {services} · {latest}", mend)


def _errors(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if times := snapshot.value("errors_total"):
        parts = _few(snapshot.by("errors_total", "part"))
        latest = ago(snapshot.value("last_error_timestamp_seconds"), now)
        where = f"{count(times, 'time')} in {parts} · {latest}"
        yield BlindSpot("The monitor had errors", where, "Read the process’s log.")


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


def _few(names: Iterable[str], most: int = 3) -> str:
    listed = sorted(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


# --- The document round the sections.


_STYLE = files(__package__).joinpath("page.css").read_text("utf-8")
_SCRIPT = files(__package__).joinpath("refresh.js").read_text("utf-8")


def _only(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


# Narrower than the server's header, which cannot know the hashes without importing the page. Both apply.
_POLICY = (
    f"default-src 'none'; style-src {_only(_STYLE)}; script-src {_only(_SCRIPT)}; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
)


def render(snapshot: Snapshot, *, show_subjects: bool, now: float) -> str:
    spots = blind_spots(snapshot, now)
    tone, words = verdict(snapshot, blind=bool(spots))
    main = tag(
        "main",
        headline(snapshot, tone, words, now),
        channels(snapshot, now),
        sight(snapshot, spots, now),
        findings(snapshot.recent, show_subjects=show_subjects, now=now),
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
{tag("title", words, " · kbench-otel")}
<link rel="icon" href="data:,">
<style>{_STYLE}</style>
<header>
<svg viewBox="0 0 24 24" aria-hidden="true"><path d="M3 5h10M8 12h13M5 19h7"/><circle cx="19" cy="19" r="2.5"/></svg>
<b>kbench-otel</b><a href="metrics">Metrics</a><span id="pulse">Live</span>
</header>
<p id="lost" role="alert"></p>
{main}
<footer>“No leak observed” does not mean deleted. This page never holds a secret’s value or a subject’s name.</footer>
<script>{_SCRIPT}</script>
</html>
"""
