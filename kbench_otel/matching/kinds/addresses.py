"""Addresses. The street's name is the phrase, and the house number picks the address.

What surrounds the two may make it distinctive, or show it to be another one.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice, product
from typing import NamedTuple

from kbench_otel.matching.keys import Claim, Hit, Index, Keys, Known, any_of, known, named
from kbench_otel.matching.kinds import Kind
from kbench_otel.matching.kinds.address_parts import (
    HOUSE,
    HOUSE_NUMBER,
    LOOSE_TYPES,
    POSTCODE,
    STREET_TYPES,
    UNIT_NUMBER,
    compact,
    house_number,
    parse_address,
    postcode_of,
    same_words,
    street_line,
    street_spellings,
)
from kbench_otel.matching.kinds.words import spellings_by_word
from kbench_otel.matching.matches import Fragment
from kbench_otel.matching.page import Page, folded, words_of
from kbench_otel.matching.screen import Screen
from kbench_otel.matching.separate_keys import words_of_siblings
from kbench_otel.matching.view import BREAK

_REACH = 200
_MOST_SPELLINGS = 32
_DROPPED = "dropped"
_TOWN_AND_STATE = re.compile(r"[^,\n]{0,16}[,\n][\w .]{2,40},? [a-z]{2}\b")
_NUMBER_BEFORE = re.compile(
    r"(?<![^\W_])(?<!\d\.)(?P<number>\d{1,6}(?:[-/]\d{1,4})?(?:[ -]?[a-z]| bis)?)"
    r"""(?:[\s_+.,|-]{0,6}|["'], ?["'])\Z"""
)
_NUMBER_AFTER = re.compile(
    rf"(?:[ _+](?:{LOOSE_TYPES})\b)?[\s_+.,#-]{{0,6}}(?:(?:{HOUSE})[ _+.:]{{0,3}})?(?P<number>{HOUSE_NUMBER})"
    r"(?![^\W_]|[./]\d)(?: 号)?"
)
_LEADS_TO_A_NUMBER = re.compile(rf"(?<![^\W_])(?:{HOUSE}|{LOOSE_TYPES})[\W_]*\Z")
_WORD_OF_ONE_LETTER = re.compile(r" [aeiouyаеиоуявкс] [^\W\d]")
_TYPE_BEFORE = re.compile(rf"\b(?:{LOOSE_TYPES})[ .]{{1,3}}\Z")
_LONGER_NAME = re.compile(r" (?:Avenue|Boulevard|Close|Court|Crescent|Drive|Lane|Road|Street|Ave|Rd)\b")
_GIVEN_AS_STREET = re.compile(r"""(?:street|road)(?:.?name)?(?: is)?[\s"':=>]{1,6}\Z|\blives? on \Z""")
_HOUSE_NUMBER_WORDS = (
    "house",
    "street",
    "building",
    "door",
    "lives at",
    "he is at",
    "she is at",
    "hausn",
    "номер",
    "дом",
)
_HOUSE_NUMBER_CUE = re.compile(
    r"(?:(?:house(?: is)?|street|building|door|lives at|s?he is at) *(?:number|num|no|nr)|hausn(?:umme)?r|номер дома"
    r"|дом номер)(?= )"
)
_HOUSE_NUMBER_GIVEN = re.compile(
    r"""(?: (?:of|for) [\w' ]{1,40}?)?(?: is| was)?[\s"':=#>.]{1,6}(?P<number>\d{1,6}[a-z]?)(?![^\W_]|[.-]\d)"""
)


class _StreetLine(NamedTuple):
    number: str
    street: tuple[str, ...]
    whole: int
    """A hash of the address, which tells the flats of one house apart."""


@named
@dataclass(frozen=True, slots=True, repr=False)
class _Rest:
    """An address apart from its street line."""

    has_number: bool
    unit: Known
    inside: Known
    own: Mapping[str, int]
    """Each way to write a word of its place. The words of the town are numbered from 0, and the others come after."""
    town_words: int
    region: Known
    postcode: Known
    postcode_length: int
    postcode_is_digits: bool


class Addresses(Kind[_StreetLine]):
    can_count_alone = shareable = True

    def parse(self, field: str, value: str) -> _StreetLine | None:
        line = street_line(text := folded(value))
        return _StreetLine(*line, hash(text.lower())) if line else None

    def keys(self, field: str, value: str, parsed: _StreetLine) -> Keys:
        keys, (number, street, whole) = Keys(), parsed
        # K-Bench's variant without the postcode drops a house number of five digits too.
        numbers = (number, _DROPPED) if len(number) == 5 and number.isdigit() else (number,)
        detail = _rest_of(value)
        for words in _spellings(street, value):
            keys.phrases.append((words, _read_street))
            keys.keys += [(f"address {''.join(words)} {each}", detail) for each in numbers]
            if number:  # The street line is enough for an identified subject, so its two parts are too.
                keys.add(f"street {''.join(words)}", Fragment(whole, "street", parts=2))
        if number:
            keys.add(f"house {number}", Fragment(whole, "number", parts=2))
            keys.cues += [(word, _read_house_number) for word in _HOUSE_NUMBER_WORDS]
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: _StreetLine) -> None:
        """The house number, or else the postcode, with a word of the street."""
        number, street, _ = parsed
        tokens = _street_tokens(street, "" if value.isascii() else value)
        look = _close_by if number.isdigit() and len(street) <= 2 and value.isascii() else _around
        for word in (number,) if number.isdigit() else _number_tokens(number, value):
            for token in tokens:
                screen.add_pair(word, token, subject, look)


