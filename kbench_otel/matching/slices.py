"""Long text in slices, so that no call into C keeps the other threads waiting."""

from collections.abc import Iterator
from typing import NamedTuple

from kbench_otel.matching.decoding.chunks import begins_like_chunks, in_objects, may_hold_chunks
from kbench_otel.matching.decoding.view import View

SLICE = 64 * 1024
OBJECT_END, LAST_OBJECT_END = "},", "}]"
"""No value runs on past the end of a JSON object, so text can be cut here with no overlap."""

_MARGIN = 4096
_NEAR_THE_EDGE = 512
_STREAM_WINDOW, _STREAM_OVERLAP = 128 * 1024, 16 * 1024


class Slice(NamedTuple):
    """`start:end` of a text, of which `low:high` is its own. The rest is there to be read as context."""

    start: int
    low: int
    high: int
    end: int

    @property
    def has_margins(self) -> bool:
        return self.start < self.low or self.high < self.end

    def owns(self, view: View, start: int, end: int) -> bool:
        """A hit at the very edge may be the stump of something longer. The next slice sees it whole."""
        if not self.has_margins or _NEAR_THE_EDGE < start < end < len(view.text) - _NEAR_THE_EDGE:
            return True
        return any(self.low <= self.start + low < self.high for low, _ in view.origin(start, end))


def slices(text: str) -> Iterator[Slice]:
    start = low = 0
    while len(text) - low > SLICE:
        cut = text.rfind(OBJECT_END, low + SLICE // 2, low + SLICE)
        high, margin = (cut + len(OBJECT_END), 0) if cut >= 0 else (low + SLICE, _MARGIN)
        yield Slice(start, low, high, high + margin)
        start, low = high - margin, high
    yield Slice(start, low, len(text), len(text))


def streams(text: str) -> Iterator[View]:
    """What the delta objects in a text join up to. They are joined before the text is cut at their ends."""
    whole = View(text)
    for start in range(0, max(len(text) - _STREAM_OVERLAP, 1), _STREAM_WINDOW - _STREAM_OVERLAP):
        window = whole.joined([(start, min(start + _STREAM_WINDOW, len(text)))])
        if may_hold_chunks(window.text) or begins_like_chunks(text):
            yield from in_objects(window)
