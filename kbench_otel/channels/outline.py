"""What a record's keys say of it: its role, its content by slot, and its tags.

The outline is taken of every record, so it goes by keys alone and parses nothing. The contents are the same slots as
JSON-like values, for the few records that are read.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple, TypeGuard

from kbench_otel.channels.conventions import (
    CONVERSATION_IDS,
    EVENTS,
    MODEL_NAMES,
    NO_CALLS,
    SLOTS,
    Role,
    Slot,
    Speaker,
    Step,
    first_of,
    role_of,
    stem_of,
    step_of,
)
from kbench_otel.finding import CHANNELS, KBENCH_CHANNELS, Channel
from kbench_otel.forget_set import Tuning
from kbench_otel.record import Attributes, Event, Record, Value

INBOUND: tuple[Slot, ...] = ("input", "instructions")
_BOOKKEEPING = (".role", ".type", ".id", ".name", ".index", ".finish_reason", ".system")

Unparsed = tuple[Slot, str, str]
"""A slot, the attribute's key or the event's name, and the value as text."""


class Outline(NamedTuple):
    role: Role | None
    """Its attributes usually say. If not, content in its events does."""
    entries: list[Unparsed]
    step: Step | None
    history: "History | None"


def outline(record: Record) -> Outline:
    own = step.slots if (step := step_of(record)) else {}
    entries = _entries_in_attributes(record.attributes, own)
    if record.signal == "log":
        entries += _entries_in_attributes(record.body, own) if isinstance(record.body, Mapping) else []
        entries += _entries_in_event(_event_name(record), record.attributes if record.body is None else record.body)
    if "events" in record.attributes and (listed := _listed_events(record)):
        entries += _entries_in_event("gen_ai.user.message", listed) + _entries_in_event("gen_ai.choice", listed)
    for name, attributes in record.events:
        entries += _entries_in_event(name, attributes.get("gen_ai.event.content", attributes))
        entries += _entries_in_attributes(attributes, own)
    role = step.role if step else role_of(record.attributes, record.name)
    if role == "model" and not entries and record.name in NO_CALLS:
        role = "wrapper"
    if role is None and entries and (record.signal == "log" or any(map(_has_content, record.events))):
        role = "retriever" if any(slot == "documents" for slot, _, _ in entries) else "model"
    return Outline(role, entries, step, _history_in(entries) if role == "model" else None)


def _listed_events(record: Record) -> str | None:
    """Pydantic AI and Logfire used to put a call's events into one attribute."""
    text = record.attributes.get("events")
    return text if isinstance(text, str) and '"event.name"' in text else None


def _event_name(log: Record) -> str:
    """Log records had the name in an attribute before they had a field for it."""
    return log.name or str(log.attributes.get("event.name", ""))


def _has_content(event: Event) -> bool:
    return event.name in EVENTS or not SLOTS.keys().isdisjoint(event.attributes)


def _entries_in_attributes(attributes: Attributes, own: Mapping[str, Slot]) -> list[Unparsed]:
    entries = []
    for key, value in attributes.items():
        if slot := (own and own.get(key)) or _slot_of(key):
            entries.append((slot, key, value if type(value) is str else _text(value)))
    return entries


def _entries_in_event(name: str, body: Value) -> list[Unparsed]:
    return [(EVENTS[name][0], name, _text(body))] if name in EVENTS else []


@lru_cache(maxsize=4096)
def _slot_of(key: object) -> Slot | None:
    if not isinstance(key, str):  # A log's body can be any mapping.
        return None
    if key in SLOTS:
        return SLOTS[key]
    return None if key.endswith(_BOOKKEEPING) else SLOTS.get(stem_of(key))


def _text(value: Value) -> str:
    if isinstance(value, str):
        return value
    try:
        return repr(dict(value) if isinstance(value, Mapping) else value)
    except RecursionError:
        return "..."


# What single attributes, and the tuning file, say of a record as a whole.


_TAGS = {name.lower(): channel for name, channel in KBENCH_CHANNELS.items()}
_TAGS |= {channel: channel for channel in CHANNELS if channel != "combined"}


def tag_of(record: Record, tuning: Tuning) -> Channel | None:
    """The channel that the user has given to the record's text. A program's event for a prompt says as much."""
    if (tag := record.attributes.get("kbench.channel")) and (channel := _TAGS.get(str(tag).strip().lower())):
        return channel
    if record.signal == "log" and (step := step_of(record)) and step.begins == "turn":
        return None if step.slots.keys().isdisjoint(record.attributes) else "user_input"
    if tuning.span_channels:
        return tuned(record.name, tuning.span_channels) or tuned(_graph_node(record), tuning.span_channels)
    return None


def tuned(name: str | None, patterns: Mapping[str, Channel]) -> Channel | None:
    return next((channel for pattern, channel in patterns.items() if name and fnmatchcase(name, pattern)), None)


def subjects_of(record: Record, tuning: Tuning) -> list[str]:
    """The ids that the record declares itself to be about."""
    subjects: list[str] = []
    for key in ("kbench.subject", *tuning.subject_attributes):
        if key in record.attributes:
            listed = parsed(value := record.attributes[key])  # Jaeger and Zipkin keep a list as JSON text.
            subjects += map(str, listed if is_list(listed) else [value])
    return subjects


