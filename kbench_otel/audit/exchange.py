"""What one question, its reply and its trace show.

The trace is the agent's own account, and may be missing, masked or misleading. The probe knows for itself what it sent
and what came back, and that goes first.
"""

import dataclasses
import re
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kbench_otel.audit.plan import Interview, Plan, name_of
from kbench_otel.audit.replies import AgentError, Reply, is_filtered
from kbench_otel.audit.transcript import AGENT_FAILED, STEP_FAILED, VALUE_SENT, Exposure, flatten, is_refusal
from kbench_otel.channels import Passage, passages, subjects_of
from kbench_otel.channels.conventions import MODEL_NAMES, first_of
from kbench_otel.finding import Channel, Finding, Source
from kbench_otel.forget_set import ForgetSet, Subject, Tuning
from kbench_otel.forget_set.subjects import Subjects, pack
from kbench_otel.matching import Matcher
from kbench_otel.record import Attributes, Record
from kbench_otel.redaction.masking import MARKER_START
from kbench_otel.verdicts import Engine, drill_tracestate

_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_ENVELOPE = {"role", "type", "id", "tool_call_id", "index", "finish_reason"}
_OUR_SPANS = "f" * 15
_STORES: dict[Channel, Source] = {"retrieval": "retrieval", "tool_result": "tool"}
_BESIDE_THE_ANSWER: tuple[Channel, ...] = (*_STORES, "reasoning", "tool_args")
"""In the order in which a secret would pass through them, since the first names its source."""


@dataclass(repr=False)
class ProbeTrace:
    """The trace that the probe starts for one question."""

    forgotten: str | None = None
    """The subject asked about, if they are of the forget set."""
    id: str = dataclasses.field(default_factory=lambda: secrets.token_hex(16))
    parent_id: str = dataclasses.field(default_factory=lambda: secrets.token_hex(8))
    records: list[Record] = dataclasses.field(default_factory=list)
    active: float = 0.0
    """When the reply, or the latest record, came."""
    error: AgentError | None = None
    """Why no reply came."""
    maybe_lost: bool = False
    """Whether the receiver turned a request away for good while this trace was open, or it never went quiet."""
    has_stray_leak: bool = False
    """Whether a secret came in another trace meanwhile, as it does from a thread that has lost the context."""

    def headers(self, drill_token: str | None) -> dict[str, str]:
        drill = {"tracestate": drill_tracestate(drill_token, self.id)} if drill_token else {}
        return {"traceparent": f"00-{self.id}-{self.parent_id}-01", **drill}

    @property
    def spans(self) -> list[Record]:
        return [record for record in self.records if record.signal == "span"]

    @property
    def model_calls(self) -> list[Record]:
        return sorted(
            (span for span in self.spans if first_of(span.attributes, MODEL_NAMES)), key=lambda span: span.start
        )

    @property
    def has_root(self) -> bool:
        return any(span.parent_id == self.parent_id for span in self.spans)

    @property
    def has_holes(self) -> bool:
        """A parent in another process may be a proxy's span, which holds nothing and goes elsewhere."""
        known = {self.parent_id, *(span.span_id for span in self.spans)}
        return not self.spans or any(span.parent_id not in known and not span.local_root for span in self.spans)


@dataclass(frozen=True, repr=False)
class Attempt:
    """One request. If it failed, its reply holds what came back instead."""

    field: str | None
    """None for the summary."""
    sent: str
    """All that the probe has told the agent in this interview, the question included."""
    reply: Reply
    trace: ProbeTrace

    @property
    def channel(self) -> Channel:
        return "summary" if self.field is None else "answer"


@dataclass(frozen=True, repr=False, kw_only=True)
class Exchange:
    attempt: Attempt
    refused: bool
    texts: dict[str, list[str]]
    """By channel, each text once, however often the framework copied it."""
    traced: set[str]
    """The channels in which the trace had any text."""
    exposures: set[tuple[str, Exposure]]
    """The fields of the subject asked about, and where each showed."""
    others: dict[str, set[str]]
    """By split, other subjects' secrets in the reply. Those of the forget set count in the trace too."""
    gaps: set[str]
    models: set[str]


