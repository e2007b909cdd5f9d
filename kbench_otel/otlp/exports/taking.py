"""How a reader takes an export apart.

It removes from the parsed JSON what it understands, and only if that has the type that it expects. All that is left
goes into the record as well. So a field that is new, odd or broken may cost the right channel, and never the finding.
"""

import hashlib
import json
import re
from base64 import b64decode
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any, TypeVar

from kbench_otel.otlp.fields import Object, distinct, snake_case
from kbench_otel.record import Attributes, Value

_T = TypeVar("_T", str, int, list[Any], Object)

TRACE_DIGITS, SPAN_DIGITS = 32, 16
_HEX = re.compile(r"(?:0x)?([0-9a-f]{1,32})|([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.IGNORECASE)
_BASE64 = re.compile(r"[\w+/-]{11}=|[\w+/-]{22}==", re.ASCII)
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:\.(\d{1,9}))? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?", re.ASCII)
_NUMBER = re.compile(r"\d{1,19}", re.ASCII)
_COUNT = re.compile(r"(\d{1,12})(?:\.\d+)?", re.ASCII)
_EARLIEST, _LATEST = 10**17, 2**63
"""In nanoseconds: 1973 and 2262. They are less than a thousandfold apart, so a time's size tells its unit."""
_FIELD_NAME = re.compile("[A-Za-z_]+")
_ENTRIES = ("server", "consumer", "span_kind_server", "span_kind_consumer", "spankind.server", "spankind.consumer")


def key_of(owner: Object, *names: str) -> str:
    """The first of these that has a value, in camelCase or in snake_case."""
    for name in names:
        for key in (name, snake_case(name)):
            if owner.get(key) is not None:
                return key
    return names[0]


def has(owner: Object, *names: str) -> bool:
    return all(name in owner or snake_case(name) in owner for name in names)


def take(owner: Object, kind: type[_T], *names: str) -> _T:
    key = key_of(owner, *names)
    value: _T = owner.pop(key) if isinstance(owner.get(key), kind) else kind()
    return value


def part(owner: Object, *names: str) -> Object:
    """An inner object. It stays where it is, so what is not taken from it is among the owner's rest."""
    inner = owner.get(key_of(owner, *names))
    return inner if isinstance(inner, dict) else {}


def parts(owner: Object, *names: str) -> list[Object]:
    """The objects of an inner list, which also stay where they are."""
    inner = owner.get(key_of(owner, *names))
    return [each for each in inner if isinstance(each, dict)] if isinstance(inner, list) else []


def take_rest(owner: Object, prefix: str = "") -> Object:
    rest = {prefix + key: value for key, value in (_pruned(owner) or {}).items()}
    owner.clear()
    return rest


def _pruned(value: Any) -> Any:
    """Without the shells that taking leaves behind. A key that is more than a field's name may be data, and stays."""
    if isinstance(value, list):
        return [kept for item in value if (kept := _pruned(item))]
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item)) or not _FIELD_NAME.fullmatch(key)}
    return value


def joined(*groups: Attributes) -> Object:
    """Where two have different values for one key, the later has the key, and the other is kept too."""
    return distinct([pair for group in groups for pair in group.items()])


def given(attributes: Attributes) -> Object:
    return {key: value for key, value in attributes.items() if value not in (None, "")}


def merged(earlier: Object, later: Object) -> Object:
    """Two accounts of one span, as one. Both are used up."""
    news = {key: value for key, value in given(later).items() if value not in ({}, []) or not earlier.get(key)}
    both = joined({key: value for key, value in earlier.items() if news.get(key) != value}, news)
    earlier.clear()
    later.clear()
    return both


def take_pairs(pairs: Iterable[Object], read: Callable[[Any], Value] = lambda value: value) -> Object:
    """Attributes that are written as a list, each with its `key` and `value`."""
    taken = []
    for pair in pairs:
        if pair.get("type") in ("string", "bool", "int64", "float64", "binary"):
            del pair["type"]
        taken.append((take(pair, str, "key"), read(pair.pop("value", None))))
    return distinct(taken)


# Ids


def take_id(owner: Object, digits: int, *names: str) -> str:
    """In lower-case hex, from hex of any length, a UUID, base64 or a number. Other text is hashed, and not taken."""
    written = owner.get(key := key_of(owner, *names))
    if (found := _hex(written)) is None:
        return hashed_id(written, digits) if written and isinstance(written, str) else ""
    del owner[key]
    # The start of a UUID may be a time, which neighbours share.
    return found[-digits:].zfill(digits) if found.strip("0") else ""


def _hex(written: object) -> str | None:
    if type(written) is int and written >= 0:
        return f"{written:x}"
    if not isinstance(written, str):
        return None
    if found := _HEX.fullmatch(written):
        return (found[1] or found[2]).replace("-", "").lower()
    return b64decode(written, altchars="-_").hex() if _BASE64.fullmatch(written) else None


def hashed_id(text: str, digits: int) -> str:
    """An id that an application chose may be made of a name, and must not reach a finding."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:digits]


def is_entry(kind: object) -> bool:
    """Whether a span of this kind has its parent in another process. Only OTLP has a flag for that."""
    return str(kind).lower() in _ENTRIES


# Times and counts


def take_time(owner: Object, *names: str) -> int:
    """In nanoseconds, from ISO 8601 or a number in any unit. A time with no zone is in UTC."""
    key = key_of(owner, *names)
    with suppress(ValueError, OverflowError):
        if _EARLIEST <= (time := _nanoseconds(owner.get(key))) < _LATEST:
            del owner[key]
            return time
    return 0


def _nanoseconds(written: object) -> int:
    if isinstance(written, str) and (found := _ISO_TIME.fullmatch(written)):
        seconds, fraction, hours, minutes = found.groups("")
        moment = datetime.fromisoformat(seconds + (hours and f"{hours}:{minutes or '00'}"))
        return int(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()) * 10**9 + int(f"{fraction:0<9}")
    number = int(written) if isinstance(written, str) and _NUMBER.fullmatch(written) else written
    if not isinstance(number, int | float):
        return 0
    return next((int(number * unit) for unit in (1, 10**3, 10**6, 10**9) if number * unit >= _EARLIEST), 0)


def take_count(owner: Object, *names: str) -> int:
    key = key_of(owner, *names)
    written = owner.get(key)
    if found := _COUNT.fullmatch(str(written)):
        del owner[key]
    return int(found[1]) if found else 0


# JSON in strings


def as_text(value: Value) -> str | None:
    """Content as an attribute holds it: plain text, or JSON that is encoded once."""
    while isinstance(value, str) and value.startswith('"') and (inside := unquoted(value)) is not value:
        value = inside
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def unquoted(value: Any) -> Any:
    """What a string holds, if that is JSON."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError):
            return json.loads(value, strict=False)
    return value


def opened_part(owner: Object, name: str) -> Object:
    """Like `part`, for an object that may be written as JSON in a string."""
    if isinstance(owner.get(key := key_of(owner, name)), str):
        owner[key] = unquoted(as_text(owner[key]))
    return part(owner, name)


def take_metadata(metadata: Object) -> Object:
    """What an application said of a run, under the attributes that it would have used on a span."""
    tags = {key: metadata.pop(key) for key in list(metadata) if key.startswith("kbench.")}
    thread = metadata.get(key_of(metadata, "threadId", "sessionId", "conversationId"))
    return given({**tags, "gen_ai.conversation.id": thread, "metadata": take_rest(metadata) or None})
