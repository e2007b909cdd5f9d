"""Take an address of the forget set apart. It is in no one country's format, so this goes by the shape of each part.

The words that addresses shorten are here too. English street types are as in USPS Publication 28.
"""

import re
from dataclasses import dataclass

from kbench_otel.matching.page import words_of

_SHORTENED_TYPES = """
    alley aly, avenue ave av, bayou byu, beach bch, bend bnd, bluff blf, bluffs blfs, boulevard blvd bd boul, branch br,
    bridge brg, brook brk, brooks brks, burg bg, burgs bgs, bypass byp, camp cp, canyon cyn, cape cpe,
    causeway cswy, center ctr centre, centers ctrs, circle cir, circles cirs, cliff clf, cliffs clfs, close cl,
    club clb, common cmn, commons cmns, corner cor, corners cors, course crse, court ct, courts cts, cove cv,
    coves cvs, creek crk, crescent cres, crest crst, crossing xing, crossroad xrd, curve curv, dale dl, dam dm,
    divide dv, drive dr, drives drs, estate est, estates ests, expressway expy, extension ext, extensions exts,
    fall, falls fls, ferry fry, field fld, fields flds, flat flt, flats flts, ford frd, fords frds, forest frst,
    forge frg, forges frgs, fork frk, forks frks, fort ft, freeway fwy, garden gdn, gardens gdns, gateway gtwy,
    glen gln, glens glns, green grn, greens grns, grove grv gr, groves grvs, harbor hbr harbour, harbors hbrs,
    haven hvn, heights hts, highway hwy, hill hl, hills hls, hollow holw, inlet inlt, island is, islands iss, isle,
    junction jct, junctions jcts, key ky, keys kys, knoll knl, knolls knls, lake lk, lakes lks, land, landing lndg,
    lane ln, light lgt, lights lgts, loaf lf, lock lck, locks lcks, lodge ldg, loop, mall, manor mnr, manors mnrs,
    meadow mdw, meadows mdws, mews, mill ml, mills mls, mission msn, motorway mtwy, mount mt, mountain mtn,
    mountains mtns, neck nck, orchard orch, oval, overpass opas, parade pde, park pk, parks, parkway pkwy,
    parkways pkwys, pass, passage psge, path, pike, pine pne, pines pnes, place pl, plain pln, plains plns,
    plaza plz, point pt, points pts, port prt, ports prts, prairie pr, radial radl, ramp, ranch rnch, rapid rpd,
    rapids rpds, rest rst, ridge rdg, ridges rdgs, river riv, road rd, roads rds, route rte, row, run, shoal shl,
    shoals shls, shore shr, shores shrs, skyway skwy, spring spg, springs spgs, spur, spurs, square sq, squares sqs,
    station sta, stravenue stra, stream strm, street st str, streets sts, summit smt, terrace ter terr,
    throughway trwy, trace trce, track trak, trafficway trfy, trail trl, tunnel tunl, turnpike tpke, underpass upas,
    union un, unions uns, valley vly, valleys vlys, viaduct via, view vw, views vws, village vlg, villages vlgs,
    ville vl, vista vis, walk, walks, wall, way wy, ways, well wl, wells wls
"""
_SHORTENED_OTHERS = """
    north n, south s, east e, west w, northeast ne, northwest nw, southeast se, southwest sw, saint st,
    1st first, 2nd second, 3rd third, 4th fourth, 5th fifth, 6th sixth, 7th seventh, 8th eighth, 9th ninth,
    10th tenth, strasse str, platz pl, calle c, avenida av avda, piazza pza, corso cso,
    rue r, rua r, sainte ste, viale vle, caddesi cad cd, sokak sok sk, utca u, grosse grossen gr, kleine kleinen kl
"""


def _groups(text: str) -> list[tuple[str, ...]]:
    return [tuple(group.split()) for group in text.split(",")]


STREET_TYPES = frozenset(word for group in _groups(_SHORTENED_TYPES) for word in group)
_SAME_WORDS = {word: group for group in _groups(_SHORTENED_OTHERS) + _groups(_SHORTENED_TYPES) for word in group}
_IN_TWO_WORDS = {"ne": "n e", "nw": "n w", "se": "s e", "sw": "s w", "po": "post office"}
_PARTICLES = frozenset(("da", "das", "de", "del", "della", "des", "di", "do", "dos", "du", "la", "las", "los"))

# These come before the street's name or after it, or not at all, so they are not part of the name.
LOOSE_TYPES = (
    "в?ул|улиц[аеыу]|вулиц[яі]|пр|пр-к?т|просп|проспекте?|пер|переул(?:ок|ке)|б-р|бульваре?|наб|ш|шоссе|ul|ulica"
)
HOUSE = "д|доме?|буд|no?|nro?|num|numero|number"
_UNIT_WORDS = "apartment|apto?|appt|app|suite|ste|unit|flat|room|rm|psc|cmr|wohnung|whg|piso|кв|квартир[ае]|оф|офис"

