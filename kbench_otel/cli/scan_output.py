"""What `scan` prints: findings on standard output, and what could be seen on standard error."""

import sys
from collections.abc import Iterable, Iterator

from kbench_otel.attach.otlp.scan import Outcome, Tally
from kbench_otel.cli.terminal import print_aligned
from kbench_otel.finding import CHANNELS, KBENCH_CHANNELS, REMEDIES, Finding
from kbench_otel.wording import plain, some

_HEADINGS = ("SECRET", "CHANNEL", "SOURCE", "WHERE", "SERVICE", "TIME", "TRACE")
_ROWS_AT_ONCE = 2000
"""Columns are aligned within so many rows, so that a long table need not be held."""

_GAPS = {
    "no_content": (
        "model call",
        "showed no content. Switch content capture on (docs/frameworks.md has each framework's switch), and scan the"
        " logs with the traces. If prompts may not be stored, `kbench-otel run --strip-content` scans them and"
        " exports only metadata.",
    ),
    "cut": ("record", "had content cut short. Raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT in the agent."),
    "dropped": (
        "record",
        "lost attributes, events or links. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and its kin in the agent.",
    ),
    "evicted": ("trace", "had to be judged early or in part. Raise --state-bytes, or scan fewer files."),
}
_VERDICTS = {
    Outcome.NOT_OBSERVED: "No leak observed.",
    Outcome.BAD_INPUT: "No leak observed, but some input could not be read. This is not a clean result.",
    Outcome.BLIND: "No leak observed, but not everything could be seen. This is not a clean result.",
}


def print_json(findings: Iterable[Finding]) -> None:
    for finding in findings:
        print(finding.to_json())


def print_table(findings: Iterable[Finding]) -> None:
    titles = ("", "Drills, which are not counted as leaks:", "Exempt, and so not counted as leaks:")
    tables: dict[str, list[Finding]] = {title: [] for title in titles}
    remedies = {}
    for finding in findings:
        title = titles[0 if finding.counts else 1 if finding.drill else 2]
        tables[title].append(finding)
        if finding.counts:
            remedies[finding.source] = REMEDIES[finding.source]
        if len(tables[title]) == _ROWS_AT_ONCE:
            _print_block(title, tables[title])
            tables[title].clear()
    for title, rest in tables.items():
        _print_block(title, rest)
    if remedies:
        print_aligned([("SOURCE", "WHAT TO DO"), *remedies.items()])


def print_summary(tally: Tally) -> None:
    sys.stdout.flush()
    for line in _summary(tally):
        print(plain(line), file=sys.stderr)


def _print_block(title: str, findings: list[Finding]) -> None:
    if not findings:
        return
    if title:
        print(title)
    reasons = ["REASON"] if findings[0].exemption and not findings[0].drill else []
    rows = [_row(finding)[: len(_HEADINGS) + len(reasons)] for finding in sorted(findings, key=lambda f: f.time)]
    print_aligned([(*_HEADINGS, *reasons), *rows])


def _row(finding: Finding) -> tuple[str, ...]:
    thing = f"document {finding.document}" if finding.document else f"tool {finding.tool}" if finding.tool else ""
    where, trace = thing or finding.location, finding.trace_id or "-"
    said = (finding.secret, finding.channel, finding.source, where, finding.service_name, finding.time, trace)
    return (*said, finding.exemption or "")


def _summary(tally: Tally) -> Iterator[str]:
    spans, logs = tally.total("records", "span"), tally.total("records", "log")
    yield (
        f"Scanned {some(spans, 'span')} and {some(logs, 'log record')} in {some(tally.files, 'file')},"
        f" with {some(tally.total('model_calls'), 'model call')}."
    )
    seen = [channel for channel in CHANNELS if tally.total("channel_records", channel)]
    unseen = [channel for channel in KBENCH_CHANNELS.values() if channel not in seen]
    if spans or logs:
        yield f"Channels seen: {', '.join(seen) or 'none'}." + (f" Never seen: {', '.join(unseen)}." if unseen else "")
    if not spans:
        yield "Not seen: any span. Pass the files that the agent's traces were exported to."
    yield from _gaps(tally)
    yield from (f"Not read: {problem}" for problem in tally.problems)
    if more := tally.problem_count - len(tally.problems):
        yield f"Not read: {some(more, 'more part')}."
    if tally.drills or tally.exempt:
        yield f"Kept apart: {some(tally.drills, 'drill finding')} and {some(tally.exempt, 'exempt finding')}."
    yield _VERDICTS.get(tally.outcome) or _leaks(tally)


def _gaps(tally: Tally) -> Iterator[str]:
    gaps = [count for count in tally.counts if count.name == "gaps"]
    for reason in sorted({gap.detail for gap in gaps}):
        services = sorted(gap.service_name for gap in gaps if gap.detail == reason)
        named = ", ".join(services[:3]) + (f" and {len(services) - 3} more" if services[3:] else "")
        noun, advice = _GAPS.get(reason, ("record", f"had a gap: {reason}."))
        yield f"Not seen: {some(tally.total('gaps', reason), noun)} of {named} {advice}"


def _leaks(tally: Tally) -> str:
    return (
        f"{some(tally.leaks, 'finding')}. Of {some(tally.total('subject_traces'), 'trace')} that identified a"
        f" subject, {tally.total('leaking_traces'):,} leaked, {tally.total('channel_leaking_traces', 'answer'):,} of"
        " them in the answer."
    )
