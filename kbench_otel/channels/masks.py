"""How a mask and a marker of a cut are worded, and a quick look for either.

Each library words these its own way, and users add theirs, so the patterns describe kinds. Nearly no text has one, so
the patterns are tried only on a new piece of text that has one of their words.
"""

import re
from collections.abc import Callable, Iterator

from kbench_otel.channels.outline import History
from kbench_otel.matching.lazy import on_first_use
from kbench_otel.matching.texts import Memo


def _any_of(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


# A mask is a whole value: a row of stars, a note in brackets, or a word that is used for nothing else.

_MASKING = ("redacted", "scrubbed", "masked", "elided", "censored", "obfuscated", "anonymised", "anonymized")
_BLACKED_OUT = _any_of(*_MASKING)
_LEFT_OUT = _any_of(
    _BLACKED_OUT,
    "withheld|omitted|truncated|too large|not (?:captured|recorded|logged)",
    "(?:logging|capture|recording|tracing) (?:is )?(?:disabled|off)",
)
_TAKEN = "(?:hidden|filtered|removed|stripped|dropped|saniti[sz]ed|suppressed|encrypted)"
"""A tool says these of rows and files too, so they count only alone, or when said of content."""
_PRIVATE = "(?:pii|phi|private|sensitive|confidential|secret|protected|mask)"
_CONTENT = "(?:content|value|data|text|message|prompt|response|input|output|result|arguments|body|info|pii|fully)"
_CAUSE = "(?:[-_ ](?:by|for|due)(?:[-_ ][a-z]{1,20}){1,3})?"
_IN_A_NOTE = r"""[^\[\]<>{}"\n]"""
_TELLING = rf"(?<![a-z])(?:{_LEFT_OUT}|{_CONTENT}(?:[_ ][\w ]{{0,20}})?[_ ]{_TAKEN})(?![a-z])"
_NOTE = _any_of(
    rf"[\[<](?!')(?={_IN_A_NOTE}{{0,60}}?{_TELLING}){_IN_A_NOTE}{{1,160}}[\]>]",
    rf"[\[<(](?:{_LEFT_OUT}|{_TAKEN}|{_PRIVATE})(?:[_ ]{_CONTENT})?{_CAUSE}[\]>)]",
)
_DRAWN_OR_NOTED = _any_of(
    r"[\[<]?(?:[*•█]{3}(?:[*•█\s.,!?]|\\n){0,200}|x{3}[x ]{0,200}|#{5,200})[\]>]?",
    r"\[(?:\.\.\.|…)\]",
    rf"{_NOTE}(?:[ ,]{{0,2}}{_NOTE}){{0,8}}",
)
_MASK = _any_of(
    _DRAWN_OR_NOTED,
    r"""(?!(?!redacted)(?-i:[A-Z]?[a-z]+)(?:[\\"']|$))"""  # Alone, "masked" is an ordinary word.
    rf"[-_*(\[<{{ ]{{0,4}}(?:(?:this |the )?{_CONTENT}[-_ ](?:has been |was )?)?{_BLACKED_OUT}"
    rf"(?:[-_]{_CONTENT}| \({_PRIVATE}\))?{_CAUSE}[-_*)\]>}}. ]{{0,4}}",
)
_WHOLE_MASK = on_first_use(rf'\s*"?{_MASK}"?\s*', re.IGNORECASE)
_QUOTED_MASK = on_first_use(rf"""["']{_MASK}\\*["']""", re.IGNORECASE)
_MASK_IN_PROSE = on_first_use(rf"[\[<]{_IN_A_NOTE}{{0,30}}{_BLACKED_OUT}|\*{{4}}|█", re.IGNORECASE)
_STANDS_OUT = on_first_use(r'"?(?:[\[<{(](?!\{").{3}|[A-Z]+_[A-Z_]+"?$)')
_LONGEST_MASK = 220
_DIGEST = on_first_use(r"[0-9a-f]{32,128}")


def is_mask(text: str) -> bool:
    return len(text) <= _LONGEST_MASK and bool(_WHOLE_MASK.fullmatch(text))


def could_be_a_mask(text: str) -> bool:
    """By its shape alone, in any wording and language."""
    return len(text) <= _LONGEST_MASK and bool(_STANDS_OUT.match(text))


def is_digest(text: str) -> bool:
    return bool(_DIGEST.fullmatch(text))


# A marker is a note, in brackets or after an ellipsis, that says that the text was truncated or how much of it is gone.

_CUTTING = ("truncated", "omitted", "skipped", "elided", "trimmed", "clipped", "snipped")
_GONE = _any_of(*_CUTTING)
_DOTS = r"(?:\.\.\.|…)"
_AMOUNT = r"\+?\d[\d,.]{0,12} ?(?:char(?:acter)?s?|bytes|tokens|[km]i?b)\b"
_TRUNCATED = (
    r"(?<!was )(?<!were )(?<!is )(?<!are )(?<!be )truncated\b(?! for brevity)"
    rf"(?! (?!(?:by|to|at|due|after|for|from|in|here|{_CONTENT})\b)[a-z])"
)
_MARKER = on_first_use(
    rf"(?:{_DOTS}\s?[\[<(]?|[\[<(]{_DOTS}?) ?(?:\w{{1,20}} ){{0,2}}"
    rf"(?:(?P<amount>{_GONE}:? {_AMOUNT}|{_AMOUNT} {_GONE}|\d{{1,12}} more char)|{_TRUNCATED})"
    rf"""(?:[^\[\]<>()\n"]{{0,250}}[\]>)]|[^\n"\\]{{0,60}})(?: ?{_DOTS})?"""
    rf"|{_DOTS}\s?\[(?:{_GONE}|snip|cut)\]|\[\+\d{{1,12}} chars\]|[-=]{{3}} ?truncated ?[-=]{{3}}",
    re.IGNORECASE,
)
TAIL = 400
"""No mask or marker is longer."""
_ROUND = 1000


def final_marker(text: str) -> str | None:
    tail = text[-TAIL:].rstrip()
    return next((marker[0] for marker in _MARKER.finditer(tail) if marker.end() == len(tail)), None)


def markers(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it shortens this text: it ends it, or says that its middle is gone. Others are quoted."""
    for each in (each for each in _slices(text) if _has_a_word(each.lower())):
        ending = final_marker(text)
        for marker in _MARKER.finditer(each):
            words = marker[0]
            between_dots = words.count("...") + words.count("…") > 1 and not re.search("line|row|item", words)
            yield words, words.rstrip() == ending or bool(marker["amount"]) or between_dots


def ends_at_a_limit(text: str) -> bool:
    """Some libraries add only an ellipsis. That is a marker if the text before it has a round length."""
    sizes = (len(text), len(text) - 3) if len(text) >= _ROUND and text.endswith("...") else ()
    return any(size % _ROUND == 0 or size % 1024 == 0 for size in sizes)


# The quick look. Each of its patterns begins with a fixed character, which makes the search many times faster.

_IN_JSON, _IN_PYTHON = (
    on_first_use(rf"{quote}(?=[\[<(*•█x#]){_DRAWN_OR_NOTED}[\s\\]{{0,40}}(?:{quote}|$)") for quote in "\"'"
)
_PARTICIPLE = on_first_use("ed" + _any_of(*(f"(?<={word})" for word in (*_MASKING, *_CUTTING))))
_OTHER_MARKER = on_first_use(r"\](?:(?<=snip\])|(?<=cut\])|(?<=chars\]))")
_ESCAPED = {"\\u2022": "•", "\\u2588": "█", "\\u2026": "…"}
SLICE = 20_000
"""A longer search would keep the agent's threads waiting."""


class Look:
    """A test of texts. A history is sent again with each call, so each of its messages is tested only once."""

    def __init__(self, test: Callable[[str], bool]) -> None:
        self._test = test
        self._results: Memo[bool] = Memo()

    def finds(self, text: str) -> bool:
        for piece in text.split('"role"') if len(text) > _ROUND and text[0] in "[{" else (text,):
            if (result := self._results.get(name := hash(piece))) is None:
                result = self._test(piece) if len(piece) <= SLICE else any(map(self._test, _slices(piece)))
                self._results.keep(name, result)
            if result:
                return True
        return False

    def finds_in(self, history: History) -> bool:
        """Without even splitting the messages that the call before had."""
        before = self._results.get(history.earlier) if history.seam else None
        result = before or self.finds(history.text if before is None else history.text[history.seam :])
        return self._results.keep(history.name, result)


def _slices(text: str) -> Iterator[str]:
    return (text[start : start + SLICE + TAIL] for start in range(0, len(text), SLICE))


def _has_a_word(lowered: str) -> bool:
    return bool(_PARTICIPLE.search(lowered) or _OTHER_MARKER.search(lowered) or "more char" in lowered)


def _shows_a_sign(text: str) -> bool:
    if "\\" in text and "\\u2" in text:
        for escape, character in _ESCAPED.items():
            text = text.replace(escape, character)
    if len(text) >= _ROUND and "..." in text and (text.endswith("...") or '..."' in text or "...'" in text):
        return True
    lowered = '"' + text.lstrip().lower()
    if _IN_JSON.search(lowered) or ("'" in lowered and _IN_PYTHON.search(lowered)):
        return True
    if _has_a_word(lowered):
        return is_mask(text) or bool(_QUOTED_MASK.search(text) or _MARKER.search(text))
    return len(text) <= _LONGEST_MASK and is_digest(text)


SIGNS = Look(_shows_a_sign)


def may_hide_something(text: str) -> bool:
    """Whether a mask or a marker stands anywhere in it, whoever put it there."""
    return _shows_a_sign(text) or bool(_MASK_IN_PROSE.search(text))