POSTCODE = (
    r"\d{5}(?=-\d{4}\b)|\d{2,5}-\d{3,4}|\d{4,6}|\d{3} \d\d|[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d"
)
UNIT_NUMBER = (
    rf"(?:(?:\b(?:{_UNIT_WORDS})(?![^\W\d])[ .#:_+-]{{0,3}}(?:no\.? ?)?|# ?)|(?=\d+ +室))"
    r"(?P<unit>\d{1,6}(?:-?[a-z])?|[a-z]-?\d{0,4})(?![^\W_])(?: +室)?"
)
HOUSE_NUMBER = (
    r"\d{1,2}(?: 丁  目 |-)\d{1,3}(?: 番 (?: 地 )?|-)\d{1,4}"  # Japan numbers the district, the block and the house.
    r"|\d{1,6}(?:[-/]\d{1,4})?(?:[ -]?[a-zа-я](?![^\W_]|['.] ?\w|-\d{4})| bis)?"
)

_LONGEST = 300
_POSTCODE = re.compile(rf"\b(?:{POSTCODE})\b(?:-\d{{4}})?")
_UNIT = re.compile(UNIT_NUMBER)
_INSIDE = re.compile(
    r"\b(?:(?:floor|корп|корпус|стр|этаж)\.? ?\d+|\d+(?:st|nd|rd|th) floor)\b"
    r"|(?<=, )(?:building|bldg\.?|block|tower) (?:\d{1,3} ?[a-z]?|[a-z]\d?) *(?=,)"
)
# Folding gives each letter of Thai or Korean a space on either side, so a written space is three.
_PART_END = re.compile(r"[,;\n]| - |(?<=[省市区區县縣镇都府県号號]) |(?<=[^ -~]) {3}(?=[^ -~])")
_POSTCODE_FIRST = re.compile(r" *(\d{3}-\d{4}|\d{3,6}(?= {2}[\u3400-\u9fff]))")
_NUMBER_ALONE = re.compile(rf"(?:(?:{HOUSE})[.:]? ?\d|\d)\d{{0,2}}(?:[-/]\d+)?[^\W\d]?")
_ANY_NUMBER_ALONE = re.compile(rf"\d{{4}}|{_NUMBER_ALONE.pattern}")
_NUMBER_FIRST = re.compile(r"(?:no\.? ?)?(?P<number>\d{1,6}(?:[-/]\d{1,4})?(?:[a-z]| bis)?) +(?P<name>\S.*)(?P<rest>)")
_NUMBER_LAST = re.compile(rf"(?P<name>.*?[^\W\d])[ .]+(?:(?:{HOUSE})[ .:]*)?(?P<number>{HOUSE_NUMBER})(?P<rest> .*|)")
_NUMBER_MARKED = re.compile(r"(?P<name>.+) (?:д|дом)[ .]*(?P<number>\d+(?:/\d+)?[а-я]?)(?P<rest>)")  # ул. 8 Марта, д. 3
_MARKED_AS_TOWN = re.compile(r"市|^(?:г\.|город)")
_LOOSE_TYPE = re.compile(rf"\b(?:{LOOSE_TYPES})\b(?!-)")
_COMPOUND = re.compile(r"(?<=\w{3})(?=(?:strasse|str|platz|gasse)\b)")
_NUMBER_PART = re.compile(r"\d+|[a-zа-я]+")
_COMMONEST_LINE = re.compile(r"(\d{1,6}) ([a-z]+ ([a-z]+))(?: (?:apt\.?|suite) \d+)?,")
_NOT_A_NAME = frozenset(words_of("г гор город с пос россия рф 市 省 号 中 国"))
_STATES_LIKE_STREET_TYPES = frozenset(("ct", "ky", "mt", "pr", "wy"))


@dataclass(frozen=True, slots=True, repr=False)
class Address:
    number: str
    street: tuple[str, ...]
    """The words of the street's name."""
    unit: str
    town: tuple[str, ...]
    region: str
    """A state's code, such as `mt`."""
    postcode: str
    place: tuple[str, ...]
    """Every word that is not the street line: the town, the district, the postcode, the country."""
    inside: tuple[str, ...]
    """The words of the building, the floor and the unit."""


