"""Content that is there in name only: a mask in its place, or a marker where it was cut.

Each library words these its own way, and users add theirs, so the patterns describe kinds. Nearly no record has one.
So each new piece of text gets a quick look, and only a record that fails it is parsed to see what the sign stands for.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kbench_otel.channels.conventions import Role, Slot
from kbench_otel.channels.outline import INBOUND, Content, Unparsed, contents, is_list, parsed
from kbench_otel.matching.texts import Memo
from kbench_otel.record import Record, Value

# A mask is a whole value: a row of stars, a note in brackets, or a word that is used for nothing else.

_BLACKED_OUT = r"(?:redacted|scrubbed|masked|elided|censored|obfuscated|anonymi[sz]ed)"
_CONTENT = r"(?:content|value|data|text|message|prompt|response|input|output|pii|fully)"
_LEFT_OUT = (
    rf"(?:{_BLACKED_OUT}|hidden|withheld|omitted|truncated|too large|not (?:captured|recorded|logged)"
    rf"|{_CONTENT}\b[\w ]{{0,20}} (?:filtered|removed|stripped|dropped))"
)
_IN_A_NOTE = r"""[^\[\]<>{}"\n]"""
_MASK = (
    r"(?:[*•█]{3}(?:[*•█\s]|\\n){0,200}|(?-i:X{4,200})"
    rf"""|[\[<](?!')(?={_IN_A_NOTE}{{0,60}}?(?<![a-z]){_LEFT_OUT}(?![a-z])){_IN_A_NOTE}{{1,160}}[\]>]"""
    r"|[\[<](?:filtered|removed|stripped)[\]>]"
    r"""|(?!(?!redacted)(?-i:[A-Z]?[a-z]+)(?:[\\"']|$))"""  # Alone, "masked" is an ordinary word.
    rf"[-_*(\[<{{ ]{{0,4}}(?:{_CONTENT}[-_ ])?{_BLACKED_OUT}(?:[-_ ](?:by|for|due)(?:[-_ ][a-z]{{1,20}}){{1,3}})?"
    r"[-_*)\]>} ]{0,4})"
)
_WHOLE_MASK = re.compile(rf'\s*"?{_MASK}"?\s*', re.IGNORECASE)
_QUOTED_MASK = re.compile(rf"""["']{_MASK}\\*["']""", re.IGNORECASE)
_MASK_IN_PROSE = re.compile(rf"[\[<]{_IN_A_NOTE}{{0,30}}{_BLACKED_OUT}|\*{{4}}|█", re.IGNORECASE)
_LONGEST_MASK = 220
_DIGEST = re.compile(r"[0-9a-f]{32,128}")
_MEDIA = re.compile(r"image|audio|video|blob|base64|binary|inline_?data", re.IGNORECASE)
"""Of no use to us if it had been there."""
_OWN_MARKER, _OWN_ATTRIBUTE = "[REDACTED:", "kbench.redacted"

# A marker is a note, in brackets or after an ellipsis, that says that the text was truncated or how much of it is gone.

_DOTS = r"(?:\.\.\.|…)"
_AMOUNT = r"\d[\d,.]{0,12} ?(?:char(?:acter)?s?|bytes|tokens|[km]i?b)\b"
_GONE = r"(?:truncated|omitted|skipped|elided)"
_REST = rf"(?:[^\[\]<>()\n\"]{{0,250}}[\]>)]|[^\n\"\\]{{0,60}})(?: ?{_DOTS})?"
_MARKER = re.compile(
    rf"(?:{_DOTS}\s?[\[<(]?|[\[<(]{_DOTS}?) ?(?:\w{{1,20}} ){{0,2}}"
    rf"(?:(?P<amount>{_GONE}:? {_AMOUNT}|{_AMOUNT} {_GONE}|\d{{1,12}} more char)"
    r"|(?<!was )(?<!were )(?<!is )(?<!are )(?<!be )truncated\b(?! for brevity)"
    rf"(?! (?!(?:by|to|at|due|after|for|from|in|here|{_CONTENT})\b)[a-z])){_REST}",
    re.IGNORECASE,
)
_BY_TELEMETRY = re.compile(r"telemetry|logg|litellm|scrubbed due|original length|\dKB limit", re.IGNORECASE)
"""Words in a mask or a marker which show that it is not the agent's own."""
_ROUND = 1000
"""Some libraries add only an ellipsis. That is a marker if the text before it has the length of a limit."""

_PARTICIPLES = """
    redacted scrubbed masked elided censored obfuscated anonymised anonymized omitted truncated skipped filtered removed
    stripped dropped captured recorded logged
""".split()  # noqa: SIM905
_PARTICIPLE = re.compile("ed(?:{})".format("|".join(f"(?<={word})" for word in _PARTICIPLES)))
_TELLTALES = ("hidden", "withheld", "too large", "more char", "***", "•••", "███", "xxxx")
"""No mask or marker is without one of these words. Finding most by their ending takes one pass for them all."""
_SLICE, _OVERLAP = 50_000, 400
"""A longer search would keep the agent's threads waiting."""

_TEXT_KEY = re.compile(
    r"(?:^|[._])(?:content|text|message|prompt|completion|input|output|arguments|args|result|response|reasoning|thinking"
    r"|document|part|instruction)s?$|^$"
)
_CREDENTIAL = re.compile(
    r"pass(?:word|wd|phrase|code)|pwd|secret|token|authori[sz]ation|credential|cookie|srf|jwt"
    r"|(?:auth|key|session.?(?:id)?)$",
    re.IGNORECASE,
)
_PRINTED = re.compile(r"""'(\w{1,50})': (["'])((?:(?!\2)[^\\]|\\.)*)""")
"""A string in a dict as Python prints it, with its key."""
_ESCAPED = {"\\u2022": "•", "\\u2588": "█", "\\u2026": "…"}
_RESULT = re.compile(r"(?:tool|function)(?:$|.?(?:call.?)?(?:res|ret|out))", re.IGNORECASE)
_WHOLE_ONLY: tuple[Role | None, ...] = ("wrapper", None)
"""What is inside these is a copy of what other spans hold."""


class Cuts(NamedTuple):
    """Markers, by their hash, that may be a tool's own. One hides nothing if the model was given it too."""

    returned: frozenset[int] = frozenset()
    """In what a step gave back."""
    prompted: frozenset[int] = frozenset()
    """Anywhere in a model's input."""
    unexplained: frozenset[int] = frozenset()
    """Those of them that shorten a message which is no tool's result."""


class Hidden(NamedTuple):
    masked: bool = False
    blank: frozenset[Slot] = frozenset()
    """The slots that hold no text but masks."""
    cut: bool = False
    cuts: Cuts | None = None


class _Leaf(NamedTuple):
    slot: Slot
    key: str
    text: str
    in_result: bool


_NOTHING = Hidden()


def hidden(record: Record, role: Role | None, entries: Sequence[Unparsed]) -> Hidden:
    by_collector = "redaction.masked.count" in record.attributes and _collector_masked(record, entries)
    if role in _WHOLE_ONLY:
        entries = [(slot, key, text[-_OVERLAP:]) for slot, key, text in entries]
    if not (by_collector or any(_SIGNS.finds(text) for _, _, text in entries)):
        return _NOTHING
    if role in _WHOLE_ONLY:
        leaves = [_Leaf(slot, "", text, in_result=False) for slot, _, text in entries]
    else:
        leaves = [leaf for content in contents(record) for leaf in _leaves(content)]
    masked, blank = _masks(leaves, is_redacted=_OWN_ATTRIBUTE in record.attributes)
    return Hidden(masked or by_collector, blank, *_cuts(leaves, role))


def is_mask(text: str) -> bool:
    return len(text) <= _LONGEST_MASK and bool(_WHOLE_MASK.fullmatch(text))


def may_hide_something(text: str) -> bool:
    """Whether a mask or a marker stands anywhere in it, whoever put it there."""
    return _shows_a_sign(text) or (_is_telling(text) and bool(_MASK_IN_PROSE.search(text)))


def final_marker(text: str) -> str | None:
    tail = text[-_OVERLAP:].rstrip()
    return next((marker[0] for marker in _MARKER.finditer(tail) if marker.end() == len(tail)), None)


# The quick look.


class Look:
    """A test of texts. A history is sent again with each call, so each of its messages is tested only once."""

    def __init__(self, test: Callable[[str], bool]) -> None:
        self._test = test
        self._results: Memo[bool] = Memo()

    def finds(self, text: str) -> bool:
        for piece in text.split('"role"') if len(text) > _ROUND and text[0] in "[{" else (text,):
            if (result := self._results.get(hash(piece))) is None:
                result = self._test(piece) if len(piece) <= _SLICE else any(map(self._test, _slices(piece)))
                self._results.keep(hash(piece), result)
            if result:
                return True
        return False


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + _SLICE + _OVERLAP] for start in range(0, len(text), _SLICE))


