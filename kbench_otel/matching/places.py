"""From hits in decoded text to the ranges of the original that redaction replaces."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Set

from kbench_otel.matching.decoding.view import View
from kbench_otel.matching.matches import Place, assembled, union
from kbench_otel.matching.page import SEAM
from kbench_otel.matching.search import Found
from kbench_otel.matching.slices import streams
from kbench_otel.matching.texts import Stream, cut

Search = Callable[[str], Iterable[tuple[int, Found]]]


def places_in(text: str, search: Search, subjects: Set[str], *, names: bool) -> list[Place]:
    found = [each for whole in (View(text), *streams(text)) for each in _found_in(whole, search)]
    everything = union([each.matches() for _, _, each in found])
    exposed = {shown.secret for shown in everything.exposed(subjects)}
    whole_secrets = {shown.secret for shown in assembled(everything.values)} & exposed
    places = []
    for whole, offset, each in found:
        for hit in each.hits:
            secret = f"{hit.claim.subject}/{hit.claim.field}"
            if secret in (whole_secrets if hit.role == "fragment" else exposed) or (names and hit.role == "name"):
                ranges = (
                    found for start, end in each.origin(hit) for found in whole.origin(offset + start, offset + end)
                )
                places += [Place(start, end, hit.claim.field or "name") for start, end in ranges]
    return _tidied(text, places)


def _found_in(whole: View, search: Search) -> Iterator[tuple[View, int, Found]]:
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