def parse_address(folded: str) -> Address | None:
    """None for what is only the name of a place, such as a town."""
    text = folded.lower()[:_LONGEST]
    if postcode := _POSTCODE_FIRST.match(text):
        text = f"{text[postcode.end() :]}, {postcode[1]}"
    if unit := _UNIT.search(text):
        text = f"{text[: unit.start()]},{text[unit.end() :]}"
    inside = words_of(" ".join([*_INSIDE.findall(text), unit[0] if unit else ""]))
    parts = _parts(_INSIDE.sub(",", text)) or [""]
    at = next((at for at, part in enumerate(parts) if _is_street_line(part, at)), 0)
    number, street, rest = _split_line(parts[at], alone=len(parts) == 1)
    others = [rest, *parts[at + 1 :], *parts[:at]]
    postcodes = [found for part in others for found in _POSTCODE.findall(part)]
    if not street or not (number or postcodes):
        return None
    towns = sorted(others, key=lambda part: not _MARKED_AS_TOWN.search(part))
    town = next(filter(None, map(_town, towns)), [])
    place = words_of(" ".join(others))
    region = next((word for word in reversed(place) if len(word) == 2 and word.isalpha() and word.isascii()), "")
    return Address(
        number=house_number(number),
        street=tuple(street),
        unit=compact(unit["unit"]) if unit else "",
        town=tuple([word for word in town if word != region] or town),
        region=region,
        postcode=postcode_of(postcodes[-1]) if postcodes else "",
        place=tuple(place),
        inside=tuple(inside),
    )


def street_line(folded: str) -> tuple[str, tuple[str, ...]] | None:
    """The house number and the street, which is all that compiling needs, read quickly where that can be."""
    line = _COMMONEST_LINE.match(folded.lower())
    if line and line[3] in STREET_TYPES:
        return line[1], tuple(line[2].split())
    address = parse_address(folded)
    return (address.number, address.street) if address else None


def same_words(word: str, at: int) -> tuple[str, ...]:
    """The ways to write a word at this position in the name of a street or a town, the usual one first."""
    return ("saint", "st") if word == "st" and at == 0 else _SAME_WORDS.get(word, (word,))


def street_spellings(word: str, at: int) -> tuple[str, ...]:
    """Those ways, and in a street's name also `N.W.` in two words, and the `de` of `Calle de Alba` in none."""
    ways = same_words(word, at)
    return (*ways, "") if at and word in _PARTICLES else (*ways, *filter(None, map(_IN_TWO_WORDS.get, ways)))


def compact(written: str) -> str:
    return "".join(words_of(written))


def house_number(written: str) -> str:
    """`12 b` is `12b`, but `15/4` is not `154`."""
    return "-".join(_NUMBER_PART.findall(written))


def postcode_of(written: str) -> str:
    """Without its spaces, and without the last four digits of a ZIP+4."""
    letters = compact(written)
    return letters[:5] if len(letters) == 9 else letters


def _parts(text: str) -> list[str]:
    """What lies between the commas, with a house number joined to its street."""
    parts: list[str] = []
    # Four digits alone are a postcode, unless the address has another.
    number = _ANY_NUMBER_ALONE if len(_POSTCODE.findall(text)) > 1 else _NUMBER_ALONE
    for part in filter(None, (part.strip(" .") for part in _PART_END.split(text))):
        follows_number = len(parts) == 1 and number.fullmatch(parts[0])
        if follows_number or (parts and number.fullmatch(part) and _lacks_number(parts[-1])):
            parts[-1] += f" {part}"
        else:
            parts.append(part)
    return parts


def _lacks_number(part: str) -> bool:
    """The digits in `ул. 8 Марта` are the street's name."""
    return not _has_digit(part) or bool(_LOOSE_TYPE.search(part) and not _has_digit(part.split()[-1]))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_street_line(part: str, at: int) -> bool:
    """As against a building's name, or a town with its postcode."""
    if not _has_digit(part) or not any(map(str.isalpha, part)):
        return False
    words = words_of(part)
    typed = "box" in words or (words[-1] in STREET_TYPES and words[-1] not in _STATES_LIKE_STREET_TYPES)
    return at == 0 or typed or _has_digit(_POSTCODE.sub("", part))


def _split_line(line: str, *, alone: bool) -> tuple[str, list[str], str]:
    """The house number, the words of the street's name, and whatever follows them for want of a comma."""
    found = _NUMBER_FIRST.fullmatch(line) or _NUMBER_MARKED.fullmatch(line) or _NUMBER_LAST.fullmatch(line)
    number, name, rest = found.group("number", "name", "rest") if found else ("", line, "")
    words = words_of(_COMPOUND.sub(" ", _LOOSE_TYPE.sub(" ", name)))
    if alone and not rest:
        end = next((at for at, word in enumerate(words[1:], 2) if word in STREET_TYPES), len(words))
        words, rest = words[:end], " ".join(words[end:])
    return number, words, rest


def _town(part: str) -> list[str]:
    return [word for word in words_of(_POSTCODE.sub(" ", part)) if word not in _NOT_A_NAME and not word.isdigit()]
