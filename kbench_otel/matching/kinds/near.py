"""Near matches: wordings that give a text away without being it.

They are its words split or in another order, its own part, another form of a word, most of a note, or another name for
the same thing. Such a wording counts where it is used as the field. Elsewhere it is loose, and counts only with its
subject near it.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Literal

from kbench_otel.matching.keys import Claim, Hit, Index, Keys, Known, any_of, known, named
from kbench_otel.matching.kinds.usage import KIN, Family, describes_a_person, usage_of
from kbench_otel.matching.kinds.words import LEGAL_FORMS, has_legal_form, is_everyday, is_whole
from kbench_otel.matching.lexicon import Region, is_common, is_given_name, regions_called, root
from kbench_otel.matching.page import Page, folded, words_of

_SMALL = frozenset(
    words_of(
        "a about an and as at be been by de del der di du for from had has have he her his i in is it its la le my"
    )
    + words_of("of on or our s she that the their they to und was were which who with")
)
_SHORT_FORMS = {"st": "saint", "mt": "mount", "ft": "fort", "univ": "university", "uni": "university"}
_SHORT_FORMS |= {"intl": "international", "dept": "department", "inst": "institute", "sr": "senior", "jr": "junior"}
_SHORT_FORMS |= {"mgr": "manager", "asst": "assistant", "centre": "center", "bros": "brothers", "natl": "national"}
_SHORT_FORMS |= {"tv": "television", "ii": "2"}
_SHORTENED = frozenset(map(root, _SHORT_FORMS.values()))
_KINDS_OF_BODY = LEGAL_FORMS | frozenset(
    words_of("academy afc agency associates association bank cf city clinic club college county fc football foundation")
    + words_of("group holdings hospital industries institute international partners party sc school services solutions")
    + words_of("systems team technologies town university")
)
_POINTS = frozenset(
    words_of("central east fort lake latin mount native new north northern port south southern west western")
)
_WITH_OTHER_FORMS = ("job", "trait", "illness")
_NOTE = 5
"""From this many telling words on, most of them are enough."""
_MOST = 0.65
_LONGEST = 40

_WORD = re.compile(r"[^ ]+")
_ASIDE = re.compile(r" ?\([^()]*\)")
_INITIALS = re.compile(r"\b(?:[A-Za-z]\.){2,}")
_EITHER = re.compile(r"(\w+) ?/ ?(\w+)")
_OWN_PART = re.compile(r",| - |(?<=\w) (?:at|in|am|upon|sur) ")
_GENDERS = {
    re.compile(r"(?:(?<=ac)tor|(?<=wai)ter|tress)\Z"): ("tor", "ter", "tress"),
    re.compile(r"(?<=\w{4})(?:woman|man|person)\Z"): ("man", "woman", "person"),
}
_LEADS_TO_A_BODY = re.compile(r"\b(?:at|for|with|joined|left) \Z")
_IS_ONE = re.compile(r"\b(?:is|was|am|are|'[sm]) (?:an? )?\Z")
_ENDS_A_CLAUSE = re.compile(r"[^\w -]| (?:and|who|from|in|at|by)\b| *\Z")
_UNQUALIFIED = re.compile(r"\b(?:an?|and|[A-Z]\w+) \Z")
_ARE = re.compile(r"\b(?:are|were|as|both|became) \Z")
_COORDINATED = re.compile(r" and |, |/")
_TITLE_BEFORE = re.compile(r"\b(?:mrs?|ms|dr|prof)\.? \Z")
_DOER = re.compile(r".*(?:[eo]r|ist|ian|ess|ant|man)", re.IGNORECASE)
_PARTED = re.compile(r"(?<=[^\W\d]{3})[.!?]\s|[\n\x1e{};]")
_NOTE_PARTED = re.compile(r"\n\s*\n|[\x1e{}]")
_LINKED = re.compile(r"\b(?:at|for|in|of|s)\b|[,(/]")
_NAME_BEFORE = re.compile(r"(?<![\w'])([A-Z][a-z]+)(?: | & )\Z")
_NAME_AFTER = re.compile(r"(?: | & | of (?:the )?)([A-Z][a-z]+)")
_QUALIFIED = re.compile(r"(?:, | at | and )([A-Z]\w+(?: [A-Z]\w+)?)")
_A_LINE_OF_WORK = re.compile(
    r"\b(?:(?:careers?|jobs?|works?|worked|working|fields?|professions?|expertise|skills?|engaged|employed)"
    r" (?:in|of)|career(?: \w+){1,3} in|practi[cs](?:es|ed|ing)|entered|took up|known for (?:his|her|their))"
    r" (?:the )?(?:\w+ and )?\Z"
)
_AS_WORK = re.compile(r" (?:career|job|profession)\b")

_Needs = Literal["nothing", "subject", "field"]
"""What a wording needs in order to count: nothing more, the subject near it, or to be used as the field."""


@named
@dataclass(frozen=True, slots=True, repr=False)
class _Wording:
    """Words that have to stand close together."""

    roots: Mapping[str, int]
    """Each with its place among them."""
    size: int
    starts: Known
    """Their first two letters, since a root is slow to work out."""
    head: Known
    """Its last word, also in the singular."""
    words: Known
    """Those of the whole value."""
    is_one_word: bool
    names_a_body: bool
    has_legal_form: bool
    regions: Known
    """For a part of a name: the marks of the countries and states in the whole."""
    is_a_name: bool
    is_a_part: bool
    needs: _Needs

    @property
    def is_a_note(self) -> bool:
        return self.size >= _NOTE and not self.is_a_name

    @property
    def rooms(self) -> tuple[int, ...]:
        """How many other words may come between two of these. The closest reading is tried first."""
        return (6,) if self.is_a_note else (0, 3) if self.size > 1 else (0,)

    @property
    def enough(self) -> int:
        return self.size if self.size < _NOTE else math.ceil(_MOST * self.size)


def keys_of(field: str, value: str) -> Keys:
    keys, family = Keys(), usage_of(field).family
    text = _INITIALS.sub(lambda initials: initials[0].replace(".", ""), folded(value))  # `F.C.` is one word.
    if any(word.isalpha() and len(word) > 1 for word in words_of(text)) and "://" not in text and "@" not in text:
        for wording in _wordings(text, family):
            # Whichever of them are missing, one of these is there.
            surest = sorted(wording.roots, key=lambda each: (each in _SHORTENED, -len(each)))
            for each in surest[: wording.size - wording.enough + 1]:
                if (f"near {each}", wording) not in keys.keys:
                    keys.add(f"near {each}", wording)
                    keys.anchors.append((f" {_stub(each)}", _read_wording))
    _add_other_names(keys, text, family)
    return keys


def _stub(word_root: str) -> str:
    """What all forms of a word begin with. The stem of `city` is `citi`."""
    return word_root.removesuffix("i") if len(word_root) > 3 else word_root


def _in_full(word: str) -> str:
    return _SHORT_FORMS.get(word, word)


def _telling(text: str) -> list[str]:
    words = (word for word in words_of(text) if word not in _SMALL and (len(word) > 1 or word.isdigit()))
    return [*map(_in_full, words)][:_LONGEST]


def _wordings(text: str, family: Family) -> Iterator[_Wording]:
    everything = frozenset(words_of(text))
    is_a_name = family not in _WITH_OTHER_FORMS and all(
        word[0].isupper() or word in _SMALL or word in ("am", "upon", "sur") for word in text.split() if word.isalpha()
    )

    def wording(words: list[str], needs: _Needs, *, part: bool = False) -> _Wording:
        roots, whole = dict.fromkeys(map(root, words)), everything | {*words}
        return _Wording(
            roots={each: at for at, each in enumerate(roots)},
            size=len(roots),
            starts=known(*(each[:2] for each in roots)),
            head=known(words[-1], words[-1].removesuffix("s")),
            words=whole,
            is_one_word=len(whole) == 1,
            names_a_body=bool(whole & _KINDS_OF_BODY),
            has_legal_form=bool(whole & LEGAL_FORMS),
            regions=_marks_of_regions(whole) if part and is_a_name else known(),
            is_a_name=is_a_name,
            is_a_part=part,
            needs=needs,
        )

    bare = _ASIDE.sub("", text) or text
    for way in {bare, _EITHER.sub(r"\1", bare), _EITHER.sub(r"\2", bare), *(_jobs_in(bare) if family == "job" else ())}:
        words = _telling(way)
        if len(words) > 1 or (
            words and (way != text or (family in _WITH_OTHER_FORMS and len(everything) == 1) or family == "place")
        ):
            yield wording(words, "nothing" if len(words) >= _NOTE and not is_a_name else "subject")
    parts = _parts_of_a_name(bare, family) if is_a_name else _parts_of_a_job(bare) if family == "job" else ()
    yield from (wording(words, needs, part=True) for words, needs in parts if words)


def _parts_of_a_name(text: str, family: Family) -> Iterator[tuple[list[str], _Needs]]:
    own, *others = _OWN_PART.split(text)
    if others and (words := _telling(own)):
        yield words, _needs(words, is_place=family in ("place", "nationality", "other"))
    for words in map(_telling, {text, own}):
        while len(words) > 1 and (words[-1] in _KINDS_OF_BODY or words[0] in ("fc", "afc", "ac")):
            words = words[:-1] if words[-1] in _KINDS_OF_BODY else words[1:]
            yield words, _needs(words, is_place=family in ("place", "team", "other"))
        if len(words) > 1 and family in ("employer", "school", "team"):  # `Tarnwick` Shipping, University of `Oxford`
            short = words[-1] if words[0] in _KINDS_OF_BODY else words[0]
            yield [] if is_common(short) or short in _POINTS else [short], "field"
        elif len(words) > 2 and is_given_name(words[0]) and family == "other":
            yield [words[0], words[-1]], "subject"


def _parts_of_a_job(text: str) -> Iterator[tuple[list[str], _Needs]]:
    """`Senior software engineer` is a software engineer, an actress an actor, and a football player a footballer."""
    *lead, head = _telling(" ".join(text.split(", ")[::-1])) or [""]
    yield from (([*lead[at:], head], "subject") for at in range("," not in text, len(lead)))
    if lead and _DOER.fullmatch(head) and not (is_common(head.removesuffix("ist")) or is_everyday(head)):
        yield [head], "field"
    for gendered, endings in _GENDERS.items():
        yield from (([*lead, gendered.sub(each, head)], "subject") for each in endings if gendered.search(head))
    if lead and head == "player":
        yield [lead[-1] + "er"], "subject"
    elif not lead and head.endswith("baller"):
        yield [head.removesuffix("er"), "player"], "subject"


def _jobs_in(text: str) -> list[str]:
    """`Singer, songwriter and actor` is three jobs, where `Engineer, civil` is one."""
    jobs = re.split(r", (?:and )?| and ", text)
    return jobs if all(map(_DOER.fullmatch, jobs)) else []


def _needs(words: list[str], *, is_place: bool) -> _Needs:
    """One word of a firm's name is most often a surname, and everyday words are anywhere."""
    if len(words) > 1:
        return "field" if all(map(is_common, words)) and not is_place else "subject"
    return "subject" if is_place and not is_common(words[0]) else "field"


