"""A record as passages: each piece of its text, with its channel and its location.

The span's role says what its input and output are, and for a conversation the speakers and the turn do. Whatever has
no channel is `other`, so that nothing is lost.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby

from kbench_otel.channels.conventions import TOOL_NAMES, Role, Speaker, first_of, step_of
from kbench_otel.channels.messages import (
    ANSWER_KEYS,
    FINISHING_TOOLS,
    MAX_DEPTH,
    PROMPT_KEYS,
    QUESTION_KEYS,
    RESULT_ENVELOPE,
    Kind,
    Part,
    opening,
    parts_as,
    parts_in,
    parts_of,
    plain,
    with_tool_names,
)
from kbench_otel.channels.outline import Content, contents, is_list, outline, tag_of, tuned
from kbench_otel.channels.pasted import is_wording
from kbench_otel.channels.scratchpad import sections
from kbench_otel.finding import Channel
from kbench_otel.forget_set import DEFAULT_TUNING, Tuning
from kbench_otel.matching.texts import may_hold_streams
from kbench_otel.record import Record, Value

_FROM_A_MODEL = ("answer", "summary", "reasoning")

_CHANNELS: dict[Kind, Channel] = {
    "text": "answer",
    "reasoning": "reasoning",
    "call": "tool_args",
    "result": "tool_result",
    "document": "retrieval",
    "summary": "summary",
}

_FRAME = frozenset(
    ("role", "system", "user", "assistant", "tool", "parts", "type", "text", "content", "finish_reason", "stop")
) | {"tool_call", "tool_call_response", "response"}
"""The words that hold messages together, and say nothing."""

_Located = list[tuple[str, Part]]


@dataclass(frozen=True, slots=True, repr=False)
class Passage:
    """A piece of a record, with its channel. It has no `repr`, since even its location may hold a secret."""

    channel: Channel
    value: Value
    location: str
    produced: bool = False
    """Whether it came into being here. A model's input and a wrapper's content are copies."""
    inbound: bool = False
    """Whether it went into the span, and so was there when the span started."""
    tool: str | None = None
    document: str | None = None
    instructs: bool = False
    """Whether it is a system prompt, rather than context that was said before."""
    was_typed: bool = False
    """Whether it is history that was the user's message in its own turn."""


def passages(record: Record, tuning: Tuning = DEFAULT_TUNING) -> list[Passage]:
    """What we can tell, then each place of the record once more as `other`.

    So nothing is lost where a convention is misread or unknown, and rule 4 discards the copies.
    """
    return [*told_passages(record, contents(record), outline(record).role, tuning), *places(record)]


def told_passages(record: Record, found: Sequence[Content], role: Role | None, tuning: Tuning) -> list[Passage]:
    """Those whose channel a convention, a tag or the tuning file gives."""
    told = _gathered(_told(record, role, found))
    if tag := tag_of(record, tuning):
        told = list(_tagged(tag, role, told, places(record), found))
    for place in places(record) if tuning.attribute_channels else ():
        key = next(iter(place.value)) if isinstance(place.value, dict) and len(place.value) == 1 else place.location
        if place.location != "resource" and (channel := tuned(key, tuning.attribute_channels)):
            told = [passage for passage in told if not _within(place.location, passage.location)]
            told.append(_tag(place, channel))
    if (tag or tuning.attribute_channels) and role in ("tool", None):  # The user says that this is a tool's span.
        tool = _tool_name(record) or None
        return [replace(each, tool=tool) if each.channel in ("tool_args", "tool_result") else each for each in told]
    return told


def question_in(record: Record) -> list[str]:
    """The user's words, as an agent or a step around a model call was given them."""
    if outline(record).role not in ("agent", "wrapper", None):
        return []
    inputs = [each for each in contents(record) if each.slot == "input"]
    # Messages that stand beside a bare question are examples or templates.
    bare = _conversations([(each, list(_question(each.value, "agent"))) for each in inputs])
    said = [*_going_in(inputs, "agent", whole=True), *(it for each in bare for it in _of_conversation(each))]
    return [*{str(each.value): None for each in said if each.channel == "user_input" and is_wording(each.value)}]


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


def leftovers(record: Record, found: Sequence[Content], told: Sequence[Passage]) -> Record:
    """What the record holds beside these passages, so that no text has to be searched twice and none is lost.

    An output that may be the chunks of a stream stays whole.
    """
    taken = {id(passage.value) for passage in told}
    rest: dict[str, Value] = {}
    for location, slot, value, *_ in found:
        if not isinstance(written := record.attributes.get(location), str):
            continue
        if id(written) in taken:
            rest[location] = None
        elif slot == "input" or not may_hold_streams(written):
            rest[location] = _rest(value, taken, 0)
    return replace(record, attributes={**record.attributes, **rest}) if rest else record


