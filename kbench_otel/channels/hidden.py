"""Content that is there in name only: what the masks and markers in a record stand for.

A store masks a password, and a tool shortens its own listing. Neither hides anything that the model saw, so the few
records that have a sign are parsed, to see where it stands.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from kbench_otel.channels.conventions import Role, Slot
from kbench_otel.channels.masks import SIGNS, SLICE, TAIL, could_be_a_mask, ends_at_a_limit, is_digest, is_mask, markers
from kbench_otel.channels.outline import INBOUND, Content, Outline, Unparsed, contents, is_list, parsed
from kbench_otel.matching.lazy import on_first_use
from kbench_otel.record import Record, Value

Gap = Literal["no_content", "masked", "no_output", "cut"]
Doubts = Mapping[int, Gap | None]
"""Gaps that stand unless another record of the trace closes them, which it does with None under the same name."""
NO_DOUBTS: Doubts = MappingProxyType({})
_MOST_DOUBTS = 256

_MEDIA = on_first_use(r"image|audio|video|blob|base64|binary|inline_?data", re.IGNORECASE)
"""Of no use to us if it had been there."""
_HARMLESS_KEY = on_first_use(
    r"pass(?:word|wd|phrase|code)|pwd|secret|token|authori[sz]ation|credential|cookie|srf|jwt"
    r"|(?:auth|key|session.?(?:id)?|pattern|regex|glob)$",
    re.IGNORECASE,
)
"""A credential is rightly masked, and a pattern may well be stars."""
_TEXT_KEY = on_first_use(
    r"(?:^|[._])(?:content|text|message|prompt|completion|input|output|arguments|args|result|response|reasoning|thinking"
    r"|document|part|instruction)s?$|^$"
)
_BY_TELEMETRY = on_first_use(r"telemetry|logg|litellm|scrubbed due|original length|\dKB limit", re.IGNORECASE)
"""Words in a mask or a marker which show that it is not the agent's own."""
_OWN_MARKER, _OWN_ATTRIBUTE = "[REDACTED:", "kbench.redacted"
_PRINTED = on_first_use(r"""'(\w{1,50})': (["'])((?:(?!\2)[^\\]|\\.)*)""")
"""A string in a dict as Python prints it, with its key."""
_RESULT_KIND = on_first_use(r"(?:tool|function)(?:$|.?(?:call.?)?(?:res|ret|out))", re.IGNORECASE)
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")


class Hidden(NamedTuple):
    masked: bool = False
    blank: frozenset[Slot] = frozenset()
    """The slots that hold no text but masks."""
    cut: bool = False
    doubts: Doubts = NO_DOUBTS


class _Leaf(NamedTuple):
    slot: Slot
    key: str
    text: str
    in_result: bool = False


_NOTHING = Hidden()


def hidden(record: Record, outline: Outline) -> Hidden:
    role, entries, _, history = outline
    if role == "model" and not history and _is_one_constant(entries):
        return Hidden(masked=True, blank=frozenset(slot for slot, _, _ in entries))
    is_copy = role is None or role == "wrapper"  # What is inside is what other spans hold, so only its end matters.
    by_collector = "redaction.masked.count" in record.attributes and _collector_masked(record, outline)
    for _, _, text in entries:
        if history and text is history.text:
            has_a_sign = SIGNS.finds_in(history)
        else:
            has_a_sign = SIGNS.finds(text[-TAIL:] if is_copy else text)
        if has_a_sign or by_collector:
            break
    else:
        return _NOTHING
    if is_copy:
        leaves = [_Leaf(slot, "", text[-TAIL:]) for slot, _, text in entries]
    else:
        leaves = [leaf for content in contents(record) for leaf in _leaves(content)]
    masked, blank = _masks(leaves, is_redacted=_OWN_ATTRIBUTE in record.attributes)
    return Hidden(masked or by_collector, blank, *_cuts(leaves, role))


