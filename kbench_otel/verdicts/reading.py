"""A record that the screen has passed, as sightings and facts. This is the costly step, since it parses the record."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbench_otel.channels import (
    Coverage,
    Outline,
    Passage,
    contents,
    has_unseen_input,
    leftovers,
    model_of,
    outline,
    places,
    told_passages,
)
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher, Matches, Naming, Shown, assembled, union
from kbench_otel.record import Record
from kbench_otel.verdicts.evidence import Fact
from kbench_otel.verdicts.labels import labeller
from kbench_otel.verdicts.sighting import Sighting

_FROM_THE_MODEL = ("answer", "summary", "reasoning", "tool_args")


class Cast(NamedTuple):
    """Whom a record is read for."""

    everywhere: frozenset[str]
    has_a_crowd: bool
    """Whether it names too many others for that. Each of them is then read only where they are named."""
    certain: frozenset[str]
    """Those of whom one more naming would tell nothing."""


class Told(NamedTuple):
    sightings: list[Sighting]
    facts: list[Fact]
    names_anyone: bool


class Reader:
    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.label = labeller(matcher)

    def read(self, record: Record, news: Record, seen: Coverage, cast: Cast, tuning: Tuning) -> Told:
        """`news` is the record, or the part of it that is still to be read."""
        held = outline(record)
        told = told_passages(news, parts := contents(news), held.role, tuning)
        placed = [*self._placed(news, told, leftovers(news, parts, told), cast)]
        values = [(passage, found, shown) for passage, found in placed for shown in _values(passage, found)]
        facts = [fact for passage, found in placed for fact in _facts(passage, found)]
        names_anyone = any(found.subjects for _, found in placed)
        if not values:
            return Told([], facts, names_anyone)
        has_question = news is not record or any(
            passage.inbound and passage.channel == "user_input" for passage in told
        )
        whole_input = (
            has_question and any(passage.produced for passage, _, _ in values) and _shows_all(record, held, seen)
        )
        service_name, model = self.label(record.service_name), self._optional(model_of(record))
        instance = self._optional(record.resource.get("service.instance.id") or record.resource.get("k8s.pod.name"))
        sightings = [
            Sighting(
                shown=shown,
                named_here=shown.subject in found.subjects or shown.whose == "hinted",
                channel=passage.channel,
                produced=passage.produced,
                inbound=passage.inbound,
                whole_input=whole_input,
                span_id=record.span_id,
                start=record.start,
                end=record.end,
                position=position,
                location=self.label(passage.location),
                service_name=service_name,
                instance=instance,
                model=model,
                tool=self._optional(passage.tool),
                document=self._optional(passage.document),
                sampled=record.sampled,
            )
            for position, (passage, found, shown) in enumerate(values)
        ]
        return Told(sightings, facts, names_anyone)

    def _placed(
        self, record: Record, told: Sequence[Passage], rest: Record, cast: Cast
    ) -> Iterator[tuple[Passage, Matches]]:
        """The passages that hold matches. Then the rest of the record is searched for whatever they did not show."""
        found = [(passage, matches) for passage in told if (matches := self._in(passage, cast))]
        yield from found
        placed = union([matches for _, matches in found])
        # A subject whom a document only mentions may be named in the query too, which has no channel.
        topics = (
            each.subject for passage, matches in found if passage.channel != "retrieval" for each in matches.namings
        )
        skip = {*cast.certain, *topics, *(shown.secret for shown in placed.values if not shown.fragment)}
        more = self.matcher.find(rest.content, cast.everywhere, skip=skip)
        unplaced = {_kind(shown) for shown in more.values if shown.secret not in skip} - {*map(_kind, placed.values)}
        if not unplaced and more.subjects <= skip:
            return
        unnamed = more.subjects - placed.subjects - skip
        locations = {passage.location for passage in told}
        for passage in places(record):
            if unplaced or unnamed or not (passage.location in _WHOLES or _is_within(passage.location, locations)):
                # Out of its context a place can seem to hold more: a street, without the other postcode beside it.
                matches = self._in(passage, cast)
                values = frozenset(shown for shown in matches.values if _kind(shown) in unplaced)
                unplaced.difference_update(map(_kind, values))
                unnamed -= matches.subjects
                namings = frozenset(each for each in matches.namings if each.subject in more.subjects)
                yield passage, Matches(matches.subjects, values, namings)
        values = frozenset(shown for shown in more.values if _kind(shown) in unplaced)
        namings = frozenset(Naming(each, "name") for each in unnamed)
        yield Passage("other", None, "record"), Matches(unnamed, values, namings)

    def _in(self, passage: Passage, cast: Cast) -> Matches:
        return self.matcher.read(passage.value, cast.everywhere, cast.certain, screened=cast.has_a_crowd)

    def _optional(self, text: object) -> str | None:
        return self.label(str(text)) if text else None


_WHOLES = ("attributes", "events")


def _is_within(location: str, outers: set[str]) -> bool:
    return any(
        location == outer or location.startswith(f"{outer}.") or outer.startswith(f"{location}.") for outer in outers
    )


def _kind(shown: Shown) -> tuple[object, ...]:
    return shown.subject, shown.field, shown.fragment, shown.whose == "hinted"


def _values(passage: Passage, found: Matches) -> list[Shown]:
    """All the fragments of a value in one channel are the value. An exact match goes before a near one."""
    if not found.values:
        return []
    is_told = passage.channel != "other" or passage.produced
    return sorted({*found.values, *(assembled(found.values) if is_told else ())}, key=_order)


def _order(shown: Shown) -> tuple[object, ...]:
    return shown.secret, shown.near, not shown.distinctive, shown.whose != "own", shown.whose, shown.fragment or ()


def _facts(passage: Passage, found: Matches) -> Iterator[Fact]:
    """Rule 3: a name in a retrieved document, or in a copy of it, or in a list that the user did not type, is a mention."""
    yield from (hash(shown.secret) for shown in found.values if shown.shareable and shown.whose == "another")
    for naming in found.namings:
        if naming.by == "secret":
            yield naming
        elif passage.channel == "retrieval":
            yield from naming.marks
        else:
            yield naming._replace(marks=frozenset()) if passage.channel in _FROM_THE_MODEL else naming
    if passage.channel == "user_input":
        yield from found.listed
    elif passage.channel == "retrieval":
        yield from (mark for naming in found.listed for mark in naming.marks)


def _shows_all(record: Record, held: Outline, seen: Coverage) -> bool:
    return seen.visible and not (seen.cut or record.dropped or has_unseen_input(held.entries))
