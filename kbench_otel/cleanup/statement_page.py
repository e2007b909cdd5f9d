"""A statement in words, for someone who has never seen a trace. The text and the HTML page say the same.

Each table is bounded, so that the page can be filed however much has happened. JSON has everything.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone
from typing import NamedTuple

from kbench_otel.cleanup.history import UNKNOWN_SERVICE, Lapse, Recorded, seconds
from kbench_otel.cleanup.statements import Period, Statement, groups_of, union
from kbench_otel.wording import aligned, few, plain, some

_MOST_SERVICES, _MOST_GAPS, _MOST_CAUSES, _MOST_EXPOSURES = 12, 6, 24, 40
_MOST_NAMES, _LONGEST_NAME = 2, 60
_WIDTH = 110

_WATCHERS = {"processor": "monitor in the agent", "receiver": "receiver", "scan": "scan of saved traces"}
_SOURCES = {
    "context": "context (prompt or memory)",
    "retrieval": "retrieval (a stored document)",
    "tool": "tool (the store behind it)",
    "weights": "weights (the model itself)",
}
_CHANNELS = {
    "tool_args": "tool call",
    "tool_result": "tool result",
    "retrieval": "search result",
    "context": "model input",
    "user_input": "user message",
    "other": "other telemetry",
    "combined": "several parts together",
}
_REASONS = {
    "no_monitor": "No monitor or scan covered this time",
    "crash": "A monitor crashed, or its later entries were not given",
    "missing_entries": "Part of a monitor's record is missing",
    "not_written": "The ledger could not be written, as on a full disk",
    "unreadable_ledger": "Part of a ledger could not be read",
    "not_listed": "A monitor did not have this subject on its list",
    "forget_set_failed": "The latest list could not be loaded",
    "forget_set_stale": "The list was over 30 days old",
    "refused": "The receiver refused data",
    "busy": "The receiver was full, and asked senders to try again",
    "unreadable_input": "Part of the scanned files could not be read",
    "no_spans": "The scanned files held no spans",
    "no_content": "Model calls were recorded without their content",
    "masked": "Content was masked before it was checked",
    "no_output": "A reply was not recorded",
    "cut": "Content was cut short",
    "dropped": "Parts of spans were dropped",
    "unsampled": "Spans were left out by sampling",
    "shed": "Spans were dropped before they were checked",
    "evicted": "Traces were checked only in part, for lack of memory",
    "withheld": "Content was withheld because redaction failed",
}
_APART = {
    "user": "that the user had typed",
    "exempt": "under an exemption or before the request took effect",
    "drill": "in drills",
}
_LIMITS = (
    "It shows whether the listed values of this subject appeared in the telemetry of the services above, in the times"
    " above.",
    "It does not show that the data is gone. A store, a backup or a model can hold data that nobody asked for.",
    "It says nothing of the gaps, of other times, of services whose ledgers were not given, or of values that were not"
    " on the list. A value in a wording that the monitor does not recognise can be missed.",
)


class Section(NamedTuple):
    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()


class Sheet(NamedTuple):
    subject: str
    made: str
    verdict: str
    tone: str
    summary: Sequence[str]
    sections: Sequence[Section]


def as_text(statement: Statement, now: float) -> str:
    sheet = _sheet(statement, now)
    lines = [f"Statement on subject {sheet.subject}", f"Made {sheet.made}. All times are UTC.", ""]
    lines += textwrap.wrap(" ".join([f"{sheet.verdict}.", *sheet.summary]), _WIDTH)
    for title, headings, rows, notes in sheet.sections:
        table = aligned([[*map(str.upper, headings)], *rows]) if rows else []
        wrapped = (line for note in notes for line in textwrap.wrap(note, _WIDTH - 2))
        lines += ["", title, *(f"  {line}" for line in (*table, *wrapped))]
    return "\n".join(lines)


def as_html(statement: Statement, now: float) -> str:
    """One page with no script, that fetches nothing."""
    from kbench_otel.templating import templates_of

    page = templates_of(__package__).get_template("statement.html").render(_sheet(statement, now)._asdict())
    return page.encode("ascii", "xmlcharrefreplace").decode()  # Whatever the encoding of standard output.


def _sheet(statement: Statement, now: float) -> Sheet:
    verdict, tone = {
        "exposed": ("Exposed", "bad"),
        "not_watched": ("Not watched", "doubt"),
        "not_observed": ("Not observed, with gaps", "doubt") if statement.watching.gaps else ("Not observed", "good"),
    }[statement.outcome]
    limits = Section("What this does and does not show", notes=_LIMITS)
    sections = [_watched(statement), _gaps(statement), _exposures(statement), limits]
    return Sheet(plain(statement.subject), _time(now), verdict, tone, [*_summary(statement)], sections)


def _summary(statement: Statement) -> Iterator[str]:
    watching, exposures, since = statement.watching, statement.exposures, statement.not_observed_since
    if exposures:
        last = _time(seconds(exposures[-1].time))
        yield f"This subject's data was exposed {some(len(exposures), 'time')}, last on {last}."
    elif watching.periods:
        yield "No exposure of this subject's data was seen."
    if watching.end is None:
        yield _why_not_watched(statement)
        return
    if since is None:
        yield "Nothing was watched after that."
    else:
        yield f"Not observed since {_time(since)}{', when the watch began' * (since == watching.start)}."
    if watching.gaps:
        yield f"The watch had {some(len(watching.gaps), 'gap')}, in which an exposure could have been missed."
    if watching.left_out:
        yield f"This subject was not on the list of {_names(watching.left_out)}, and was not watched there."
    running = " The watch was still going on, so its last minute may be incomplete." * watching.is_running
    yield f"This statement speaks up to {_time(watching.end)}, and of no later time.{running}"


def _why_not_watched(statement: Statement) -> str:
    watching = statement.watching
    if statement.exposures:
        return "These ledgers record no watch of this subject, so there may be more."
    if not watching.is_listed:
        cause = "This id is on no list in these ledgers"
    elif not watching.has_values:
        cause = "The subject was on the list, but with no value to look for"
    elif watching.effective_from:
        cause = f"The request counts from {_time(watching.effective_from)}, and no span was checked after that"
    else:
        cause = "The subject was on the list, but no span was checked in that time"
    return f"{cause}. So nothing can be said of this subject, and this is not a clean result."


def _watched(statement: Statement) -> Section:
    def row(periods: Sequence[Period]) -> Sequence[str]:
        watchers = sorted({_WATCHERS.get(by, plain(by)) for each in periods for by in each.by})
        start, end = periods[0].start, max(each.end for each in periods)
        spans = f"{sum(each.spans for each in periods):,}"
        return _name(periods[0].service), _time(start), _time(end), ", ".join(watchers).capitalize(), spans

    watching = statement.watching
    if not watching.periods:
        return Section("Watched", notes=["At no time."])
    services = groups_of(watching.periods, lambda each: each.service)
    notes = [
        *_more(services, _MOST_SERVICES, "service"),
        f"Traces about this subject, as their topic or in a mention: {statement.traces:,}. A trace records one"
        " request, and a span one step.",
    ]
    if watching.effective_from:
        notes.append(f"The watch counts from when the request took effect, on {_time(watching.effective_from)}.")
    return Section("Watched", ("Service", "From", "To", "By", "Spans"), [*map(row, services[:_MOST_SERVICES])], notes)


def _gaps(statement: Statement) -> Section:
    def row(gaps: Sequence[Lapse]) -> Sequence[str]:
        first = gaps[0]
        services = ("not known" if each.service == UNKNOWN_SERVICE else each.service for each in gaps)
        what = _REASONS.get(first.reason, _name(first.reason)) + f" ({len(gaps):,} times)" * (len(gaps) > 1)
        length = _length(sum(end - start for start, end in union((each.start, each.end) for each in gaps)))
        return _names(services), _time(first.start), _time(max(each.end for each in gaps)), length, what

    if not (gaps := statement.watching.gaps):
        return Section("Gaps", notes=["None recorded." if statement.watching.periods else "There was no watch."])
    groups: Sequence[Sequence[Lapse]] = [[gap] for gap in gaps]
    notes = []
    if len(gaps) > _MOST_GAPS:
        groups = sorted(groups_of(gaps, lambda each: each.reason), key=len, reverse=True)
        notes = [
            *_more(groups, _MOST_CAUSES, "cause"),
            f"The {len(gaps):,} gaps are summed by cause, from the first to the last. The statement in JSON has each.",
        ]
    headings = "Service", "From", "To", "Length", "What could not be seen, or why"
    return Section("Gaps", headings, [*map(row, groups[:_MOST_CAUSES])], notes)


def _exposures(statement: Statement) -> Section:
    def row(group: Sequence[Recorded]) -> Sequence[str]:
        last = group[-1]
        places = _names((_CHANNELS.get(each.channel, each.channel) for each in group), most=4)
        what = _name(last.field), _SOURCES.get(last.source, _name(last.source)), places
        return *what, _names(each.service for each in group), f"{len(group):,}", _time(seconds(last.time))

    groups = statement.grouped("field", "source")
    notes = _more(groups, _MOST_EXPOSURES, "row")
    if not groups:
        notes = ["None observed." if statement.watching.periods else "Not known."]
    apart = [
        f"{some(count, 'finding')} {words}" for key, words in _APART.items() if (count := statement.apart.get(key))
    ]
    notes += [f"Not counted as exposures: {'; '.join(apart)}."] * bool(apart)
    headings = "Data", "Source", "Seen in", "Service", "Times", "Last seen"
    return Section("Exposures", headings, [*map(row, groups[:_MOST_EXPOSURES])], notes)


def _more(rows: Sequence[object], most: int, noun: str) -> list[str]:
    left = len(rows) - most
    return [f"And {some(left, f'more {noun}')}, listed in the statement in JSON."] if left > 0 else []


def _name(text: str) -> str:
    return plain(text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}...")


def _names(names: Iterable[str], most: int = _MOST_NAMES) -> str:
    return few(names, most, _name)


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%d %H:%M:%S")


def _length(length: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if length >= 2 * size:
            return some(length / size, unit)
    return some(length, "second") if length >= 1 else "under 1 second"
