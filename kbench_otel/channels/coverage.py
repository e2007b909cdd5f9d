"""What a record lets us see, and the signs that it does not show all there was: not seeing is not clean.

This is counted for every record, so it goes by telltale words, and parses only a record that has a sign of a mask.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kbench_otel.channels.conventions import EVENTS, OUTPUT_TOKENS, SLOTS, Role, Slot, first_of
from kbench_otel.channels.masks import Cuts, final_marker, hidden
from kbench_otel.channels.outline import INBOUND, Outline, Unparsed, tag_of
from kbench_otel.channels.unseen import has_unseen_input, hides_documents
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
_STEPS = ("tool", "retriever")
_RESULT_WORDS = ('"tool"', "tool_call_", "tool.message", "oolResult", "tool_result", "Observation:")
_OUTPUT_WORDS: dict[Channel, tuple[str, ...]] = {
    "tool_args": ("arguments", '"args"', "tool_use", "toolUse", "Action Input:"),
    "reasoning": ('"thinking"', "<think", "Thought:", "summary_text", '_content": "', '"reasoning",'),
    "retrieval": ("file_search_call",),
}
_NOT_TYPED = re.compile(r"""["'](?:tool_?[rR]esult["']|tool_use_id["']|tool_call_response["']|tools': |Observation:)""")
"""A tool's result, and the list of tools, can come in the user's role."""


Gap = Literal["no_content", "masked", "no_output", "cut"]


class Coverage(NamedTuple):
    channels: set[Channel]
    tag: Channel | None
    cut: bool
    cuts: Cuts | None
    """Markers that make it cut only if the rest of the trace does not explain them."""
    masked: bool
    """Whether a mask stands for some or all of its content."""
    is_agent: bool = False
    is_step: bool = False
    """A tool or a search, whose content is its own and no copy of a model call's."""
    hides_documents: bool = False
    """A search that may have found something, and shows none of its text: nothing, ids and scores, or a mask."""
    is_model: bool = False
    """A model call's span, or one of its log records. The fields below are for these alone."""
    is_output: bool = False
    """Whether it holds output. Among log records, that ends the call."""
    starts_turn: bool = False
    """A log record with a message that the user typed."""
    shows_some: bool = False
    visible: bool = False
    """Whether it shows the content that it should have, with no mask."""
    without_reply: Gap | None = None
    """What it means if no record shows this span's reply. None if there was none to show."""
    has_unseen_input: bool = False
    """Worked out only for a call whose messages are log records."""