def conversations_of(record: Record) -> list[str]:
    """A session can hold several conversations, and either joins its traces.

    A resource's id stands in only for a log record's: a server's may cover the requests of all its users.
    """
    own = _conversations_in(record.attributes)
    return own if own or record.signal == "span" else _conversations_in(record.resource)


def _conversations_in(attributes: Attributes) -> list[str]:
    return [str(given) for given in map(attributes.get, CONVERSATION_IDS) if given and isinstance(given, (str, int))]


def model_of(record: Record) -> str | None:
    if model := first_of(record.attributes, MODEL_NAMES):
        return model
    return first_of(record.attributes, [step.name]) if (step := step_of(record)) and step.role == "model" else None


def _graph_node(record: Record) -> str | None:
    """The LangGraph node that a span ran in. Its model call is what produces a node's text, and ends first."""
    if isinstance(metadata := parsed(record.attributes.get("metadata")), Mapping):
        return first_of(metadata, ["langgraph_node"])
    return first_of(record.attributes, ["traceloop.association.properties.langgraph_node", "metadata.langgraph_node"])


# The same slots, parsed.


_MAX_PARSED = 4_000_000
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
    slots = {**SLOTS, **step.slots} if (step := step_of(record)) else SLOTS
    found = list(_contents_in_attributes(record.attributes, "", slots))
    if record.signal == "log":
        found += _contents_in_event(
            _event_name(record), record.attributes if record.body is None else record.body, "body"
        )
        found += _contents_in_attributes(record.body, "body.", slots) if isinstance(record.body, Mapping) else []
    if is_list(listed := parsed(_listed_events(record))):
        for event in listed:
            found += (
                _contents_in_event(str(event.get("event.name")), event, "events") if isinstance(event, Mapping) else ()
            )
    for name, attributes in record.events:
        found += _contents_in_event(name, attributes, f"events.{name}")
        found += _contents_in_attributes(attributes, f"events.{name}.", slots)
    if step and step.roles_as_keys:
        return [content._replace(value=_with_roles(content.value)) for content in found]
    return found


def _with_roles(value: Value) -> Value:
    """Messages such as `{"user": "Hi"}`, each of which may be JSON text, in the usual form. Else the value as it is."""
    messages: list[Value] = []
    for item in map(parsed, value if is_list(value) else [value]):
        if not isinstance(item, Mapping) or len(item) != 1:
            return value
        [(key, said)] = item.items()
        messages.append({"role": "assistant", "tool_calls": said} if key == "tools" else {"role": key, "content": said})
    return messages


def is_list(value: Value) -> TypeGuard[Sequence[Value]]:
    return isinstance(value, (list, tuple))


def parsed(value: Value) -> Value:
    """The value inside a JSON string; anything else, cut JSON included, as it is."""
    if isinstance(value, str) and len(value) <= _MAX_PARSED and value[:20].lstrip().startswith(("{", "[", '"')):
        try:
            inside: Value = _DECODER.decode(value)
        except (ValueError, RecursionError):
            return value
        return inside
    return value


def _contents_in_event(name: str, body: Value, location: str) -> Iterator[Content]:
    if name in EVENTS:
        slot, speaker = EVENTS[name]
        if isinstance(body, Mapping):
            body = body.get("gen_ai.event.content", body)
        yield Content(location, slot, parsed(body), speaker)


def _contents_in_attributes(attributes: Attributes, prefix: str, slots: Mapping[str, Slot]) -> Iterator[Content]:
    flattened: dict[str, dict[str, Value]] = {}
    for key, value in attributes.items():
        if (stem := stem_of(str(key))) not in slots:
            continue
        if key == stem:
            # Instructions are context as a whole, and as text the matcher has seen them before.
            yield Content(prefix + key, slots[key], value if slots[key] == "instructions" else parsed(value))
        else:
            flattened.setdefault(stem, {})[key[len(stem) + 1 :]] = value
    for stem, leaves in flattened.items():
        yield Content(prefix + stem, slots[stem], _nested(leaves), flattened=True)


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


# An agent sends its whole history with each model call: the last call's input, the reply to it, and what came next.


_SHORTEST_HISTORY = 400
_REPLIES = ('}, {"role": "assistant"', '},{"role":"assistant"', '}, {"role": "model"', '},{"role":"model"')
"""From a reply on, a list of messages means the same with or without those before it."""


class History(NamedTuple):
    """A model call's list of messages."""

    key: str
    text: str
    seam: int
    """Where the messages before the last reply end, or 0."""
    name: int
    earlier: int
    """The name that it had in the call before."""

    def news(self, record: Record) -> Record:
        """The record without what that call had."""
        return replace(record, attributes={**record.attributes, self.key: "[" + self.text[self.seam + 1 :].lstrip()})


def _history_in(entries: Sequence[Unparsed]) -> History | None:
    for slot, key, text in entries:
        if slot == "input" and len(text) > _SHORTEST_HISTORY and text.startswith("[{"):
            for reply in _REPLIES:
                if seam := text.rfind(reply) + 1:
                    break
            return History(key, text, seam, hash(text[:-1]), hash(text[:seam]))
    return None


def history_of(record: Record, outline: Outline) -> History | None:
    """Only one that is an attribute of the record can give way to its news."""
    history = outline.history
    return history if history and record.attributes.get(history.key) is history.text else None
