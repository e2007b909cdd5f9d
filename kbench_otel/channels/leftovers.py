"""What a record holds beside its passages, so that no text has to be searched twice and none is lost."""

from collections.abc import Sequence, Set
from dataclasses import replace

from kbench_otel.channels.contents import Content
from kbench_otel.channels.messages import MAX_DEPTH
from kbench_otel.channels.passage import Passage
from kbench_otel.matching.decoding.chunks import may_hold_chunks
from kbench_otel.matching.slices import SLICE
from kbench_otel.record import Record, Value

_FRAME = frozenset(
    ("role", "system", "user", "assistant", "tool", "parts", "type", "text", "content", "finish_reason", "stop")
) | {"tool_call", "tool_call_response", "response"}
"""The words that hold messages together, and say nothing."""


def leftovers(record: Record, found: Sequence[Content], told: Sequence[Passage]) -> Record:
    """An output that may be the chunks of a stream stays whole."""
    taken = {id(passage.value) for passage in told}
    rest: dict[str, Value] = {}
    for location, slot, value, *_ in found:
        if not isinstance(written := record.attributes.get(location), str):
            continue
        if id(written) in taken:
            rest[location] = None
        elif slot == "input" or (len(written) < SLICE and not may_hold_chunks(written)):
            rest[location] = _rest(value, taken, 0)
    return replace(record, attributes={**record.attributes, **rest}) if rest else record


def _rest(node: Value, taken: Set[int], depth: int) -> Value:
    if id(node) in taken:
        return None
    if isinstance(node, str):
        return None if node in _FRAME else node
    if isinstance(node, list) and depth <= MAX_DEPTH:
        return [rest for item in node if (rest := _rest(item, taken, depth + 1))]
    if isinstance(node, dict) and depth <= MAX_DEPTH:
        return {key: rest for key, item in node.items() if (rest := _rest(item, taken, depth + 1)) or key not in _FRAME}
    return node