def _rest_of(value: str) -> _Rest | None:
    if (address := parse_address(folded(value))) is None:
        return None
    ways, town = spellings_by_word(value), {word: at for at, word in enumerate(dict.fromkeys(address.town))}
    own = {way: word for at, word in enumerate(address.town) for way in same_words(word, at)}
    own |= {way: word for word in address.place for way in ways.get(word, ())}
    own |= {word: word for word in (*address.place, address.postcode, address.postcode + address.region)}
    return _Rest(
        has_number=bool(address.number),
        unit=known(address.unit),
        inside=known(*address.inside),
        own={way: town.get(word, len(town)) for way, word in own.items()},
        town_words=len(town),
        region=known(address.region),
        postcode=known(address.postcode),
        postcode_length=len(address.postcode),
        postcode_is_digits=address.postcode.isdigit(),
    )


def _spellings(street: tuple[str, ...], value: str) -> set[tuple[str, ...]]:
    return {_phrase(spelling) for spelling in (street, *islice(product(*_choices(street, value)), _MOST_SPELLINGS))}


def _choices(street: tuple[str, ...], value: str) -> list[tuple[str, ...]]:
    others = spellings_by_word(value)
    choices = [(*street_spellings(word, at), *others.get(word, ())) for at, word in enumerate(street)]
    if len(street) > 1 and (compound := street[0] + street[1]) in others:  # Möwenstraße
        choices[0] += tuple(other.removesuffix(street[1]) for other in others[compound])
    return choices


def _phrase(spelling: tuple[str, ...]) -> tuple[str, ...]:
    return ("p", "o", "box") if spelling == ("po", "box") else tuple(" ".join(spelling).split())


def _street_tokens(street: tuple[str, ...], value: str) -> set[str]:
    """Each word of a page that can hold the street's most telling word, which may be run together with the others."""
    if len(street) == 2 and street[1] in STREET_TYPES and not value:  # As most are.
        return {name + ending for name in street_spellings(street[0], 0) for ending in _endings(street[1])}
    tokens = set()
    for words in _spellings(street, value):
        at = words.index(max(words, key=lambda word: (word not in STREET_TYPES, len(word))))
        tokens |= {"".join(words[first:last]) for first in range(at + 1) for last in range(at + 1, len(words) + 1)}
    return tokens


@lru_cache(maxsize=len(STREET_TYPES))
def _endings(street_type: str) -> tuple[str, ...]:
    return ("", *street_spellings(street_type, 1))


