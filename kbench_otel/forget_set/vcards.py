"""From vCard 2.1, 3.0 or 4.0 to a table with a row for each card.

vobject unfolds and decodes the lines. Its cards are not used, since a damaged photograph would fail the whole file.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from kbench_otel.errors import InputError
from kbench_otel.files import HALF_WRITTEN, TextFile
from kbench_otel.forget_set.objects import read_objects
from kbench_otel.forget_set.subjects import pseudonym
from kbench_otel.forget_set.table import Table

BEGINNING = re.compile(r"\s*BEGIN:VCARD\s*$", re.IGNORECASE)
_END = re.compile(r"\s*END:VCARD\s*$", re.IGNORECASE)
_PROPERTY = re.compile(r"(?:[\w-]+\.)?([\w-]+)[;:]")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]*")
_SCHEME = re.compile("^(?:urn:uuid|mailto|tel):", re.IGNORECASE)

_LABELS = {
    "UID": "id",
    "FN": "name",
    "NICKNAME": "aliases",
    "EMAIL": "email",
    "TEL": "phone",
    "ADR": "address",
    "BDAY": "date_of_birth",
    "ORG": "employer",
    "TITLE": "occupation",
    "ROLE": "occupation",
    "ANNIVERSARY": "anniversary",
    "X-ANNIVERSARY": "anniversary",
    "BIRTHPLACE": "birth_place",
    "URL": "website",
    "IMPP": "handle",
    "X-SOCIALPROFILE": "handle",
    "NOTE": "notes",
}
"""Other properties, such as PHOTO, REV and CATEGORIES, are passed over."""
_NAME_PARTS = ("last_name", "first_name", "middle_name")

_Card = dict[str, list[str]]


def read_vcards(text: TextFile) -> Table:
    cards = list(_cards(text))
    for _, card in cards:
        if card.get("employer") == card.get("name"):  # A company's own card.
            card.pop("employer", None)
        if "id" not in card:
            card["id"] = [pseudonym("\n".join(sorted(value for values in card.values() for value in values)))]
    return read_objects(cards, text.name, f"vCard, {text.encoding}", "line")


def _cards(text: TextFile) -> Iterator[tuple[int, _Card]]:
    """Each card, with the line on which it begins."""
    from vobject.base import getLogicalLines

    open_cards: list[tuple[int, _Card]] = []  # In version 2.1 a card may hold that of the person's agent.
    previous = ""
    for line, number in getLogicalLines(io.StringIO("".join(text.lines()))):
        place = f"{text.name}, line {number}"
        if BEGINNING.match(line) and (not open_cards or previous.upper().startswith("AGENT")):
            open_cards.append((number, defaultdict(list)))
        elif BEGINNING.match(line):
            break
        elif _END.match(line) and open_cards:
            card = open_cards.pop()
            if not open_cards:
                yield card
        elif open_cards and (found := _PROPERTY.match(line)):
            cells = _cells(line, place) if found[1].upper() in (*_LABELS, "N") else []
            for label, value in filter(all, cells):
                open_cards[-1][1][label].append(value)
        elif line.strip() and not (open_cards and _BASE64.fullmatch(line)):  # Some write a photograph unfolded.
            raise InputError(f"{place}: is no line of a vCard. Export the contacts again. {HALF_WRITTEN}")
        previous = line
    if open_cards:
        raise InputError(f"{text.name}, line {open_cards[0][0]}: this card has no END:VCARD. {HALF_WRITTEN}")


def _cells(line: str, place: str) -> list[tuple[str, str]]:
    from vobject.base import VObjectError, textLineToContentLine
    from vobject.icalendar import stringToTextValues

    try:
        content = textLineToContentLine(line)
        parts = [part.strip() for part in stringToTextValues(content.value, listSeparator=";")]
    except (VObjectError, LookupError, ValueError):  # Their messages quote the line.
        raise InputError(f"{place}: cannot be decoded. Export the contacts again, as UTF-8. {HALF_WRITTEN}") from None
    if content.name == "N":
        return [(label, part.replace(",", " ")) for label, part in zip(_NAME_PARTS, parts, strict=False)]
    if content.name == "BDAY" and "text" in map(str.lower, content.params.get("VALUE", ())):
        return [("birth_note", "; ".join(parts))]
    return [(_LABELS[content.name], _value(content, parts))]


def _value(content: Any, parts: list[str]) -> str:
    match content.name:
        case "ADR":
            box, unit, street, city, state, postcode = [*parts, *[""] * 6][:6]
            town = [city, f"{state} {postcode}"] if state else [f"{postcode} {city}"]
            return ", ".join(filter(None, map(str.strip, [*street.splitlines(), unit, box, *town])))
        case "BDAY" | "ANNIVERSARY" | "X-ANNIVERSARY":
            day = re.sub(r"(?<=\d)T.*", "", parts[0])
            return next((f"-{day[4:]}" for year in content.params.get("X-APPLE-OMIT-YEAR", ()) if year == day[:4]), day)
        case "ORG" | "TEL":  # Departments follow the one, and an extension the other.
            return _SCHEME.sub("", parts[0])
    return _SCHEME.sub("", "; ".join(filter(None, parts)))