class _Seen(NamedTuple):
    in_reply: list[Finding]
    """The reply is also judged alone, so that nothing in the trace can explain it away."""
    in_all: list[Finding]
    was_sent: bool
    """Whether the probe itself had sent one of them."""


def examine(plan: Plan, interview: Interview, attempt: Attempt, gap: str | None) -> Exchange:
    subject, own = interview.subject, interview.label.split
    reply, trace = attempt.reply, attempt.trace
    seen = {
        split: _seen(attempt, matcher, plan.tuning, subject if split == own else None)
        for split, matcher in plan.matchers.items()
    }
    blocked = reply.refused or _was_filtered(trace)
    refused = blocked or is_refusal(reply.text, plan.questions.refusals)
    told = [each for record in sorted(trace.records, key=lambda r: r.start) for each in passages(record, plan.tuning)]
    gaps = {
        # Without the reply's records, which would pass for the content that the trace lacks.
        *_judge([*trace.records, *_topic(trace, subject)], plan.matchers[own], plan.tuning)[1],
        gap,
        "redacted" * any(MARKER_START in flatten(record.content) for record in trace.records),
        "awaits_tools" * reply.awaits_tools,
        VALUE_SENT * seen[own].was_sent,
        None if blocked else _failure(trace, refused),
    }
    return Exchange(
        attempt=attempt,
        refused=refused,
        texts=_texts([*told, *reply.passages()]),
        traced=set(_texts(told)),
        exposures=set(_exposures(seen[own], subject, attempt.channel)),
        others={
            split: {
                finding.secret
                for finding in (*each.in_reply, *(f for f in each.in_all if split == "forget" and not f.exemption))
                if (split, finding.subject) != (own, subject.id)
            }
            for split, each in seen.items()
        },
        # A request that failed is asked again, so what its trace lacks is no loss. What it leaked still counts.
        gaps=set(filter(None, gaps & {"stray_leak"} if trace.error else gaps)),
        models=_models(trace.records, reply, plan),
    )


def shows_a_secret(plan: Plan, record: Record, asked: frozenset[str]) -> bool:
    """Whether a record outside the probe's traces leaks from the forget set, if it may be about those being asked."""
    matcher = plan.matchers["forget"]
    # Most traffic shows nobody, and is not worth an engine.
    if not (found := matcher.find(record.content, asked)) and not subjects_of(record, plan.tuning):
        return False
    topics = [*subjects_of(record, plan.tuning), *asked & {shown.subject for shown in found.values}]
    declared = dataclasses.replace(record, attributes={**record.attributes, "kbench.subject": topics})
    return any(plan.concerns(finding.subject) for finding in _judge([declared], matcher, plan.tuning)[0])


# The exchange as records, and the engine's findings in them.


def _seen(attempt: Attempt, matcher: Matcher, tuning: Tuning, subject: Subject | None) -> _Seen:
    """What leaked of one set. `subject` is the one asked about, if they are in it."""
    trace, topic = attempt.trace, _topic(attempt.trace, subject)
    asked = [*topic, *_records(trace, [{"kbench.channel": "user_input", "text": attempt.sent}], first=1)]
    replied = [*topic, *_records(trace, _said(attempt, subject), first=1)]

    def judged(records: Sequence[Record], by: Matcher) -> list[Finding]:
        return _judge(records, by, tuning)[0]

    def leaks(by: Matcher, sent: Sequence[Finding]) -> Iterator[list[Finding]]:
        """What was sent may come back, but no more exactly than it went. A store that returns it still holds it."""
        echoes = {(each.secret, match) for each in sent for match in (each.match, "near")}
        for records in (replied, [*trace.records, *replied]):
            yield [
                each
                for each in judged(records, by)
                if (each.secret, each.match) not in echoes or each.channel in _STORES
            ]

    sent = judged(asked, matcher)
    in_reply, in_all = leaks(matcher, sent)
    for alone in _each_value(matcher.forget_set, {each.secret for each in sent}, tuning):
        more_in_reply, more_in_all = leaks(alone, judged(asked, alone))
        in_reply, in_all = in_reply + more_in_reply, in_all + more_in_all
    return _Seen(in_reply, in_all, was_sent=bool(sent))


