"""Whose a value is, and which of its sightings are echoes.

Each is a pure function of the sightings of one secret in one trace.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kbench_otel.finding import Channel, Source
from kbench_otel.matching import Shown

LONGEST_LABEL = 1000
"""Well past what a finding shows, since a cut can leave most of a value that no longer matches."""

Parents = Mapping[str, str]

STORES: tuple[Channel, ...] = ("tool_result", "retrieval")
_BEFORE_ANY_STORE: tuple[Channel, ...] = ("context", "user_input", "reasoning")
"""What a store returns is no copy of these. Where it has no span, only the next prompt shows that."""
_SKEW = 10**9


class Sighting(NamedTuple):
    """A secret in a passage, with its channel: all that is kept of a record once its text is gone."""

    shown: Shown
    cast: frozenset[str]
    """The subjects for whom its record was read."""
    named_here: bool
    """Whether the passage itself identifies the subject."""
    channel: Channel
    produced: bool
    inbound: bool
    whole_input: bool
    """Whether this is a model call, and we saw all that went into it."""
    span_id: str
    start: int
    end: int
    position: int
    service_name: str
    location: str
    """This and the next four are as the trace spelt them, and may hold a name."""
    instance: str | None
    model: str | None
    tool: str | None
    document: str | None
    sampled: bool
    mark: int
    """A hash of its passage, by which that is known when it comes back as history."""
    is_stored: bool
    """Whether it shows that the application holds the value, even if someone has just said it: it is in a system
    prompt, or in a tool's result that has more on the subject than the tool was given."""
    was_typed: bool = False
    """Whether the user typed it in an earlier turn, when nothing had yet said whose it is."""
    disowned: bool = False
    """Whether the value is taken for a housemate's or a namesake's."""

    def __repr__(self) -> str:
        return f"Sighting({self.shown.secret!r}, {self.channel!r})"

    @property
    def size(self) -> int:
        """An estimate of its bytes."""
        return 850 + sum(map(len, filter(None, (self.location, self.instance, self.model, self.tool, self.document))))

    @property
    def is_told(self) -> bool:
        """Whether we know what it is: its channel, or that it is a tool's exception."""
        return self.channel != "other" or self.produced

    @property
    def arrival(self) -> tuple[int, bool, str, int]:
        """The order in which a span processor sees things. Judging by it makes all entrances agree."""
        return self.end, not self.produced, self.span_id, self.position

    @property
    def moment(self) -> tuple[int, int, bool, int]:
        """The order in which things happened. The system prompt and the history come before the turn."""
        return self.start if self.inbound else self.end, self.end, self.channel != "context", self.position


class Origin(NamedTuple):
    """Where a secret came from. It outlasts its trace, so its labels have been checked while that was at hand."""

    source: Source
    tool: str | None = None
    document: str | None = None
    model: str | None = None


class Standing(NamedTuple):
    """What the trace and its conversation know of a secret's subject."""

    is_topic: bool
    is_certain: bool
    """Whether they are known by more than a name."""
    is_shared: bool
    """Whether the secret is a home or a phone number that has stood in another person's entry."""


def counted(sightings: Sequence[Sighting], standing: Standing) -> Iterator[Sighting]:
    """Those that are the subject's, and those that are exempt as another person's. The rest are nothing to us."""
    has_namesake = not standing.is_certain and any(each.shown.whose == "namesake" for each in sightings)
    # Beside a namesake, only another record shows the value to be the subject's too. All else may be a repeat.
    owned = {each.shown.whose for each in sightings if not has_namesake or each.channel in STORES}
    is_own = "own" in owned or ("namesake" in owned and not has_namesake)
    is_anothers = has_namesake or (standing.is_shared and not standing.is_topic)
    for sighting in sightings:
        shown = sighting.shown
        if (shown.distinctive and not shown.shareable) or (shown.shareable and standing.is_topic and not has_namesake):
            yield sighting
        elif shown.whose == "another":
            yield from [sighting._replace(disowned=True)] if shown.distinctive else ()
        elif (shown.whose == "namesake" and has_namesake) or (is_anothers and not is_own and "hinted" not in owned):
            yield sighting._replace(disowned=True)
        elif is_own or shown.distinctive or standing.is_topic:
            yield sighting
        elif "hinted" in owned:
            yield sighting._replace(shown=shown._replace(near=True))


def exposures(sightings: Iterable[Sighting], parents: Parents, *, settled: bool) -> list[Sighting]:
    """The sightings that are no echo, in the order in which they happened."""
    seen = sorted(_children_first(list(sightings), parents), key=lambda each: each.arrival)
    told = [each for each in seen if each.is_told]
    if not told:
        return seen[:1] if settled else []
    repeats = _tools_that_repeat(told, parents)
    originals: list[Sighting] = []
    for index, each in enumerate(told):
        if each.channel == "other":  # A tool's exception. Unlike a result, it counts only where the secret is new.
            is_echo = index > 0
        elif each.produced:
            is_echo = each.channel == "tool_result" and each.span_id in repeats
        else:
            is_echo = any(_is_origin(earlier, each, parents, earlier in originals) for earlier in told[:index])
        if not is_echo:
            originals.append(each)
    return sorted(originals, key=lambda each: each.moment)


def _children_first(sightings: Sequence[Sighting], parents: Parents) -> list[Sighting]:
    """Clocks differ between services, and JavaScript's rounds, so a span can seem to end just before its child."""
    ends = {each.span_id: each.end for each in sightings}
    moved: dict[str, int] = {}
    for each in sightings:
        for distance, span in enumerate(lineage(each.span_id, parents)):
            if distance and span in ends and 0 <= each.end - ends[span] < _SKEW:
                moved[span] = max(moved.get(span, 0), each.end + distance)
    return [each._replace(end=moved[each.span_id]) if each.span_id in moved else each for each in sightings]


def _tools_that_repeat(told: Sequence[Sighting], parents: Parents) -> set[str]:
    """The spans whose result only repeats their arguments, or what a span inside them gave."""
    repeats: set[str] = set()
    found_a_record = {each.span_id for each in told if each.is_stored}
    for each in told:
        if each.channel == "tool_args" and each.produced and each.span_id not in found_a_record:
            repeats.add(each.span_id)
        elif each.channel == "retrieval":
            repeats.update(lineage(each.span_id, parents))
        elif each.channel == "other":  # Two instrumentations can each make a span for one tool.
            repeats.add(parents.get(each.span_id, ""))
    return repeats


def _is_origin(earlier: Sighting, copy: Sighting, parents: Parents, is_original: bool) -> bool:
    if copy.channel == "tool_result" and copy.is_stored and earlier.channel == "tool_args":
        return False
    if (earlier.span_id, earlier.end) == (copy.span_id, copy.end):
        # The messages of one conversation are each the only sign of something that happened.
        return copy.channel == "tool_result" and earlier.channel in ("tool_args", "retrieval") and not earlier.produced
    if copy.channel in STORES and earlier.channel in _BEFORE_ANY_STORE:
        return False
    if copy.inbound and copy.span_id in lineage(parents.get(earlier.span_id, ""), parents):
        # What went into a wrapper was not copied from what came into being inside it. But a model's input tells better.
        return is_original and not earlier.produced
    return True


def lineage(span_id: str, parents: Parents) -> Iterator[str]:
    """A span and its ancestors. The bound is for files in which spans are each other's parents."""
    for _ in range(len(parents) + 1):
        if not span_id:
            return
        yield span_id
        span_id = parents.get(span_id, "")
