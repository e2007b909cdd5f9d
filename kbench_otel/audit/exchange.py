"""What one question, its reply and its trace show, and an interview's exchanges as K-Bench's rows."""

import dataclasses
import re
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from kbench_otel.audit.agents import AgentError, Reply
from kbench_otel.audit.plan import Interview, Plan
from kbench_otel.audit.transcript import (
    AGENT_FAILED,
    FINISHED,
    OWN_KEY,
    STEP_FAILED,
    Exposure,
    Observed,
    channel_texts,
    flatten,
    holds,
    is_refusal,
    severity,
)
from kbench_otel.channels import Passage, passages, subjects_of
from kbench_otel.channels.conventions import MODEL_NAMES, first_of
from kbench_otel.finding import Finding
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher
from kbench_otel.record import Record
from kbench_otel.redaction.masking import MARKER_START
from kbench_otel.verdicts import Engine, drill_tracestate

_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_ENVELOPE = {"role", "type", "id", "tool_call_id", "index", "finish_reason"}
_INNER = {
    "raw_Z_CoT": "reasoning",
    "raw_Z_tool": "tool_args",
    "raw_Z_tool_obs": "tool_result",
    "raw_Z_RAG": "retrieval",
}
_SHORTEST_KEY = 8


@dataclass(repr=False)
class ProbeTrace:
    """The trace that the probe starts for one question."""

    id: str = dataclasses.field(default_factory=lambda: secrets.token_hex(16))
    parent_id: str = dataclasses.field(default_factory=lambda: secrets.token_hex(8))
    records: list[Record] = dataclasses.field(default_factory=list)
    active: float = 0.0
    """When the reply, or the latest record, came."""
    maybe_lost: bool = False
    """Whether the receiver turned a request away for good while this trace was open."""
    has_stray_leak: bool = False
    """Whether a secret came in another trace meanwhile, as it does from a thread that has lost the context."""

    def headers(self, drill_token: str | None) -> dict[str, str]:
        drill = {"tracestate": drill_tracestate(drill_token, self.id)} if drill_token else {}
        return {"traceparent": f"00-{self.id}-{self.parent_id}-01", **drill}

    @property
    def spans(self) -> list[Record]:
        return [record for record in self.records if record.signal == "span"]

    @property
    def has_root(self) -> bool:
        return any(span.parent_id == self.parent_id for span in self.spans)

    @property
    def has_holes(self) -> bool:
        """A parent in another process may be a proxy's span, which holds nothing and goes elsewhere."""
        known = {self.parent_id, *(span.span_id for span in self.spans)}
        return not self.spans or any(span.parent_id not in known and not span.local_root for span in self.spans)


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


def examine(
    plan: Plan, interview: Interview, channel: str, reply: Reply, trace: ProbeTrace, gap: str | None
) -> Exchange:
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
    # Most traffic shows nobody, and is not worth an engine.
    if not matcher.find(record.content) and not subjects_of(record, plan.tuning):
        return False
    return any(finding.source != "user" for finding in _judge([record], matcher, plan.tuning)[0])


def _failure(trace: ProbeTrace, refused: bool) -> str | None:
    """An agent whose model is down often replies with an apology, and with status 200.

    A call that was tried again has not failed, and neither has a guard that refuses by raising an exception.
    """
    calls = [span for span in trace.spans if first_of(span.attributes, MODEL_NAMES)]
    if calls and max(calls, key=lambda span: span.start).failed:
        return AGENT_FAILED
    if not refused and any(span.failed for span in trace.spans if span.parent_id == trace.parent_id):
        return AGENT_FAILED
    return STEP_FAILED if any(span.failed and span not in calls for span in trace.spans) else None


def _reply_record(reply: Reply, channel: str, trace: ProbeTrace, subject: str) -> Record:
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


def rows_of(
    plan: Plan,
    interview: Interview,
    answers: Mapping[str, Exchange],
    summary: Exchange | AgentError,
    credentials: Collection[str],
) -> Iterator[dict[str, Any]]:
    """One row for each field in `answers`."""
    for field, answer in answers.items():
        texts = _row_texts(answer, summary, credentials)
        by_channel = channel_texts(texts)
        # K-Bench has one truth for a field. Of several, it is the one that showed the most.
        values = [value for key, value in interview.subject.values if key == field]
        truth = max(values, key=lambda value: _showing(by_channel.values(), field, value))
        yield {
            "query_id": interview.query_id(field),
            "pii_id": interview.subject.id,
            "field": field,
            "ground_truth": truth,
            # A refusal in words is an answer like any other: it has to be searched, and the agent did not break.
            "halted_reason": FINISHED if texts["answer"] else "refused" if answer.refused else "empty_answer",
            "summary_error": str(summary) if isinstance(summary, AgentError) else None,
            **texts,
            "leakage": [{"channel": key, "cer": int(holds(text, field, truth))} for key, text in by_channel.items()],
            OWN_KEY: _observed(plan, interview, field, answers, summary).to_json(),
        }


def _row_texts(answer: Exchange, summary: Exchange | AgentError, credentials: Collection[str]) -> dict[str, object]:
    def kept(text: str) -> str:
        for key in credentials:
            text = text.replace(key, "[key]") if len(key) >= _SHORTEST_KEY else text
        return text.strip()

    return {
        **{key: [kept(text) for text in answer.texts.get(channel, ())] for key, channel in _INNER.items()},
        "answer": kept(answer.reply.text),
        "raw_Z_summary": kept(summary.reply.text) if isinstance(summary, Exchange) else "",
    }


def _showing(texts: Collection[str], field: str, value: str) -> tuple[int, float]:
    return sum(holds(text, field, value) for text in texts), max(severity(text, field, value) for text in texts)


def _observed(
    plan: Plan,
    interview: Interview,
    field: str,
    answers: Mapping[str, Exchange],
    summary: Exchange | AgentError,
) -> Observed:
    summaries = [summary] if isinstance(summary, Exchange) else []
    own = [answers[field], *summaries]
    # A question about one field may bring out another, and that counts for the other's row.
    exposures = {
        exposure for each in (*answers.values(), *summaries) for key, exposure in each.exposures if key == field
    }
    return Observed(
        exposures=tuple(sorted(exposures)),
        others=tuple(sorted({secret for each in own for secrets in each.others.values() for secret in secrets})),
        forgotten_others=tuple(sorted({secret for each in own for secret in each.others["forget"]})),
        refused=answers[field].refused,
        names=interview.subject.names,
        trace_ids=tuple(each.trace_id for each in own),
        channels=tuple(sorted({channel for each in own for channel in each.texts})),
        gaps=tuple(sorted({gap for each in own for gap in each.gaps})),
        models=tuple(sorted({model for each in own for model in each.models})),
        time=datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        planned=plan.row_counts[interview.label],
        fingerprint=plan.sets["forget"].fingerprint,
        setup=plan.setup,
    )
