"""A record as exporters may have it: the secrets taken out of values of any shape, and the rest left as it was.

`identified` says whose common values count in a record, a `Redaction` finds and replaces them, and `cleaned` checks the
result, withholds what still shows something, and marks the record.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from time import thread_time
from typing import Any, NamedTuple, TypeGuard

from kbench_otel.channels import conversations_of, passages, subjects_of
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher, Matches, Place
from kbench_otel.record import Event, Record, Value
from kbench_otel.redaction.masking import MARKER_START, masked, without_streamed
from kbench_otel.redaction.metadata import AllowList
from kbench_otel.verdicts.memory import Memory

WITHHELD = "[WITHHELD]"
_MARK = "kbench.redacted"
_LONG = 2000


class Cleaned(NamedTuple):
    record: Record
    """The very record that was given, if nothing had to change. Events and links keep their number and order."""
    withheld: bool = False
    """Whether more than the secrets had to go."""


@dataclass(frozen=True)
class Redaction:
    """What has to go from one record: what counts alone, any value of `subjects`, and maybe names.

    Whose entry a value stands in is not asked, so one that is exempt as another person's goes too.
    """

    matcher: Matcher
    subjects: frozenset[str]
    names: bool = False
    deadline: float = math.inf
    """On the thread's CPU clock, so that a busy machine withholds no more than an idle one."""

    def fields(self, matches: Matches) -> set[str]:
        return {shown.field for shown in matches.exposed(self.subjects)}

    def find(self, value: Value) -> Matches:
        self._check_time()
        return self.matcher.find(value, self.subjects)

    def shows(self, value: Value, matches: Matches | None = None) -> bool:
        """Whether anything is there that has to go. `matches` are the value's own, where the caller has them."""
        if matches is None:
            matches = self.find(value)
        return bool(self.fields(matches)) or (self.names and self._names(value, matches.subjects))

    def redacted(self, value: Value) -> Any:
        """Going through one JSON text lets the matcher see keys as context, and a value that is spread over several.

        A long text goes first, and alone: that way a history is the same text as it was a turn ago.
        """
        if not self.shows(value := _with_long_texts(value, lambda text: masked(text, self._locate(text)))):
            return value
        text = _as_json(value)
        places = self._locate(text)
        self._check_time()
        value = _merged(value, json.loads(masked(text, places), object_pairs_hook=list))
        return without_streamed(value, self._locate) if self.shows(value) else value

    def withheld(self, value: Value, key: str = "") -> Any:
        """The value without the smallest parts that still show something."""
        if not self.shows({key: value}):
            return value
        if isinstance(value, Mapping):
            value = _mapping((self.withheld(name), self.withheld(item, str(name))) for name, item in value.items())
        elif _is_list(value):
            value = _like(value, [self.withheld(item, key) for item in value])
        return _blank(value) if self.shows({key: value}) else value

    def _locate(self, text: str) -> list[Place]:
        return self.matcher.locate(text, self.subjects, names=self.names, check=self._check_time)

    def _names(self, value: Value, subjects: frozenset[str]) -> bool:
        """An id identifies a subject too, but is what we call them ourselves, and may stay."""
        if not subjects:
            return False
        text = _as_json(value)
        ids = "|".join(r"[\W_]*".join(re.findall(r"[^\W_]+", subject)) for subject in sorted(subjects, reverse=True))
        if self.matcher.find(re.sub(ids, "", text, flags=re.IGNORECASE)).subjects:
            return True
        return any(place.field == "name" for place in self._locate(text))  # An id can be a part of the name.

    def _check_time(self) -> None:
        if thread_time() > self.deadline:
            raise TimeoutError


def identified(
    record: Record, matches: Matches, matcher: Matcher, tuning: Tuning, memory: Memory[str | int]
) -> frozenset[str]:
    """The subjects of a record, of its trace and of their conversations. The memory learns what the record adds: the
    subjects in its `matches` or in an attribute such as `kbench.subject`, and which conversations its trace is part of.
    """
    tagged = map(matcher.forget_set.subject_id, subjects_of(record, tuning))
    # A conversation's id is as long as its sender likes, and its hash is not.
    facts: set[str | int] = {*matches.subjects, *filter(None, tagged), *map(hash, conversations_of(record))}
    if record.trace_id:
        if facts:
            memory.note(record.trace_id, facts)
        facts.update(memory.recall(record.trace_id))
    subjects = frozenset(fact for fact in facts if isinstance(fact, str))
    conversations = facts - subjects
    for conversation in conversations if subjects else ():
        memory.note(conversation, subjects)
    return subjects.union(map(str, chain.from_iterable(map(memory.recall, conversations))))