def _is_telling(text: str) -> bool:
    text = text.lower()
    return bool(_PARTICIPLE.search(text)) or any(map(text.__contains__, _TELLTALES))


def _shows_a_sign(text: str) -> bool:
    if "\\" in text and "\\u2" in text:
        for escape, character in _ESCAPED.items():
            text = text.replace(escape, character)
    if len(text) >= _ROUND and "..." in text and (text.endswith("...") or '..."' in text or "...'" in text):
        return True
    if _is_telling(text):
        return is_mask(text) or bool(_QUOTED_MASK.search(text) or _MARKER.search(text))
    return bool(_DIGEST.fullmatch(text))


_SIGNS = Look(_shows_a_sign)


def _collector_masked(record: Record, entries: Sequence[Unparsed]) -> bool:
    """Its redaction processor puts stars or a digest in the middle of a text, and may say that it has."""
    named = str(record.attributes.get("redaction.masked.keys", "")).split(",")
    return any(key in named or "****" in text for _, key, text in entries)


# What a sign stands for.


def _leaves(content: Content) -> Iterator[_Leaf]:
    """Each text in it, with the key that it stands under. JSON in a string is opened."""
    pending: list[tuple[str, Value, bool]] = [("", content.value, content.speaker == "tool")]
    opened: dict[int, Value] = {}  # A log's body can hold itself.
    while pending:
        key, value, in_result = pending.pop()
        if isinstance(value := parsed(value), str):
            if value.startswith(("{'", "[{'")) and value.endswith(("}", "]")) and len(value) <= _SLICE:
                pending += [(name, text.replace("\\n", "\n"), in_result) for name, _, text in _PRINTED.findall(value)]
            elif value and not _MEDIA.search(key):
                is_digest = not key and content.location.endswith("messages") and _DIGEST.fullmatch(value)
                yield _Leaf(content.slot, key, "****" if is_digest else value, in_result)
        elif isinstance(value, Mapping) and id(value) not in opened:
            opened[id(value)] = value
            kind = f"{value.get('type', '')}"[:40] or f"{value.get('role', '')}"[:40]
            in_result = in_result or bool(_RESULT.match(kind))
            if not (_MEDIA.search(kind) or _MEDIA.search(key)):
                pending += [(str(name), item, in_result or _names_a_result(name)) for name, item in value.items()]
        elif is_list(value) and id(value) not in opened:
            opened[id(value)] = value
            pending += [(key, item, in_result) for item in value]


