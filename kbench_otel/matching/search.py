"""Careful reading of a text, for a few subjects: every hit in each of its readings.

For redaction, the hits are then followed back through the decoders to the ranges of the original.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from kbench_otel.matching.decoding import readings, spoken
from kbench_otel.matching.keys import POINTERS, Claim, Hit, Index, Skip, gap
from kbench_otel.matching.kinds.names import hint_goes_with
from kbench_otel.matching.matches import NOTHING, Matches, Place, Shown, assembled, union
from kbench_otel.matching.page import PARAGRAPH_END, SEAM, Page
from kbench_otel.matching.separate_keys import composed
from kbench_otel.matching.speech import cues_in
from kbench_otel.matching.texts import Stream, cut, slices, streams
from kbench_otel.matching.view import Range, View

_REACH = 600
_PRONOUN = re.compile(r"\b(?:s?he|his|her|him|their)\b[^.!?\n]*\Z")


class Found(NamedTuple):
    """The hits in one reading of a text."""

    view: View
    page: Page
    hits: list[Hit]
    hinted: set[Hit]
    """The dates that stand with a hint at their subject."""
    indexes: Sequence[Index]

    def claims(self, key: str) -> Iterator[Claim]:
        return (claim for index in self.indexes for claim in index[key])

    def origin(self, hit: Hit) -> list[Range]:
        """A page begins with a space that its text does not have."""
        return self.view.origin(hit.start - 1, hit.end - 1)

    def matches(self) -> Matches:
        """With no regard to entries."""
        subjects = {hit.claim.subject for hit in self.hits if hit.role in ("name", "id", "distinctive")}
        values = {shown_by(hit, self) for hit in self.hits if hit.role not in POINTERS}
        return Matches(frozenset(subjects), frozenset(values)) if subjects or values else NOTHING


def search(
    text: str, indexes: Sequence[Index], skip: Skip | None = None, *, near: bool = False, lenient: bool = False
) -> Iterator[tuple[int, Found]]:
    """Each with the offset of the slice that its view goes back to."""
    for part in slices(text) if indexes else ():
        for view, page in _pages(View(text[part.start : part.end], streamed=type(text) is Stream), lenient):
            hits = _hits_on(view, page, indexes, skip)
            if skip and skip.met and any(hit.role == "loose" for hit in hits):  # Then the names matter again.
                hits = _hits_on(view, page, indexes, None)
            if part.has_margins:
                hits = [hit for hit in hits if hit.role in POINTERS or part.owns(view, hit.start - 1, hit.end - 1)]
            if hits := hits if near else [hit for hit in hits if not hit.near]:
                yield part.start, Found(view, page, *_weighed(page, hits, near), indexes)


def _pages(whole: View, lenient: bool) -> Iterator[tuple[View, Page]]:
    for view in readings(whole):
        yield view, (page := Page(view.text, view.streamed, lenient))
        for said in spoken(view, page.plain, cues_in(page.plain)):
            yield said, Page(said.text, said.streamed, lenient)


def shown_by(hit: Hit, found: Found) -> Shown:
    claim = hit.claim
    return Shown(
        claim.subject,
        claim.field,
        "hinted" if hit in found.hinted else "nobody",
        distinctive=hit.role == "distinctive",
        shareable=claim.shareable,
        near=hit.near,
        fragment=claim.detail if hit.role == "fragment" else None,
    )


def _hits_on(view: View, page: Page, indexes: Sequence[Index], skip: Skip | None) -> list[Hit]:
    touched: list[int] = []
    hits = [hit for index in indexes for hit in index.search(page, touched, skip)]
    if not touched:
        return hits
    taken: set[int] = set()
    joined: list[Hit] = []
    for whole, parts in composed(view, touched):
        taken.update(*(range(start + 1, end + 1) for start, end in parts))
        for hit in (hit for index in indexes for hit in index.search(Page(whole.text), [], skip)):
            ranges = whole.back(hit.start - 1, hit.end - 1)
            joined += [hit._replace(start=start + 1, end=end + 1) for start, end in ranges]
    # The whole decides: beside another postcode, a street line is another address.
    return joined + [hit for hit in hits if hit.start not in taken or hit.role == "name" or hit.near]


def _weighed(page: Page, hits: list[Hit], near: bool) -> tuple[list[Hit], set[Hit]]:
    """The hits that stand, given the others of the same subject, and the dates among them that are hinted at."""
    by_subject: dict[str, list[Hit]] = {}
    for hit in sorted(hits, key=lambda hit: hit.start):
        by_subject.setdefault(hit.claim.subject, []).append(hit)
    kept, hinted = [], set()
    for own in by_subject.values():
        named = {at for hit in own if hit.role == "name" for at in range(hit.start, hit.end)}
        own = [hit for hit in own if hit.role not in ("hint", "reference") or hit.start not in named]
        starts = [hit.start for hit in own]
        for hit in own:
            if hit.role == "distinctive" and not hit.claim.alone:
                kept.append(hit._replace(role="common"))
                continue
            if hit.near or (near and hit.role == "common"):
                others = own[bisect_left(starts, hit.start - _REACH) : bisect_left(starts, hit.end + _REACH)]
                if hit.near and not _stands(page, hit, others):
                    continue
                if not hit.near and any(hint_goes_with(page, other, hit) for other in others if other.role == "hint"):
                    hinted.add(hit)
            kept.append(hit)
    return kept, hinted


def _stands(page: Page, near: Hit, others: list[Hit]) -> bool:
    """Not inside the value itself or the subject's name. And a loose wording needs the subject in its paragraph."""
    for other in others:
        is_whole = other.role == "name" or (other.claim.field == near.claim.field and not other.near)
        if is_whole and other.start < near.end and near.start < other.end:
            return False
    if near.role != "loose" or page.before(_PRONOUN, near.start, 200):
        return True
    pointers = (other for other in others if other.role in (*POINTERS, "distinctive") and other.start != near.start)
    return any(not PARAGRAPH_END.search(page.text, *gap(other, near)) for other in pointers)