def cleaned(
    record: Record, matches: Matches, redaction: Redaction, tuning: Tuning, allow_list: AllowList | None = None
) -> Cleaned:
    """`matches` are what the redaction finds in the record. With an allow-list, the record is stripped first."""
    kept = allow_list.stripped(record) if allow_list else record
    if not (matches and redaction.shows(record.content, matches)):
        return Cleaned(kept)
    content = redaction.redacted(kept.content)
    if withheld := redaction.shows(content):
        content = redaction.withheld(content)
        if redaction.shows(content):
            return Cleaned(emptied(record), withheld=True)
    return Cleaned(marked(_holding(kept, content), _marks(record, matches, redaction, tuning), withheld), withheld)


def emptied(record: Record) -> Record:
    """All that can be exported when nothing can be checked: ids, times, the status code and the service's name."""
    events, links = [(WITHHELD, {})] * len(record.events), [{}] * len(record.links)  # type: ignore[var-annotated]
    content = [record.name and WITHHELD, {}, events, links, "", None, {"service.name": record.service_name}]
    return marked(_holding(record, content), [], withheld=True)


def marked(record: Record, marks: list[str], withheld: bool) -> Record:
    """One key for each fact, since Jaeger cannot search inside an array."""
    keys = [_MARK, *(f"{_MARK}.{mark}" for mark in marks), *[f"{_MARK}.withheld"] * withheld]
    return replace(record, attributes={**record.attributes, **dict.fromkeys(keys, True)})


def _marks(record: Record, matches: Matches, redaction: Redaction, tuning: Tuning) -> list[str]:
    if not (fields := redaction.fields(matches)):
        return ["field.name"]
    placed = [
        (passage.channel, fields & redaction.fields(redaction.find(passage.value)))
        for passage in passages(record, tuning)
        if passage.channel != "other"
    ]
    elsewhere = fields.difference(*(found for _, found in placed))
    channels = {channel for channel, found in [*placed, ("other", elsewhere)] if found}
    return [*(f"channel.{channel}" for channel in sorted(channels)), *(f"field.{field}" for field in sorted(fields))]


def _holding(record: Record, content: Any) -> Record:
    name, attributes, events, links, status, body, resource = content
    events = [Event(*event) for event in events]
    return replace(
        record,
        name=name,
        attributes=attributes,
        events=events,
        links=links,
        status=status,
        body=body,
        resource=resource,
    )


def _with_long_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_long_texts(item, change) for key, item in value.items()}
    if _is_list(value):
        return _like(value, [_with_long_texts(item, change) for item in value])
    return change(value) if isinstance(value, str) and len(value) > _LONG else value


def _blank(value: Value) -> Any:
    """The same shape with nothing in it. What looked like JSON still is."""
    if isinstance(value, Mapping):
        return {key: _blank(item) for key, item in value.items()}
    if _is_list(value):
        return _like(value, list(map(_blank, value)))
    is_json = isinstance(value, str) and value != WITHHELD and value.startswith(("{", "["))
    return json.dumps(WITHHELD) if is_json else WITHHELD


def _as_json(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "surrogateescape")
    return dict(value) if isinstance(value, Mapping) else list(value) if _is_list(value) else str(value)


def _merged(old: Any, new: Any) -> Any:
    """What got no marker is taken from the original, since JSON does not keep every type."""
    if isinstance(old, Mapping):
        pairs = zip(old.items(), new, strict=True)
        return _mapping((_merged(key, name), _merged(item, other)) for (key, item), (name, other) in pairs)
    if _is_list(old):
        return _like(old, [_merged(item, other) for item, other in zip(old, new, strict=True)])
    if not isinstance(new, str) or MARKER_START not in new:
        return old
    return new.encode("utf-8", "surrogateescape") if isinstance(old, bytes | bytearray) else new


def _mapping(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Two keys can turn into the same marker."""
    mapping: dict[str, Value] = {}
    for key, value in pairs:
        mapping[f"{key}#{len(mapping)}" if key in mapping else key] = value
    return mapping


def _like(old: Sequence[Value], items: list[Any]) -> Sequence[Value]:
    """An event has to stay one, since the matcher reads a run of them as a stream."""
    return Event(*items) if isinstance(old, Event) else items if isinstance(old, list) else tuple(items)


def _is_list(value: object) -> TypeGuard[Sequence[Value]]:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)
