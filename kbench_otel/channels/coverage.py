"""What a record lets us see, and the signs that it does not show all there was: not seeing is not clean.

This is counted for every record, so it goes by telltale words, and parses only a record that has a sign of a mask.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kbench_otel.channels.conventions import (
    EVENTS,
    OUTPUT_TOKENS,
    SLOTS,
    Role,
    Slot,
    Step,
    first_of,
    is_unknown_operation,
)
from kbench_otel.channels.hidden import NO_DOUBTS, Doubts, Gap, hidden
from kbench_otel.channels.masks import final_marker
from kbench_otel.channels.outline import INBOUND, Outline, Unparsed, tag_of
from kbench_otel.channels.unseen import has_unseen_input, hides_documents
from kbench_otel.finding import Channel
from kbench_otel.forget_set import DEFAULT_TUNING, Tuning
from kbench_otel.matching.lazy import on_first_use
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
_NO_INPUT: Doubts = {hash("input"): "no_content"}
_STEPS = ("tool", "retriever")
_RESULT_WORDS = ('"tool"', "tool_call_", "tool.message", "oolResult", "tool_result", "Observation:")
_OUTPUT_WORDS: dict[str, Channel] = {
    **dict.fromkeys(("arguments", '"args"', "tool_use", "toolUse", "Action Input:"), "tool_args"),
    **dict.fromkeys(('"thinking"', "<think", "Thought:", "summary_text", '_content": "', '"reasoning",'), "reasoning"),
    "file_search_call": "retrieval",
}
_NOT_TYPED = on_first_use(
    r"""["'](?:tool_?[rR]esult["']|tool_use_id["']|tool_call_response["']|tools': |Observation:)"""
)
"""A tool's result, and the list of tools, can come in the user's role."""


class Coverage(NamedTuple):
    role: Role | None
    channels: set[Channel]
    tag: Channel | None
    cut: bool
    masked: bool
    """Whether a mask stands for some or all of its content."""
    doubts: Doubts
    hides_documents: bool = False
    """A search that may have found something, and shows none of its text: nothing, ids and scores, or a mask."""
    # The rest is for a model call's span, or one of its log records.
    is_output: bool = False
    """Whether it holds output. Among log records, that ends the call."""
    starts_turn: bool = False
    """A log record with a message that the user typed."""
    shows_some: bool = False
    lacks: Gap | None = None
    """What it means if no other record shows the rest of this call."""
    has_unseen_input: bool = False
    """Worked out only for a call whose messages are log records."""

    @property
    def is_model(self) -> bool:
        return self.role == "model"

    @property
    def visible(self) -> bool:
        return self.shows_some and not self.lacks


def coverage(record: Record, outline: Outline, tuning: Tuning = DEFAULT_TUNING) -> Coverage:
    role, entries, step, _ = outline
    tag = tag_of(record, tuning)
    masked, blank, cut, doubts = hidden(record, outline)
    channels: set[Channel] = set()
    shown: list[Unparsed] = []
    is_output = has_reply = has_input = False
    for entry in entries:
        slot, key, text = entry
        is_output |= (is_outbound := slot not in INBOUND)
        cut = cut or (key in SLOTS and _is_open_json(text, role))
        if role in _CHANNELS and slot not in blank and _shows_content(entry, role):
            shown.append(entry)
            channels.update(_CHANNELS[role].get(slot, ()))
            has_reply |= is_outbound
            has_input |= slot == "input"
    if tag and (shown or not masked):
        channels.add(tag)
    if cut := cut or (bool(record.length_limit) and _reaches_the_limit(record)):
        doubts = NO_DOUBTS
    if role != "model":
        is_blank = bool(blank) and not (has_reply or blank.issubset(INBOUND))
        if hides := not tag and hides_documents(record, role, entries, is_blank=is_blank):
            channels.discard("retrieval")
        if step:
            doubts = {**doubts, **_unrecorded(record, step, entries)}
        return Coverage(role, channels, tag, cut, masked and role != "wrapper", doubts, hides)
    channels.update(_told_by_words(shown))
    is_log = record.signal == "log"
    if has_reply and not has_input:  # LangSmith hides an input by emptying it, and others leave it out.
        masked = masked or any(slot == "input" and text == "{}" and key in SLOTS for slot, key, text in entries)
        if not (masked or is_log or tag) and _input_is_off(record):
            doubts = {**doubts, **_NO_INPUT}
    return Coverage(
        role,
        channels,
        tag,
        cut,
        masked,
        doubts,
        is_output=is_output,
        starts_turn=is_log and bool(shown) and _is_typed(shown[-1]),
        shows_some=has_reply or has_input or tag in channels,
        lacks="masked" if masked else None if has_reply or is_log or tag else _without_reply(record, entries),
        has_unseen_input=(is_log or not has_reply) and has_unseen_input(record, entries),
    )


