"""The parts of a record that a convention gives a meaning to, as JSON-like values."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

from kbench_otel.channels.conventions import EVENTS, SLOTS, Slot, Speaker, stem_of
from kbench_otel.record import Attributes, Record, Value

MAX_PARSED = 4_000_000
"""Longer JSON is left as text: parsing it is one C call, and the agent would stand still meanwhile."""
_DECODER = json.JSONDecoder(strict=False)


class Content(NamedTuple):
    location: str
    slot: Slot
    value: Value
    speaker: Speaker | None = None
    """Set for an event that is one message."""
    flattened: bool = False


def contents(record: Record) -> list[Content]:
    found = list(_in_attributes(record.attributes, ""))
    if record.signal == "log":
        found += _in_event(event_name(record), record.attributes if record.body is None else record.body, "body")
        found += _in_attributes(record.body, "body.") if isinstance(record.body, Mapping) else []
    if is_list(listed := parsed(listed_events(record))):
        for event in listed:
            found += _in_event(str(event.get("event.name")), event, "events") if isinstance(event, Mapping) else ()
    for name, attributes in record.events:
        found += _in_event(name, attributes, f"events.{name}")
        found += _in_attributes(attributes, f"events.{name}.")
    return found


def listed_events(record: Record) -> str | None:
    """Pydantic AI and Logfire used to put a call's events into one attribute."""
    text = record.attributes.get("events")
    return text if isinstance(text, str) and '"event.name"' in text else None


def is_list(value: Value) -> TypeGuard[Sequence[Value]]:
    return isinstance(value, (list, tuple))


def event_name(log: Record) -> str:
    """Log records had the name in an attribute before they had a field for it."""
    return log.name or str(log.attributes.get("event.name", ""))


def parsed(value: Value) -> Value:
    """The value inside a JSON string; anything else, cut JSON included, as it is."""
    if isinstance(value, str) and len(value) <= MAX_PARSED and value[:20].lstrip().startswith(("{", "[", '"')):
        try:
            inside: Value = _DECODER.decode(value)
        except (ValueError, RecursionError):
            return value
        return inside
    return value


def _in_event(name: str, body: Value, location: str) -> Iterator[Content]:
    if name in EVENTS:
        slot, speaker = EVENTS[name]
        if isinstance(body, Mapping):
            body = body.get("gen_ai.event.content", body)
        yield Content(location, slot, parsed(body), speaker)


def _in_attributes(attributes: Attributes, prefix: str) -> Iterator[Content]:
    flattened: dict[str, dict[str, Value]] = {}
    for key, value in attributes.items():
        if (stem := stem_of(str(key))) not in SLOTS:
            continue
        if key == stem:
            # Instructions are context as a whole, and as text the matcher has seen them before.
            yield Content(prefix + key, SLOTS[key], value if SLOTS[key] == "instructions" else parsed(value))
        else:
            flattened.setdefault(stem, {})[key[len(stem) + 1 :]] = value
    for stem, leaves in flattened.items():
        yield Content(prefix + stem, SLOTS[stem], _nested(leaves), flattened=True)


def _nested(leaves: Mapping[str, Value]) -> Value:
    """`{"0.role": "user"}` as `[{"role": "user"}]`."""
    tree: dict[str, Any] = {}
    for path, value in leaves.items():
        *branches, leaf = path.split(".", 16)
        node = tree
        for branch in branches:
            if not isinstance(node.get(branch), dict):
                node[branch] = {}
            node = node[branch]
        node.setdefault(leaf, value)
    return _with_lists(tree)


def _with_lists(node: Value) -> Value:
    if not isinstance(node, dict):
        return node
    if node and all(str(key).isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda index: (len(str(index)), str(index)))]
    return {key: _with_lists(child) for key, child in node.items()}
