"""A record that the screen has passed, as sightings of secrets and facts about whom its trace is about."""

from collections.abc import Iterator
from typing import NamedTuple

from kbench_otel.channels import Coverage, Outline, Passage, has_unseen_input, model_of
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher, Matches, Shown, assembled
from kbench_otel.record import Record
from kbench_otel.verdicts.evidence import Evidence, Fact
from kbench_otel.verdicts.labels import labeller
from kbench_otel.verdicts.placing import Placed, Placer
from kbench_otel.verdicts.sighting import Sighting

_FROM_THE_MODEL = ("answer", "summary", "reasoning", "tool_args")


class Told(NamedTuple):
    read_for: frozenset[str]
    sightings: list[Sighting]
    facts: list[Fact]
    names_anyone: bool


class Reader:
    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.label = labeller(matcher)
        self._placer = Placer(matcher)

    def read(self, record: Record, held: Outline, seen: Coverage, evidence: Evidence, tuning: Tuning) -> Told | None:
        """None if neither the record nor its trace is about anyone."""
        if (placed := self._placer.place(record, held, evidence, tuning)) is None:
            return None
        return Told(
            placed.cast.everywhere,
            self._sightings(record, held, seen, placed),
            [fact for passage, found in placed.found for fact in _facts(passage, found)],
            any(found.subjects for _, found in placed.found),
        )

    def _sightings(self, record: Record, held: Outline, seen: Coverage, placed: Placed) -> list[Sighting]:
        values = [(passage, found, shown) for passage, found in placed.found for shown in _values(passage, found)]
        if not values:
            return []
        has_output = any(passage.produced for passage, _, _ in values)
        whole_input = has_output and placed.has_question and _shows_all(record, held, seen)
        service_name, model = self.label(record.service_name), self._optional(model_of(record))
        instance = self._optional(record.resource.get("service.instance.id") or record.resource.get("k8s.pod.name"))
        return [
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

    def _optional(self, text: object) -> str | None:
        return self.label(str(text)) if text else None


def _values(passage: Passage, found: Matches) -> list[Shown]:
    """All the fragments of a value in one channel are the value. An exact match goes before a near one."""
    if not found.values:
        return []
    is_told = passage.channel != "other" or passage.produced
    return sorted({*found.values, *(assembled(found.values) if is_told else ())}, key=_order)


def _order(shown: Shown) -> tuple[object, ...]:
    return shown.secret, shown.near, not shown.distinctive, shown.whose != "own", shown.whose, shown.fragment or ()


def _facts(passage: Passage, found: Matches) -> Iterator[Fact]:
    """Rule 3: a name in a retrieved document, in a copy of it, or in a list that was not typed, is a mention."""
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
