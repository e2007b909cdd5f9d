"""Rule 3, as far as one text can tell: whose entry each value stands in, and how each subject is named."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property, lru_cache
from itertools import islice, takewhile

from kbench_otel.matching.entries import Entry, cells_of
from kbench_otel.matching.keys import POINTERS, Hit
from kbench_otel.matching.kinds.date_fragments import SOMEONE_ELSES, topic_of
from kbench_otel.matching.kinds.dates import dates_between
from kbench_otel.matching.kinds.emails import addresses_on
from kbench_otel.matching.kinds.usage import KIN
from kbench_otel.matching.matches import Matches, Naming, Shown, Whose
from kbench_otel.matching.people import Person, people_in
from kbench_otel.matching.search import Found, shown_by

_A_CROWD = 5
"""So many different names in one text make it a list, whatever its form."""
_LOOK_BACK = 30
_MARK_WORDS = 4

_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[MDSJ][rst])(?<!\bMrs)[.!?]["')]*\s+(?=[A-Z"'])|\n""")
_PRONOUN = re.compile(r"""[\s"']*(?:[A-Z][^,.\n]{0,60}, )?(?:s?he|they|his|her|their)\b""", re.IGNORECASE)
_IN_APPOSITION = re.compile(
    r"(?:(?P<verb>(?P<who>,? who)? (?:is|was|works as|lives|lived))|[,:\n]| -| ?\(|)\s*(?P<small>(?:(?:an?|at|born|on|of|in) )*)"
)
_AFTER_A_PREPOSITION = re.compile(r"\b(?:as|by|of|to|under|with) \Z")
_ALSO_CALLED = re.compile(
    r"(?: ?\([^()]*\))?,? ?\(?(?:(?:\w+ )?known (?:\w+ )?as|\w+ name|alias|a\.?k\.?a\.?|born|nee) "
)
_HIS_OR_HER = {"he": re.compile(r"\bhis\b", re.IGNORECASE), "she": re.compile(r"\bher\b", re.IGNORECASE)}
_IN_A_LIST = re.compile(r"""["']?(?:[,;]|,? (?:and|or|&))\s+["']?""")
_ABOUT_KIN = re.compile(rf"(?:^|_)(?:{KIN}|emergency|manager|doctor)s?(?:_|$)")
_BIRTH = r"(?:born|birth|dob|bday|geb\w+)"
_AS_BIRTH = re.compile(
    rf"""(?:{_BIRTH}[ _]?(?:date|day)?(?: is| was)?(?: on| in)?(?: the)?[\s"':=>|]{{1,6}}|\bb\. )\Z"""
)
_LIFE_SPAN = re.compile(
    r" ?\((?:[^()\n;]{0,60}; )?(?:born |b\. |c\. )?(?:\w+ \d\d?, |\d\d? \w+ )?([12]\d{3}) ?(?:- ?([12]\d{3})\)|[-)])"
)
_SHORTEST_LIFE = 16
"""Fewer years in brackets after a name are a term of office."""
_BORN_IN = re.compile(r"\bborn (?:in )?(?:[a-z]+ )?([12]\d{3})(?![\d/-])")
_AS_EMAIL = re.compile(r"""(?<![\w.])e?.?mail(?:.?address)?["' ]*[:=>|]["' ]*\Z""")
_ID = r"(?:(?:customer|user|member|client|patient|person).?)?id"
_AS_ID = re.compile(rf"""(?<![\w.]){_ID}["' ]*[:=>|]["' ]*([\w-]+)""")
_DIGITS = re.compile(r"\d+")
_BIRTH_LABEL, _ID_LABEL = re.compile(_BIRTH), re.compile(rf"(?<![\w.]){_ID}\W*\Z")
_NOT_THEIRS = re.compile(
    rf"(?:\bnot|n't|\bnever|\bgave|\b(?:an?|his|her|their|whose) (?:\w+ )?(?:{KIN}),?) (?:been )?\Z"
)