def _names_a_result(key: object) -> bool:
    return key in ("functionResponse", "function_response", "toolResult")


def _masks(leaves: Sequence[_Leaf], *, is_redacted: bool) -> tuple[bool, frozenset[Slot]]:
    """A mask in one field of a record may be the store's own, so it takes more than that: it stands for a message's
    text, or for all that there is, or its words give it away. Our own markers stand for secrets that were reported.
    """
    masks, others = [], []
    for leaf in leaves:
        if not is_mask(leaf.text) or (is_redacted and leaf.text.startswith(_OWN_MARKER)):
            others.append(leaf)
        elif not (_MEDIA.search(leaf.text) or _CREDENTIAL.search(leaf.key)):
            masks.append(leaf)
    filled = {leaf.slot for leaf in others}
    masked = {
        slot
        for slot, key, text, _ in masks
        if _TEXT_KEY.search(key) or slot not in filled or _BY_TELEMETRY.search(text)
    }
    return bool(masked), frozenset(masked - {leaf.slot for leaf in others if _TEXT_KEY.search(leaf.key)})


def _cuts(leaves: Sequence[_Leaf], role: Role | None) -> tuple[bool, Cuts | None]:
    returned, prompted, unexplained = set[int](), set[int](), set[int]()
    for slot, _, text, in_result in leaves:
        is_prompt = role in ("model", "agent") and (slot in INBOUND or in_result)
        is_said = not is_prompt and (role == "model" or (role == "tool" and slot in INBOUND))
        if role == "model" and not in_result and _ends_at_a_limit(text):
            return True, None
        for marker, shortens in () if is_mask(text) else _markers(text):
            if shortens and (is_said or _BY_TELEMETRY.search(marker)):
                return True, None
            name = hash(re.sub(r"[\W_]", "", marker))
            if is_prompt and role == "model":
                prompted.add(name)
                unexplained.update([name] if shortens and not in_result else ())
            elif shortens and not in_result:
                returned.add(name)
    cuts = Cuts(frozenset(returned), frozenset(prompted), frozenset(unexplained))
    return False, cuts if any(cuts) else None


def _markers(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it shortens this text: it ends it, or says that its middle is gone. Others are quoted."""
    for each in filter(_is_telling, _slices(text)):
        ending = final_marker(text)
        for marker in _MARKER.finditer(each):
            if not _MEDIA.search(words := marker[0]):
                between_dots = words.count("...") + words.count("…") > 1 and not re.search("line|row|item", words)
                yield words, words.rstrip() == ending or bool(marker["amount"]) or between_dots


def _ends_at_a_limit(text: str) -> bool:
    sizes = (len(text), len(text) - 3) if len(text) >= _ROUND and text.endswith("...") else ()
    return any(size % _ROUND == 0 or size % 1024 == 0 for size in sizes)