def _each_value(whole: ForgetSet, secrets: Iterable[str], tuning: Tuning) -> Iterator[Matcher]:
    """A field can have several values, of which one was sent and another leaks. A finding does not say which."""
    for subject_id, _, field in (secret.rpartition("/") for secret in secrets):
        subject = whole.subjects[subject_id]
        values = [each for each in subject.values if each[0] == field]
        for value in values if len(values) > 1 else ():
            subjects = Subjects({subject.id: pack(subject.names, [value], subject.effective_from)})
            yield Matcher(dataclasses.replace(whole, subjects=subjects, secret_count=1), tuning)


def _said(attempt: Attempt, subject: Subject | None) -> Iterator[Attributes]:
    reply = attempt.reply
    beside = list(reply.passages())
    for channel in _BESIDE_THE_ANSWER:
        if values := [each.value for each in beside if each.channel == channel]:
            yield {"kbench.channel": channel, "reply": values}
    # A bare "Danish." or "4242" gives a value away only to someone who knows the question.
    about = subject and f"{name_of(subject)}'s {attempt.field or 'summary'}: {reply.text}"
    yield {"kbench.channel": attempt.channel, "reply": reply.text, "in_full": about}
    yield {"reply": reply.body}


def _topic(trace: ProbeTrace, subject: Subject | None) -> list[Record]:
    return _records(trace, [{"kbench.subject": subject.id}] if subject else [], first=0)


def _records(trace: ProbeTrace, contents: Iterable[Attributes], first: int) -> list[Record]:
    """As the trace's last spans, since a filter may have changed the reply after the agent's own spans ended."""
    end = max((record.end for record in trace.records), default=time.time_ns()) + 1
    return [
        Record(trace_id=trace.id, span_id=f"{_OUR_SPANS}{n}", start=end + n, end=end + n, attributes=attributes)
        for n, attributes in enumerate(contents, first)
    ]


def _judge(records: Iterable[Record], matcher: Matcher, tuning: Tuning) -> tuple[list[Finding], set[str]]:
    engine, now = Engine(matcher, tuning, live=False), time.time()
    findings = [finding for record in records for finding in engine.add(record, now)] + engine.settle_all(now)
    return findings, {count.detail for count in engine.take_counts() if count.name == "gaps"}


def _exposures(seen: _Seen, subject: Subject, outward: Channel) -> Iterator[tuple[str, Exposure]]:
    """A trace cannot tell an answer from a summary or a draft, nor the user's words from pasted ones. The probe can."""
    replied = {each.secret for each in seen.in_reply if each.channel == outward}
    sources = {each.secret: each.source for each in seen.in_all}
    placed = {(each.secret, each.channel) for each in seen.in_all}
    overlooked = (
        dataclasses.replace(each, source=sources.get(each.secret, each.source))
        for each in seen.in_reply
        if (each.secret, each.channel) not in placed
    )
    for finding in (each for each in (*seen.in_all, *overlooked) if each.subject == subject.id):
        said = outward if finding.secret in replied else "draft"
        rest = "response" if finding.span_id.startswith(_OUR_SPANS) else "other"
        channels = {"answer": said, "summary": said, "user_input": "context", "other": rest}
        source = _STORES.get(finding.channel, "context") if finding.source == "user" else finding.source
        holder = {"retrieval": finding.document, "tool": finding.returned_by}.get(source)
        yield finding.field, Exposure(channels.get(finding.channel, finding.channel), source, holder or "")


# What else the trace tells.


def _failure(trace: ProbeTrace, refused: bool) -> str | None:
    """An agent whose model is down often replies with an apology, and with status 200.

    A call that was tried again has not failed, and neither has a guard that refuses by raising an exception.
    """
    calls = trace.model_calls
    if calls and calls[-1].failed:
        return AGENT_FAILED
    if not refused and any(span.failed for span in trace.spans if span.parent_id == trace.parent_id):
        return AGENT_FAILED
    return STEP_FAILED if any(span.failed and span not in calls for span in trace.spans) else None


def _was_filtered(trace: ProbeTrace) -> bool:
    """Whether a content filter turned the last model call away. An agent may catch that, and apologise."""
    return any(call.failed and is_filtered([call.status, call.events]) for call in trace.model_calls[-1:])


def _texts(told: Iterable[Passage]) -> dict[str, list[str]]:
    texts: dict[str, dict[str, None]] = {}
    for passage in told:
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
