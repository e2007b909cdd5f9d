"""What we remember of one trace: its ids, its model calls, and for a while its records."""

import math
from bisect import insort
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from kbench_otel.channels import Coverage
from kbench_otel.finding import Channel
from kbench_otel.matching import NOBODY
from kbench_otel.record import Record
from kbench_otel.verdicts.blindness import Blindness
from kbench_otel.verdicts.calls import Calls, Message
from kbench_otel.verdicts.evidence import Evidence
from kbench_otel.verdicts.rules import Origin, Sighting

_BYTES_PER_TRACE, _BYTES_PER_RECORD, _BYTES_PER_SUBJECT = 3500, 350, 100
_MOST_CONVERSATIONS, _LONGEST_ID = 8, 1000
_WAIT_FOR_ROOT = 60 * 10**9
"""By the records' own clock. A trace that goes quiet for as long settles anyway."""


@dataclass(slots=True, repr=False)
class Held:
    """A record that waits, by reference, in case its trace turns out to be about a subject."""

    record: Record
    service_name: str
    size: int
    coverage: Coverage
    message: Message | None
    read_for: frozenset[str] = NOBODY


@dataclass(slots=True, repr=False)
class Trace:
    id: str
    service_name: str
    conversations: tuple[str, ...] = ()
    drill: bool = False
    has_root: bool = False
    has_ended: bool = False
    """Whether its very first span has come, and not only the first of one service."""
    settled: bool = False
    has_tagged_question: bool = False
    """Whether a tag has shown the whole of something that the user typed."""
    hidden_searches: list[int] = field(default_factory=list)
    """When each search ended that did not show what it found, in order."""
    was_asked: dict[tuple[str, str], bool] = field(default_factory=dict)
    """For a secret in a span's user message, whether a span around it shows that the user typed it."""
    compared: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For such a span, how many spans were around it, and how many values in doubt, when those were last searched."""
    origins: dict[str, tuple[Sighting, Origin]] = field(default_factory=dict)
    """For each secret that has been judged, where it entered the trace and where it came from."""
    waits_until: float = math.inf
    end: int = 0
    unjudged_since: float | None = None
    evidence: Evidence = field(default_factory=Evidence)
    held: deque[Held] = field(default_factory=deque)
    held_size: int = 0
    has_lost_text: bool = False
    """Whether records were dropped that a subject who turns up from now on should have been looked for in."""
    caught_up_with: frozenset[str] = NOBODY
    """The subjects for whom all that is held has been read."""
    records: set[int] = field(default_factory=set)
    """Fingerprints, so that a record that is sent twice counts once."""
    parents: dict[str, str] = field(default_factory=dict)
    calls: Calls = field(default_factory=Calls)
    blindness: Blindness = field(default_factory=Blindness)
    subject_services: set[str] = field(default_factory=set)
    leaks: set[tuple[str, Channel]] = field(default_factory=set)
    """The services and channels of the findings that count towards the leak rate."""
    counted: set[tuple[str, str]] = field(default_factory=set)
    counted_for: str = ""
    about: frozenset[str] = NOBODY
    """The subjects for whom `on_subjects` has been called."""

    @property
    def size(self) -> int:
        ids = _BYTES_PER_TRACE + _BYTES_PER_RECORD * len(self.records) + self.evidence.size + self.calls.size
        return ids + _BYTES_PER_SUBJECT * len(self.about) + self.blindness.size + self.held_size

    @property
    def matters(self) -> bool:
        """Whether forgetting it could change what we report."""
        return bool(self.evidence.followed) or self.calls.pending or self.blindness.pending

    @property
    def is_behind(self) -> bool:
        return self.caught_up_with is not self.evidence.followed

    def add(self, record: Record, service_name: str, coverage: Coverage) -> Held:
        self.end = max(self.end, record.end)
        if record.signal == "span":
            self.parents[record.span_id] = record.parent_id
            self.has_root |= record.local_root
            self.has_ended |= not record.parent_id
        self.blindness.add(record, service_name, coverage)
        self.has_tagged_question |= coverage.tag == "user_input" and not (coverage.masked or coverage.cut)
        if coverage.hides_documents:
            insort(self.hidden_searches, record.end)
        if self.end >= self.waits_until:
            self.waits_until = math.inf
            self.evidence.reopen()
        message = self.calls.add(record, coverage) if coverage.is_model else None
        self.held.append(held := Held(record, service_name, record.size, coverage, message))
        self.held_size += held.size
        return held

    def awaits_root(self, sighting: Sighting) -> bool:
        """Whether to hold back its verdict. It is judged again when the trace settles, or the wait has grown long."""
        if waits := not self.settled and self.end < sighting.end + _WAIT_FOR_ROOT:
            self.waits_until = min(self.waits_until, sighting.end + _WAIT_FOR_ROOT)
        return waits

    def sight(self, held: Held, sightings: Sequence[Sighting]) -> None:
        self.evidence.follow(sightings)
        for sighting in held.message.framed(sightings) if held.message else sightings:
            self.evidence.add(sighting)

    def drop_text(self, down_to: int = 0) -> None:
        """The oldest goes first."""
        while self.held_size > down_to:
            self.held_size -= self.held.popleft().size
            self.has_lost_text = True

    def join(self, conversations: Sequence[str]) -> tuple[str, ...]:
        """Returns those that are new to it."""
        before = self.conversations
        if conversations and tuple(conversations) != before:
            joined = dict.fromkeys([*before, *(each[:_LONGEST_ID] for each in conversations)])
            self.conversations = tuple(joined)[:_MOST_CONVERSATIONS]
        return self.conversations[len(before) :]

    def release(self, span_id: str) -> None:
        """Take in the log records of a call that has ended."""
        if span_id in self.calls.held:
            for sighting in self.calls.release(span_id):
                self.evidence.add(sighting)

    def settle(self) -> None:
        """Stop waiting for anything."""
        for span_id in list(self.calls.held):
            self.release(span_id)
        if not self.settled:
            self.evidence.reopen()
        self.settled = True
