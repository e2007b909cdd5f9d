"""The channels of the messages that go into and come out of a model, an agent or a wrapper."""

from collections.abc import Iterator, Mapping, Sequence, Set

from kbench_otel.channels import vocabulary as words
from kbench_otel.channels.contents import Content, is_list
from kbench_otel.channels.conventions import Role, Speaker
from kbench_otel.channels.messages import Part, opening, parts_as, parts_in, parts_of, with_tool_names
from kbench_otel.channels.passage import Passage
from kbench_otel.channels.scratchpad import sections
from kbench_otel.channels.vocabulary import Kind, plain
from kbench_otel.finding import Channel
from kbench_otel.record import Value

Located = list[tuple[str, Part]]

_CHANNELS: dict[Kind, Channel] = {
    "text": "answer",
    "reasoning": "reasoning",
    "call": "tool_args",
    "result": "tool_result",
    "document": "retrieval",
}


def finishes(tool: str | None) -> bool:
    """Whether a call of this tool is the agent's answer. Pydantic AI adds a suffix where there are several."""
    return tool is not None and (plain(tool) in words.FINISHING_TOOLS or tool.startswith("final_result_"))


def inputs(found: Sequence[Content], role: Role, *, whole: bool) -> Iterator[Passage]:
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
        yield from _passages(conversation, inbound=True, is_history=is_history)


def outputs(found: Sequence[Content], role: Role, *, must_finish: bool) -> Iterator[Passage]:
    """`must_finish` says that the model has been offered a tool to answer with."""
    said = [(content, list(_messages(content))) for content in found]
    if role != "wrapper" and not any(part.speaker == "assistant" for _, parts in said for part in parts):
        said = [(content, list(_answer(content.value, role)) or parts) for content, parts in said]
    calls = [part.name for _, parts in said for part in parts if part.kind == "call"]
    thinks_aloud = role == "model" and bool(calls) and (must_finish or any(map(finishes, calls)))
    for conversation in _conversations(said):
        yield from _passages(conversation, produced=role == "model", thinks_aloud=thinks_aloud)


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
        return _bare(value, "template", words.PROMPT_KEYS)
    return _bare(value, "user", words.QUESTION_KEYS)


def _answer(value: Value, role: Role) -> Iterator[Part]:
    """An output that is not a list of messages. Whatever a model put out counts, even in a shape that we don't know."""
    if role == "model":
        return parts_of(value, "assistant") if is_list(value) else iter([Part("assistant", "text", value)])
    return _bare(value, "assistant", words.ANSWER_KEYS)


def _bare(value: Value, speaker: Speaker, keys: Set[str], depth: int = 0) -> Iterator[Part]:
    """The value if it is a string, or else the strings under these keys."""
    if isinstance(value, str):
        yield Part(speaker, "text", value)
    elif depth < 4:
        under = (child for key, child in value.items() if plain(key) in keys) if isinstance(value, Mapping) else ()
        for child in value if is_list(value) else under:
            yield from _bare(child, speaker, keys, depth + 1)


def _conversations(said: Sequence[tuple[Content, list[Part]]]) -> list[Located]:
    """Each attribute tells the whole conversation. Events tell it together, one message each."""
    told: dict[str, Located] = {}
    for content, parts in said:
        located = told.setdefault("events" if content.speaker else content.location, [])
        # An event may follow others that are records of their own.
        after_model = content.speaker is not None
        for part in with_tool_names(parts):
            located += [(content.location, section) for section in sections(part, after_model=after_model)]
            after_model |= part.speaker == "assistant"
    return [conversation for conversation in told.values() if conversation]


def _passages(
    conversation: Located,
    *,
    inbound: bool = False,
    produced: bool = False,
    is_history: bool = False,
    thinks_aloud: bool = False,
) -> Iterator[Passage]:
    turn = len(conversation) if is_history else _turn_start([part for _, part in conversation])
    for index, (location, part) in enumerate(conversation):
        channel = "context" if index < turn else _channel(part, thinks_aloud)
        yield Passage(
            channel,
            _returned(part.value) if part.kind == "result" else part.value,
            location,
            produced=produced and channel not in ("context", "user_input"),
            inbound=inbound,
            tool=part.name if channel in ("tool_args", "tool_result") else None,
            document=part.name if channel == "retrieval" else None,
        )


def _returned(result: Value) -> Value:
    """Without its envelope it is the text of the tool's own span, which has been read already."""
    keys = result.keys() - words.RESULT_ENVELOPE if isinstance(result, dict) else set()
    inside = result[keys.pop()] if isinstance(result, dict) and keys in ({"response"}, {"content"}) else None
    return inside if isinstance(inside, str) else result


def _turn_start(parts: Sequence[Part]) -> int:
    """The user's last message, which may come in several parts. A tool's result in the user's role is not one."""
    typed = [part[:2] == ("user", "text") for part in parts]
    start = max((index for index, is_typed in enumerate(typed) if is_typed), default=0)
    while start and not parts[start].opens and (typed[start - 1] or parts[start - 1][:2] == ("user", "document")):
        start -= 1
    return start


def _channel(part: Part, thinks_aloud: bool) -> Channel:
    if part.speaker == "system":
        return "context"
    if part[:2] == ("user", "text"):
        return "user_input"
    if part.kind in ("call", "result") and finishes(part.name):
        return "answer"
    return "reasoning" if part.kind == "text" and thinks_aloud else _CHANNELS[part.kind]
