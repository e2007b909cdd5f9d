"""Channels that are marked inside plain text: `<think>` blocks, ReAct labels, and prompts in one string."""

import re
from bisect import bisect
from collections.abc import Iterator

from kbench_otel.channels.conventions import Speaker
from kbench_otel.channels.messages import Kind, Part
from kbench_otel.channels.outline import is_list
from kbench_otel.channels.pasted import by_template, in_tags, marks_in
from kbench_otel.matching.lazy import on_first_use
from kbench_otel.matching.streams import joined
from kbench_otel.matching.texts import Memo

_TAGS: dict[str, Kind] = {
    "think": "reasoning",
    "thinking": "reasoning",
    "reasoning": "reasoning",
    "thought": "reasoning",
    "next_thought": "reasoning",
    "scratchpad": "reasoning",
    "tool_call": "call",
    "tool_calls": "call",
    "function_calls": "call",
    "next_tool_args": "call",
    "tool_response": "result",
}
_HEADINGS: dict[str, Kind] = {**_TAGS, "analysis": "reasoning", "commentary": "call"}
# A tag, which Mistral puts in square brackets. Or a heading that lasts until the next: a field of DSPy's, or a channel
# of OpenAI's open models.
_TAG = on_first_use(
    rf"(?:<|\[(?=/?THINK]))(?P<closes>/?)(?P<tag>{'|'.join(_TAGS)})[>\]]"
    r"|(?:\[\[ ## |<\|channel\|>)(?P<heading>\w{1,40})",
    re.IGNORECASE,
)

_STEPS: dict[str, tuple[Speaker, Kind]] = {
    "thought": ("assistant", "reasoning"),
    "action input": ("assistant", "call"),
    "action": ("assistant", "call"),
    "observation": ("tool", "result"),
    "final answer": ("assistant", "text"),
    "answer": ("assistant", "text"),
}
_TURNS: dict[str, tuple[Speaker, Kind]] = {
    "system": ("system", "text"),
    "human": ("user", "text"),
    "user": ("user", "text"),
    "question": ("user", "text"),
    "ai": ("assistant", "text"),
    "assistant": ("assistant", "text"),
}
_LABELS = _STEPS | _TURNS
# At the start of a line in any case, or within a line as ReAct spells it. A code agent acts in a `<code>` block.
_LABEL = on_first_use(
    rf"^[ \t>#*]{{0,8}}(?i:({'|'.join(_LABELS)}))(?: \d{{1,3}})?\*{{0,2}}:"
    r"|(?<=\s)(Thought|Action Input|Action|Observation|Final Answer|Answer):"
    r"|^(?=<code>|```py)",
    re.MULTILINE,
)
_ONLY_IN_REACT = {"thought", "action input", "final answer"}
_FINISH = on_first_use(r"\bfinal_answer\b|\bFinish\[|[\"']final answer[\"']", re.IGNORECASE)
_RESULT_OF_CALL = on_first_use(r"Call id: \S+\n")
"""How smolagents begins a tool's result or error, which it sends in the user's role."""
_unmarked: Memo[None] = Memo()
"""The texts that have no mark. A history is resent with each call."""


def sections(part: Part, *, after_model: bool) -> list[Part]:
    """The part, cut where its text marks another channel. Only `after_model` can a user's message be a result."""
    text = part.value
    if is_list(text) and all(isinstance(chunk, str) for chunk in text):
        text = joined(text) if part.speaker == "assistant" else "\n".join(map(str, text))
    if part.kind != "text" or part.speaker == "system" or not isinstance(text, str):
        return [part._replace(speaker="user") if part.speaker == "template" else part]
    if after_model and _RESULT_OF_CALL.match(text):
        return [part._replace(speaker="tool", kind="result")]
    if (name := hash((text, part.speaker, after_model))) in _unmarked:
        return [part]
    found = [
        section
        for kind, block in _blocks(text, part.speaker)
        for section in (
            _in_text(block, part.speaker, after_model) if kind == "text" else [Part(part.speaker, kind, block)]
        )
        if str(section.value).strip()
    ]
    if len(found) == 1 and found[0].value == text:
        if found[0][:2] == part[:2]:
            _unmarked.keep(name, None)
        return [found[0]._replace(value=part.value, opens=part.opens)]
    return [section._replace(opens=part.opens and not index) for index, section in enumerate(found)]