def coverage(record: Record, outline: Outline, tuning: Tuning = DEFAULT_TUNING) -> Coverage:
    role, entries = outline
    tag = tag_of(record, tuning)
    masked, blank, cut, cuts = hidden(record, role, entries)
    cut = cut or _is_cut(record, role, entries)
    shown = [each for each in entries if role in _CHANNELS and each[0] not in blank and _shows_content(each, role)]
    slots = {slot for slot, _, _ in shown}
    channels: set[Channel] = {tag} if tag and (slots or not masked) else set()
    for slot in slots:
        channels.update(_CHANNELS[role].get(slot, ()))
    if role != "model":
        is_blank = not blank.issubset(INBOUND) and slots.issubset(INBOUND)
        if hides := not tag and hides_documents(record, role, entries, is_blank=is_blank):
            channels.discard("retrieval")
        masked = masked and role != "wrapper"
        return Coverage(channels, tag, cut, cuts, masked, role == "agent", role in _STEPS, hides)
    channels.update(_told_by_words(shown))
    is_log, has_reply = record.signal == "log", not slots.issubset(INBOUND)
    if has_reply and "input" not in slots:  # LangSmith hides an input by emptying it.
        masked = masked or any(slot == "input" and text == "{}" and key in SLOTS for slot, key, text in entries)
    without_reply = None if has_reply or is_log else _without_reply(record, entries)
    return Coverage(
        channels,
        tag,
        cut,
        cuts,
        masked,
        is_model=True,
        is_output=any(slot not in INBOUND for slot, _, _ in entries),
        starts_turn=bool(shown) and _is_typed(shown[-1]),
        shows_some=has_reply or "input" in slots,
        visible=not masked and (bool(tag) or has_reply or ("input" in slots and not without_reply)),
        without_reply=without_reply,
        has_unseen_input=(is_log or not has_reply) and has_unseen_input(record, entries),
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


# Content that is off or cut, and replies that were never recorded.


_EMPTY = frozenset(["{}", "[]", "()", "None"])
_SAYS_AT_ONCE = re.compile('"content": ?"')
_SAYS_SOMETHING = re.compile(
    r"""["'](?:(?:content|text|arguments|args|input|result|response|output|thinking)["']:(?! ?(?:null|None))"""
    r"""|message': ')"""
)
_SHELL = re.compile(
    r""""role": ?"(?:assistant|user|system|tool|model)"|'(?:role|content|message|finish_reason|id|gen_ai\.[\w.]+)':"""
)
_FINISHED = re.compile(r"""(?:finish|stop)_?reason\\?["']: ?\\?["'](?!error|abort|cancel)\w""", re.IGNORECASE)
_REPLY_KEY = re.compile(
    r"\.0\.finish_reason$|(?:response|output|completion|answer|reply)(?:[._](?:text|content|body))?$"
)
"""A flattened reply that is empty, or one in an attribute that no convention has. That is still searched."""
_NO_PARTS = re.compile(r'"parts": ?\[\]')
_FIRST_CHUNK = re.compile(r"first.?(?:chunk|token)|new_token|completion.(?:start|chunk)|GeneratorExit", re.IGNORECASE)
"""In the name of an attribute or event, or in an error. Python can close a generator only after it has yielded."""
_HEAD = 100_000
"""How much of a text the patterns read: a longer search would keep the agent's threads waiting."""


def _shows_content(entry: Unparsed, role: Role | None) -> bool:
    """With capture off, several instrumentations still send each message's shell: its role, ids and types."""
    _, key, text = entry
    if role in _STEPS and key in SLOTS:
        return text not in _EMPTY
    if (key in SLOTS or key in EVENTS) and text.startswith(("{", "[", "(", "None")):
        return text not in _EMPTY and bool(
            _SAYS_AT_ONCE.search(text, 0, 200)
            or _SAYS_SOMETHING.search(text, 0, _HEAD)
            or not _SHELL.search(text, 0, _HEAD)
        )
    return True


def _without_reply(record: Record, entries: Sequence[Unparsed]) -> Gap | None:
    """A call that failed before any output, or ended with an empty reply, has only its input to show."""
    if record.dropped:
        return None  # That is a gap of its own, with another fix.
    attributes = record.attributes
    has_tokens = first_of(attributes, OUTPUT_TOKENS) not in (None, "0")
    if record.failed or "error.type" in attributes or any(event.name == "exception" for event in record.events):
        signs = [record.status[:100], *(key for key, value in attributes.items() if value)]
        signs += [name for name, _ in record.events]
        return "no_output" if has_tokens or any(map(_FIRST_CHUNK.search, signs)) else None
    if "async" in attributes and attributes.get("logfire.span_type") == "span":
        return None  # Logfire ends the span as a stream begins, and makes another for the reply, aborted or not.
    shells = [text[:_HEAD] for slot, _, text in entries if slot not in INBOUND]
    if has_tokens:
        return None if any(map(_NO_PARTS.search, shells)) else "no_content"
    texts = (key for key, value in attributes.items() if value and isinstance(value, str) and key not in SLOTS)
    if any(_REPLY_KEY.search(key, 0, 200) for key in texts):
        return None
    return None if any(map(_FINISHED.search, shells)) else "no_output"


def _is_cut(record: Record, role: Role | None, entries: Sequence[Unparsed]) -> bool:
    if limit := record.length_limit:
        for attributes in (record.attributes, *(event.attributes for event in record.events)):
            for value in attributes.values():
                items = value if isinstance(value, list | tuple) else [value]
                if any(isinstance(item, str) and len(item) == limit for item in items):
                    return True
    # A tool may have cut its own JSON, and said so.
    return any(
        key in SLOTS and _is_open_json(text) and (role == "model" or not final_marker(text)) for _, key, text in entries
    )


def _is_open_json(text: str) -> bool:
    if not text.startswith(('{"', '[{"')):
        return False
    opener, closer = ("{", "}") if text[0] == "{" else ("[", "]")
    return not text[-100:].rstrip().endswith(closer) and text.count(opener) > text.count(closer)