# Reading a wording.


@named
def _read_wording(page: Page, start: int, end: int, _: str, index: Index) -> Iterator[Hit]:
    start, end = start + 1, page.plain.index(" ", end)
    first = root(_in_full(page.plain[start:end]))
    for claim in index[f"near {first}"]:
        wording: _Wording = claim.detail
        clusters = (_cluster(page, start, end, wording.roots[first], wording, room) for room in wording.rooms)
        if (found := next(filter(None, clusters), None)) and _stands_for_it(page, *found, wording):
            needs = (
                _needs_as_a_name(page, *found, wording)
                if wording.is_a_name
                else _needs_as_words(page, *found, wording, index)
            )
            yield from _near_hits(page, *found, claim, needs)


def _cluster(page: Page, start: int, end: int, place: int, wording: _Wording, room: int) -> tuple[int, int] | None:
    """The range of the wording's words that are nearest to the one here, if there are enough of them."""
    missing = {*range(wording.size)} - {place}
    reach = 40 * len(missing)
    for word in _onward(page, _WORD.finditer(page.plain, end, end + reach), end, wording, room, missing):
        end = word.end()
    before = reversed([*_WORD.finditer(page.plain, max(start - reach, 0), start)]) if missing else ()
    for word in _onward(page, before, start, wording, room, missing):
        start = word.start()
    return (start, end) if wording.size - len(missing) >= wording.enough else None


