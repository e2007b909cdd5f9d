"""Names and aliases: without titles, surname first, with or without middle names and initials.

What falls short of a name is a hint: the surname alone, a nickname, a misspelling, the start of a longer name, or the
name reversed in prose. A hint counts with one thing only: a full date of the subject's, in the same entry.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate

from kbench_otel.matching.columns import joins_two_rows
from kbench_otel.matching.keys import Hit, Index, Keys, Role, any_of, gap, named
from kbench_otel.matching.kinds.calendar import month_number
from kbench_otel.matching.kinds.dates import Day, cues_of, dates_at, dates_between, topic_of, years_of
from kbench_otel.matching.kinds.name_forms import (
    LOOSE_PARTICLES,
    PARTICLES,
    SUFFIXES,
    TITLES,
    Name,
    forms_of,
    misspellings,
    orders_of,
    ways_of,
)
from kbench_otel.matching.kinds.words import is_everyday, is_ordinary
from kbench_otel.matching.lexicon import GENERATIONS, is_common, is_given_name, may_be_a_given_name
from kbench_otel.matching.page import LONGEST_PHRASE, PARAGRAPH_END, SEAM, Page, words_of
from kbench_otel.matching.screen import Look, Screen
from kbench_otel.matching.texts import OBJECT_END
from kbench_otel.matching.view import BREAK

_DAY_OR_YEAR = re.compile(r"\.? \d")
_AS_A_PLACE = re.compile(r"\b(?:in|near|native of) \Z")
_NO_MIDDLE_NAMES = PARTICLES | {*words_of("and at for in mac mc of or the to vs with и")}
_TWO_NAMES = re.compile(r"[,;|/\n\t]| \w\w+-")
_SENTENCE_END = re.compile(r"[^\W\d_]{3}[.!?;:]\s|\s[&/]\s")
_SENTENCE_START = re.compile(r"""(?:\A|[.!?\n"'])\s*\Z""")
_GOES_ON = re.compile(r"\w+ (?!is|was|has|had|lives|works)\w")
_LIST_COMMA = re.compile(r",\s")
_CAPITALISED_BEFORE = re.compile(r"\b[A-Z][a-z]+ \Z")
_CAPITALISED_AFTER = re.compile(r" [A-Z][a-z]")
_TWO_PLAIN_WORDS = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+(?:-[A-Za-z]+)?")
_PROSE_BEFORE, _PROSE_AFTER = re.compile(r"\b[a-z]+ \Z"), re.compile(r"(?:'s)? [a-z]")
_NEXT_NAME = re.compile(r" ((?:Ma?c)?[A-Z][a-z]+)(?![\w:=]| ?[:=])")
_NAMES_BEFORE = re.compile(r"""(?<![\w-])(?:(?:[A-Z][\w-]*\.?|"[A-Z]\w+") ){1,3}\Z|\b[a-z]+ \Z""")
_NAMES_AFTER = re.compile(r"(?:,? |,)(?:[A-Z]\. )?([A-Z][\w'-]*)")
_SURNAME_BEFORE = re.compile(r"\b([A-Z][A-Za-z]+) \Z")
_SURNAME_AFTER = re.compile(r" (?:(?:d[aeo]s?|y) )?([A-Z][A-Za-z]+)(?![\w:=]| ?[:=])")
_WITH_A_PARTICLE = re.compile(r"[A-Z][\w-]+ (?i:d[aeo]s?)(?: [A-Z][\w'-]+)+")
_INITIAL_AFTER = re.compile(r" ([A-Z])\.")
# In `Ada Quill, Sr. Engineer` it belongs to what follows.
_GENERATION = (
    r"(?: [A-Z])?(?:(?<= [A-Z])\.)?(?: |, ?(?!\w+\.? [A-Z][a-z]))(?!(?:Ju|Se)nior [A-Z]|(?:ju|se)nior)"
    rf"((?i:{'|'.join(GENERATIONS)}))(?![\w-])"
)
_AFTER_NAME, _AFTER_SURNAME = re.compile(_GENERATION), re.compile(f"(?:, [A-Z]\\w+)??{_GENERATION}")


def keys_of(name: str) -> Keys:
    keys = Keys()
    for parts, detail in forms_of(name):
        for words, surname_first in orders_of(parts):
            keys.add_phrase("reversed" if surname_first else "name", words, _read_name, detail)
        if len(parts) > 1:
            keys.given_names += (parts[0], _read_name), (parts[-1], _read_name)  # Reed Jr., Martin
            keys.add_phrase("given", parts[0], _read_given_name, detail)
            keys.add_phrase("surname", parts[-1], _read_surname, detail)
        elif len(parts[0]) > 1:  # Without spaces the surname is the first word, and may be under a key of its own.
            keys.phrases.append((parts[0][:1], _read_name))
    return keys


def leave_clues(screen: Screen, subject: str, name: str, dates: Sequence[tuple[str, str]]) -> list[str]:
    """A name needs two of its words, and a hint one of them and a field's date. Returns the name's skeletons."""
    skeletons = []
    for parts in ways_of(name):
        for words, surname_first in orders_of(parts):
            skeletons.append("".join(words))
            if surname_first and len(words) == 2:  # The same pair.
                screen.add_word(skeletons[-1], subject)
            else:
                screen.add_phrase(words, subject)
        for field, date in dates if len(parts) > 1 else ():
            _leave_hint_clues(screen, subject, (*accumulate(parts[0]), *accumulate(parts[-1])), field, date)
    return skeletons


# Reading a name.


@named
def _read_name(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    if not page.lenient and not _is_whole_name(page, start, end):
        return
    written = page.text[start:end]
    ways: list[tuple[str, bool]] = []
    if not _LIST_COMMA.search(written) or SEAM.search(written):
        ways.append(("name", _begins_a_longer_name(page, written, end, skeleton, index)))
    if not _in_list_of_names(page, start, end):
        ways.append(("reversed", _is_plain_prose(page, start, end)))
    for label, falls_short in ways:
        role: Role = "hint" if falls_short and not page.lenient else "name"
        for claim in index[f"{label} {skeleton}"]:
            if page.lenient or _fits(claim.detail, page, start, end, skeleton, is_reversed=label == "reversed"):
                yield Hit(start, end, "name" if claim.detail.is_one_word else role, claim)


def _fits(name: Name, page: Page, start: int, end: int, skeleton: str, *, is_reversed: bool) -> bool:
    written = page.text[start:end]
    if name.is_one_word:
        return _is_used_as_a_name(page, start, written)
    if _is_a_relatives(name, page, start, end, is_reversed=is_reversed):
        return False
    words = words_of(written)
    if "".join(words) == skeleton:
        return not (page.streamed and len(words) == 1)
    middle = _words_put_in(words, skeleton)
    if is_reversed:
        return len(middle) == 1 and middle[0] in GENERATIONS and name.may_have(middle[0])
    if middle[0] in LOOSE_PARTICLES and _WITH_A_PARTICLE.fullmatch(written) and not (middle := middle[1:]):
        return True
    # `Ada Marsh Tom Quill` is two people, and `Ana Pluma Garza` is not `Ana Garza Pluma`.
    if (len(middle) > 1 or name.dropped) and len(middle[0]) > 1 and not is_given_name(middle[0]):
        return False
    has_its_initial = not name.middle_initial or middle[0][0] in name.middle_initial
    return has_its_initial and all(_is_middle_name(word, written) for word in middle)


def _is_a_relatives(name: Name, page: Page, start: int, end: int, *, is_reversed: bool) -> bool:
    """Whether what stands next to it is another generation, middle initial or second surname than the list has."""
    text = page.text
    if _is_another_generation(name, _AFTER_NAME.match(text, end)):
        return True
    if is_reversed and name.middle_initial and (initial := _INITIAL_AFTER.match(text, end)):
        return initial[1].lower() not in name.middle_initials
    if not name.dropped:
        return False
    other = _SURNAME_BEFORE.search(text, max(start - 24, 0), start) if is_reversed else _SURNAME_AFTER.match(text, end)
    return other is not None and other[1].lower() not in name.dropped and _is_namelike(other[1].lower())


def _is_another_generation(name: Name, suffix: re.Match[str] | None) -> bool:
    return suffix is not None and not name.may_have(suffix[1])


def _is_whole_name(page: Page, start: int, end: int) -> bool:
    text = page.text
    written = text[start:end]
    if len(written) > LONGEST_PHRASE or joins_two_rows(text, start, end):
        return False
    if SEAM.search(written):  # Two cells of a row, and nothing else in them.
        return text[start - 1] in "\"'" and text[end] in "\"'" and ":" not in written and BREAK not in written
    if _SENTENCE_END.search(written) or written.endswith("'s") or not page.stands_alone(start, end):
        return False
    if " " not in written:  # A slug, whose other words are no part of the name.
        return True
    return not (page.joined_to(start, end, "-").isalpha() if written.islower() else page.in_longer_name(start, end))


def _in_list_of_names(page: Page, start: int, end: int) -> bool:
    """`Tom Quill, Ada Marsh` holds no `Quill, Ada`."""
    text = page.text
    return bool(_CAPITALISED_AFTER.match(text, end) and _CAPITALISED_BEFORE.search(text, max(start - 24, 0), start))


def _begins_a_longer_name(page: Page, written: str, end: int, skeleton: str, index: Index) -> bool:
    """`John Gibson Lockhart`, but not `John Gibson Profile`, nor the name with one of its values after it.

    With a middle name that the list does not have, any capital will do: `Robert Trent Jones Golf Trail`.
    """
    following = _NEXT_NAME.match(page.text, end)
    if following is None or following[1] in written or written.isupper() or " " not in written:
        return False
    if (word := following[1].lower()) in SUFFIXES:
        return False
    is_a_value = index.begins_a_phrase(word) and not (index[f"surname {word}"] or index[f"given {word}"])
    return (_is_namelike(word) or len("".join(words_of(written))) > len(skeleton) + 2) and not is_a_value


def _is_namelike(word: str) -> bool:
    is_other = is_common(word) or is_everyday(word) or word in SUFFIXES or word in TITLES or month_number(word)
    return len(word) > 2 and not is_other


def _is_plain_prose(page: Page, start: int, end: int) -> bool:
    """In a sentence `King James` is a king. `KING James`, `King, James` and a cell with just that are a record's."""
    text = page.text
    in_sentence = _PROSE_AFTER.match(text, end) or _PROSE_BEFORE.search(text, max(start - 24, 0), start)
    return bool(in_sentence and _TWO_PLAIN_WORDS.fullmatch(text, start, end))


def _is_used_as_a_name(page: Page, start: int, written: str) -> bool:
    """`Will` is a name in `Ask Will`, and not in `it will` or `Will it rain?`"""
    if not is_ordinary(written.lower(), written):
        return True
    return not written.islower() and not (page.before(_SENTENCE_START, start, 4) and _GOES_ON.match(page.text, start))


def _words_put_in(words: list[str], skeleton: str) -> list[str]:
    """The one or two words without which the others give the skeleton."""
    skips = ((at, count) for count in (1, 2) for at in range(1, len(words)))
    return next(words[at : at + count] for at, count in skips if "".join(words[:at] + words[at + count :]) == skeleton)


def _is_middle_name(word: str, written: str) -> bool:
    """True in `Ada Jane Quill` and `ada j quill`, and not in `Ada met Quill` or `give Ada a quill`."""
    if word in _NO_MIDDLE_NAMES or _TWO_NAMES.search(written):
        return False
    if len(word) == 1 and (word != "a" or " a." in written):
        return True
    return word.title() in written[1:] or word.upper() in written[1:]


# Reading a hint.


@named
def _read_surname(page: Page, start: int, end: int, surname: str, index: Index) -> Iterator[Hit]:
    """A hint, unless it has another first name in this paragraph, or begins the name of something else."""
    if not _may_be_a_name(page, start, end) or page.before(_AS_A_PLACE, start, 12):
        return
    if not (names := _names_beside(page, start, end)):
        places = page.offsets(page.plain[start:end], *page.paragraph(start, end, _HINT_REACH))
        names = [name for at in places for name in _names_beside(page, at, at + end - start)]
        names = [name for name in names if is_given_name(name) or (is_given_name(surname) and _is_namelike(name))]
    for claim in index[f"surname {surname}"]:
        is_called_so = not names or any(map(claim.detail.may_be_called, names))
        if is_called_so and not _is_another_generation(claim.detail, _AFTER_SURNAME.match(page.text, end)):
            yield Hit(start, end, "hint", claim)


def _names_beside(page: Page, start: int, end: int) -> list[str]:
    """What would make one name together with this surname."""
    before = _NAMES_BEFORE.search(page.text, max(start - 60, 0), start)
    words = [word for word in words_of(before[0]) if word not in TITLES] if before else []
    is_capitalised = before is not None and before[0][0].isupper()
    names = [word for word in words if is_given_name(word) or (is_capitalised and _may_begin_a_name(word))]
    after = _NAMES_AFTER.match(page.text, end)
    if after and (is_given_name(word := after[1].lower()) or after[0][0] == " ") and not names:
        names = [word] if word not in SUFFIXES and word not in ("i", "born", "dob") else []
    return [name for name in names if len(name) > 1] or names[:1]


def _may_begin_a_name(word: str) -> bool:
    return may_be_a_given_name(word) or not _is_a_word(word)


def _is_a_word(word: str) -> bool:
    return len(word) > 1 and (is_common(word) or is_everyday(word)) and word not in ("port", "lake", "fort", "mount")


@named
def _read_given_name(page: Page, start: int, end: int, given: str, index: Index) -> Iterator[Hit]:
    """With a misspelt, halved or doubled surname it is a hint. With none it refers to someone known already."""
    if not _may_be_a_name(page, start, end):
        return
    after = _NAMES_AFTER.match(page.text, end)
    halves = words_of(after[1].removesuffix("'s")) if after and after[0][0] == " " else []
    surname = "".join(halves)
    for claim in index[f"given {given}"]:
        name: Name = claim.detail
        if not (after and surname):
            yield Hit(start, end, "reference", claim)
        elif surname not in name.surname and (
            any_of(name.surname, halves) or any_of(name.surnames, misspellings(surname))
        ):
            yield Hit(start, after.end(), "hint", claim)


def _may_be_a_name(page: Page, start: int, end: int) -> bool:
    written = page.text[start:end]
    is_a_word = written.islower() and (len(written) < 4 or _is_a_word(written) or _has_capitalised_names(page, start))
    if is_a_word or (month_number(written.lower()) and _DAY_OR_YEAR.match(page.text, end)):
        return False
    return page.stands_alone(start, end) and not page.joined_to(start, end, "-_").isalnum()


def _has_capitalised_names(page: Page, at: int) -> bool:
    """Whoever writes `Tom Marsh` would not write a name as `carpenter`."""
    return bool(_TWO_PLAIN_WORDS.search(page.text, *page.paragraph(at, at, _HINT_REACH)))


# A hint's date has to be given as that of its field, or to stand beside the hint as in a table.


_HINT_REACH = 300
"""How far, in characters, a date may stand from a hint."""

_IN_PROSE = re.compile(r"(?<![\w\"'])[a-z]+ |[.!?] ")
_FIRST_WORD, _LAST_WORD = re.compile(" [a-z]+ "), re.compile("(?s:.*)( [a-z]+ )")
"""The sign of prose that is quickest to find."""
_CAME_INTO_THE_WORLD = re.compile(r"\b(?:the world|nee|b\.) ")


def hint_goes_with(page: Page, hint: Hit, date: Hit) -> bool:
    text, (start, end) = page.text, gap(hint, date)
    if max(date.end - hint.start, hint.start - date.start) > _HINT_REACH or OBJECT_END in text[start:end]:
        return False
    if PARAGRAPH_END.search(text, start, end):
        return False
    written = (day for _, _, day in dates_between(page, date.start, date.end))
    if not (isinstance(date.claim.detail, Day) and any_of(date.claim.detail.iso, written)):
        return False
    is_beside = not (_IN_PROSE.search(text, start, end) or "\n" in text[start:end].strip())
    return is_beside or _is_given_as_its_date(page, date.start, cues_of(topic_of(date.claim.field)))


def _leave_hint_clues(screen: Screen, subject: str, words: Sequence[str], field: str, date: str) -> None:
    """A hint holds one of these words of the name."""
    look = hint_look(field)
    for year in years_of(date):
        for word in words:
            screen.add_pair(year, date + word, subject, look, sign=word)
        screen.add_pair(year, date, "", look, sign=words[0])  # So that the words by any other date are not looked at.


@lru_cache(maxsize=512)
def hint_look(field: str) -> Look:
    return partial(_words_by_the_date, cues_of(topic_of(field)))


def _words_by_the_date(cues: tuple[str, ...], page: Page, year: int, _: int, listed: Container[str]) -> list[str]:
    words: list[str] = []
    for start, end, date in dates_at(page, year):
        if date not in listed:
            continue
        low, high = max(start - _HINT_REACH, 0), end + _HINT_REACH
        if not _is_given_as_its_date(page, start, cues):
            before, after = _LAST_WORD.match(page.text, low, start), _FIRST_WORD.search(page.text, end, high)
            low, high = max(before.start(1) - 24, 0) if before else low, after.end() if after else high
        words += [date + word for word in page.plain[low : page.plain.find(" ", high)].split()]
    return words


def _is_given_as_its_date(page: Page, start: int, cues: tuple[str, ...]) -> bool:
    lead = page.lower[max(start - 60, 0) : start]
    return any(map(lead.__contains__, cues)) or bool(_CAME_INTO_THE_WORLD.search(lead))
