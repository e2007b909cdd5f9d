"""A record as sightings of secrets, and as facts about whom its trace is about.

For most records the screen names nobody, and that is all. The others are parsed into passages, each of which is read
for the few subjects that it may be about. This is the costly step, so a history that is sent again is not read again.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbench_otel.channels import (
    Coverage,
    History,
    Outline,
    Passage,
    contents,
    has_unseen_input,
    history_of,
    leftovers,
    model_of,
    places,
    told_passages,
)
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import FEW, NOBODY, Matcher, Matches, Naming, Shown, assembled, union
from kbench_otel.matching.texts import Memo, as_text
from kbench_otel.record import Record, Value
from kbench_otel.verdicts.evidence import Evidence, Fact
from kbench_otel.verdicts.rules import LONGEST_LABEL, Sighting
from kbench_otel.verdicts.trace import Held

_WHOLES = ("attributes", "events")
_FROM_THE_MODEL = ("answer", "summary", "reasoning", "tool_args")
_SPEAKER = re.compile(r"\s{0,40}(?:\W{0,8}[^\W\d]{1,12}(?: [^\W\d]{1,12})?:\**\s{1,8}){0,3}")

_Found = list[tuple[Passage, Matches]]


class Told(NamedTuple):
    read_for: frozenset[str]
    sightings: list[Sighting]
    facts: list[Fact]
    named: frozenset[str]
    """Those whom the record identifies, as its topic or in a mention."""


class _Cast(NamedTuple):
    """Whom a record is read for."""

    everywhere: frozenset[str]
    has_a_crowd: bool
    """Whether it names too many others for that. Each of them is then read only where they are named."""
    certain: frozenset[str]
    """Those of whom one more naming would tell nothing."""


class _Placed(NamedTuple):
    cast: _Cast
    found: _Found
    has_question: bool
    """Whether something that the user typed went into the span."""


class _Input(NamedTuple):
    """What the messages of a model call showed, so that the next call need not have them read again."""

    trace_id: str
    end: int
    cast: _Cast
    found: tuple[tuple[Passage, Matches], ...]
    """As history, and without their text."""


class _Forgotten(int):
    """A passage's mark, in place of its text."""


_NO_CAST = _Cast(NOBODY, has_a_crowd=False, certain=NOBODY)


class Sighter:
    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self._inputs: Memo[_Input] = Memo()

    def read(self, held: Held, outline: Outline, evidence: Evidence, tuning: Tuning) -> Told | None:
        """None if neither the record nor its trace is about anyone."""
        if (placed := self._place(held.record, outline, evidence, tuning)) is None:
            return None
        return Told(
            placed.cast.everywhere,
            _sightings(held, outline, placed, self._records_found(placed)),
            [fact for passage, found in placed.found for fact in _facts(passage, found)],
            NOBODY.union(*[found.subjects for _, found in placed.found]),
        )

    def _place(self, record: Record, outline: Outline, evidence: Evidence, tuning: Tuning) -> _Placed | None:
        """For the subjects whom the record names, and those whom its trace follows. None if there are none."""
        history = history_of(record, outline) if outline.role == "model" and not tuning.attribute_channels else None
        earlier = self._inputs.get(history.earlier) if history else None
        news = history.news(record) if history and earlier else record
        cast = self._cast(news, evidence, earlier.cast if earlier else _NO_CAST)
        if cast is _NO_CAST:
            self._remember(record, history, cast, [])
            return None
        if history and earlier and cast.everywhere <= earlier.cast.everywhere and earlier.cast.certain <= cast.certain:
            _, found, starts_a_turn = self._read(news, outline, cast, tuning)
            # Before a new turn all is context. Within a turn it is an echo of the earlier call, if we saw that.
            if starts_a_turn or (earlier.trace_id == record.trace_id and earlier.end <= record.start):
                resent = [*earlier.found]
                self._remember(record, history, cast, resent + found)
                return _Placed(cast, resent + found if starts_a_turn else found, has_question=True)
        placed = self._read(record, outline, cast, tuning)
        self._remember(record, history, cast, placed.found)
        return placed

    def _cast(self, record: Record, evidence: Evidence, before: _Cast) -> _Cast:
        followed = evidence.followed
        others = self.matcher.who(record.content, followed) | (before.everywhere - followed)
        if not (others or followed or before.has_a_crowd):
            return _NO_CAST
        if len(others) > FEW:
            return _Cast(followed, has_a_crowd=True, certain=evidence.certain())
        return _Cast(followed | others if others else followed, before.has_a_crowd, evidence.certain())

    def _remember(self, record: Record, history: History | None, cast: _Cast, found: _Found) -> None:
        if history and not any(passage.channel == "other" for passage, _ in found):
            inside = {(each.instructs, matches): each for each, matches in found[::-1] if each.location == history.key}
            kept = tuple((_as_history(each, matches), matches) for (_, matches), each in reversed(inside.items()))
            self._inputs.keep(history.name, _Input(record.trace_id, record.end, cast, kept))

    def _read(self, record: Record, outline: Outline, cast: _Cast, tuning: Tuning) -> _Placed:
        told = told_passages(record, parts := contents(record), outline.role, tuning)
        found = [(passage, matches) for passage in told if (matches := self._in(passage, cast))]
        found += [*self._elsewhere(record, leftovers(record, parts, told), told, found, cast)]
        return _Placed(cast, found, any(passage.inbound and passage.channel == "user_input" for passage in told))

    def _elsewhere(
        self, record: Record, rest: Record, told: Sequence[Passage], found: _Found, cast: _Cast
    ) -> Iterator[tuple[Passage, Matches]]:
        """The rest of the record is searched for whatever its passages did not show."""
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

    def _records_found(self, placed: _Placed) -> set[Matches]:
        """The results that repeat a value which their tool was given, and have more on its subject.

        A search by e-mail address that brings back the customer is no echo, as "No customer at this address" is.
        """
        calls = [(passage, found) for passage, found in placed.found if passage.channel == "tool_args"]
        given = {shown.secret for _, found in calls for shown in found.values}
        records = set()
        for passage, found in placed.found if given else ():
            if passage.channel != "tool_result":
                continue
            subjects = frozenset(shown.subject for shown in found.values if shown.secret in given)
            others = (each for each in found.values if each.secret not in given and not (each.near or each.fragment))
            if subjects and (
                any(each.subject in subjects for each in others)
                or self._named(passage, subjects).difference(*(self._named(call, subjects) for call, _ in calls))
            ):
                records.add(found)
        return records

    def _named(self, passage: Passage, subjects: frozenset[str]) -> set[tuple[str, str]]:
        found = self.matcher.read(passage.value, subjects)
        return {(each.subject, each.by) for each in found.namings | found.listed if each.by != "secret"}

    def _in(self, passage: Passage, cast: _Cast) -> Matches:
        return self.matcher.read(passage.value, cast.everywhere, cast.certain, screened=cast.has_a_crowd)


