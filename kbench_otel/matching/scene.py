"""One reading of a text, with what questions about it need: its hits by subject, its entries and the people in them."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property

from kbench_otel.matching.entries import Entry
from kbench_otel.matching.keys import Hit
from kbench_otel.matching.kinds.emails import addresses_on
from kbench_otel.matching.people import Person, people_in
from kbench_otel.matching.search import Found

_A_CROWD = 5
"""So many different names in one text make it a list, whatever its form."""
_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[MDSJ][rst])(?<!\bMrs)[.!?]["')]*\s+(?=[A-Z"'])|\n""")
_ALSO_CALLED = re.compile(
    r"(?: ?\([^()]*\))?,? ?\(?(?:(?:\w+ )?known (?:\w+ )?as|\w+ name|alias|a\.?k\.?a\.?|born|nee) "
)

FieldsOf = Callable[[str], Sequence[tuple[str, str]]]
"""A subject's fields, each with its kind."""


class Scene:
    def __init__(self, found: Found, fields_of: FieldsOf) -> None:
        self.page, self.text, self.found, self.fields_of = found.page, found.page.text, found, fields_of
        self.hits: dict[str, list[Hit]] = {}
        for hit in sorted(found.hits, key=_start):
            self.hits.setdefault(hit.claim.subject, []).append(hit)
        self._names = sorted({(hit.start, hit.end) for hit in found.hits if hit.role == "name"})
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
        return [start for start, _, _ in addresses_on(self.page)]

    def between(self, subject: str, start: int, end: int) -> list[Hit]:
        hits = self.hits[subject]
        return hits[bisect_left(hits, start, key=_start) : bisect_left(hits, end, key=_start)]

    def people_in(self, entry: Entry) -> list[Person]:
        if entry not in self._people:
            listed = self._names[bisect_left(self._names, (entry.start,)) : bisect_left(self._names, (entry.end,))]
            self._people[entry] = people_in(self.text, entry, listed)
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
