"""People share names. An entry with a subject's name is another person's if it gives another birth, e-mail or id."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from kbench_otel.matching.entries import Entry, cells_of
from kbench_otel.matching.keys import Hit
from kbench_otel.matching.kinds.date_fragments import SOMEONE_ELSES, topic_of
from kbench_otel.matching.kinds.dates import dates_between
from kbench_otel.matching.kinds.usage import KIN
from kbench_otel.matching.scene import Scene

_LOOK_BACK = 30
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
    siblings = entry.parent.children[max(entry.place - _LOOK_BACK, 0) : entry.place + 1] if entry.parent else []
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