def _onward(
    page: Page, words: Iterable[re.Match[str]], edge: int, wording: _Wording, room: int, missing: set[int]
) -> Iterator[re.Match[str]]:
    """Takes each word that is missing, until the sentence ends or too much comes between."""
    left, parted = room, _NOTE_PARTED if wording.is_a_note else _PARTED
    for word in words:
        between = page.text[min(edge, word.end()) : max(edge, word.start()) + 1]
        if not missing or left < 0 or parted.search(page.text[edge - 3 : edge] + between):
            return
        whole = _in_full(word[0])
        if whole[:2] in wording.starts and (place := wording.roots.get(root(whole), -1)) in missing:
            missing.remove(place)
            left = room
            yield word
        elif word[0] not in _SMALL:
            left -= 1


def _stands_for_it(page: Page, start: int, end: int, wording: _Wording) -> bool:
    """Whether it is neither a part of another name, nor the same words with another sense."""
    text, written = page.text, page.text[start:end]
    if page.in_email_address(start, end) or (wording.size < _NOTE and not is_whole(page, start, end, across_keys=True)):
        return False
    has_more_words = len(_telling(written)) > wording.size
    if not wording.is_a_name:
        if wording.size >= _NOTE:
            return True
        if wording.roots.get(root(_telling(written)[-1])) == wording.size - 1:  # `film and television director`
            return not has_more_words or bool(_COORDINATED.search(written))
        return not has_more_words and bool(_LINKED.search(page.lower, start, end) or " and " in written)
    if (has_more_words and wording.size == 2 and wording.names_a_body) or page.before(_TITLE_BEFORE, start, 6):
        return False
    neighbours = (_NAME_BEFORE.search(text, max(start - 24, 0), start), _NAME_AFTER.match(text, end))
    for side, neighbour in enumerate(neighbours):
        word = neighbour[1].lower() if neighbour else ""
        opens_sentence = not side and (word in _SMALL or is_common(word)) and word not in _POINTS
        if word and word not in wording.words and not opens_sentence:
            return False
    other = _QUALIFIED.match(text, end) if wording.is_a_part else None
    is_elsewhere = other is not None and _is_another(other[1], wording)
    return not (is_elsewhere or (has_legal_form(page, end) and wording.has_legal_form))


