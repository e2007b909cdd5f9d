"""The one shape that every entrance gives to a span or a log record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from sys import getsizeof
from typing import Literal, NamedTuple, TypeAlias

Value: TypeAlias = "str | bytes | int | float | bool | Sequence[Value] | Mapping[str, Value] | None"
Attributes: TypeAlias = Mapping[str, Value]

OWN_SCOPE = "kbench_otel.findings"
"""The instrumentation scope of the findings that we send as log records. No entrance makes a record of those."""


_BYTES_PER_RECORD = 1200
_LEAVES = frozenset((str, bytes, int, float, bool, type(None)))


class Event(NamedTuple):
    name: str
    attributes: Attributes


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class Record:
    """A span or a log record. It has no `repr`, since any part of it may hold a secret."""

    signal: Literal["span", "log"] = "span"
    trace_id: str = ""
    """Lower-case hex, like the other ids. Empty for a log record outside any trace."""
    span_id: str = ""
    parent_id: str = ""
    name: str = ""
    """The span's name, or the log record's event name."""
    start: int = 0
    """Nanoseconds since the epoch. A log record starts and ends at its time, or else at its observed time."""
    end: int = 0
    attributes: Attributes = field(default_factory=dict)
    events: Sequence[Event] = ()
    links: Sequence[Attributes] = ()
    status: str = ""
    """The status message."""
    failed: bool = False
    body: Value = None
    resource: Attributes = field(default_factory=dict)
    local_root: bool = False
    """Whether this is a span with no parent, or with its parent in another process."""
    sampled: bool = True
    trace_state: str = ""
    """As in the W3C `tracestate` header."""
    dropped: int = 0
    """How many attributes, events and links the SDK threw away."""
    length_limit: int | None = None
    """The length at which the SDK cuts attribute values, where the entrance knows it."""

    @property
    def service_name(self) -> str:
        return str(self.resource.get("service.name") or "unknown_service")

    @property
    def content(self) -> list[Value]:
        """Every part that can hold text."""
        return [self.name, self.attributes, self.events, self.links, self.status, self.body, self.resource]

    @property
    def size(self) -> int:
        """The bytes that holding it takes. A resource is shared, and is left out."""
        attributes = self.attributes
        pending: list[object] = [self.name, self.status, self.body, *attributes, *attributes.values()]
        pending += (*self.events, *self.links)
        size, opened = _BYTES_PER_RECORD + getsizeof(attributes), set[int]()
        for each in pending:
            if type(each) is str:
                size += each.__sizeof__()  # What getsizeof gives, in a fraction of its time.
                continue
            size += getsizeof(each)
            if type(each) not in _LEAVES and id(each) not in opened:  # A log's body can hold itself.
                opened.add(id(each))
                if isinstance(each, Mapping):
                    pending += (*each, *each.values())
                elif isinstance(each, list | tuple):
                    pending += each
        return size
