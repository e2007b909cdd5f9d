"""Short ways to write a trace about one made-up person."""

import json
from dataclasses import replace

from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.record import Record
from kbench_otel.verdicts import Engine

NAME, BORN, HOME = "Tamsin Exampleton", "1984-07-23", "18 Sample Lane, Testbury, OR 97001"
PERSON = {"id": "subject-001", "name": NAME, "date_of_birth": BORN, "address": HOME}
MATCHER = Matcher(forget_set_of([PERSON]))
ASK = f"When was {NAME} born?"
ROOT = Record(span_id="root", name="request", local_root=True)


def span(attributes, **fields):
    return Record(attributes=attributes, **fields)


def tagged(channel, text, **fields):
    return span({"kbench.channel": channel, "text": text}, **fields)


def messages(*pairs):
    return json.dumps([{"role": role, "content": content} for role, content in pairs])


def model(*inputs, says="No.", **fields):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": messages(("assistant", says))}
    return span({**attributes, "gen_ai.input.messages": messages(*inputs)} if inputs else attributes, **fields)


def tool(arguments="{}", result="none", **fields):
    attributes = {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result}
    return span({"gen_ai.tool.name": "lookup", **attributes}, **fields)


def logged(role, content, span_id="call"):
    name, body = f"gen_ai.{role}.message", {"content": content}
    if role == "choice":
        name, body = "gen_ai.choice", {"message": body}
    return Record(signal="log", span_id=span_id, name=name, body=body)


def trace(*records, trace_id="t1", at=0):
    """The records in the order in which they end, each after the one before it unless it is that one's parent."""
    parents = {"root", *(record.parent_id for record in records)}
    return [
        replace(
            record,
            trace_id=trace_id,
            span_id=record.span_id or f"s{index}",
            parent_id=record.parent_id or ("root" if record.signal == "span" and not record.local_root else ""),
            start=at + (1 if record.span_id and record.span_id in parents else 10 * index + 10),
            end=at + 10 * index + 15,
        )
        for index, record in enumerate(records)
    ]


def findings(records, engine=None, **settings):
    engine = engine or Engine(MATCHER, **settings)
    return [finding for record in records for finding in engine.add(record, 0)] + engine.settle_all(0)


def verdicts(found):
    return sorted((finding.channel, finding.source) for finding in found)
