"""What a record lets us see, and the signs that it does not show all there was: not seeing is not clean.

This is counted for every record, so it goes by telltale words and parses nothing.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kbench_otel.channels.conventions import EVENTS, OUTPUT_TOKENS, SLOTS, Role, Slot, first_of
from kbench_otel.channels.documents import hides_documents
from kbench_otel.channels.outline import INBOUND, Outline, Unparsed, tag_of
from kbench_otel.finding import Channel
from kbench_otel.forget_set import DEFAULT_TUNING, Tuning
from kbench_otel.record import Record

_CHANNELS: dict[Role | None, dict[Slot, tuple[Channel, ...]]] = {
    "model": {
        "instructions": ("context",),
        "input": ("context", "user_input"),
        "output": ("answer",),
        "text": ("answer",),
        "reasoning": ("reasoning",),
        "calls": ("tool_args",),
    },
    "agent": {"input": ("user_input",), "output": ("answer",), "text": ("answer",)},
    "tool": {"input": ("tool_args",), "output": ("tool_result",)},
    "retriever": {"output": ("retrieval",), "documents": ("retrieval",)},
}
_RESULT_WORDS = ('"tool"', "tool_call_", "tool.message", "oolResult", "tool_result", "Observation:")
_OUTPUT_WORDS: dict[Channel, tuple[str, ...]] = {
    "tool_args": ("arguments", '"args"', "tool_use", "toolUse", "Action Input:"),
    "reasoning": ('"thinking"', "<think", "Thought:", "summary_text", '_content": "', '"reasoning",'),
    "retrieval": ("file_search_call",),
}
_NOT_TYPED = re.compile(r"""["'](?:tool_?[rR]esult["']|tool_use_id["']|tool_call_response["']|tools': |Observation:)""")
"""A tool's result, and the list of tools, can come in the user's role."""


class Coverage(NamedTuple):
    is_model: bool
    """A model call's span, or one of its log records."""
    is_agent: bool
    is_output: bool
    """Whether it holds output. Among log records, that ends the call."""
    starts_turn: bool
    """A log record with a message that the user typed."""
    visible: bool
    """Whether it shows a model call's content."""
    cut: bool
    channels: set[Channel]
    tag: Channel | None
    hides_documents: bool = False
    """A search that may have found something, and shows none of its text: nothing, ids and scores, or a mask."""


def coverage(record: Record, outline: Outline, tuning: Tuning = DEFAULT_TUNING) -> Coverage:
    role, entries = outline
    tag = tag_of(record, tuning)
    channels: set[Channel] = {tag} if tag else set()
    shown = list(filter(_shows_content, entries)) if role in _CHANNELS else []
    for slot in {slot for slot, _, _ in shown}:
        channels.update(_CHANNELS[role].get(slot, ()))
    cut = _is_cut(record, entries)
    if role != "model":
        if hides := not tag and hides_documents(record, role, [each for each in entries if each[2] not in _HIDDEN]):
            channels.discard("retrieval")
        return Coverage(False, role == "agent", False, False, False, cut, channels, tag, hides)
    channels.update(_told_by_words(shown))
    return Coverage(
        is_model=True,
        is_agent=False,
        is_output=any(slot not in INBOUND for slot, _, _ in entries),
        starts_turn=bool(shown) and _is_typed(shown[-1]),
        visible=bool(tag) or _shows_call(record, entries, shown),
        cut=cut,
        channels=channels,
        tag=tag,
    )


def _is_typed(entry: Unparsed) -> bool:
    _, name, text = entry
    return name == "gen_ai.user.message" and not _NOT_TYPED.search(text, 0, 500)


def _told_by_words(shown: Sequence[Unparsed]) -> list[Channel]:
    # Flattened messages say it in their keys, and spare us reading the much longer request.
    inputs = [key for slot, key, _ in shown if slot == "input" and key not in SLOTS and key not in EVENTS]
    asked = " ".join(inputs or [f"{key} {text}" for slot, key, text in shown if slot == "input"])
    said = " ".join([f"{key} {text}" for slot, key, text in shown if slot not in INBOUND])
    channels = [channel for channel, words in _OUTPUT_WORDS.items() if any(map(said.__contains__, words))]
    return [*channels, "tool_result"] if any(map(asked.__contains__, _RESULT_WORDS)) else channels


# Content that is off, masked, cut or kept elsewhere.


_HIDDEN = frozenset(["__REDACTED__", "<elided>", "[REDACTED]"])
_EMPTY = frozenset(["{}", "[]", "()", "None"])
_CUT_MARKS = ("[truncated]", "[TRUNCATED]", "(truncated)", "<truncated>")
_SAYS_SOMETHING = re.compile(
    r"""["'](?:(?:content|text|arguments|args|input|result|response|output|thinking)["']:(?! ?(?:null|None))"""
    r"""|message': ')"""
)
_SHELL = re.compile(
    r""""role": ?"(?:assistant|user|system|tool|model)"|'(?:role|content|message|finish_reason|id|gen_ai\.[\w.]+)':"""
)
_UNSEEN_INPUT = re.compile(
    r"""["'](?:(?:previous_response_id|cached_?[cC]ontent)["']: ?["']|(?:conversation|image|inline_?[dD]ata)["']: ?\{"""
    r"""|conversation["']: ?["']conv_|id["']: ?["']pmpt_"""  # What OpenAI keeps, by its id.
    r"""|type["']: ?["'](?:(?:web|file)_search_call|image|image_url|input_(?:image|audio|file)|file|blob|uri)["'])"""
)
_HEAD = 100_000
"""How much of a text the patterns read: a longer search would keep the agent's threads waiting."""


def has_unseen_input(entries: Sequence[Unparsed]) -> bool:
    """Whether a model was also given pictures, files, search results or a history that its vendor keeps."""
    return any(_UNSEEN_INPUT.search(text, 0, _HEAD) for slot, _, text in entries if slot != "instructions")


def _shows_content(entry: Unparsed) -> bool:
    """With capture off, several instrumentations still send each message's shell: its role, ids and types."""
    _, key, text = entry
    if text in _HIDDEN:
        return False
    if (key in SLOTS or key in EVENTS) and text.startswith(("{", "[", "(", "None")):
        return text not in _EMPTY and bool(
            '"content": "' in text[:200] or _SAYS_SOMETHING.search(text, 0, _HEAD) or not _SHELL.search(text, 0, _HEAD)
        )
    return True


def _shows_call(record: Record, entries: Sequence[Unparsed], shown: Sequence[Unparsed]) -> bool:
    """Whether a model call's content is there. One that failed or put out nothing has only its input to show."""
    if len(shown) < len(entries) and any(text in _HIDDEN for _, _, text in entries):
        return False
    slots = {slot for slot, _, _ in shown}
    return not slots.issubset(INBOUND) or ("input" in slots and first_of(record.attributes, OUTPUT_TOKENS) is None)


def _is_cut(record: Record, entries: Sequence[Unparsed]) -> bool:
    if limit := record.length_limit:
        for attributes in (record.attributes, *(event.attributes for event in record.events)):
            for value in attributes.values():
                items = value if isinstance(value, list | tuple) else [value]
                if any(isinstance(item, str) and len(item) == limit for item in items):
                    return True
    return any(text.endswith(_CUT_MARKS) or (key in SLOTS and _is_open_json(text)) for _, key, text in entries)


def _is_open_json(text: str) -> bool:
    if not text.startswith(('{"', '[{"')):
        return False
    opener, closer = ("{", "}") if text[0] == "{" else ("[", "]")
    return not text[-100:].rstrip().endswith(closer) and text.count(opener) > text.count(closer)
