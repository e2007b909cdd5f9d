"""Rule 3, as far as one text can tell: whose each value is, and how each subject is named."""

from collections.abc import Iterator, Set

from kbench_otel.matching.keys import POINTERS, Hit
from kbench_otel.matching.lists import is_listed
from kbench_otel.matching.matches import Matches, Naming, Shown
from kbench_otel.matching.namesakes import is_a_namesakes
from kbench_otel.matching.scene import Scene
from kbench_otel.matching.search import shown_by
from kbench_otel.matching.whose import whose_entry

_MARK_WORDS = 4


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
    whose, entry = whose_entry(scene, hit)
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
