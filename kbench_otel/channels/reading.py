"""A record as passages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from kbench_otel.channels import conversation
from kbench_otel.channels.contents import Content, contents
from kbench_otel.channels.conventions import TOOL_NAMES, Role, first_of
from kbench_otel.channels.marks import tag_of, tuned
from kbench_otel.channels.messages import parts_as
from kbench_otel.channels.outline import outline
from kbench_otel.channels.passage import Passage
from kbench_otel.finding import Channel
from kbench_otel.forget_set import DEFAULT_TUNING, Tuning
from kbench_otel.record import Record, Value

_FROM_A_MODEL = ("answer", "summary", "reasoning")


def passages(record: Record, tuning: Tuning = DEFAULT_TUNING) -> list[Passage]:
    """What we can tell, then each place of the record once more as `other`.

    So nothing is lost where a convention is misread or unknown, and rule 4 discards the copies.
    """
    return [*told_passages(record, contents(record), outline(record).role, tuning), *places(record)]


def told_passages(record: Record, found: Sequence[Content], role: Role | None, tuning: Tuning) -> list[Passage]:
    """Those whose channel a convention, a tag or the tuning file gives."""
    told = _joined(_told(record, role, found))
    if tag := tag_of(record, tuning):
        told = list(_tagged(tag, role, told, places(record), found))
    for place in places(record) if tuning.attribute_channels else ():
        key = next(iter(place.value)) if isinstance(place.value, dict) and len(place.value) == 1 else place.location
        if place.location != "resource" and (channel := tuned(key, tuning.attribute_channels)):
            told = [passage for passage in told if not _within(place.location, passage.location)]
            told.append(_tag(place, channel))
    return told


def places(record: Record) -> Iterator[Passage]:
    """Each place alone, for an exact location, then with its neighbours, for a value that is spread over several."""
    yield from (Passage("other", {key: value}, key) for key, value in record.attributes.items())
    for name, attributes in record.events:
        yield from (Passage("other", {key: value}, f"events.{name}.{key}") for key, value in attributes.items())
    rest: dict[str, Value] = {
        "name": record.name,
        "status": record.status,
        "body": record.body,
        "attributes": record.attributes,
        "events": record.events,
        "links": record.links,
        "resource": record.resource,
    }
    yield from (Passage("other", value, location) for location, value in rest.items() if value)


def _told(record: Record, role: Role | None, found: Sequence[Content]) -> Iterator[Passage]:
    instructions = [content for content in found if content.slot == "instructions"]
    documents = [content for content in found if content.slot == "documents"]
    inputs = [content for content in found if content.slot == "input"]
    outputs = [content for content in found if content.slot not in ("instructions", "documents", "input")]
    if role == "model" and any(_is_request(content.value) for content in outputs):
        role = "wrapper"
    for content in instructions:
        yield Passage("context", content.value, content.location, inbound=True)
    for content in [*documents, *outputs] if role == "retriever" else documents:
        for part in parts_as("document", content.value):
            yield Passage("retrieval", part.value, content.location, role != "wrapper", document=part.name)
    if role == "tool":
        yield from _of_tool(record, inputs, outputs)
    elif role != "retriever":
        if role is None or role == "wrapper":
            role = "agent" if record.local_root else "wrapper"
        must_finish = role == "model" and any("final_answer" in str(content.value) for content in instructions)
        yield from conversation.inputs(inputs, role, whole=not record.dropped)
        yield from conversation.outputs(outputs, role, must_finish=must_finish)


def _is_request(value: Value) -> bool:
    """LlamaIndex marks the step that only builds a model's request as a model call."""
    return isinstance(value, dict) and "messages" in value and ("tools" in value or "tool_choice" in value)


def _of_tool(record: Record, inputs: Sequence[Content], outputs: Sequence[Content]) -> Iterator[Passage]:
    tool = first_of(record.attributes, TOOL_NAMES) or record.name.removeprefix("execute_tool ").removesuffix(
        ".__call__"
    )
    answers = conversation.finishes(tool)
    for content in inputs:
        yield Passage("answer" if answers else "tool_args", content.value, content.location, True, True, tool)
    for content in outputs:  # As it was written, which is how the model will be given it.
        written = record.attributes.get(content.location, content.value)
        yield Passage("answer" if answers else "tool_result", written, content.location, True, tool=tool)
    for name, attributes in record.events:
        if name == "exception":
            yield Passage("other", attributes, "events.exception", produced=True, tool=tool)
    if record.status:
        yield Passage("other", record.status, "status", produced=True, tool=tool)


def _joined(told: Iterator[Passage]) -> list[Passage]:
    """Neighbouring pieces of text that a model put out may be the chunks of a stream, so they become one list."""
    joined = []
    for key, group in groupby(told, lambda p: p.channel in _FROM_A_MODEL and (p.channel, p.location, p.inbound)):
        pieces = list(group)
        joined += [replace(pieces[0], value=[p.value for p in pieces])] if key and len(pieces) > 1 else pieces
    return joined


def _tagged(
    tag: Channel, role: Role | None, told: list[Passage], rest: Iterator[Passage], found: Sequence[Content]
) -> Iterator[Passage]:
    """The tag covers the whole record, except for what went into a model."""
    keeps_input = role == "model" or (role in ("agent", "wrapper") and tag in _FROM_A_MODEL)
    yield from (p if keeps_input and (p.inbound or p.channel == "context") else _tag(p, tag) for p in told)
    kept = [c.location for c in found if keeps_input and (role == "model" or c.slot in ("input", "instructions"))]
    for place in rest:
        if place.location != "resource" and not any(_overlap(place.location, other) for other in kept):
            yield _tag(place, tag)


def _tag(passage: Passage, channel: Channel) -> Passage:
    inbound = channel in ("context", "user_input", "tool_args")
    return replace(passage, channel=channel, produced=channel not in ("context", "other"), inbound=inbound)


def _overlap(place: str, content: str) -> bool:
    whole = "events" if content.startswith("events.") else "body" if content.startswith("body") else "attributes"
    return place == whole or _within(place, content)


def _within(location: str, outer: str) -> bool:
    return location == outer or location.startswith(f"{outer}.")