def _blocks(text: str, speaker: Speaker) -> Iterator[tuple[Kind, str]]:
    """Some chat templates open the block for the model, and a cut reply never closes it.

    But a tag in the middle of a line that is never closed is only being talked about.
    """
    kind: Kind = "text"
    start, only_mentioned = 0, False
    for tag in marks_in(_TAG, text):
        closes = tag["closes"]
        marked = _TAGS.get(tag["tag"].lower()) if tag["tag"] else _HEADINGS.get(tag["heading"], "text")
        if marked is None or (marked != "result" and speaker != "assistant"):  # A prompt may mention <think>.
            continue
        yield (marked if closes and start == 0 else kind), text[start : tag.start()]
        only_mentioned = bool(tag["tag"]) and text[start : tag.start()].rstrip(" \t")[-1:] not in ("", "\n")
        kind, start = "text" if closes else marked, tag.end()
    yield ("text" if only_mentioned else kind), text[start:]


def _in_text(text: str, speaker: Speaker, after_model: bool) -> Iterator[Part]:
    """The documents that a model quotes are its answer, and those in an observation are a tool's result."""
    pasted = [] if speaker == "assistant" else list(in_tags(text))
    marks = _marks(text, speaker, after_model) if pasted else []
    done = 0
    for start, end, _ in pasted:
        if (section := bisect(marks, (start,))) and marks[section - 1][1] == "observation":
            continue
        yield from _labelled(text[done:start], speaker, after_model)
        yield Part(speaker, "document", text[start:end])
        done = end
    yield from _labelled(text[done:], speaker, after_model)


def _labelled(text: str, speaker: Speaker, after_model: bool) -> Iterator[Part]:
    marks = _marks(text, speaker, after_model)
    if not marks:
        yield from [Part(speaker, "text", text)] if speaker == "assistant" else _from_the_user(text)
        return
    # A ReAct prompt ends in "Thought:", so the model's reply starts with one. Other prompts start with instructions.
    preamble = text[: marks[0][0]]
    if speaker == "assistant":
        yield Part(speaker, "reasoning", preamble)
    elif any(_LABELS[label][0] == "user" for _, label in marks):
        yield Part("system", "text", preamble)
    else:
        yield from _from_the_user(preamble)
    for (start, label), (end, _) in zip(marks, [*marks[1:], (len(text), "")], strict=True):
        section, (by, kind) = text[start:end], _LABELS[label]
        tool = "final_answer" if kind == "call" and any(marks_in(_FINISH, section)) else None
        yield from _from_the_user(section) if by == "user" else [Part(by, kind, section, tool)]


def _from_the_user(text: str) -> Iterator[Part]:
    done = 0
    for start, end, is_document in by_template(text):
        yield Part("user", "text", text[done:start])
        yield Part("user", "document", text[start:end]) if is_document else Part("template", "text", text[start:end])
        done = end
    yield Part("user", "text", text[done:])


def _marks(text: str, speaker: Speaker, after_model: bool) -> list[tuple[int, str]]:
    """Where each label starts. "Action:" or "Observation:" in ordinary prose is no label."""
    found = [(mark.start(), (mark[1] or mark[2] or "").lower()) for mark in marks_in(_LABEL, text)]
    labels = {label for _, label in found}
    opens_with = found[0][1] if found and not text[: found[0][0]].strip() else None
    if speaker == "user":  # Anyone may type one label. A prompt with a scratchpad in it has several.
        is_react = (len(labels) > 1 and bool(labels & _ONLY_IN_REACT)) or (after_model and opens_with == "observation")
    else:
        is_react = bool(labels & _ONLY_IN_REACT) or opens_with == "observation"
    allowed = {*_STEPS} if is_react else set()
    allowed |= {*_TURNS} - {"question"} if speaker == "template" else set()
    allowed |= {"question"} if is_react and speaker != "assistant" else set()
    marks: list[tuple[int, str]] = []
    for start, label in found:
        if label == "action input" and marks and marks[-1][1] == "action":
            continue  # One call: its name says whether the input is an answer.
        if label in allowed:
            marks.append((start, label))
        elif not label and marks and marks[-1][1] == "thought":
            marks.append((start, "action"))
    return marks
