"""Clean one OTLP request, in the form of parsed JSON, in place."""

import math
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from kbench_otel.attach.otlp import Request
from kbench_otel.attach.otlp.fields import attributes_of
from kbench_otel.attach.otlp.from_json import Object, pairs_of
from kbench_otel.errors import InputError
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher
from kbench_otel.record import OWN_SCOPE, Attributes, Record, Value
from kbench_otel.redaction.records import Cleaned, cleaned, emptied
from kbench_otel.redaction.subjects import Identified, subjects_in
from kbench_otel.redaction.values import Redaction

_LEVELS = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))
_SCALARS = {bool: "boolValue", str: "stringValue"}


@dataclass
class RequestCleaner:
    """Every request is to be shown to `learn` before any is cleaned, so that their order does not matter."""

    matcher: Matcher
    tuning: Tuning
    names: bool
    identified: Identified = field(default_factory=lambda: Identified(limit=math.inf))
    counts: Counter[str] = field(default_factory=Counter)
    """How many parts were `redacted`, `withheld` and `left out`."""

    def learn(self, request: Request) -> None:
        for record in request.records(lambda problem: None):
            self.identified.learn(record, self._subjects_in(record))

    def clean(self, message: Object) -> Object:
        sound = {id(item): record for item, record in Request(message).entries(self.leave_out)}
        for resources, scopes, items in _LEVELS:
            for group in _members(message, resources):
                subjects: set[str] = set()
                for scoped in _members(group, scopes):
                    if items == "spans" or _object(scoped, "scope").get("name") != OWN_SCOPE:
                        subjects |= self._items(_members(scoped, items), sound)
                holders = [_object(group, "resource"), *(_object(it, "scope") for it in _members(group, scopes))]
                for holder in holders:
                    self._shared(holder, Redaction(self.matcher, frozenset(subjects), self.names))
        return self._rest(message)

    def leave_out(self, problem: object) -> None:
        self.counts["left out"] += 1

    def _items(self, items: list[Object], sound: Mapping[int, Record]) -> set[str]:
        """A span that could not be read has not been scanned, so it is not copied. Gives the subjects identified."""
        items[:] = [item for item in items if id(item) in sound]
        everyone: set[str] = set()
        for item in items:
            record = sound[id(item)]
            everyone |= (subjects := self._subjects_in(record) | self.identified.recall(record))
            clean, withheld = self._cleaned(record, Redaction(self.matcher, frozenset(subjects), self.names))
            if clean is not record:
                self.counts["withheld" if withheld else "redacted"] += 1
                _rewrite(item, record, clean)
        return everyone

    def _cleaned(self, record: Record, redaction: Redaction) -> Cleaned:
        try:
            return cleaned(record, redaction.find(record.content), redaction, self.tuning)
        except (RecursionError, ValueError):
            return Cleaned(emptied(record), withheld=True)

    def _shared(self, holder: Object, redaction: Redaction) -> None:
        """A resource or a scope."""
        try:
            if redaction.shows(old := attributes_of(pairs_of(holder))):
                _set_attributes(holder, old, redaction.withheld(redaction.redacted(old)))
                self.counts["redacted"] += 1
        except (InputError, RecursionError, ValueError) as error:
            holder.pop("attributes", None)
            self.leave_out(error)

    def _rest(self, message: Object) -> Object:
        """Metrics, tracestate and unknown fields are part of no record, so only what counts alone is found there."""
        redaction = Redaction(self.matcher, frozenset(), self.names)
        try:
            if not redaction.shows(message):
                return message
            if not redaction.shows(clean := redaction.redacted(message)):
                self.counts["redacted"] += 1
                return clean  # type: ignore[no-any-return]
        except (RecursionError, ValueError):
            pass
        self.leave_out(None)
        return {}

    def _subjects_in(self, record: Record) -> set[str]:
        return subjects_in(record, self.matcher.find(record.content), self.matcher, self.tuning)


def _rewrite(item: Object, old: Record, new: Record) -> None:
    _set_attributes(item, old.attributes, new.attributes)
    if new.name != old.name:
        item["name" if old.signal == "span" else _spelt(item, "eventName")] = new.name
    if new.status != old.status:
        item["status"]["message"] = new.status
    if new.body != old.body:
        item["body"] = _any_value(new.body)
    for event, before, after in zip(item.get("events") or (), old.events, new.events, strict=False):
        event["name"] = after.name
        _set_attributes(event, before.attributes, after.attributes)
    for link, was, now in zip(item.get("links") or (), old.links, new.links, strict=False):
        _set_attributes(link, was, now)


def _set_attributes(holder: Object, old: Attributes, new: Attributes) -> None:
    """An attribute that did not change stays as it was written."""
    if new != old:
        written = {pair.get("key"): pair for pair in holder.get("attributes") or ()}
        holder["attributes"] = [
            written[key] if key in written and old[key] == value else _pair(key, value) for key, value in new.items()
        ]


def _pair(key: str, value: Value) -> Object:
    return {"key": key, "value": _any_value(value)}


def _any_value(value: Value) -> Object:
    if isinstance(value, bool | str):
        return {_SCALARS[type(value)]: value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    if isinstance(value, float):
        return {
            "doubleValue": value
            if math.isfinite(value)
            else str(value).replace("inf", "Infinity").replace("nan", "NaN")
        }
    if isinstance(value, bytes):
        return {"bytesValue": b64encode(value).decode()}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": [_pair(*pair) for pair in value.items()]}}
    return {} if value is None else {"arrayValue": {"values": list(map(_any_value, value))}}


def _members(owner: Object, name: str) -> list[Object]:
    """The list itself, to be edited. Whatever stands there and is not a list of objects is broken, and goes."""
    if (members := owner.get(key := _spelt(owner, name))) is None:
        return []
    owner[key] = sound = [it for it in members if isinstance(it, dict)] if isinstance(members, list) else []
    return sound


def _object(owner: Object, name: str) -> Object:
    if not isinstance(owner.get(name), dict | None):
        del owner[name]
    return owner.get(name) or {}


def _spelt(owner: Object, name: str) -> str:
    return name if owner.get(name) is not None else re.sub("[A-Z]", r"_\g<0>", name).lower()