# From hits to places.


_Search = Callable[[str], Iterable[tuple[int, Found]]]


def places_in(text: str, search: _Search, subjects: Set[str], *, names: bool) -> list[Place]:
    found = [each for whole in (View(text), *streams(text)) for each in _found_in(whole, search)]
    everything = union([each.matches() for _, _, each in found])
    exposed = {shown.secret for shown in everything.exposed(subjects)}
    whole_secrets = {shown.secret for shown in assembled(everything.values)} & exposed
    places = []
    for whole, offset, each in found:
        for hit in each.hits:
            secret = f"{hit.claim.subject}/{hit.claim.field}"
            if secret in (whole_secrets if hit.role == "fragment" else exposed) or (names and _is_personal(hit)):
                ranges = (
                    found for start, end in each.origin(hit) for found in whole.origin(offset + start, offset + end)
                )
                places += [Place(start, end, hit.claim.field or "name") for start, end in ranges]
    return _tidied(text, places)


def _is_personal(hit: Hit) -> bool:
    return hit.role == "name" or (hit.role == "id" and hit.claim.detail.is_alias)


def _found_in(whole: View, search: _Search) -> Iterator[tuple[View, int, Found]]:
    at = 0
    for piece in cut(Stream(whole.text) if whole.streamed else whole.text):
        yield from ((whole, at + offset, found) for offset, found in search(piece))
        at += len(piece)


def _tidied(text: str, places: Iterable[Place]) -> list[Place]:
    """Sorted and disjoint, and with each inside one quoted string. Where two overlap, the longer names the field."""
    merged: list[Place] = []
    for place in sorted(
        (place for place in places if place.start < place.end), key=lambda place: (place.start, -place.end, place.field)
    ):
        if merged and place.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, place.end))
        else:
            merged.append(place)
    return [piece for place in merged for piece in _between_seams(text, place) if piece.start < piece.end]


def _between_seams(text: str, place: Place) -> Iterator[Place]:
    start, end, field = place
    while end < len(text) and unicodedata.combining(text[end]):
        end += 1
    for seam in SEAM.finditer(text, start, end):
        if ":" not in seam[0]:  # Else it is a key.
            yield Place(start, seam.start(), field)
        start = seam.end()
    yield Place(start, end, field)
