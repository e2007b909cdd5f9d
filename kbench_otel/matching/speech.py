"""Numbers and e-mail addresses as they are said aloud in English, or spelt out for a voice to read."""

import re
import string
from collections.abc import Iterable, Iterator
from operator import sub

import ahocorasick

from kbench_otel.matching.view import Change, View, byte_classes

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{digit: int(digit) for digit in string.digits},
    **dict.fromkeys(("oh", "o", "nought"), 0),
}
_TIMES = {"double": 2, "triple": 3, "treble": 3}
_SCALES = {"hundred": 100, "thousand": 1000}

_WORDS = [word for word in (*_VALUES, *_TIMES, *_SCALES) if word.isalpha()]
# By their first letters, so that most words are passed over after one comparison.
_INITIALS = "".join(sorted({word[0] for word in _WORDS}))
_WORD = "|".join(f"{first}(?:{'|'.join(word[1:] for word in _WORDS if word[0] == first)})" for first in _INITIALS)
CUES = frozenset((*_WORDS, *string.digits, "dot", "dash"))
"""Nothing is said without one of these words."""
_TWO_WORDS = rf"(?:{_WORD}) +(?:{_WORD}|\d|dash) "
_IS_SAID = re.compile(rf"dot |dash +(?:\d|(?:{_WORD}) )|{_TWO_WORDS}")
_MARK = re.compile(rf"{_TWO_WORDS}|\d +(?:\d +\d|\d +dash|dash) ")
_DIGITS = byte_classes({"x": range(256), "0": string.digits, " ": " -", ",": ",.;\t\r\n"})
# Digits with blanks between them, or with commas. A number's other digits are too many to try a pattern at each.
_APART = re.compile(rb"0 (?<!00 ) {0,2}0(?!0)")
_CLOSE = 13
"""Three digits that are said one by one take up no more characters than this."""
_LISTED = re.compile(rb", {0,4}0(?:[ ,]{1,5}0){5}(?!0)")

_ITEM = rf"(?:{_WORD}|\d)(?![\w']|\.\d)"
_PAUSE = r"(?:[ ,.;-]{0,4}\s?(?:dash|hyphen)[ ,]{1,2}|(?<=dred|sand) and |[\s,.;-]{1,5})"
_RUN = re.compile(rf"{_ITEM}(?:{_PAUSE}{_ITEM})+", re.IGNORECASE)
_GROUP_END = re.compile(r"\s*(?:[,.;]|dash|hyphen| -)[\s,.;-]*")
_SAID = re.compile(r"[^\W_]+")
_YEAR_AFTER_A_DAY = re.compile(r"\A(\d\d?)((?:19|20)\d\d)\Z")
_FEWEST_APART = 7
"""Fewer digits with a comma after each are a list."""


_FINDER = ahocorasick.Automaton()
for _cue in CUES:
    _FINDER.add_word(f" {_cue} ", _cue)
_FINDER.make_automaton()


def cues_in(plain: str) -> list[tuple[int, str]]:
    """Each with its offset on the page."""
    return [(end - len(cue), cue) for end, cue in _FINDER.iter(plain)]


def may_be_spoken(plain: str, text: str, cues: Iterable[tuple[int, str]]) -> bool:
    """The screen finds the cues in passing, where a search for them would add a quarter to its cost."""
    digits = []
    for at, cue in cues:
        if cue.isdigit():
            digits.append(at)
        elif _IS_SAID.match(plain, at):
            return True
    digits.sort()
    if min(map(sub, digits[2:], digits), default=_CLOSE) >= _CLOSE:
        return False
    shape = text.encode("ascii", "replace").translate(_DIGITS)
    return bool(_APART.search(shape) or _LISTED.search(shape))


def written(view: View, plain: str, cues: Iterable[tuple[int, str]]) -> View:
    return _with_addresses(view.changed(_numbers(view.text, plain, cues)))


def _numbers(text: str, plain: str, cues: Iterable[tuple[int, str]]) -> Iterator[Change]:
    done = 0
    for at, _ in sorted(cues):
        start = at - 1  # A page begins with a space.
        if start >= done and _MARK.match(plain, at) and (run := _RUN.match(text, start)):
            done = run.end()
            is_an_array = text[max(start - 12, 0) : start].rstrip().endswith(("[", "(", ",")) and run[0][1] == ","
            if not is_an_array and (digits := _digits(run[0].lower())):
                yield start, done, digits


def _digits(run: str) -> str:
    """The speaker's pauses part the groups, unless there is one after each digit."""
    groups = [_group(_SAID.findall(group)) for group in _GROUP_END.split(run)]
    if max(map(len, groups)) > 1:
        has_a_year = "nineteen" in run or "thousand" in run or "twenty" in run
        return " ".join(_YEAR_AFTER_A_DAY.sub(r"\1 \2", group) if has_a_year else group for group in groups)
    return "".join(groups) if len(groups) >= _FEWEST_APART or not run[0].isdigit() else ""


def _group(words: list[str]) -> str:
    """`double five`, `nineteen eighty-four`, `four hundred and eighteen`, `eight hundred five five five`."""
    numbers: list[int] = []
    room, times = 0, 1  # What is less than `room` adds to the last number.
    for at, word in enumerate(words):
        if word in _TIMES:
            room, times = 0, _TIMES[word]
        elif word in _SCALES:
            last, room = numbers.pop() if numbers else 1, _SCALES[word]
            numbers.append(last - last % 1000 + last % 1000 * room if last > 1000 else last % 1000 * room)
        elif (value := _VALUES.get(word)) is not None:
            is_a_digit = value < 10 < room == 100 and words[at - 1] != "and" and at + 1 < len(words)
            if 0 < value < room and not is_a_digit:
                numbers[-1] += value
            else:
                numbers += [value] * times
            room, times = 10 if value >= 20 else 1000 if room == 1000 and value < 10 else 0, 1
    return "".join(map(str, numbers))


# `a dot quill at example dot org`


_AT_DOMAIN = re.compile(r" at(?= [\w-]{1,63}(?: (?:dash|hyphen) \w{1,63}){0,3} dot \w) ")
_SIGNS = {"dot": ".", "dash": "-", "hyphen": "-", "underscore": "_", "plus": "+"}
_SIGN = re.compile(rf" ({'|'.join(_SIGNS)}) ")


def _with_addresses(view: View) -> View:
    if " dot " not in view.text or not (ats := [(*at.span(), "@") for at in _AT_DOMAIN.finditer(view.text)]):
        return view
    view = view.changed(ats)
    return view.changed((*sign.span(), _SIGNS[sign[1]]) for sign in _SIGN.finditer(view.text))
