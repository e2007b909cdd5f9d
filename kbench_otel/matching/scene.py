"""One reading of a text, with its hits by subject, its entries and the people in them.

Two questions about a subject's name are asked of it: whether it only stands in a list, and whether it is a namesake's.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile

from kbench_otel.matching.columns import Columns
from kbench_otel.matching.entries import Entry, Person, cells_of, people_in
from kbench_otel.matching.keys import Hit
from kbench_otel.matching.kinds.contacts import emails_on
from kbench_otel.matching.kinds.dates import SOMEONE_ELSES, dates_between, topic_of
from kbench_otel.matching.kinds.usage import KIN
from kbench_otel.matching.lazy import cached_property
from kbench_otel.matching.search import Found

_A_CROWD = 5
"""So many different names in one text make it a list, whatever its form."""
_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[MDSJ][rst])(?<!\bMrs)[.!?]["')]*\s+(?=[A-Z"'])|\n""")
_ALSO_CALLED = re.compile(
    r"(?: ?\([^()]*\))?,? ?\(?(?:(?:\w+ )?known (?:\w+ )?as|\w+ name|alias|a\.?k\.?a\.?|born|nee) "
)

_FieldsOf = Callable[[str], Sequence[tuple[str, str]]]
"""A subject's fields, each with its kind."""


class Scene:
    def __init__(self, found: Found, fields_of: _FieldsOf) -> None:
        self.page, self.text, self.found, self.fields_of = found.page, found.page.text, found, fields_of
        self.hits: dict[str, list[Hit]] = {}
        for hit in sorted(found.hits, key=_start):
            self.hits.setdefault(hit.claim.subject, []).append(hit)
        self._names = sorted({(hit.start, hit.end) for hit in found.hits if hit.role == "name"})
        self._columns = Columns(self.text, self._names)
        self._people: dict[Entry, list[Person]] = {}

    @cached_property
    def whole(self) -> Entry:
        return Entry.of(self.text)

    @cached_property
    def is_a_crowd(self) -> bool:
        return (
            len({self.page.plain[start:end] for start, end in self._names if " " in self.text[start:end]}) >= _A_CROWD
        )

    @cached_property
    def emails(self) -> list[int]:
        return [start for start, _, _ in emails_on(self.page)]

    def between(self, subject: str, start: int, end: int) -> list[Hit]:
        hits = self.hits[subject]
        return hits[bisect_left(hits, start, key=_start) : bisect_left(hits, end, key=_start)]

    def people_in(self, entry: Entry) -> list[Person]:
        if entry not in self._people:
            listed = self._names[bisect_left(self._names, (entry.start,)) : bisect_left(self._names, (entry.end,))]
            people = people_in(self.text, entry, listed)
            cells = self._columns.people_at(entry.start + 1) if entry.shape in ("row", "list") else ()
            apart = [Person(start, end, "owner") for start, end in cells if entry.start <= start < entry.end]
            self._people[entry] = sorted({*people, *apart}) if apart else people
        return self._people[entry]

    def strangers(self, hit: Hit, entry: Entry) -> list[Person]:
        return [person for person in self.people_in(entry) if not self.is_subjects(hit, person)]

    def is_subjects(self, hit: Hit, person: Person) -> bool:
        """Whether the name is the subject's, another that they go by, or one of their values, such as an employer's."""
        near = self.between(hit.claim.subject, person.start - 200, person.end)
        if any(other.end > person.start and other.role != "reference" for other in near):
            return True
        names = self.between(hit.claim.subject, person.start - 120, person.end + 120)
        gaps = ((min(each.end, person.end), max(each.start, person.start)) for each in names if each.role == "name")
        return any(_ALSO_CALLED.fullmatch(self.text, *gap) for gap in gaps)

    def sentence(self, hit: Hit | Person, entry: Entry) -> tuple[int, int]:
        low = max(entry.start, hit.start - 600)
        ends = [found.end() for found in _SENTENCE_END.finditer(self.text, low, hit.start + 1)]
        following = _SENTENCE_END.search(self.text, hit.end, entry.end)
        return ends[-1] if ends else low, following.start() if following else entry.end


def _start(hit: Hit) -> int:
    return hit.start


# A list of several people mentions a subject, and does not make them the topic.


_IN_A_LIST = re.compile(r"""["']?(?:[,;]|,? (?:and|or|&))\s+["']?""")


def is_listed(scene: Scene, hit: Hit) -> bool:
    """Whether the subject stands here in a list of several people."""
    if scene.is_a_crowd:
        return True
    chain = scene.whole.around(hit.start)
    if chain[0].shape in ("paragraph", "item", "block") and _is_enumerated(scene, hit, chain[0]):
        return True
    for entry in chain[:-1]:
        if entry.parent and (entry.parent.shape != "object" or entry.is_a_record):
            others = sum(_is_about_another(scene, hit, each) for each in entry.neighbours(4))
            if others >= (1 if entry.is_a_record else 2):
                return True
    return False


def _is_enumerated(scene: Scene, hit: Hit, entry: Entry) -> bool:
    """With two others, in a run of names or in a paragraph that describes each."""
    people = scene.people_in(entry)
    if sum(person.standing == "described" for person in scene.strangers(hit, entry)) > 1:
        return True
    run: list[Person] = []
    for person in people:
        if run and not _IN_A_LIST.fullmatch(scene.text, run[-1].end, person.start):
            if run[0].start <= hit.start < run[-1].end:
                break
            run = []
        run.append(person)
    return len(run) > 2 and run[0].start <= hit.start < run[-1].end