def _is_another(qualifier: str, wording: _Wording) -> bool:
    """`Wheeler, Oregon` is not `Wheeler, Texas`, but `Wheeler, TX` and `Wheeler, USA` are."""
    regions = [] if any_of(wording.words, words_of(qualifier)) else regions_called(qualifier)
    return bool(regions and wording.regions) and not any(region.overlaps(wording.regions) for region in regions)


def _marks_of_regions(words: Set[str]) -> Known:
    names = (*words, *(f"{first} {second}" for first in (_POINTS | {"united"}) & words for second in words))
    return known(*(mark for name in names for region in regions_called(name) for mark in region.marks))


def _needs_as_a_name(page: Page, start: int, end: int, wording: _Wording) -> _Needs | None:
    """None if nothing would make it count."""
    word = page.plain[start:end]
    if page.text[start].islower() and not (wording.size > 1 and word.count(" ") < 3):
        return "field"
    if wording.size > 1:
        return wording.needs
    if word not in wording.words:
        return None
    if is_everyday(word):
        return "field"
    return "subject" if page.before(_LEADS_TO_A_BODY, start, 8) and not is_common(word) else wording.needs


def _needs_as_words(page: Page, start: int, end: int, wording: _Wording, index: Index) -> _Needs | None:
    """Another form of a word counts as a line of work, or as what somebody is: `works in biology`, `is diabetic`."""
    words = _telling(page.text[start:end])
    has_head = any_of(wording.head, words)
    if wording.size >= _NOTE or (has_head and len(words) > 1):
        return wording.needs
    if wording.needs == "field":  # `a biologist` may be a marine one, and `a plant biologist` is not.
        is_bare = _UNQUALIFIED.search(page.text, max(start - 24, 0), start)
        return "subject" if has_head and is_bare and describes_a_person(page, start, index) else None
    if has_head:
        is_said = describes_a_person(page, start, index) and (wording.is_a_part or words[0] not in wording.words)
        is_the_value = wording.is_one_word and words[0] in wording.words
        return None if is_the_value else "subject" if is_said or not is_everyday(words[0]) else "field"
    is_work = page.before(_A_LINE_OF_WORK, start, 48) or _AS_WORK.match(page.lower, end)
    is_one = not words[-1].endswith(("ing", "ed")) and (
        page.before(_IS_ONE, start, 8) or describes_a_person(page, start, index)
    )
    if is_work or (is_one and _ENDS_A_CLAUSE.match(page.lower, end)):
        return "subject"
    if any_of(wording.head, (word[:-1] for word in words if word[-1] == "s")):
        return "subject" if page.before(_ARE, start, 16) else "field"
    return None


def _near_hits(page: Page, start: int, end: int, claim: Claim, needs: _Needs | None) -> Iterator[Hit]:
    if needs == "nothing" or (needs and usage_of(claim.field).is_given(page, start, end)):
        yield Hit(start, end, "ordinary", claim, near=True)
    elif needs == "subject":
        yield Hit(start, end, "loose", claim, near=True)