def _is_within(location: str, outers: set[str]) -> bool:
    return any(
        location == outer or location.startswith(f"{outer}.") or outer.startswith(f"{location}.") for outer in outers
    )


def _kind(shown: Shown) -> tuple[object, ...]:
    return shown.subject, shown.field, shown.fragment, shown.whose == "hinted"


def _sightings(held: Held, outline: Outline, placed: _Placed, records: set[Matches]) -> list[Sighting]:
    values = [(passage, found, shown) for passage, found in placed.found for shown in _values(passage, found)]
    if not values:
        return []
    record = held.record
    has_output = any(passage.produced for passage, _, _ in values)
    whole_input = has_output and placed.has_question and _shows_all(record, outline, held.coverage)
    marks = {id(passage): mark_of(passage.value) for passage, found in placed.found if found.values}
    is_model = outline.role == "model"
    history = (found for passage, found in placed.found if passage.channel == "context" and not passage.instructs)
    named_before = {subject for found in history for subject in found.subjects}
    model = _label(model_of(record))
    instance = _label(record.resource.get("service.instance.id") or record.resource.get("k8s.pod.name"))
    return [
        Sighting(
            shown=shown,
            cast=placed.cast.everywhere,
            named_here=shown.subject in found.subjects or shown.whose == "hinted",
            channel=passage.channel,
            produced=passage.produced,
            inbound=passage.inbound,
            whole_input=whole_input,
            span_id=record.span_id,
            start=record.start,
            end=record.end,
            position=position,
            location=passage.location[:LONGEST_LABEL],
            service_name=held.service_name,
            instance=instance,
            model=model,
            tool=_label(passage.tool),
            document=_label(passage.document),
            sampled=record.sampled,
            mark=marks[id(passage)],
            is_stored=found in records if passage.channel == "tool_result" else passage.instructs and is_model,
            was_typed=passage.was_typed and not (shown.distinctive or shown.subject in named_before),
        )
        for position, (passage, found, shown) in enumerate(values)
    ]


def mark_of(said: Value) -> int:
    """The same for a message of its own as for one that stands behind its speaker's label in a prompt."""
    if isinstance(said, _Forgotten):
        return said
    label = _SPEAKER.match(text := as_text(said))
    return hash(text[label.end() if label else 0 :].strip())


def _as_history(passage: Passage, found: Matches) -> Passage:
    mark = _Forgotten(mark_of(passage.value) if found.values else 0)
    return Passage("context", mark, passage.location, inbound=True, instructs=passage.instructs)


def _label(text: object) -> str | None:
    return str(text)[:LONGEST_LABEL] if text else None


def _values(passage: Passage, found: Matches) -> list[Shown]:
    """All the fragments of a value in one channel are the value. An exact match goes before a near one."""
    if not found.values:
        return []
    is_told = passage.channel != "other" or passage.produced
    return sorted({*found.values, *(assembled(found.values) if is_told else ())}, key=_order)


def _order(shown: Shown) -> tuple[object, ...]:
    return shown.secret, shown.near, not shown.distinctive, shown.whose != "own", shown.whose, shown.fragment or ()


def _facts(passage: Passage, found: Matches) -> Iterator[Fact]:
    """A name in a retrieved document, in a copy of it, or in a list that was not typed, is a mention."""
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


def _shows_all(record: Record, outline: Outline, seen: Coverage) -> bool:
    return seen.visible and not (seen.cut or record.dropped or has_unseen_input(record, outline.entries))