def _is_typed(entry: Unparsed) -> bool:
    _, name, text = entry
    return name == "gen_ai.user.message" and not _NOT_TYPED.search(text, 0, 500)


def _told_by_words(shown: Sequence[Unparsed]) -> list[Channel]:
    keys: list[str] = []
    asked: list[str] = []
    said: list[str] = []
    for slot, key, text in shown:
        if slot not in INBOUND:
            said += key, text
        elif slot == "input" and (key in SLOTS or key in EVENTS):
            asked += key, text
        elif slot == "input":
            keys.append(key)
    # Flattened messages say it in their keys, and spare us reading the much longer request.
    given, reply = " ".join(keys or asked), " ".join(said)
    channels = [channel for word, channel in _OUTPUT_WORDS.items() if word in reply]
    return [*channels, "tool_result"] if any(map(given.__contains__, _RESULT_WORDS)) else channels


# Content that is off or cut, and replies that were never recorded.


_EMPTY = frozenset(["{}", "[]", "()", "None"])
_FEW_TOKENS = frozenset("12345")
"""A reply this short may really be `[]` or `None`."""
_SAYS_AT_ONCE = on_first_use('"content": ?"')
_SAYS_SOMETHING = on_first_use(
    r"""["'](?:(?:content|text|arguments|args|input|result|response|output|thinking)["']:(?! ?(?:null|None))"""
    r"""|message': ')"""
)
_SHELL = on_first_use(
    r""""role": ?"(?:assistant|user|system|tool|model)"|'(?:role|content|message|finish_reason|id|gen_ai\.[\w.]+)':"""
)
_FINISHED = on_first_use(r"""(?:finish|stop)_?reason\\?["']: ?\\?["'](?!error|abort|cancel)\w""", re.IGNORECASE)
_AS_TEXT = r"(?:[._](?:text|content|body))?$"
_PROMPT_KEY = on_first_use(rf"(?:prompt|input|question|query|messages?){_AS_TEXT}")
_REPLY_KEY = on_first_use(rf"\.0\.finish_reason$|(?:response|output|completion|answer|reply){_AS_TEXT}")
"""A flattened reply that is empty, or one in an attribute that no convention has. That is still searched."""
_NO_PARTS = on_first_use(r'"parts": ?\[\]')
_BARE_CALL = on_first_use(r'"type": ?"(?:tool.call|tool_use|function_call)"')
"""Of a tool that takes no arguments."""
_BLOCKED = on_first_use(r"content.?filter|safety|refusal|guardrail", re.IGNORECASE)
_HAD_BEGUN = on_first_use(
    r"first.?(?:chunk|token)|new_token|completion.(?:start|chunk)"
    r"|GeneratorExit|cancell?ed|Abort(?:Error|ed by)|was aborted|Client.?Disconnect|KeyboardInterrupt",
    re.IGNORECASE,
)
"""In the name of an attribute or event, or in an error: a chunk had come, or the caller was the one who left."""
_ERROR_KEYS = ("error.type", "langfuse.observation.status_message")
_HEAD = 100_000
"""How much of a text the patterns read: a longer search would keep the agent's threads waiting."""


