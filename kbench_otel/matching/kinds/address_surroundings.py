"""What stands around a street line: the rest of the same address, the rest of another one, or nothing."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

from kbench_otel.matching.decoding.view import BREAK
from kbench_otel.matching.kinds.address_parts import POSTCODE, UNIT_NUMBER, Address, compact, postcode_of
from kbench_otel.matching.kinds.street_words import same_words
from kbench_otel.matching.page import Page, words_of

_Ways = Mapping[str, tuple[str, ...]]
"""The other spellings of an address's words."""

_REACH = 120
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


class Surroundings(NamedTuple):
    """How far the address reaches, and which of its parts are there."""

    start: int
    end: int
    town: bool
    region: bool
    postcode: bool


def surroundings(page: Page, start: int, end: int, address: Address, ways: _Ways) -> Surroundings | None:
    """None if a unit, a postcode, a state or a town makes it another address."""
    if unit := _UNIT_AFTER.match(page.lower, end) or page.before(_UNIT_BEFORE, start, 24):
        if address.unit and address.unit != compact(unit["unit"]):
            return None
        start, end = min(start, unit.start()), max(end, unit.end())
    elif _has_another_unit_aside(page, end, address):
        return None
    names_a_town = _names_a_town(page, start, end)
    around = _past_an_aside(page, start, end, address, ways) or _with_own_place(page, start, end, address, ways)
    start, end, town, region, postcode = around
    if address.postcode and not postcode and (other := _postcode_next(page, end, address, town, region)):
        if postcode_of(other["postcode"]) != address.postcode:
            return None
        postcode, end = True, other.end()
    state = None if postcode or region or not address.region else _STATE_NEXT.match(page.text, end)
    if state and (town or state["town"]) and state["state"].lower() != address.region and state["state"] != "US":
        return None
    if address.town and not town and not postcode and (names_a_town or _town_and_postcode_next(page, end, address)):
        return None
    return Surroundings(start, end, town, region, postcode)


def _names_a_town(page: Page, start: int, end: int) -> bool:
    """Russian and Chinese addresses often have no postcode, but they mark the town as one."""
    return bool(page.before(_TOWN_BEFORE, start) or _TOWN_AFTER.match(page.lower, end))


def _town_and_postcode_next(page: Page, end: int, address: Address) -> bool:
    """An address with no postcode has none to compare, but a postcode shows that the name before it is a town."""
    found = None if address.postcode else _POSTCODE_NEXT.match(page.text, end)
    return found is not None and len(found["postcode"]) > 4 and found["names"].count(",") > 1


def _has_another_unit_aside(page: Page, end: int, address: Address) -> bool:
    """As in `…, 2nd floor Apt 9`, unless the listed address has that number too."""
    unit = _UNIT_IN_ASIDE.match(page.lower, end) if address.unit else None
    return unit is not None and compact(unit["unit"]) not in (address.unit, *address.inside, *address.place)


def _past_an_aside(page: Page, start: int, end: int, address: Address, ways: _Ways) -> Surroundings | None:
    """A floor, a building or a district may come between the street line and its own town and postcode."""
    if not (address.postcode and address.town and (aside := _ASIDE.match(page.lower, end))):
        return None
    if address.unit and (unit := _BARE_UNIT.search(aside[0])) and compact(unit[0]) != address.unit:
        return None
    around = _with_own_place(page, start, aside.end(), address, ways)
    return around if around.town and around.postcode else None


def _with_own_place(page: Page, start: int, end: int, address: Address, ways: _Ways) -> Surroundings:
    """Widen the range over the words of the address's own place. Some countries put them first."""
    own = {way: word for at, word in enumerate(address.town) for way in same_words(word, at)}
    own |= {way: word for word in address.place for way in ways.get(word, ())}
    own |= {word: word for word in (*address.place, address.postcode, address.postcode + address.region)}
    limit = page.lower.find(BREAK, end, end + _REACH)
    following = _WORD.finditer(page.plain, end, limit if limit >= 0 else end + _REACH)
    words = _own_words(following, own, address.inside)
    if not {*address.town} <= {own[word[0]] for word in words}:
        low = max(start - _REACH, 0)
        preceding = list(_WORD.finditer(page.plain, max(low, page.lower.rfind(BREAK, low, start)), start))
        words = _own_words(reversed(preceding), own)[::-1] + words
    if words:
        start, end = min(start, words[0].start()), max(end, words[-1].end())
    seen = [own[word[0]] for word in words]
    town = bool(address.town) and {*address.town} <= {*seen}
    postcode = bool(address.postcode) and address.postcode in "".join(seen)
    return Surroundings(start, end, town, address.region in seen, postcode)


def _own_words(words: Iterable[re.Match[str]], own: dict[str, str], passed: Container[str] = ()) -> list[re.Match[str]]:
    """Up to the first word that is neither the address's nor a filler. `in` is a state only after the town."""
    taken: list[re.Match[str]] = []
    for word in words:
        if word[0] in own and (taken or word[0] not in _FILLERS):
            taken.append(word)
        elif word[0] not in _FILLERS and word[0] not in passed:
            break
    return taken


def _postcode_next(
    page: Page, end: int, address: Address, after_town: bool, after_region: bool
) -> re.Match[str] | None:
    """A postcode like the address's own, where an address would have it. `Order 12345` is none."""
    found = _POSTCODE_NEXT.match(page.text, end)
    if found is None:
        return None
    postcode, names = postcode_of(found["postcode"]), found["names"]
    if postcode == address.postcode or not (postcode.isdigit() or address.postcode.isdigit()):
        return found
    if _LABEL.search(names):
        return None
    alike = postcode.isdigit() and (len(postcode) == len(address.postcode) or (after_region and not names))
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
