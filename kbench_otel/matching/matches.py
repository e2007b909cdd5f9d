"""What matching gives: ids, and never text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Literal, NamedTuple

Whose = Literal["own", "hinted", "nobody", "another", "namesake"]
"""The entry that a value stands in: the subject's, or one that goes on from theirs; one that hints at the subject, and
has a date or a distinctive value of theirs; one that does not say; another person's; or that of a namesake."""

NOBODY: frozenset[str] = frozenset()
FEW = 24
"""So many subjects are looked for all over a value that names them. More are a list, and cost only their own pieces."""


class Fragment(NamedTuple):
    """A part of a value, such as the year of a date."""

    of: int
    """A hash of the value, since a field can have several."""
    part: str
    parts: int


class Shown(NamedTuple):
    """A secret as a text shows it."""

    subject: str
    field: str
    whose: Whose = "nobody"
    distinctive: bool = False
    shareable: bool = False
    near: bool = False
    fragment: Fragment | None = None

    @property
    def secret(self) -> str:
        return f"{self.subject}/{self.field}"


class Naming(NamedTuple):
    """A place that identifies a subject."""

    subject: str
    by: Literal["name", "id", "secret"]
    marks: frozenset[int] = frozenset()
    """Hashes by which a copy of the place is known: of the words beside a name, or of a secret that people share."""


@dataclass(frozen=True, slots=True)
class Matches:
    subjects: frozenset[str] = NOBODY
    """Those identified by a name, an alias, an id or a distinctive secret."""
    values: frozenset[Shown] = frozenset()
    namings: frozenset[Naming] = frozenset()
    """Where entries were read: the places that identify those subjects, other than in a list of several people."""
    listed: frozenset[Naming] = frozenset()
    """Those in such a list."""

    def __bool__(self) -> bool:
        return bool(self.subjects or self.values)

    def __or__(self, other: Matches) -> Matches:
        return union((self, other))

    def exposed(self, identified: Set[str] = NOBODY) -> set[Shown]:
        """The whole values that count alone, or with one of these subjects, whoever's entry they stand in."""
        return {
            shown
            for shown in (*self.values, *assembled(self.values))
            if not shown.fragment and (shown.distinctive or shown.whose == "hinted" or shown.subject in identified)
        }


NOTHING = Matches()


def union(found: Sequence[Matches]) -> Matches:
    """In linear time, which `|` over thousands would not be."""
    distinct = list({id(matches): matches for matches in found if matches is not NOTHING}.values())
    if len(distinct) < 2:
        return distinct[0] if distinct else NOTHING
    return Matches(
        NOTHING.subjects.union(*[matches.subjects for matches in distinct]),
        NOTHING.values.union(*[matches.values for matches in distinct]),
        NOTHING.namings.union(*[matches.namings for matches in distinct]),
        NOTHING.listed.union(*[matches.listed for matches in distinct]),
    )


def assembled(values: Iterable[Shown]) -> Iterator[Shown]:
    """The values of which all the fragments are there. Each is its subject's own only if a fragment is."""
    fragments = [shown for shown in values if shown.fragment and shown.whose not in ("another", "namesake")]
    parts = Counter((secret, part.of) for secret, part in {(each.secret, each.fragment) for each in fragments} if part)
    for shown in fragments:
        if shown.fragment and parts[shown.secret, shown.fragment.of] == shown.fragment.parts:
            yield shown._replace(fragment=None)


class Place(NamedTuple):
    """A range of the original text that holds a value of this field."""

    start: int
    end: int
    field: str