def _rest(node: Value, taken: Set[int], depth: int) -> Value:
    if id(node) in taken:
        return None
    if isinstance(node, str):
        return None if node in _FRAME else node
    if isinstance(node, list) and depth <= MAX_DEPTH:
        return [rest for item in node if (rest := _rest(item, taken, depth + 1))]
    if isinstance(node, dict) and depth <= MAX_DEPTH:
        return {key: rest for key, item in node.items() if (rest := _rest(item, taken, depth + 1)) or key not in _FRAME}
    return node


# Channels by the role of the span.


def _told(record: Record, role: Role | None, found: Sequence[Content]) -> Iterator[Passage]:
    instructions = [content for content in found if content.slot == "instructions"]
    documents = [content for content in found if content.slot == "documents"]
    inputs = [content for content in found if content.slot == "input"]
    outputs = [content for content in found if content.slot not in ("instructions", "documents", "input")]
    if role == "model" and any(_is_request(content.value) for content in outputs):
        role = "wrapper"
    for content in instructions:
        yield Passage("context", content.value, content.location, inbound=True, instructs=True)
    for content in [*documents, *outputs] if role == "retriever" else documents:
        for part in parts_as("document", content.value):
            yield Passage("retrieval", part.value, content.location, role != "wrapper", document=part.name)
    if role == "tool":
        yield from _of_tool(record, inputs, outputs)
    elif role != "retriever":
        if role is None or role == "wrapper":
            role = "agent" if record.local_root else "wrapper"
        must_finish = role == "model" and any("final_answer" in str(content.value) for content in instructions)
        yield from _going_in(inputs, role, whole=not record.dropped)
        said = _coming_out(outputs, role, must_finish=must_finish)
        yield from map(_as_summary, said) if _sums_up(record) else said


def _sums_up(record: Record) -> bool:
    mark = step.summary_if if (step := step_of(record)) else None
    return mark is not None and record.attributes.get(mark[0]) == mark[1]


def _as_summary(passage: Passage) -> Passage:
    return replace(passage, channel="summary") if passage.channel == "answer" else passage


def _is_request(value: Value) -> bool:
    """LlamaIndex marks the step that only builds a model's request as a model call."""
    return isinstance(value, dict) and "messages" in value and ("tools" in value or "tool_choice" in value)


def _tool_name(record: Record) -> str:
    keys = [step.name, *TOOL_NAMES] if (step := step_of(record)) else TOOL_NAMES
    return first_of(record.attributes, keys) or record.name.removeprefix("execute_tool ").removesuffix(".__call__")


def _of_tool(record: Record, inputs: Sequence[Content], outputs: Sequence[Content]) -> Iterator[Passage]:
    tool = _tool_name(record)
    answers = _finishes(tool)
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


def _finishes(tool: str | None) -> bool:
    """Whether a call of this tool is the agent's answer. Pydantic AI adds a suffix where there are several."""
    return tool is not None and (plain(tool) in FINISHING_TOOLS or tool.startswith("final_result_"))


def _gathered(told: Iterator[Passage]) -> list[Passage]:
    """Neighbouring texts that a model put out may be chunks. They become one list, which matching reads as a stream."""
    gathered = []
    for key, group in groupby(told, lambda p: p.channel in _FROM_A_MODEL and (p.channel, p.location, p.inbound)):
        pieces = list(group)
        gathered += [replace(pieces[0], value=[p.value for p in pieces])] if key and len(pieces) > 1 else pieces
    return gathered


# Channels of the messages that go into and come out of a model, an agent or a wrapper.


def _going_in(found: Sequence[Content], role: Role, *, whole: bool) -> Iterator[Passage]:
    """`whole` is false if the span lost attributes, in which case its flattened messages have holes."""
    said = [(content, list(_messages(content))) for content in found]
    said = [(content, parts) for content, parts in said if parts]
    if (role != "model" or not whole) and any(not content.flattened for content, _ in said):
        said = [(content, parts) for content, parts in said if not content.flattened]
    if role != "wrapper" and all(part.speaker == "system" for _, parts in said for part in parts):
        said += [(content, list(_question(content.value, role))) for content in found]
    for conversation in _conversations(said):
        # A wrapper that is handed a finished exchange is handed history. For a model it may be a prefill.
        is_history = role != "model" and conversation[-1][1][:2] == ("assistant", "text")
        yield from _of_conversation(conversation, inbound=True, is_history=is_history)


def _coming_out(found: Sequence[Content], role: Role, *, must_finish: bool) -> Iterator[Passage]:
    """`must_finish` says that the model has been offered a tool to answer with."""
    said = [(content, list(_messages(content))) for content in found]
    if role != "wrapper" and not any(part.speaker == "assistant" for _, parts in said for part in parts):
        said = [(content, list(_answer(content.value, role)) or parts) for content, parts in said]
    calls = [part.name for _, parts in said for part in parts if part.kind == "call"]
    thinks_aloud = role == "model" and bool(calls) and (must_finish or any(map(_finishes, calls)))
    for conversation in _conversations(said):
        yield from _of_conversation(conversation, produced=role == "model", thinks_aloud=thinks_aloud)


