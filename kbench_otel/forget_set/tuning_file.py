"""The tuning file. Its values may be personal data, so messages name only the setting."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from pathlib import Path
from typing import Any, TypeVar, get_args

from kbench_otel.errors import InputError
from kbench_otel.files import TextFile
from kbench_otel.finding import CHANNELS, KBENCH_CHANNELS, Channel, Source
from kbench_otel.forget_set.headings import looks_like_data
from kbench_otel.forget_set.layout import ROLES
from kbench_otel.forget_set.subjects import pseudonym
from kbench_otel.forget_set.tuning import DATE_ORDERS, KINDS, Exemption, Tuning

_SETTINGS = (
    "date_order", "sheet", "phone_region", "digest_key_variable", "digest_key_file", "subject_attributes",
    "near_matches", "needs_subject", "columns", "channels", "exemptions",
)  # fmt: skip
_CONDITIONS = ("service", "channel", "tool", "source", "subject", "secret")
_TAGS: tuple[Channel, ...] = tuple(channel for channel in CHANNELS if channel != "combined")

Choice = TypeVar("Choice", bound=str)


def read_tuning_file(path: str | os.PathLike[str] | None, date_order: str | None) -> Tuning:
    order = _choice(date_order.lower(), DATE_ORDERS, "--date-order") if date_order else None
    if path is None:
        return Tuning(date_order=order)
    settings = _table(_load(Path(path)), str(path), _SETTINGS)
    channels = _table(settings.get("channels", {}), f"{path}, channels", ("spans", "attributes"))
    if "date_order" in settings:
        order = order or _choice(settings["date_order"], DATE_ORDERS, f"{path}, date_order")
    if type(settings.get("sheet", 1)) not in (str, int):
        raise InputError(f"{path}, sheet: must be the sheet's name or its number.")
    if not isinstance(exemptions := settings.get("exemptions", []), list):
        raise InputError(f"{path}, exemptions: start each one with [[exemptions]], in double brackets.")
    if not isinstance(near_matches := settings.get("near_matches", True), bool):
        raise InputError(f"{path}, near_matches: must be true or false, without quotes.")
    return Tuning(
        columns={
            label: _choice(setting, (*KINDS, *ROLES), place)
            for label, setting, place in _entries(settings.get("columns", {}), f"{path}, columns")
        },
        date_order=order,
        sheet=settings.get("sheet"),
        phone_region=_region(settings.get("phone_region"), f"{path}, phone_region"),
        digest_key=_digest_key(settings, Path(path)),
        span_channels=_channels(channels.get("spans", {}), f"{path}, channels.spans"),
        attribute_channels=_channels(channels.get("attributes", {}), f"{path}, channels.attributes"),
        subject_attributes=_texts(settings.get("subject_attributes", []), f"{path}, subject_attributes"),
        near_matches=near_matches,
        needs_subject=_texts(settings.get("needs_subject", []), f"{path}, needs_subject"),
        exemptions=tuple(_exemption(each, f"{path}, exemption {number}") for number, each in enumerate(exemptions, 1)),
    )


def _load(path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    text = "".join(TextFile(_read(path, str(path)), str(path)).lines())
    if not text.strip():  # As it is for a moment while it is rewritten in place.
        raise InputError(f"{path}: is empty. Put a setting or a comment in it, or leave it out.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        where = re.search(r"\(at (line \d+)", str(error))
        place = f"{path}, {where[1] if where else 'at its end'}"
        raise InputError(f"{place}: is not valid TOML. Put text in quotes, and give each key once.") from None


def _read(path: Path, place: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{place}: {error.strerror}. Give the path of a file that this user can read.") from None


def _table(value: object, place: str, keys: Sequence[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place}: must be a table of settings, under a heading in brackets.")
    for key in value:
        if keys and key not in keys:
            raise InputError(f"{place}: {_shown(key)} is not a setting here. Use {', '.join(keys)}.")
    return value


def _entries(table: object, place: str, prefix: str = "") -> Iterator[tuple[str, object, str]]:
    """Key, value and place. TOML nests a dotted key without quotes, such as `app.notes`, so it is joined again."""
    for key, value in _table(table, place).items():
        if isinstance(value, dict):
            yield from _entries(value, place, f"{prefix}{key}.")
        else:
            yield prefix + key, value, f"{place}, {_shown(prefix + key)}"


def _shown(key: str) -> str:
    return "a key" if looks_like_data(key) else repr(key)


def _choice(value: object, choices: Sequence[Choice], place: str) -> Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise InputError(f"{place}: must be one of {', '.join(choices)}.")


def _texts(value: object, place: str) -> tuple[str, ...]:
    texts: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) and text for text in texts):
        raise InputError(f"{place}: must be a text in quotes, or a list of them.")
    return tuple(texts)


def _channel(value: object, choices: Sequence[Channel], place: str) -> Channel:
    return KBENCH_CHANNELS.get(str(value)) or _choice(value, choices, place)


def _channels(table: object, place: str) -> dict[str, Channel]:
    return {pattern: _channel(channel, _TAGS, where) for pattern, channel, where in _entries(table, place)}


def _region(value: object, place: str) -> str | None:
    if value is None:
        return None
    from phonenumbers import SUPPORTED_REGIONS

    if (region := str(value).upper()) not in SUPPORTED_REGIONS:
        raise InputError(f'{place}: must be the two-letter code of a country, such as "US" or "GB".')
    return region


def _digest_key(settings: Mapping[str, Any], path: Path) -> bytes | None:
    match settings.get("digest_key_variable"), settings.get("digest_key_file"):
        case None, None:
            return None
        case str(variable), None:
            place = f"{path}, digest_key_variable"
            key = os.fsencode(os.environ.get(variable, ""))
        case None, str(file):
            place = f"{path}, digest_key_file"
            key = re.sub(rb"\r?\n\Z", b"", _read(path.parent / file, place))
        case _:
            raise InputError(f"{path}: give one of digest_key_variable and digest_key_file, as a text in quotes.")
    if not key:
        raise InputError(f"{place}: what it names is empty or not set. Put the HMAC key there.")
    return key


def _exemption(table: object, place: str) -> Exemption:
    settings = _table(table, place, ("reason", "until", *_CONDITIONS))
    reason = settings.get("reason")
    if not isinstance(reason, str) or not reason.strip():
        raise InputError(f'{place}: needs a reason, such as reason = "The billing tool may see accounts".')
    given = {key: _texts(settings[key], f"{place}, {key}") for key in _CONDITIONS if key in settings}
    if not given or not all(given.values()):
        raise InputError(f"{place}: must say what it exempts. Give one or more of {', '.join(_CONDITIONS)}.")
    conditions = {
        "service_name" if key == "service" else key: tuple(
            pattern for text in texts for pattern in _patterns(key, text, f"{place}, {key}")
        )
        for key, texts in given.items()
    }
    return Exemption(" ".join(reason.split()), _end(settings.get("until"), f"{place}, until"), conditions)


def _patterns(key: str, text: str, place: str) -> list[str]:
    """A subject may be named by the file's own id, where findings have its pseudonym."""
    subject, slash, field = text.rpartition("/")
    match key:
        case "channel":
            return [_channel(text, CHANNELS, place)]
        case "source":
            return [_choice(text, get_args(Source), place)]
        case "subject":
            return [text, pseudonym(text)]
        case "secret" if not slash:
            raise InputError(f'{place}: must be "<id>/<field>". For a field of every subject, write "*/<field>".')
        case "secret":
            return [text, f"{pseudonym(subject)}/{field}"]
    return [text]


def _end(value: object, place: str) -> float:
    """A date counts to its end, in UTC."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = date.fromisoformat(value)
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or timezone.utc).timestamp()
    if isinstance(value, date):
        return datetime.combine(value, time(), timezone.utc).timestamp() + timedelta(days=1).total_seconds()
    raise InputError(f"{place}: every exemption needs an end date, such as until = 2027-03-31.")