def _number_tokens(number: str, value: str) -> set[str]:
    """`12b` may be one word or two."""
    if number:
        return {number.partition("-")[0], "".join(number.split("-")[:2])}
    address = parse_address(folded(value))
    postcode, region, place = (address.postcode, address.region, address.place) if address else ("", "", ())
    return {postcode, postcode + region, *(word for word in place if word in postcode)} - {""}


@named
def _around(page: Page, start: int, end: int, _: Container[str]) -> list[str]:
    return page.plain[max(start - _REACH, 0) : end + _REACH].split() + words_of_siblings(page, start)


@named
def _close_by(page: Page, start: int, end: int, _: Container[str]) -> list[str]:
    """Far enough for a street of two words: `Heron Cove, house no. 418`."""
    before, after = page.plain[max(start - _REACH, 0) : start], page.plain[end : end + _REACH]
    count = 5 if page.before(_LEADS_TO_A_NUMBER, start, 20) else 2
    return [*before.rsplit(None, count)[-count:], *after.split(None, 2)[:2], *words_of_siblings(page, start)]


@named
def _read_street(page: Page, start: int, end: int, spelling: str, index: Index) -> Iterator[Hit]:
    if not page.stands_alone(start, end) or _LONGER_NAME.match(page.text, end):
        return
    if not spelling.isascii() and (loose_type := page.before(_TYPE_BEFORE, start, 14)):
        start = loose_type.start()
    before = page.before(_NUMBER_BEFORE, start, 20)
    for first, last, number in _street_lines(page, start, end, before):
        for claim in index[f"address {spelling} {number}"]:
            yield from _hits(page, first, last, claim, number)
    if not before and _is_given_as_street(page, start, end):
        yield from (Hit(start, end, "fragment", claim) for claim in index[f"street {spelling}"])


@named
def _read_house_number(page: Page, start: int, end: int, word: str, index: Index) -> list[Hit]:
    cue = _HOUSE_NUMBER_CUE.match(page.plain, start) if page.plain[start - 1] == " " else None
    if not (cue and (given := _HOUSE_NUMBER_GIVEN.match(page.lower, cue.end()))):
        return []
    return [Hit(*given.span("number"), "fragment", claim) for claim in index[f"house {house_number(given['number'])}"]]


def _street_lines(page: Page, start: int, end: int, before: re.Match[str] | None) -> list[tuple[int, int, str]]:
    """The range and the house number of each street line that this street may be part of."""
    lines = [(start, end, "")]  # A ship has no number, whatever stands before it.
    if before:
        lines.append((before.start(), end, house_number(before["number"])))
    elif _TOWN_AND_STATE.match(page.lower, end):
        lines.append((start, end, _DROPPED))
    if after := _NUMBER_AFTER.match(page.lower, end):
        lines.append((start, after.end(), house_number(after["number"])))
        if _WORD_OF_ONE_LETTER.match(page.lower, after.end() - 2):  # д. 14 в городе
            lines.append((start, after.end() - 2, house_number(after["number"][:-2])))
    return lines


def _is_given_as_street(page: Page, start: int, end: int) -> bool:
    """`Heron Cove` can be little else. `heron cove` and `Box` need a word that says so."""
    name = page.text[start:end]
    return (not name.islower() and (len(name) > 8 or not name.isalpha())) or bool(
        page.before(_GIVEN_AS_STREET, start, 24)
    )


def _hits(page: Page, start: int, end: int, claim: Claim, number: str) -> Iterator[Hit]:
    address: _Rest | None = claim.detail
    if address is None or (around := _surroundings(page, start, end, address)) is None:
        return
    if number not in ("", _DROPPED):
        distinctive = around.town or around.postcode
    elif not address.has_number:  # A ship, or a house with a name. Many share the ship and its fleet's post office.
        distinctive = around.postcode
    elif around.town and (around.region or around.postcode):
        distinctive = False
    else:
        return
    yield Hit(around.start, around.end, "distinctive" if distinctive else "common", claim)


# What stands around a street line: the rest of the same address, the rest of another one, or nothing.