def _is_about_another(scene: Scene, hit: Hit, entry: Entry, depth: int = 3) -> bool:
    if entry.shape not in ("string", "text") and (
        people := [each for each in scene.people_in(entry) if each.standing in ("owner", "described", "leading")]
    ):
        return not scene.is_subjects(hit, people[0])
    is_a_message = entry.shape == "object" and any(member.key == "role" for member in entry.children[:3])
    inside = entry.children[: 1 if entry.shape == "string" else 6] if depth and not is_a_message else []
    return any(_is_about_another(scene, hit, each, depth - 1) for each in inside)


# People share names. An entry with a subject's name is another person's if it gives another birth, e-mail or id.


LOOK_BACK = 30
"""How many entries before its own a value may go on from."""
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


def is_a_namesakes(scene: Scene, entry: Entry, subject: str) -> bool:
    """Whether the entry has just the subject's name, and gives another date of birth, e-mail address or id."""
    entry = _named_entry(scene, entry, subject)
    hits = scene.between(subject, entry.start, entry.end)
    name = next((hit for hit in hits if hit.role == "name"), None)
    if name is None or any(hit.role in ("id", "distinctive") for hit in hits):
        return False
    fields = scene.fields_of(subject)
    if any(kind == "date" and topic_of(field) == "birth" for field, kind in fields) and (
        keys := [*_births(scene, entry, name)]
    ):
        return not any(claim.subject == subject for key in keys for claim in scene.found.claims(key))
    has_email = any(kind == "email" for _, kind in fields)
    return (has_email and _has_an_email(scene, entry, name)) or _has_another_id(scene, entry, name)


def _named_entry(scene: Scene, entry: Entry, subject: str) -> Entry:
    """The one that an entry goes on from, if it does."""
    siblings = entry.parent.children[max(entry.place - LOOK_BACK, 0) : entry.place + 1] if entry.parent else []
    named = (
        each
        for each in reversed(siblings)
        if any(hit.role == "name" for hit in scene.between(subject, each.start, each.end))
    )
    found = next(named, entry)
    if found.shape in ("paragraph", "item") and not any(True for _ in _births(scene, found, None)):
        above = found.parent.parent if found.parent else None
        return above if above and above.shape == "object" and scene.people_in(above) else found
    return found


def _births(scene: Scene, entry: Entry, name: Hit | None) -> Iterator[str]:
    """The keys of what is given as the birth date, or else the birth year, of the person with this name."""
    page, start = scene.page, name.end if name and entry.shape == "paragraph" else entry.start
    life = _LIFE_SPAN.match(scene.text, name.end) if name else None
    column = _cell_under(scene, _BIRTH_LABEL, entry)
    dates = [
        f"date {date}"
        for first, _, date in dates_between(page, start, entry.end)
        if (life and first < life.end()) or first in column or _is_given_as_birth(scene, first, entry, name)
    ]
    years = [life[1]] if life and int(life[2] or 9999) - int(life[1]) >= _SHORTEST_LIFE else []
    years += (
        found[1]
        for found in _BORN_IN.finditer(page.lower, start, entry.end)
        if _is_theirs(scene, found.start(), entry, name)
    )
    yield from dates or (f"birth year {year}" for year in years)


def _is_given_as_birth(scene: Scene, at: int, entry: Entry, name: Hit | None) -> bool:
    cue = scene.page.before(_AS_BIRTH, at, 32)
    return cue is not None and _is_theirs(scene, cue.start(), entry, name)


def _is_theirs(scene: Scene, at: int, entry: Entry, name: Hit | None) -> bool:
    """As against a relative's, or that of someone who is named in between or in a record inside this one."""
    if scene.page.before(SOMEONE_ELSES, at, 24) or scene.page.before(_NOT_THEIRS, at, 32):
        return False
    inside = takewhile(lambda each: each is not entry, scene.whole.around(at))
    if any(each.shape == "list" or (each.shape == "object" and scene.people_in(each)) for each in inside):
        return False
    return not (name and any(name.end <= each.start < at for each in scene.strangers(name, entry)))


def _cell_under(scene: Scene, label: re.Pattern[str], entry: Entry) -> range:
    """Where in a row the cell is that has this label in its table's header."""
    if entry.shape != "row" or entry.parent is None:
        return range(0)
    for header in entry.parent.children[: min(entry.place, 4)]:
        labels = (scene.page.lower[cell.start : cell.stop] for cell in cells_of(scene.text, header))
        column = next((at for at, each in enumerate(labels) if label.search(each)), None)
        if header.shape == "row" and column is not None:
            return next(islice(cells_of(scene.text, entry), column, None), range(0))
    return range(0)


def _has_an_email(scene: Scene, entry: Entry, name: Hit) -> bool:
    """In prose, an address in a later sentence may be anyone's: `For more, email: help@…`."""
    end = scene.sentence(name, entry)[1] if entry.shape == "paragraph" else entry.end
    starts = (start for start in scene.emails if entry.start <= start < end)
    is_labelled = (start for start in starts if entry.shape == "row" or scene.page.before(_AS_EMAIL, start, 24))
    return any(_is_theirs(scene, start, entry, name) for start in is_labelled)


def _has_another_id(scene: Scene, entry: Entry, name: Hit) -> bool:
    """It has to be of the same series, since a record may have an id of its own."""
    series = _DIGITS.sub("0", name.claim.subject.lower())
    lower, cell = scene.page.lower, _cell_under(scene, _ID_LABEL, entry)
    given = _AS_ID.finditer(lower, entry.start, entry.end)
    ids = [found[1] for found in given if _is_theirs(scene, found.start(), entry, name)]
    ids.append(lower[cell.start : cell.stop].strip(" \"'"))
    return any(_DIGITS.sub("0", each) == series != "0" for each in ids)