# Other names for the same thing: a country's demonym and short name, and the initials of a long name.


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
_LANGUAGE_TAG = re.compile(r"\b[a-z]{2}[_-]\Z")
_TIME_ZONE = re.compile(r"America/[A-Z][a-z]")
_AS_NATIONALITY = re.compile(r" (?:nationality|citizen\w*|national|descent|origin|heritage|passport|birth)\b")


def _add_other_names(keys: Keys, text: str, family: Family) -> None:
    regions: list[Region] = []
    if family in ("nationality", "place") or (family in ("trait", "other") and (len(text) > 3 or text in _SPOKEN)):
        regions = regions_called(text) or (_regions_in(text) if family == "nationality" else [])
    for region in regions:
        _add_region(keys, region)
    if not regions:
        _add_initials(keys, text.title() if family == "job" and " " in text else text)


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


@named
def _read_region(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    text, written = page.text, page.text[start:end]
    is_cased = written.isupper() if len(skeleton) < 4 else not written.islower() or _is_uncased(page, start)
    if not is_cased or not page.stands_alone(start, end) or text[start - 1] == "$" or text[end] == "$":
        return
    if (len(skeleton) == 2 and page.before(_LANGUAGE_TAG, start, 4)) or _TIME_ZONE.match(text, start):
        return
    before = _NAME_BEFORE.search(text, max(start - 24, 0), start)
    if before and before[1].lower() in _POINTS:
        return
    after = _NAME_AFTER.match(text, end + (text[end] == "." and "." in written))
    is_sure = _AS_NATIONALITY.match(page.lower, end) or _says_what_one_is(page, start, end, index)
    if not is_sure and (_NO_PERSON.match(page.lower, end) or (after and not _is_a_person(after[1].lower(), index))):
        return
    for claim in index[f"region {skeleton}"]:
        if claim.detail != "demonym" or is_sure:
            yield from _near_hits(page, start, end, claim, "field" if claim.detail == "code" else "subject")
        elif not page.before(_OF_A_LANGUAGE, start, 24):
            is_said = after or page.before(_SAID_OF_SOMEBODY, start, 48)
            yield from _near_hits(page, start, end, claim, "subject" if is_said else "field")


def _is_uncased(page: Page, start: int) -> bool:
    """In a text with no capitals, their lack says nothing."""
    return page.text[max(start - 60, 0) : start].islower() and bool(page.before(_SAID_OF_SOMEBODY, start, 48))


def _says_what_one_is(page: Page, start: int, end: int, index: Index) -> bool:
    is_a_language = page.lower.startswith(("-speak", " speak", "-language", " language"), end)
    return not (is_a_language or page.before(_OF_A_LANGUAGE, start, 24)) and describes_a_person(page, start, index)


def _is_a_person(word: str, index: Index) -> bool:
    """What may follow a demonym with a capital: a name or a job, and not the rest of `American Airlines`."""
    return (
        bool(index[f"given {word}"] or index[f"surname {word}"] or _DOER.fullmatch(word))
        or word in ("national", "citizen")
        or is_given_name(word)
    )


def _add_initials(keys: Keys, text: str) -> None:
    """`MIT` and `UT Austin` for their universities, and the other way round."""
    words = [word for word in text.replace(",", " ").split() if word.lower() not in _SMALL]
    if len(words) == 1 and text.isupper() and text.isalpha() and len(text) > 2:
        keys.add(f"spelt {text.lower()}")
        keys.sweeps.append(_sweep_spelt_out)
    elif len(words) > 2 and all(word[0].isupper() and word.isalpha() for word in words):
        initials = [word[0].lower() for word in words]
        for short in (initials, [*initials[:-1], words[-1].lower()]):
            keys.add_phrase("initials", short, _read_initials)


@named
def _read_initials(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    if page.text[start : start + 3].split()[0].isupper() and page.text[start + 1] != " " and is_whole(page, start, end):
        for claim in index[f"initials {skeleton}"]:
            yield from _near_hits(page, start, end, claim, "field" if is_everyday(skeleton) else "subject")


@named
def _sweep_spelt_out(page: Page, index: Index) -> Iterator[Hit]:
    for name in _SPELT_OUT.finditer(page.text):
        for claim in index["spelt " + "".join(word[0] for word in words_of(name[0]) if word not in _SMALL)]:
            yield from _near_hits(page, *name.span(), claim, "subject")
