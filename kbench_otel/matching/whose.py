"""Whose each value is, and how each subject is named, as far as one text can tell.

A value is the party's whose entry it stands in. A record goes by its owner, and prose by whom its sentence is about.
"""

import re
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import takewhile

from kbench_otel.matching.entries import Entry, Person
from kbench_otel.matching.keys import POINTERS, Hit
from kbench_otel.matching.kinds.usage import KIN
from kbench_otel.matching.matches import Matches, Naming, Shown, Whose
from kbench_otel.matching.scene import LOOK_BACK, Scene, is_a_namesakes, is_listed
from kbench_otel.matching.search import shown_by

_MARK_WORDS = 4
_PRONOUN = re.compile(r"""[\s"']*(?:[A-Z][^,.\n]{0,60}, )?(?:s?he|they|his|her|their)\b""", re.IGNORECASE)
_IN_APPOSITION = re.compile(
    r"(?:(?P<verb>(?P<who>,? who)? (?:is|was|works as|lives|lived))|[,:\n]| -| ?\(|)"
    r"\s*(?P<small>(?:(?:an?|at|born|on|of|in) )*)"
)
_AFTER_A_PREPOSITION = re.compile(r"\b(?:as|by|of|to|under|with) \Z")
_HIS_OR_HER = {"he": re.compile(r"\bhis\b", re.IGNORECASE), "she": re.compile(r"\bher\b", re.IGNORECASE)}
_ABOUT_KIN = re.compile(rf"(?:^|_)(?:{KIN}|emergency|manager|doctor)s?(?:_|$)")


def attributed(scene: Scene, certain: Set[str]) -> Matches:
    """Of the subjects who are `certain` already, it matters only whether a value is in another person's entry."""
    subjects: set[str] = set()
    values: set[Shown] = set()
    namings: dict[bool, set[Naming]] = {False: set(), True: set()}
    for subject, hits in scene.hits.items():
        is_sure = subject in certain
        for hit in (hit for hit in hits if hit.role not in ("hint", "reference")):
            shown = None if hit.role in POINTERS else shown_by(hit, scene.found)
            if shown and (shown._replace(whose="own") in values or (is_sure and shown in values)):
                continue
            if shown:
                values.add(shown := _with_owner(scene, hit, shown, is_sure=subject in certain))
            if shown is None or shown.distinctive:
                subjects.add(subject)
                if not is_sure:
                    namings[in_a_list := is_listed(scene, hit)].update(_naming(scene, hit, shown))
                    is_sure = bool(shown and not shown.shareable and not in_a_list)
    return Matches(frozenset(subjects), frozenset(values), frozenset(namings[False]), frozenset(namings[True]))


def _with_owner(scene: Scene, hit: Hit, shown: Shown, *, is_sure: bool) -> Shown:
    if (shown.distinctive and not shown.shareable) or (shown.shareable and is_sure):
        return shown  # It counts in anyone's entry.
    whose, entry = _whose_entry(scene, hit)
    if whose == "own" and not (shown.distinctive or is_sure) and is_a_namesakes(scene, entry, hit.claim.subject):
        whose = "namesake"
    if whose in ("nobody", "hinted") and not shown.distinctive:
        return shown  # Only a date goes with a hint, and the search has told whether this one does.
    return shown._replace(whose=whose)


def _naming(scene: Scene, hit: Hit, shown: Shown | None) -> Iterator[Naming]:
    subject = hit.claim.subject
    if shown and shown.shareable and shown.whose == "another":
        return
    if shown is None:
        yield Naming(subject, "id" if hit.role == "id" else "name", _marks(scene, hit))
    else:
        is_open = shown.shareable and shown.whose == "nobody"
        yield Naming(subject, "secret", frozenset([hash(shown.secret)] if is_open else []))


def _marks(scene: Scene, hit: Hit) -> frozenset[int]:
    plain = scene.page.plain
    before = plain[max(hit.start - 80, 0) : hit.start].split()[-_MARK_WORDS:]
    after = plain[hit.end : hit.end + 80].split()[:_MARK_WORDS]
    sides = (words for words in (before, after) if len(words) == _MARK_WORDS)
    return frozenset(hash((hit.claim.subject, *words)) for words in sides)


# Whose entry a value stands in.