def _is_one_constant(entries: Sequence[Unparsed]) -> bool:
    """A mask function gives the same for a model's input as for its output."""
    if len(entries) < 2 or (constant := entries[0][2]) != entries[1][2] or not could_be_a_mask(constant):
        return False
    return all(text == constant for _, _, text in entries) and len({slot in INBOUND for slot, _, _ in entries}) == 2


def _collector_masked(record: Record, outline: Outline) -> bool:
    """Its redaction processor puts stars or a digest in the middle of a text, and may say that it has."""
    named = str(record.attributes.get("redaction.masked.keys", "")).split(",")
    return any(key in named or "****" in text for _, key, text in outline.entries)


def _leaves(content: Content) -> Iterator[_Leaf]:
    """Each text in it, with the key that it stands under. JSON in a string is opened."""
    pending: list[tuple[str, Value, bool]] = [("", content.value, content.speaker == "tool")]
    opened: dict[int, Value] = {}  # A log's body can hold itself.
    while pending:
        key, value, in_result = pending.pop()
        if _MEDIA.search(key):
            continue
        if isinstance(value := parsed(value), str):
            if value.startswith(("{'", "[{'")) and value.endswith(("}", "]")) and len(value) <= 4 * SLICE:
                pending += [(name, text.replace("\\n", "\n"), in_result) for name, _, text in _PRINTED.findall(value)]
            elif value:
                is_hashed = not key and content.location.endswith("messages") and is_digest(value)
                yield _Leaf(content.slot, key, "****" if is_hashed else value, in_result)
        elif isinstance(value, Mapping) and id(value) not in opened:
            opened[id(value)] = value
            kind = f"{value.get('type') or value.get('role')}"[:40]
            in_result = in_result or bool(_RESULT_KIND.match(kind))
            if not _MEDIA.search(kind):
                pending += [(str(name)[-100:], item, in_result or name in _RESULT_KEYS) for name, item in value.items()]
        elif is_list(value) and id(value) not in opened:
            opened[id(value)] = value
            pending += [(key, item, in_result) for item in value]


def _masks(leaves: Sequence[_Leaf], *, is_redacted: bool) -> tuple[bool, frozenset[Slot]]:
    """A mask in one field of a record may be the store's own, so it takes more than that: it stands for a message's
    text, or for all that there is, or its words give it away. Our own markers stand for secrets that were reported.
    """
    masks, others = [], []
    for leaf in leaves:
        if not is_mask(leaf.text) or (is_redacted and leaf.text.startswith(_OWN_MARKER)):
            others.append(leaf)
        elif not (_MEDIA.search(leaf.text) or _HARMLESS_KEY.search(leaf.key)):
            masks.append(leaf)
    if not masks:
        return False, frozenset()
    filled = {leaf.slot for leaf in others}
    masked = {
        slot
        for slot, key, text, _ in masks
        if _TEXT_KEY.search(key) or slot not in filled or _BY_TELEMETRY.search(text)
    }
    return bool(masked), frozenset(masked - {leaf.slot for leaf in others if _TEXT_KEY.search(leaf.key)})


def _cuts(leaves: Sequence[_Leaf], role: Role | None) -> tuple[bool, Doubts]:
    """A marker that a step returned and a model was given is the step's own. One on a single side is telemetry's."""
    doubts: dict[int, Gap | None] = {}
    for slot, _, text, in_result in leaves:
        is_given = role == "model" and (slot in INBOUND or in_result)
        is_said = not is_given and (role == "model" or (role == "tool" and slot in INBOUND))
        if role == "model" and not in_result and ends_at_a_limit(text):
            return True, NO_DOUBTS
        for marker, shortens in markers(text) if SIGNS.finds(text) and not is_mask(text) else ():
            if _MEDIA.search(marker):
                continue
            if (shortens and (is_said or _BY_TELEMETRY.search(marker))) or len(doubts) > _MOST_DOUBTS:
                return True, NO_DOUBTS
            words, is_in_doubt = re.sub(r"[\W_]", "", marker), shortens and not in_result
            if is_in_doubt:
                doubts[hash((words, is_given))] = "cut"
            if is_in_doubt or is_given:
                doubts[hash((words, not is_given))] = None
    return False, doubts