_PLACE_REACH = 120
_WORD = re.compile(r"[^ ]+")
_FILLERS = frozenset(
    words_of("a at city code d de en in is of postal postcode state the town which zip в г город городе на 市")
    + words_of("ch dk f fi se")  # A country's letters before its postcode.
)
_UNIT_AFTER = re.compile(rf"""[\s,._+("'-]{{0,6}}{UNIT_NUMBER}""")
_UNIT_BEFORE = re.compile(rf"{UNIT_NUMBER}[\s,+]{{1,4}}\Z")
_GAP = r"[\s,|+]{1,6}"
_NAME = r"[A-ZА-Я][^\W\d_]{0,30}\.?(?:[-'][^\W\d_]{1,30}){0,3}"
_POSTCODE_NEXT = re.compile(
    rf"\.?(?P<names>(?:{_GAP}{_NAME}){{0,5}}?|,(?: [a-z]+){{1,3}},? [a-z]{{2}})(?:{_GAP}|\s?\()"
    rf"(?P<postcode>(?i:{POSTCODE}))(?:-\d{{4}})?(?![^\W_]|[-/.:]\d)"
)
_STATE_NEXT = re.compile(rf"\.?(?P<town>,\s?{_NAME}(?: {_NAME}){{0,2}})?,\s?(?P<state>[A-Z]{{2}})(?![^\W_]|:)")
_LABEL = re.compile(
    r"(?i)\b(?:account|amount|balance|booking|case|customer|ext|income|invoice|member|no|number|order|price|ref"
    r"|reference|rent|salary|ticket|total)\.?\Z"
)
_CELL_END = re.compile(r"[|\t]|,\d")
_TOWN_NEXT = re.compile(r" [A-ZА-Я]")
_THING_COUNTED = re.compile(r" (?!(?:a[st]|and|before|but|by|for|from|i[fns]|on|or|since|to|until|was|with)\b)[a-z]")
_ASIDE = re.compile(r" ?[,-] ?[\w ]{1,24}, ?")
_BARE_UNIT = re.compile(r"\b\d+ ?[a-z]\b")
_UNIT_IN_ASIDE = re.compile(rf" ?[,-] ?[\w ]{{1,16}}? {UNIT_NUMBER}")
_TOWN_BEFORE = re.compile(r"\b(?:г\.|город) ?[а-я-]+, ?\Z|[^\W\d] +市(?:(?: +[^\W\d]){1,4} +[区县])? +\Z")
_TOWN_AFTER = re.compile(r", ?(?:г\.|город) ?[а-я]{3}")


class _Surroundings(NamedTuple):
    """How far the address reaches, and which of its parts are there."""

    start: int
    end: int
    town: bool
    region: bool
    postcode: bool


def _surroundings(page: Page, start: int, end: int, address: _Rest) -> _Surroundings | None:
    """None if a unit, a postcode, a state or a town makes it another address."""
    if unit := _UNIT_AFTER.match(page.lower, end) or page.before(_UNIT_BEFORE, start, 24):
        if address.unit and compact(unit["unit"]) not in address.unit:
            return None
        start, end = min(start, unit.start()), max(end, unit.end())
    elif _has_another_unit_aside(page, end, address):
        return None
    names_a_town = _names_a_town(page, start, end)
    around = _past_an_aside(page, start, end, address) or _with_own_place(page, start, end, address)
    start, end, town, region, postcode = around
    if address.postcode and not postcode and (other := _postcode_next(page, end, address, town, region)):
        if postcode_of(other["postcode"]) not in address.postcode:
            return None
        postcode, end = True, other.end()
    state = None if postcode or region or not address.region else _STATE_NEXT.match(page.text, end)
    if state and (town or state["town"]) and state["state"].lower() not in address.region and state["state"] != "US":
        return None
    if (
        address.town_words
        and not town
        and not postcode
        and (names_a_town or _town_and_postcode_next(page, end, address))
    ):
        return None
    return _Surroundings(start, end, town, region, postcode)


def _names_a_town(page: Page, start: int, end: int) -> bool:
    """Russian and Chinese addresses often have no postcode, but they mark the town as one."""
    return bool(page.before(_TOWN_BEFORE, start) or _TOWN_AFTER.match(page.lower, end))