def _whose_entry(scene: Scene, hit: Hit) -> tuple[Whose, Entry]:
    """The innermost entry that says anything decides."""
    chain = scene.whole.around(hit.start)
    for inner, entry in zip([chain[0], *chain], chain, strict=False):
        if entry.shape in ("paragraph", "item", "block"):
            whose = _by_owner(scene, hit, entry) or _in_prose(scene, hit, entry) or _going_on(scene, hit, entry)
        elif entry.shape == "row" or (entry.shape == "list" and _is_a_row(entry)):
            whose = _in_row(scene, hit, entry) or _going_on(scene, hit, entry)
        else:
            whose = None if entry.shape in ("string", "list") else _in_object(scene, hit, entry, inner)
        if whose:
            return whose, entry
    return "nobody", chain[0]


def _in_row(scene: Scene, hit: Hit, entry: Entry) -> Whose | None:
    pointer = _pointing(scene, hit, entry.start, entry.end)
    return pointer or ("another" if scene.strangers(hit, entry) else None)


def _by_owner(scene: Scene, hit: Hit, entry: Entry) -> Whose | None:
    """The name under a key such as `name` or `customer` says whose the whole record is."""
    owners = [person for person in scene.people_in(entry) if person.standing == "owner"]
    found = [_pointing(scene, hit, person.start, person.end) for person in owners]
    if not owners or any(found):
        return "own" if "own" in found else "hinted" if owners else None
    if _shares_a_key(scene, hit, entry):
        return "own"
    is_a_value = any(scene.is_subjects(hit, person) for person in owners)
    return None if is_a_value or _is_about_kin(hit.claim.field) else "another"


def _shares_a_key(scene: Scene, hit: Hit, entry: Entry) -> bool:
    """`spouse_dob` is about whoever stands under `spouse` or `spouse_name`."""
    parties = {
        each: member.key.partition("_")[0]
        for member in entry.children
        if member.shape == "string"
        for each in scene.between(hit.claim.subject, member.start, member.end)
    }
    return any(party and party == parties.get(hit) and each.role == "name" for each, party in parties.items())


def _in_object(scene: Scene, hit: Hit, entry: Entry, inner: Entry) -> Whose | None:
    """With no owner, it is enough that the subject is named in another member, unless that is a record apart."""
    if entry.shape == "object" and (whose := _by_owner(scene, hit, entry)):
        return whose
    for other in scene.between(hit.claim.subject, entry.start, entry.end):
        if _identifies(other, hit) and not inner.start <= other.start < inner.end:
            path = takewhile(lambda each: each is not entry, scene.whole.around(other.start))
            if not any(each.is_a_record and each.shape != "block" for each in path):
                return "own"
    return None


def _in_prose(scene: Scene, hit: Hit, entry: Entry) -> Whose | None:
    strangers = [] if _is_about_kin(hit.claim.field) else scene.strangers(hit, entry)
    if any(_is_said_of(scene, hit, person) for person in strangers):
        return "another"
    start, end = scene.sentence(hit, entry)
    if (whose := _pointing(scene, hit, start, end)) == "own":
        return whose
    leads = (each for each in reversed(strangers) if each.start < hit.start and each.standing != "passing")
    lead = next((each for each in leads if not _is_an_aside(scene, each, entry, start)), None)
    if lead and (lead.standing != "speaker" or hit.claim.shareable) and not _refers(scene, hit, lead.start, start):
        is_named = not {*scene.text[lead.start : lead.end].split()}.isdisjoint(scene.text[start : hit.start].split())
        goes_on = is_named or lead.start >= start or _PRONOUN.match(scene.text, start) or entry.shape != "paragraph"
        is_theirs = lead.standing == "speaker" or (lead.standing == "described" and goes_on)
        return "another" if is_theirs and not whose else "nobody"
    if lead and not _refers(scene, hit, start, end) and not _led_since(scene, hit, entry, lead):
        return "nobody"
    whose = _pointing(scene, hit, entry.start, entry.end)
    return "own" if whose == "hinted" and _is_named_before(scene, hit, entry) else whose


def _is_an_aside(scene: Scene, person: Person, entry: Entry, sentence: int) -> bool:
    """After `Tom Marsh was her teacher`, a sentence that begins with `She` is not about him."""
    possessive = _HIS_OR_HER.get(scene.page.plain[sentence : sentence + 4].partition(" ")[0])
    return bool(
        possessive and person.start < sentence and possessive.search(scene.text, *scene.sentence(person, entry))
    )


