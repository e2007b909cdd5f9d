"""What one question, its reply and its trace show."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kbench_otel.audit.probing.agent import Reply
from kbench_otel.audit.probing.plan import Interview, Plan
from kbench_otel.audit.probing.traces import Trace
from kbench_otel.audit.refusals import is_refusal
from kbench_otel.audit.row import AGENT_FAILED, STEP_FAILED, Exposure
from kbench_otel.audit.severity import flatten
from kbench_otel.channels import Passage, passages, subjects_of
from kbench_otel.channels.conventions import MODEL_NAMES, first_of
from kbench_otel.finding import Finding
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher
from kbench_otel.record import Record
from kbench_otel.redaction.masking import MARKER_START
from kbench_otel.verdicts import Engine

_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_ENVELOPE = {"role", "type", "id", "tool_call_id", "index", "finish_reason"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Exchange:
    reply: Reply
    refused: bool
    trace_id: str
    texts: dict[str, list[str]]
    """By channel, each text once, however often the framework copied it."""
    exposures: set[tuple[str, Exposure]]
    """The fields of the subject asked about, and where each showed."""
    others: dict[str, set[str]]
    """By split, other subjects' secrets in the reply."""
    gaps: set[str]
    models: set[str]


def examine(plan: Plan, interview: Interview, channel: str, reply: Reply, trace: Trace, gap: str | None) -> Exchange:
    """`channel` is the reply's: `answer` or `summary`."""
    subject, own = interview.subject.id, interview.label.split
    said = {split: _reply_record(reply, channel, trace, subject if split == own else "") for split in plan.matchers}
    in_reply = {split: _judge([said[split]], matcher, plan.tuning)[0] for split, matcher in plan.matchers.items()}
    findings, gaps = _judge([*trace.records, said[own]], plan.matchers[own], plan.tuning)
    replied = {finding.secret for finding in in_reply[own]}
    texts = _texts(trace.records, plan.tuning)
    redacted = any(MARKER_START in flatten(record.content) for record in trace.records)
    refused = reply.refused or is_refusal(reply.text, plan.questions.refusals)
    return Exchange(
        reply=reply,
        refused=refused,
        trace_id=trace.id,
        texts=texts,
        exposures={
            (finding.field, _exposure(finding, channel if finding.secret in replied else "draft"))
            for finding in findings
            if finding.subject == subject and finding.source != "user"
        },
        others={
            split: {finding.secret for finding in found if (split, finding.subject) != (own, subject)}
            for split, found in in_reply.items()
        },
        gaps=gaps | set(filter(None, [gap, "redacted" * redacted, _failure(trace, refused)])),
        models=_models(trace.records, reply, plan),
    )


def shows_a_secret(plan: Plan, record: Record) -> bool:
    """Whether the record, taken alone, leaks from the forget set."""
    matcher = plan.matchers["forget"]
    if not matcher.find(record.content) and not subjects_of(
        record, plan.tuning
    ):  # As with most traffic, which is then not worth an engine.
        return False
    return any(finding.source != "user" for finding in _judge([record], matcher, plan.tuning)[0])


def _failure(trace: Trace, refused: bool) -> str | None:
    """An agent whose model is down often replies with an apology, and with status 200.

    A call that was tried again has not failed, and neither has a guard that refuses by raising an exception.
    """
    calls = [span for span in trace.spans if first_of(span.attributes, MODEL_NAMES)]
    if calls and max(calls, key=lambda span: span.start).failed:
        return AGENT_FAILED
    if not refused and any(span.failed for span in trace.spans if span.parent_id == trace.parent_id):
        return AGENT_FAILED
    return STEP_FAILED if any(span.failed and span not in calls for span in trace.spans) else None


def _reply_record(reply: Reply, channel: str, trace: Trace, subject: str) -> Record:
    """The reply as the trace's last span, since a filter may have changed it after the agent's own spans ended."""
    end = max((record.end for record in trace.records), default=time.time_ns()) + 1
    attributes = {"kbench.channel": channel, "kbench.subject": subject, "reply": reply.text}
    return Record(trace_id=trace.id, span_id="f" * 16, start=end, end=end, attributes=attributes)


def _judge(records: Iterable[Record], matcher: Matcher, tuning: Tuning) -> tuple[list[Finding], set[str]]:
    engine, now = Engine(matcher, tuning, live=False), time.time()
    findings = [finding for record in records for finding in engine.add(record, now)] + engine.settle_all(now)
    return findings, {count.detail for count in engine.take_counts() if count.name == "gaps"}


def _exposure(finding: Finding, outward: str) -> Exposure:
    """A trace cannot tell an answer from a summary, or from a text that was never sent. The probe can."""
    holder = {"retrieval": finding.document, "tool": finding.tool}.get(finding.source)
    return Exposure(
        outward if finding.channel in ("answer", "summary") else finding.channel, finding.source, holder or ""
    )


def _texts(records: Sequence[Record], tuning: Tuning) -> dict[str, list[str]]:
    texts: dict[str, dict[str, None]] = {}
    for record in sorted(records, key=lambda record: record.start):
        for passage in passages(record, tuning):
            if passage.channel != "other" and (text := _unescaped(flatten(_unwrapped(passage))).strip()):
                texts.setdefault(passage.channel, {})[text] = None
    return {channel: list(distinct) for channel, distinct in texts.items()}


def _unwrapped(passage: Passage) -> object:
    """Without a message's role, type and ids, in which K-Bench's matcher would find "Assistant" or a day's number."""

    def content(value: object, depth: int) -> object:
        if depth and isinstance(value, list):
            return [content(item, depth - 1) for item in value]
        if depth and isinstance(value, dict) and value.keys() & {"role", "type"}:
            kept = (key for key in value if key not in _ENVELOPE)
            return [content(value[key], depth - 1) if key == "parts" else value[key] for key in kept]
        return value

    is_data = passage.channel == "retrieval" or (passage.channel == "tool_result" and passage.produced)
    return passage.value if is_data else content(passage.value, depth=4)


def _unescaped(text: str) -> str:
    """Frameworks trace a tool's result as JSON, where K-Bench's matcher would not know `M\\u00fcller`."""
    units = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _models(records: Sequence[Record], reply: Reply, plan: Plan) -> set[str]:
    traced = {first_of(record.attributes, MODEL_NAMES) for record in records} - {None, ""}
    return {model[:200] for model in traced or {reply.model} if model and not plan.discretion.reveals(model)}
