"""Any value that has no kind of its own, such as an occupation or an employer. It is a common value."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.kinds.spellings import spellings
from kbench_otel.matching.page import Page, skeleton, words_of

_LONGEST = 64
"""In words. A longer value is known by its beginning."""
_AND = ("and", "und", "et", "и")
_INVERTED = re.compile(r"([^,]+), ([a-z][^,]*)")
_UNEVEN = re.compile(r"[\dA-Z](?<=\w\w)|\d")
_INNER_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])")
_ACRONYM = re.compile(r"\b[A-Z]{2,5}\b")
_SENTENCE_END = re.compile(r"[.!?;](?<=[^\W\d_]{5}.)\s")
_LONG_FORMS = {"ltd": "limited", "inc": "incorporated", "corp": "corporation", "co": "company"}
_SAME_FORM = _LONG_FORMS | {long: short for short, long in _LONG_FORMS.items()}
LEGAL_FORMS = frozenset([*_SAME_FORM, *words_of("ab ag bv gmbh kg llc llp oy plc sa sarl spa srl ао зао оао ооо пао")])
_URL_OPENINGS = ("http", "https", "www")
_NEXT_WORD = re.compile(r",? (\w+)")
_MORE_THOUSANDS = re.compile(r",\d{3}(?!\d)|(?<=\d,)\d{1,3},")
_ADVICE = re.compile(
    r"\b(?:(?:ask|call|consult|contact|find|hire|need|see|(?:speak|talk|consult|check)\s+(?:to|with))(?:s|ed|ing)?\s+an?"
    r"|(?:i am|i'm) not an?|your|my|any)\s+\Z"
)


class Text(Kind[str]):
    def parse(self, field: str, value: str) -> str | None:
        return skeleton(value) or None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys, shape = Keys(), "word" if value.isalpha() else "sentences" if _SENTENCE_END.search(value) else "words"
        for spelling in spellings(value):
            for label, words in _with_each_and(spelling):
                keys.add_phrase(label, words[:_LONGEST], _read, shape)
        return keys


def _wordings(value: str) -> Iterator[tuple[str, list[str]]]:
    words = _finest_words(value)
    yield "text", words
    if "," in value and (inverted := _INVERTED.fullmatch(value)):  # "Engineer, materials"
        yield "text", _finest_words(f"{inverted[2]} {inverted[1]}")
    if len(words) > 1 and words[-1] in _SAME_FORM:
        yield "text", [*words[:-1], _SAME_FORM[words[-1]]]
    if len(words) > 2 and words[0] in _URL_OPENINGS:
        yield "text", list(dropwhile(_URL_OPENINGS.__contains__, words[:-1])) + words[-1:]
    parts = value.split()
    for form, name in ((parts[-1], parts[:-1]), (parts[0], parts[1:])) if len(parts) > 2 else ():
        if form.lower().replace(".", "") in LEGAL_FORMS and name[-1].lower() not in ("&", *_AND):
            yield "formless", _finest_words(" ".join(name))


def _with_each_and(value: str) -> Iterator[tuple[str, list[str]]]:
    """A page has no word for `&`, so that wording is the one with no `and`."""
    for label, words in _wordings(value.replace("&", " and ")):
        yield label, words
        if conjunctions := [word for word in _AND if word in words]:
            yield "ampersand", [word for word in words if word not in conjunctions]
            for other in _AND[1:] if "&" in value else ():
                yield label, [other if word == "and" else word for word in words]


def _read(page: Page, start: int, end: int, letters: str, index: Index) -> Iterator[Hit]:
    written = page.text[start:end]
    claims = [*index[f"text {letters}"]]
    if "&" in written or "+" in written or page.lenient:
        claims += index[f"ampersand {letters}"]
    if (shortened := index[f"formless {letters}"]) and not has_legal_form(page, end):
        claims += shortened
    if page.lenient or is_whole(page, start, end):
        for claim in claims:
            if page.lenient or _belongs_together(claim.detail, written, page):
                yield Hit(start, end, "common", claim)


def _belongs_together(shape: str, written: str, page: Page) -> bool:
    if page.streamed and written.isalpha() and shape != "word":
        return False
    return shape == "sentences" or not _SENTENCE_END.search(written)


def _finest_words(wording: str) -> list[str]:
    """Split wherever a writer might: `Mc Quill`, `Q.Z.M.`, `85,000`. The index also finds the words run together."""
    if not _UNEVEN.search(wording):
        return words_of(wording)
    if wording.isdigit():
        return f"{int(wording):,}".split(",") if wording[0] != "0" and len(wording) < 16 else [wording]
    return words_of(_ACRONYM.sub(lambda match: " ".join(match[0]), _INNER_BREAK.sub(" ", wording)))


def has_legal_form(page: Page, end: int) -> bool:
    following = _NEXT_WORD.match(page.lower, end)
    return following is not None and following[1] in LEGAL_FORMS


def is_whole(page: Page, start: int, end: int, *, across_keys: bool = False) -> bool:
    text = page.text
    if text[start].islower() and page.before(_ADVICE, start, 24):
        return False  # "Please consult a lawyer" says nothing about anyone.
    if not text[end - 1].isdigit():
        return (across_keys or page.stands_alone(start, end)) and not page.in_longer_name(start, end)
    if "," in text[start:end] and (_MORE_THOUSANDS.match(text, end) or _MORE_THOUSANDS.match(text, start)):
        return False
    return page.stands_alone(start, end) and not page.in_longer_id(start, end)