def _shows_content(entry: Unparsed, role: Role | None) -> bool:
    """With capture off, several instrumentations still send each message's shell: its role, ids and types."""
    slot, key, text = entry
    if role in _STEPS and key in SLOTS:
        return text not in _EMPTY
    if slot != "text" and (key in SLOTS or key in EVENTS) and text.startswith(("{", "[", "(", "None", "null")):
        return bool(
            _SAYS_AT_ONCE.search(text, 0, 200)
            or _SAYS_SOMETHING.search(text, 0, _HEAD)
            or not (text in _EMPTY or text == "null" or _SHELL.search(text, 0, _HEAD))
        )
    return True


def _without_reply(record: Record, entries: Sequence[Unparsed]) -> Gap | None:
    """A call that failed before any output, or ended with an empty reply, has only its input to show."""
    attributes = record.attributes
    if record.dropped:
        return None  # That is a gap of its own, with another fix.
    tokens = first_of(attributes, OUTPUT_TOKENS) or "0"
    if errors := _errors(record):
        signs = [*errors, *(key for key, value in attributes.items() if value), *(name for name, _ in record.events)]
        return "no_output" if tokens != "0" or any(_HAD_BEGUN.search(sign, 0, 200) for sign in signs) else None
    if "async" in attributes and attributes.get("logfire.span_type") == "span":
        return None  # Logfire ends the span as a stream begins, and makes another for the reply, aborted or not.
    shells = [text[:_HEAD] for slot, _, text in entries if slot not in INBOUND]
    if any(map(_BARE_CALL.search, shells)):
        return None
    if tokens != "0":
        return None if (shells and tokens in _FEW_TOKENS) or any(map(_NO_PARTS.search, shells)) else "no_content"
    is_accounted_for = (
        _has_text_under(_REPLY_KEY, record)
        or any(map(_FINISHED.search, shells))
        or any(_BLOCKED.search(str(value)[:200]) for key, value in attributes.items() if "finish" in key)
        or is_unknown_operation(attributes)
    )
    return None if is_accounted_for else "no_output"


def _input_is_off(record: Record) -> bool:
    """Of a call that shows only its reply. One that does not count tokens was written by hand, and has no switch."""
    return bool(first_of(record.attributes, OUTPUT_TOKENS)) and not (
        record.dropped or _has_text_under(_PROMPT_KEY, record)
    )


def _has_text_under(keys: re.Pattern[str], record: Record) -> bool:
    texts = (key for key, value in record.attributes.items() if value and isinstance(value, str) and key not in SLOTS)
    return any(keys.search(key, 0, 200) for key in texts)


def _errors(record: Record) -> list[str]:
    """What it says of its failure, if it failed."""
    attributes = record.attributes
    errors = [str(each.get("exception.type")) for name, each in record.events if name == "exception"]
    if record.failed or "error.type" in attributes or attributes.get("langfuse.observation.level") == "ERROR":
        errors += record.status, *(str(attributes.get(key)) for key in _ERROR_KEYS)
    return errors


def _unrecorded(record: Record, step: Step, entries: Sequence[Unparsed]) -> Doubts:
    """A coding agent tells in one record that a tool has run, and in another, if at all, what went in and came out."""
    if not step.call_id:
        return _NO_INPUT if step.begins == "turn" and not entries else NO_DOUBTS
    attributes, call = record.attributes, str(record.attributes.get(step.call_id))
    due = [slot for slot, key in step.proofs.items() if first_of(attributes, [key]) not in (None, "0")]
    doubts: dict[int, Gap | None] = {hash((call, slot)): "no_output" for slot in due}
    return doubts | {hash((call, slot)): None for slot, _, _ in entries}


def _reaches_the_limit(record: Record) -> bool:
    for attributes in (record.attributes, *(event.attributes for event in record.events)):
        for value in attributes.values():
            for item in value if isinstance(value, (list, tuple)) else (value,):
                if isinstance(item, str) and len(item) == record.length_limit:
                    return True
    return False


def _is_open_json(text: str, role: Role | None) -> bool:
    if not text.startswith(('{"', '[{"')):
        return False
    opener, closer = ("{", "}") if text[0] == "{" else ("[", "]")
    if text[-1] == closer or text[-100:].rstrip().endswith(closer) or text.count(opener) <= text.count(closer):
        return False
    return role == "model" or not final_marker(text)  # A tool may have cut its own JSON, and said so.