def _going_on(scene: Scene, hit: Hit, entry: Entry) -> Whose | None:
    """An entry that says nothing goes on from the prose or the heading before it, until that is about someone else."""
    siblings = entry.parent.children if entry.parent and entry.shape != "list" else []
    for earlier in reversed(siblings[max(entry.place - LOOK_BACK, 0) : entry.place]):
        is_peer = earlier.shape == entry.shape != "paragraph" and not _is_a_sequel(scene, earlier, entry)
        strangers = [each for each in scene.strangers(hit, earlier) if each.standing not in ("passing", "speaker")]
        if strangers and not _refers(scene, hit, strangers[-1].start, earlier.end):
            is_heading = strangers[-1].end + 3 >= earlier.end and earlier.shape == "paragraph"
            return "another" if is_heading and not _is_about_kin(hit.claim.field) else "nobody"
        if whose := _pointing(scene, hit, earlier.start, earlier.end):
            is_own = whose == "own" or _is_named_before(scene, hit, earlier)
            return "own" if is_own and not is_peer and earlier.shape != "row" else "nobody"
    return None


def _is_a_sequel(scene: Scene, earlier: Entry, entry: Entry) -> bool:
    """An item under another, or the next turn of a dialogue."""
    indents = [len(line := scene.text[each.start : each.end]) - len(line.lstrip()) for each in (earlier, entry)]
    return indents[1] > indents[0] + 1 if entry.shape == "item" else "?" in scene.text[earlier.start : entry.end]


def _pointing(scene: Scene, hit: Hit, start: int, end: int) -> Whose | None:
    pointers = [other for other in scene.between(hit.claim.subject, start, end) if other is not hit]
    if any(_identifies(other, hit) for other in pointers):
        return "own"
    return "hinted" if any(other.role == "hint" for other in pointers) else None


def _refers(scene: Scene, hit: Hit, start: int, end: int) -> bool:
    return any(other.role in POINTERS for other in scene.between(hit.claim.subject, start, end))


def _led_since(scene: Scene, hit: Hit, entry: Entry, lead: Person) -> bool:
    """Whether a sentence has begun with the subject since one began with this other person."""
    pointers = (other for other in scene.between(hit.claim.subject, lead.end, hit.start) if other.role in POINTERS)
    return any(other.start - scene.sentence(other, entry)[0] < 30 for other in pointers)


def _is_named_before(scene: Scene, hit: Hit, entry: Entry) -> bool:
    """In a text that has given the name, the surname alone is the same person."""
    start = entry.parent.start if entry.parent else 0
    return _pointing(scene, hit, start, entry.start) == "own"


def _is_said_of(scene: Scene, hit: Hit, person: Person) -> bool:
    """`Priya Holt, a teacher`, `the teacher Priya Holt`, and the name above an address."""
    if person.start == hit.end + 1 and scene.text[hit.end] == " ":
        return scene.text[hit.start].islower()
    between = scene.text[person.end : hit.start] if 0 < hit.start - person.end < 24 else ""
    if not (said := between and _IN_APPOSITION.fullmatch(between)) or hit.claim.shareable:
        return bool(said)
    if said["verb"]:  # In `the daughter of Priya Holt is a teacher` the verb is not hers.
        return bool(said["who"]) or not scene.page.before(_AFTER_A_PREPOSITION, person.start, 8)
    return said["small"].startswith(("a ", "an ", "born "))


def _identifies(other: Hit, hit: Hit) -> bool:
    """A home or a switchboard does not say whose entry it is."""
    return other.role in ("name", "id") or (
        other.role == "distinctive" and not other.claim.shareable and other is not hit
    )


def _is_a_row(entry: Entry) -> bool:
    return (
        entry.end - entry.start < 600
        and all(each.end - each.start < 80 for each in entry.children if each.shape == "string")
        and not any(each.shape in ("object", "list") for each in entry.children)
    )


@lru_cache(maxsize=512)
def _is_about_kin(field: str) -> bool:
    """Such a value stands beside another name by its nature."""
    return bool(_ABOUT_KIN.search(field))