FieldsOf = Callable[[str], Sequence[tuple[str, str]]]
"""A subject's fields, each with its kind."""


class Attribution:
    def __init__(self, found: Found, fields_of: FieldsOf) -> None:
        self._page, self._text, self._found, self._fields_of = found.page, found.page.text, found, fields_of
        self._hits: dict[str, list[Hit]] = {}
        for hit in sorted(found.hits, key=_start):
            self._hits.setdefault(hit.claim.subject, []).append(hit)
        self._names = sorted({(hit.start, hit.end) for hit in found.hits if hit.role == "name"})
        self._people: dict[Entry, list[Person]] = {}

    def matches(self, certain: Set[str]) -> Matches:
        """Of the subjects who are `certain` already, it matters only whether a value is in another person's entry."""
        subjects: set[str] = set()
        values: set[Shown] = set()
        namings: dict[bool, set[Naming]] = {False: set(), True: set()}
        for subject, hits in self._hits.items():
            is_sure = subject in certain
            for hit in (hit for hit in hits if hit.role not in ("hint", "reference")):
                shown = None if hit.role in POINTERS else shown_by(hit, self._found)
                if shown and (shown._replace(whose="own") in values or (is_sure and shown in values)):
                    continue
                if shown:
                    values.add(shown := self._attributed(hit, shown, is_sure=subject in certain))
                if shown is None or shown.distinctive:
                    subjects.add(subject)
                    if not is_sure:
                        namings[is_listed := self._is_listed(hit)].update(self._naming(hit, shown))
                        is_sure = bool(shown and not shown.shareable and not is_listed)
        return Matches(frozenset(subjects), frozenset(values), frozenset(namings[False]), frozenset(namings[True]))

    @cached_property
    def _whole(self) -> Entry:
        return Entry.of(self._text)

    @cached_property
    def _is_a_crowd(self) -> bool:
        return (
            len({self._page.plain[start:end] for start, end in self._names if " " in self._text[start:end]}) >= _A_CROWD
        )

    def _attributed(self, hit: Hit, shown: Shown, *, is_sure: bool) -> Shown:
        if (shown.distinctive and not shown.shareable) or (shown.shareable and is_sure):
            return shown  # It counts in anyone's entry.
        whose, entry = self._whose(hit)
        if whose == "own" and not (shown.distinctive or is_sure) and self._is_a_namesakes(entry, hit.claim.subject):
            whose = "namesake"
        if whose == "nobody" and shown.whose == "hinted":
            return shown
        return shown._replace(
            whose="nobody" if whose == "hinted" and not (shown.distinctive or shown.whose == whose) else whose
        )

    def _whose(self, hit: Hit) -> tuple[Whose, Entry]:
        """The innermost entry that says anything decides."""
        chain = self._whole.around(hit.start)
        for inner, entry in zip([chain[0], *chain], chain, strict=False):
            if entry.shape in ("paragraph", "item", "block"):
                whose = self._by_owner(hit, entry) or self._in_prose(hit, entry) or self._going_on(hit, entry)
            elif entry.shape == "row" or (entry.shape == "list" and _is_a_row(entry)):
                whose = self._in_row(hit, entry) or self._going_on(hit, entry)
            else:
                whose = None if entry.shape in ("string", "list") else self._in_object(hit, entry, inner)
            if whose:
                return whose, entry
        return "nobody", chain[0]

    def _in_row(self, hit: Hit, entry: Entry) -> Whose | None:
        pointer = self._pointing(hit, entry.start, entry.end)
        return pointer or ("another" if self._strangers(hit, entry) else None)

    def _by_owner(self, hit: Hit, entry: Entry) -> Whose | None:
        """The name under a key such as `name` or `customer` says whose the whole record is."""
        owners = [person for person in self._people_in(entry) if person.part == "owner"]
        found = [self._pointing(hit, person.start, person.end) for person in owners]
        if not owners or any(found):
            return "own" if "own" in found else "hinted" if owners else None
        if self._shares_a_key(hit, entry):
            return "own"
        is_a_value = any(self._is_subjects(hit, person) for person in owners)
        return None if is_a_value or _is_about_kin(hit.claim.field) else "another"

    def _shares_a_key(self, hit: Hit, entry: Entry) -> bool:
        """`spouse_dob` is about whoever stands under `spouse` or `spouse_name`."""
        parties = {
            each: member.key.partition("_")[0]
            for member in entry.children
            if member.shape == "string"
            for each in self._between(hit.claim.subject, member.start, member.end)
        }
        return any(party and party == parties.get(hit) and each.role == "name" for each, party in parties.items())

    def _in_object(self, hit: Hit, entry: Entry, inner: Entry) -> Whose | None:
        """With no owner, it is enough that the subject is named in another member, unless that is a record apart."""
        if entry.shape == "object" and (whose := self._by_owner(hit, entry)):
            return whose
        for other in self._between(hit.claim.subject, entry.start, entry.end):
            if _identifies(other, hit) and not inner.start <= other.start < inner.end:
                path = takewhile(lambda each: each is not entry, self._whole.around(other.start))
                if not any(each.is_a_record and each.shape != "block" for each in path):
                    return "own"
        return None

    def _in_prose(self, hit: Hit, entry: Entry) -> Whose | None:
        strangers = [] if _is_about_kin(hit.claim.field) else self._strangers(hit, entry)
        if any(self._is_said_of(hit, person) for person in strangers):
            return "another"
        start, end = self._sentence(hit, entry)
        if (whose := self._pointing(hit, start, end)) == "own":
            return whose
        leads = (each for each in reversed(strangers) if each.start < hit.start and each.part != "passing")
        lead = next((each for each in leads if not self._is_an_aside(each, entry, start)), None)
        if lead and (lead.part != "speaker" or hit.claim.shareable) and not self._refers(hit, lead.start, start):
            is_named = not {*self._text[lead.start : lead.end].split()}.isdisjoint(
                self._text[start : hit.start].split()
            )
            goes_on = is_named or lead.start >= start or _PRONOUN.match(self._text, start) or entry.shape != "paragraph"
            is_theirs = lead.part == "speaker" or (lead.part == "described" and goes_on)
            return "another" if is_theirs and not whose else "nobody"
        if lead and not self._refers(hit, start, end) and not self._led_since(hit, entry, lead):
            return "nobody"
        whose = self._pointing(hit, entry.start, entry.end)
        return "own" if whose == "hinted" and self._is_named_before(hit, entry) else whose

    def _is_an_aside(self, person: Person, entry: Entry, sentence: int) -> bool:
        """After `Tom Marsh was her teacher`, a sentence that begins with `She` is not about him."""
        possessive = _HIS_OR_HER.get(self._page.plain[sentence : sentence + 4].partition(" ")[0])
        return bool(
            possessive and person.start < sentence and possessive.search(self._text, *self._sentence(person, entry))
        )

    def _going_on(self, hit: Hit, entry: Entry) -> Whose | None:
        """An entry that says nothing goes on from the prose or the heading before it, until that is about someone else."""
        siblings = entry.parent.children if entry.parent and entry.shape != "list" else []
        for earlier in reversed(siblings[max(entry.place - _LOOK_BACK, 0) : entry.place]):
            is_peer = earlier.shape == entry.shape != "paragraph" and not self._is_a_sequel(earlier, entry)
            strangers = [each for each in self._strangers(hit, earlier) if each.part not in ("passing", "speaker")]
            if strangers and not self._refers(hit, strangers[-1].start, earlier.end):
                is_heading = strangers[-1].end + 3 >= earlier.end and earlier.shape == "paragraph"
                return "another" if is_heading and not _is_about_kin(hit.claim.field) else "nobody"
            if whose := self._pointing(hit, earlier.start, earlier.end):
                is_own = whose == "own" or self._is_named_before(hit, earlier)
                return "own" if is_own and not is_peer and earlier.shape != "row" else "nobody"
        return None

    def _is_a_sequel(self, earlier: Entry, entry: Entry) -> bool:
        """An item under another, or the next turn of a dialogue."""
        indents = [len(line := self._text[each.start : each.end]) - len(line.lstrip()) for each in (earlier, entry)]
        return indents[1] > indents[0] + 1 if entry.shape == "item" else "?" in self._text[earlier.start : entry.end]

    def _pointing(self, hit: Hit, start: int, end: int) -> Whose | None:
        pointers = [other for other in self._between(hit.claim.subject, start, end) if other is not hit]
        if any(_identifies(other, hit) for other in pointers):
            return "own"
        return "hinted" if any(other.role == "hint" for other in pointers) else None

    def _refers(self, hit: Hit, start: int, end: int) -> bool:
        return any(other.role in POINTERS for other in self._between(hit.claim.subject, start, end))

    def _led_since(self, hit: Hit, entry: Entry, lead: Person) -> bool:
        """Whether a sentence has begun with the subject since one began with this other person."""
        pointers = (other for other in self._between(hit.claim.subject, lead.end, hit.start) if other.role in POINTERS)
        return any(other.start - self._sentence(other, entry)[0] < 30 for other in pointers)

    def _is_named_before(self, hit: Hit, entry: Entry) -> bool:
        """In a text that has given the name, the surname alone is the same person."""
        start = entry.parent.start if entry.parent else 0
        return self._pointing(hit, start, entry.start) == "own"

    def _between(self, subject: str, start: int, end: int) -> list[Hit]:
        hits = self._hits[subject]
        return hits[bisect_left(hits, start, key=_start) : bisect_left(hits, end, key=_start)]

    def _people_in(self, entry: Entry) -> list[Person]:
        if entry not in self._people:
            listed = self._names[bisect_left(self._names, (entry.start,)) : bisect_left(self._names, (entry.end,))]
            self._people[entry] = people_in(self._text, entry, listed)
        return self._people[entry]

    def _strangers(self, hit: Hit, entry: Entry) -> list[Person]:
        return [person for person in self._people_in(entry) if not self._is_subjects(hit, person)]

    def _is_subjects(self, hit: Hit, person: Person) -> bool:
        """Whether the name is the subject's, another that they go by, or one of their values, such as an employer's."""
        near = self._between(hit.claim.subject, person.start - 200, person.end)
        if any(other.end > person.start and other.role != "reference" for other in near):
            return True
        names = self._between(hit.claim.subject, person.start - 120, person.end + 120)
        gaps = ((min(each.end, person.end), max(each.start, person.start)) for each in names if each.role == "name")
        return any(_ALSO_CALLED.fullmatch(self._text, *gap) for gap in gaps)

    def _sentence(self, hit: Hit | Person, entry: Entry) -> tuple[int, int]:
        low = max(entry.start, hit.start - 600)
        ends = [found.end() for found in _SENTENCE_END.finditer(self._text, low, hit.start + 1)]
        following = _SENTENCE_END.search(self._text, hit.end, entry.end)
        return ends[-1] if ends else low, following.start() if following else entry.end

    def _is_said_of(self, hit: Hit, person: Person) -> bool:
        """`Priya Holt, a teacher`, `the teacher Priya Holt`, and the name above an address."""
        if person.start == hit.end + 1 and self._text[hit.end] == " ":
            return self._text[hit.start].islower()
        between = self._text[person.end : hit.start] if 0 < hit.start - person.end < 24 else ""
        if not (said := between and _IN_APPOSITION.fullmatch(between)) or hit.claim.shareable:
            return bool(said)
        if said["verb"]:  # In `the daughter of Priya Holt is a teacher` the verb is not hers.
            return bool(said["who"]) or not self._page.before(_AFTER_A_PREPOSITION, person.start, 8)
        return said["small"].startswith(("a ", "an ", "born "))

    def _is_a_namesakes(self, entry: Entry, subject: str) -> bool:
        """Whether the entry has just the subject's name, and gives another date of birth, e-mail address or id."""
        entry = self._named_entry(entry, subject)
        hits = self._between(subject, entry.start, entry.end)
        name = next((hit for hit in hits if hit.role == "name"), None)
        if name is None or any(hit.role in ("id", "distinctive") for hit in hits):
            return False
        fields = self._fields_of(subject)
        if any(kind == "date" and topic_of(field) == "birth" for field, kind in fields) and (
            keys := [*self._births(entry, name)]
        ):
            return not any(claim.subject == subject for key in keys for claim in self._found.claims(key))
        has_email = any(kind == "email" for _, kind in fields)
        return (has_email and self._has_an_email(entry, name)) or self._has_another_id(entry, name)

    def _named_entry(self, entry: Entry, subject: str) -> Entry:
        """The one that an entry goes on from, if it does."""
        siblings = entry.parent.children[max(entry.place - _LOOK_BACK, 0) : entry.place + 1] if entry.parent else []
        named = (
            each
            for each in reversed(siblings)
            if any(hit.role == "name" for hit in self._between(subject, each.start, each.end))
        )
        found = next(named, entry)
        if found.shape in ("paragraph", "item") and not any(True for _ in self._births(found, None)):
            above = found.parent.parent if found.parent else None
            return above if above and above.shape == "object" and self._people_in(above) else found
        return found

    def _births(self, entry: Entry, name: Hit | None) -> Iterator[str]:
        """The keys of what is given as the birth date, or else the birth year, of the person with this name."""
        page, start = self._page, name.end if name and entry.shape == "paragraph" else entry.start
        life = _LIFE_SPAN.match(self._text, name.end) if name else None
        column = self._cell_under(_BIRTH_LABEL, entry)
        dates = [
            f"date {date}"
            for first, _, date in dates_between(page, start, entry.end)
            if (life and first < life.end()) or first in column or self._is_given_as_birth(first, entry, name)
        ]
        years = [life[1]] if life and int(life[2] or 9999) - int(life[1]) >= _SHORTEST_LIFE else []
        years += (
            found[1]
            for found in _BORN_IN.finditer(page.lower, start, entry.end)
            if self._is_theirs(found.start(), entry, name)
        )
        yield from dates or (f"birth year {year}" for year in years)

    def _is_given_as_birth(self, at: int, entry: Entry, name: Hit | None) -> bool:
        cue = self._page.before(_AS_BIRTH, at, 32)
        return cue is not None and self._is_theirs(cue.start(), entry, name)

    def _is_theirs(self, at: int, entry: Entry, name: Hit | None) -> bool:
        """As against a relative's, or that of someone who is named in between or in a record inside this one."""
        if self._page.before(SOMEONE_ELSES, at, 24) or self._page.before(_NOT_THEIRS, at, 32):
            return False
        inside = takewhile(lambda each: each is not entry, self._whole.around(at))
        if any(each.shape == "list" or (each.shape == "object" and self._people_in(each)) for each in inside):
            return False
        return not (name and any(name.end <= each.start < at for each in self._strangers(name, entry)))

    def _cell_under(self, label: re.Pattern[str], entry: Entry) -> range:
        """Where in a row the cell is that has this label in its table's header."""
        if entry.shape != "row" or entry.parent is None:
            return range(0)
        for header in entry.parent.children[: min(entry.place, 4)]:
            labels = (self._page.lower[cell.start : cell.stop] for cell in cells_of(self._text, header))
            column = next((at for at, each in enumerate(labels) if label.search(each)), None)
            if header.shape == "row" and column is not None:
                return next(islice(cells_of(self._text, entry), column, None), range(0))
        return range(0)

    def _has_an_email(self, entry: Entry, name: Hit) -> bool:
        """In prose, an address in a later sentence may be anyone's: `For more, email: help@…`."""
        end = self._sentence(name, entry)[1] if entry.shape == "paragraph" else entry.end
        starts = (start for start in self._emails if entry.start <= start < end)
        is_labelled = (start for start in starts if entry.shape == "row" or self._page.before(_AS_EMAIL, start, 24))
        return any(self._is_theirs(start, entry, name) for start in is_labelled)

    @cached_property
    def _emails(self) -> list[int]:
        return [start for start, _, _ in addresses_on(self._page)]

    def _has_another_id(self, entry: Entry, name: Hit) -> bool:
        """It has to be of the same series, since a record may have an id of its own."""
        series = _DIGITS.sub("0", name.claim.subject.lower())
        lower, cell = self._page.lower, self._cell_under(_ID_LABEL, entry)
        given = _AS_ID.finditer(lower, entry.start, entry.end)
        ids = [found[1] for found in given if self._is_theirs(found.start(), entry, name)]
        ids.append(lower[cell.start : cell.stop].strip(" \"'"))
        return any(_DIGITS.sub("0", each) == series != "0" for each in ids)

    def _naming(self, hit: Hit, shown: Shown | None) -> Iterator[Naming]:
        subject = hit.claim.subject
        if shown and shown.shareable and shown.whose == "another":
            return
        if shown is None:
            yield Naming(subject, "id" if hit.role == "id" else "name", self._marks(hit))
        else:
            is_open = shown.shareable and shown.whose == "nobody"
            yield Naming(subject, "secret", frozenset([hash(shown.secret)] if is_open else []))

    def _marks(self, hit: Hit) -> frozenset[int]:
        plain = self._page.plain
        before = plain[max(hit.start - 80, 0) : hit.start].split()[-_MARK_WORDS:]
        after = plain[hit.end : hit.end + 80].split()[:_MARK_WORDS]
        sides = (words for words in (before, after) if len(words) == _MARK_WORDS)
        return frozenset(hash((hit.claim.subject, *words)) for words in sides)

    def _is_listed(self, hit: Hit) -> bool:
        """Whether the subject stands here in a list of several people."""
        if self._is_a_crowd:
            return True
        chain = self._whole.around(hit.start)
        if chain[0].shape in ("paragraph", "item", "block") and self._is_enumerated(hit, chain[0]):
            return True
        for entry in chain[:-1]:
            if entry.parent and (entry.parent.shape != "object" or entry.is_a_record):
                others = sum(self._is_about_another(hit, each) for each in entry.neighbours(4))
                if others >= (1 if entry.is_a_record else 2):
                    return True
        return False

    def _is_enumerated(self, hit: Hit, entry: Entry) -> bool:
        """With two others, in a run of names or in a paragraph that describes each."""
        people = self._people_in(entry)
        if sum(person.part == "described" for person in self._strangers(hit, entry)) > 1:
            return True
        run: list[Person] = []
        for person in people:
            if run and not _IN_A_LIST.fullmatch(self._text, run[-1].end, person.start):
                if run[0].start <= hit.start < run[-1].end:
                    break
                run = []
            run.append(person)
        return len(run) > 2 and run[0].start <= hit.start < run[-1].end

    def _is_about_another(self, hit: Hit, entry: Entry, depth: int = 3) -> bool:
        if entry.shape not in ("string", "text") and (
            people := [each for each in self._people_in(entry) if each.part in ("owner", "described", "leading")]
        ):
            return not self._is_subjects(hit, people[0])
        is_a_message = entry.shape == "object" and any(member.key == "role" for member in entry.children[:3])
        inside = entry.children[: 1 if entry.shape == "string" else 6] if depth and not is_a_message else []
        return any(self._is_about_another(hit, each, depth - 1) for each in inside)


def _start(hit: Hit) -> int:
    return hit.start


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