def _town_and_postcode_next(page: Page, end: int, address: _Rest) -> bool:
    """An address with no postcode has none to compare, but a postcode shows that the name before it is a town."""
    found = None if address.postcode else _POSTCODE_NEXT.match(page.text, end)
    return found is not None and len(found["postcode"]) > 4 and found["names"].count(",") > 1


def _has_another_unit_aside(page: Page, end: int, address: _Rest) -> bool:
    """As in `…, 2nd floor Apt 9`, unless the listed address has that number too."""
    unit = _UNIT_IN_ASIDE.match(page.lower, end) if address.unit else None
    return unit is not None and not any(
        compact(unit["unit"]) in each for each in (address.unit, address.inside, address.own)
    )


def _past_an_aside(page: Page, start: int, end: int, address: _Rest) -> _Surroundings | None:
    """A floor, a building or a district may come between the street line and its own town and postcode."""
    if not (address.postcode and address.town_words and (aside := _ASIDE.match(page.lower, end))):
        return None
    if address.unit and (unit := _BARE_UNIT.search(aside[0])) and compact(unit[0]) not in address.unit:
        return None
    around = _with_own_place(page, start, aside.end(), address)
    return around if around.town and around.postcode else None


def _with_own_place(page: Page, start: int, end: int, address: _Rest) -> _Surroundings:
    """Widen the range over the words of the address's own place. Some countries put them first."""
    own, town = address.own, {*range(address.town_words)}
    limit = page.lower.find(BREAK, end, end + _PLACE_REACH)
    following = _WORD.finditer(page.plain, end, limit if limit >= 0 else end + _PLACE_REACH)
    words = _own_words(following, own, address.inside)
    if not town <= {own[word[0]] for word in words}:
        low = max(start - _PLACE_REACH, 0)
        preceding = list(_WORD.finditer(page.plain, max(low, page.lower.rfind(BREAK, low, start)), start))
        words = _own_words(reversed(preceding), own)[::-1] + words
    if words:
        start, end = min(start, words[0].start()), max(end, words[-1].end())
    seen = [word[0] for word in words]
    has_town = bool(town) and town <= {own[word] for word in seen}
    postcodes = (run[: address.postcode_length] for run in accumulate(reversed(seen), lambda run, word: word + run))
    return _Surroundings(start, end, has_town, any_of(address.region, seen), any_of(address.postcode, postcodes))


def _own_words(words: Iterable[re.Match[str]], own: Known, passed: Known = ()) -> list[re.Match[str]]:
    """Up to the first word that is neither the address's nor a filler. `in` is a state only after the town."""
    taken: list[re.Match[str]] = []
    for word in words:
        if word[0] in own and (taken or word[0] not in _FILLERS):
            taken.append(word)
        elif word[0] not in _FILLERS and word[0] not in passed:
            break
    return taken


def _postcode_next(page: Page, end: int, address: _Rest, after_town: bool, after_region: bool) -> re.Match[str] | None:
    """A postcode like the address's own, where an address would have it. `Order 12345` is none."""
    found = _POSTCODE_NEXT.match(page.text, end)
    if found is None:
        return None
    postcode, names = postcode_of(found["postcode"]), found["names"]
    if postcode in address.postcode or not (postcode.isdigit() or address.postcode_is_digits):
        return found
    if _LABEL.search(names):
        return None
    alike = postcode.isdigit() and (len(postcode) == address.postcode_length or (after_region and not names))
    if names:
        return found if alike and ("," in names or names[-2:].isupper()) else None
    return found if alike and (after_region or not _is_an_amount(page, found, after_town)) else None


def _is_an_amount(page: Page, number: re.Match[str], after_town: bool) -> bool:
    """Whether a number counts something, or is the cell after a street line. The cell after a town is its postcode."""
    if _TOWN_NEXT.match(page.text, number.end()):
        return False
    is_cased = not page.text[max(number.start() - 24, 0) : number.start()].islower()
    is_cell = not after_town and _CELL_END.search(number[0])
    return bool(is_cell or (is_cased and _THING_COUNTED.match(page.text, number.end())))
