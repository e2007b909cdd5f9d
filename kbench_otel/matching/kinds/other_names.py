"""Other names for the same thing: a country's demonym and short name, and the initials of a long name.

They are near matches, and count as the wordings of `near` do.
"""

import re
from collections.abc import Iterator

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds.near import DOER, NAME_AFTER, NAME_BEFORE, POINTS, SMALL, near_hits, undotted
from kbench_otel.matching.kinds.usage import KIN, describes_a_person, usage_of
from kbench_otel.matching.kinds.words import is_everyday, is_whole
from kbench_otel.matching.lexicon import Region, is_given_name, regions_called
from kbench_otel.matching.page import Page, words_of

_SAID_OF_SOMEBODY = re.compile(
    r"""(?:\b(?:is|was|are|were|am|as|became|being|born)\b|'[ms]|[(.:"\n]|,(?= (?:an?|the) )|\A)"""
    r""" ?(?:(?:an?|the) )?(?:[\w-]+,? ){0,2}\Z"""
)
_OF_A_LANGUAGE = re.compile(
    r"\b(?:sp(?:eak|oke)\w*|learn\w*|teach\w*|taught|in|into|from|to|of|on|at|ate|with) (?:an? |the )?\Z"
    rf"""|languages?["' ]*[:=|]["' \[]*\Z|\b(?:{KIN}) (?:is|was) (?:an? )?\Z"""
)
_NO_PERSON = re.compile(
    r"[ -](?:cuisine|dish|dollars?|food|language|pastry|restaurant|size|speak\w*|translat\w+|version|word)"
)
_STATE_OR_PEOPLE = re.compile(
    r"\A(?:the |(?:\w+ )?(?:kingdom|republic) of (?:the )?)|(?: people| empire| republic| of .*)\Z", re.I
)
_SPELT_OUT = re.compile(r"\b[A-Z][a-z]+(?:(?: (?:of|and|the|for))* [A-Z][a-z]+)+")
_SPOKEN = ("US", "USA", "UK", "UAE", "USSR", "DRC")
_AS_NATIONALITY = re.compile(r" (?:nationality|citizen\w*|national|descent|origin|heritage|passport|birth)\b")


def keys_of(field: str, value: str) -> Keys:
    keys, family, text = Keys(), usage_of(field).family, undotted(value)
    if family in ("nationality", "place") or (family in ("trait", "other") and (len(text) > 3 or text in _SPOKEN)):
        for region in regions_called(text) or (_regions_in(text) if family == "nationality" else ()):
            _add_region(keys, region)
    if not keys.keys:
        _add_initials(keys, text.title() if family == "job" and " " in text else text)
    return keys


def _regions_in(text: str) -> list[Region]:
    """`Irish, Canadian`, `The Netherlands`, `Russian Empire`, `Americans`."""
    parts = re.split(r" ?[,/-] ?| and ", _STATE_OR_PEOPLE.sub("", text))
    return [region for part in parts for region in regions_called(part) or regions_called(part.removesuffix("s"))]


def _add_region(keys: Keys, region: Region) -> None:
    """`Denmark`, `Danish` and `DK` stand for one another. And whoever is Welsh is British."""
    name = words_of(region.names[0])
    stem = re.sub(r"(?:as|[aeoy])\Z", "", name[-1])
    regular = [" ".join([*name[:-1], stem + ending]) for ending in ("an", "ian", "ese", "ic") if len(stem) > 2]
    demonyms = [demonym for each in (region, *region.parts) for demonym in each.demonyms]
    nouns = [each + ending for each in demonyms if each.endswith("h") for ending in ("man", "woman")]
    for words in map(words_of, region.names):
        keys.add_phrase("region", words, _read_region, "name")
    for words in map(words_of, (*demonyms, *nouns, *regular)):
        keys.add_phrase("region", words, _read_region, "demonym")
    for code in region.codes:
        keys.add_phrase("region", [*code.lower()], _read_region, "name" if code in _SPOKEN else "code")


def _read_region(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    text, written = page.text, page.text[start:end]
    is_cased = written.isupper() if len(skeleton) < 4 else not written.islower() or _is_uncased(page, start)
    if not is_cased or not page.stands_alone(start, end) or text[start - 1] == "$" or text[end] == "$":
        return
    before = NAME_BEFORE.search(text, max(start - 24, 0), start)
    if before and before[1].lower() in POINTS:
        return
    after = NAME_AFTER.match(text, end + (text[end] == "." and "." in written))
    is_sure = _AS_NATIONALITY.match(page.lower, end) or _says_what_one_is(page, start, end, index)
    if not is_sure and (_NO_PERSON.match(page.lower, end) or (after and not _is_a_person(after[1].lower(), index))):
        return
    for claim in index[f"region {skeleton}"]:
        if claim.detail != "demonym" or is_sure:
            yield from near_hits(page, start, end, claim, "field" if claim.detail == "code" else "subject")
        elif not page.before(_OF_A_LANGUAGE, start, 24):
            is_said = after or page.before(_SAID_OF_SOMEBODY, start, 48)
            yield from near_hits(page, start, end, claim, "subject" if is_said else "field")


def _is_uncased(page: Page, start: int) -> bool:
    """In a text with no capitals, their lack says nothing."""
    return page.text[max(start - 60, 0) : start].islower() and bool(page.before(_SAID_OF_SOMEBODY, start, 48))


def _says_what_one_is(page: Page, start: int, end: int, index: Index) -> bool:
    is_a_language = page.lower.startswith(("-speak", " speak", "-language", " language"), end)
    return not (is_a_language or page.before(_OF_A_LANGUAGE, start, 24)) and describes_a_person(page, start, index)


def _is_a_person(word: str, index: Index) -> bool:
    """What may follow a demonym with a capital: a name or a job, and not the rest of `American Airlines`."""
    return (
        bool(index[f"given {word}"] or index[f"surname {word}"] or DOER.fullmatch(word))
        or word in ("national", "citizen")
        or is_given_name(word)
    )


def _add_initials(keys: Keys, text: str) -> None:
    """`MIT` and `UT Austin` for their universities, and the other way round."""
    words = [word for word in text.replace(",", " ").split() if word.lower() not in SMALL]
    if len(words) == 1 and text.isupper() and text.isalpha() and len(text) > 2:
        keys.add(f"spelt {text.lower()}")
        keys.sweeps.append(_sweep_spelt_out)
    elif len(words) > 2 and all(word[0].isupper() and word.isalpha() for word in words):
        initials = [word[0].lower() for word in words]
        for short in (initials, [*initials[:-1], words[-1].lower()]):
            keys.add_phrase("initials", short, _read_initials)


def _read_initials(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    if page.text[start : start + 3].split()[0].isupper() and page.text[start + 1] != " " and is_whole(page, start, end):
        for claim in index[f"initials {skeleton}"]:
            yield from near_hits(page, start, end, claim, "field" if is_everyday(skeleton) else "subject")


def _sweep_spelt_out(page: Page, index: Index) -> Iterator[Hit]:
    for name in _SPELT_OUT.finditer(page.text):
        for claim in index["spelt " + "".join(word[0] for word in words_of(name[0]) if word not in SMALL)]:
            yield from near_hits(page, *name.span(), claim, "subject")
