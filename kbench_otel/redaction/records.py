"""A record as exporters may have it."""

from dataclasses import replace
from typing import Any, NamedTuple

from kbench_otel.channels import passages
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matches
from kbench_otel.record import Event, Record
from kbench_otel.redaction.metadata import AllowList
from kbench_otel.redaction.values import WITHHELD, Redaction

MARK = "kbench.redacted"


class Cleaned(NamedTuple):
    record: Record
    """The very record that was given, if nothing had to change. Events and links keep their number and order."""
    withheld: bool = False
    """Whether more than the secrets had to go."""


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
    keys = [MARK, *(f"{MARK}.{mark}" for mark in marks), *[f"{MARK}.withheld"] * withheld]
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