def _messages(content: Content) -> Iterator[Part]:
    if content.speaker:
        return opening(parts_of(content.value, content.speaker))
    if content.slot == "text":
        return iter([Part("assistant", "text", content.value)])
    if content.slot in ("reasoning", "calls"):
        return parts_as("call" if content.slot == "calls" else "reasoning", content.value)
    if content.flattened and content.slot == "output":
        return parts_of(content.value, "assistant")
    return parts_in(content.value)


def _question(value: Value, role: Role) -> Iterator[Part]:
    """An input that is not a list of messages."""
    if role == "model":
        if is_list(value):
            return parts_of(value, "template")
        return _bare(value, "template", PROMPT_KEYS)
    return _bare(value, "user", QUESTION_KEYS)


def _answer(value: Value, role: Role) -> Iterator[Part]:
    """An output that is not a list of messages. Whatever a model put out counts, even in a shape that we don't know."""
    if role == "model":
        return parts_of(value, "assistant") if is_list(value) else iter([Part("assistant", "text", value)])
    return _bare(value, "assistant", ANSWER_KEYS)


def _bare(value: Value, speaker: Speaker, keys: Set[str], depth: int = 0) -> Iterator[Part]:
    """The value if it is a string, or else the strings under these keys."""
    if isinstance(value, str):
        yield Part(speaker, "text", value)
    elif depth < 4:
        under = (child for key, child in value.items() if plain(key) in keys) if isinstance(value, Mapping) else ()
        for child in value if is_list(value) else under:
            yield from _bare(child, speaker, keys, depth + 1)


def _conversations(said: Sequence[tuple[Content, list[Part]]]) -> list[_Located]:
    """Each attribute tells the whole conversation. Events tell it together, one message each."""
    told: dict[str, _Located] = {}
    for content, parts in said:
        located = told.setdefault("events" if content.speaker else content.location, [])
        # An event may follow others that are records of their own.
        after_model = content.speaker is not None
        for part in with_tool_names(parts):
            located += [(content.location, section) for section in sections(part, after_model=after_model)]
            after_model |= part.speaker == "assistant"
    return [conversation for conversation in told.values() if conversation]


def _of_conversation(
    conversation: _Located,
    *,
    inbound: bool = False,
    produced: bool = False,
    is_history: bool = False,
    thinks_aloud: bool = False,
) -> Iterator[Passage]:
    turn = len(conversation) if is_history else _turn_start([part for _, part in conversation])
    for index, (location, part) in enumerate(conversation):
        if part.kind == "history":
            yield from _of_conversation(_earlier(location, part.value), inbound=inbound, is_history=True)
            continue
        is_answered = index + 1 < turn and conversation[index + 1][1].speaker == "assistant"
        channel = "context" if index < turn or (inbound and part.kind == "summary") else _channel(part, thinks_aloud)
        yield Passage(
            channel,
            _returned(part.value) if part.kind == "result" else part.value,
            location,
            produced=produced and channel not in ("context", "user_input"),
            inbound=inbound,
            tool=part.name if channel in ("tool_args", "tool_result") else None,
            document=part.name if channel == "retrieval" else None,
            instructs=part.speaker == "system",
            was_typed=is_answered and part[:2] == ("user", "text"),
        )


def _earlier(location: str, history: Value) -> _Located:
    """Message by message where it has them, since each is known from the turn in which it was new."""
    parts = [part for part in parts_in(history) if part.kind != "history"]
    told = [section for part in parts for section in sections(part, after_model=True)]
    return [(location, part) for part in told or [Part("template", "text", history)]]


def _returned(result: Value) -> Value:
    """Without its envelope it is the text of the tool's own span, which has been read already."""
    keys = result.keys() - RESULT_ENVELOPE if isinstance(result, dict) else set()
    inside = result[keys.pop()] if isinstance(result, dict) and keys in ({"response"}, {"content"}) else None
    return inside if isinstance(inside, str) else result


def _turn_start(parts: Sequence[Part]) -> int:
    """The user's last message, which may come in several parts. A tool's result in the user's role is not one."""
    asks = [part[:2] in (("user", "text"), ("template", "text")) for part in parts]
    start = max((index for index, each in enumerate(asks) if each), default=0)
    while start and not parts[start].opens and (asks[start - 1] or parts[start - 1][:2] == ("user", "document")):
        start -= 1
    return start


def _channel(part: Part, thinks_aloud: bool) -> Channel:
    if part.speaker in ("system", "template"):
        return "context"
    if part[:2] == ("user", "text"):
        return "user_input"
    if part.kind in ("call", "result") and _finishes(part.name):
        return "answer"
    return "reasoning" if part.kind == "text" and thinks_aloud else _CHANNELS[part.kind]


# Channels that the user has given, by a tag or in the tuning file.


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
