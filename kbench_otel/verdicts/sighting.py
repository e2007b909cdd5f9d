"""A secret in a passage, with its channel: all that is kept of a record once its text is gone."""

from typing import NamedTuple

from kbench_otel.finding import Channel
from kbench_otel.matching import Shown

BYTES_PER_SIGHTING = 900


class Sighting(NamedTuple):
    shown: Shown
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
    location: str
    service_name: str
    instance: str | None
    model: str | None
    tool: str | None
    document: str | None
    sampled: bool
    disowned: bool = False
    """Whether the value is taken for a housemate's or a namesake's."""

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
