"""From findings logs to a list of things to fix.

A log is read back whether plain or gzipped, and whether this version wrote it or a later one. Its findings are then
grouped by the document, tool, prompt or model that the secret came from.
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import MISSING, dataclass, fields, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, opened
from kbench_otel.finding import Cause, Finding
from kbench_otel.forget_set.subjects import pseudonym

STANDINGS = ("leak", "exempt", "drill")

_LONGEST_LINE = 1 << 20
_KINDS = {field.name: bool if isinstance(field.default, bool) else str for field in fields(Finding)}
_REQUIRED = [field.name for field in fields(Finding) if field.default is MISSING]
_FRACTION = re.compile(r"(?<=:\d\d)[.,]\d+")


def read_findings(path: Path, on_problem: Callable[[str], object]) -> Iterator[Finding]:
    """Each sound finding of one file. A problem names its line, and repeats none of it."""
    name = "standard input" if path == STDIN else str(path)
    try:
        with opened(path, lambda cause: on_problem(f"{name}: {cause}")) as file:
            for number, line in enumerate(_lines(file.stream), 1):
                try:
                    # A log that was truncated in place under its writer starts with zeros.
                    yield from [_finding(text)] if (text := line.strip(b"\0 \t\r\n")) else []
                except InputError as error:
                    on_problem(f"{name}, line {number}: {error}")
    except OSError as error:
        on_problem(f"{name}: {error.strerror}")


def utc(text: str) -> str:
    """An ISO 8601 date or time as findings write it, a form in which times sort as text. UTC unless it says."""
    moment = datetime.fromisoformat(re.sub("[Zz]$", "+00:00", _FRACTION.sub("", text)))
    moment = moment.astimezone(timezone.utc) if moment.tzinfo else moment
    return moment.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def _lines(stream: io.BufferedReader) -> Iterator[bytes]:
    """Of a line that is too long to be a finding, only the start."""
    while line := stream.readline(_LONGEST_LINE):
        rest = line
        while len(rest) == _LONGEST_LINE and not rest.endswith(b"\n"):
            rest = stream.readline(_LONGEST_LINE)
        yield line if line.strip(b"\0") else rest


def _finding(line: bytes) -> Finding:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError("not valid JSON, or cut short") from None
    if not isinstance(entry, dict):
        raise InputError("JSON, but not a finding")
    known = {key: value for key, value in entry.items() if key in _KINDS and value is not None}
    if missing := [key for key in _REQUIRED if key not in known]:
        raise InputError(f"not a finding: it has no {missing[0]}")
    if wrong := [key for key, value in known.items() if not isinstance(value, _KINDS[key])]:
        raise InputError(f"{wrong[0]} must be {'true or false' if _KINDS[wrong[0]] is bool else 'a string'}")
    try:
        return replace(Finding(**known), time=utc(known["time"]))
    except (ValueError, OverflowError):
        raise InputError("time must be written as 2026-12-25T10:00:00Z") from None


@dataclass(frozen=True)
class Selection:
    """Empty means any. Times are as findings write them, and both ends are included."""

    subject: str | None = None
    since: str | None = None
    until: str | None = None
    services: Collection[str] = ()
    channels: Collection[str] = ()

    def is_about(self, finding: Finding) -> bool:
        """Where the forget set's id is personal data, findings have its pseudonym."""
        return self.subject is None or finding.subject in (self.subject, pseudonym(self.subject))

    def holds(self, finding: Finding) -> bool:
        return (
            self.is_about(finding)
            and (self.since or "") <= finding.time <= (self.until or finding.time)
            and (not self.services or finding.service_name in self.services)
            and (not self.channels or finding.channel in self.channels)
        )


class StoredHistory(NamedTuple):
    subject: str
    service: str
    conversation: str
    """Empty where the trace does not give it."""


@dataclass(frozen=True)
class Fix:
    target: Cause
    findings: list[Finding]
    """Oldest first."""

    def distinct(self, key: str) -> list[str]:
        """The values that the findings have under that key, newest first."""
        return list(filter(None, dict.fromkeys(getattr(finding, key) for finding in reversed(self.findings))))

    def by_trace(self) -> list["Fix"]:
        traces = defaultdict(list)
        for finding in self.findings:
            traces[finding.trace_id].append(finding)
        return [Fix(self.target, findings) for findings in traces.values()]

    def histories(self) -> list["StoredHistory"]:
        """A trace's first findings can come before the span that names its conversation."""
        known = {each.trace_id: each.conversation_id for each in self.findings if each.conversation_id}
        known.pop("", None)
        return sorted(
            {
                StoredHistory(each.subject, each.service_name, each.conversation_id or known.get(each.trace_id, ""))
                for each in self.findings
            }
        )


@dataclass(frozen=True)
class FixList:
    period: tuple[str, str] | None
    """The times of the log's first and last finding, whether selected or not."""
    selected: list[Finding]
    fixes: list[Fix]
    """Leaks before exempt findings and drills, and the largest first."""


def plan(findings: Iterable[Finding], selection: Selection) -> FixList:
    period: tuple[str, str] | None = None
    selected: set[Finding] = set()  # A rotated log and its gzipped copy hold the same findings.
    origins: dict[tuple[str, str, str], Cause] = {}
    for finding in findings:
        first, last = period or (finding.time, finding.time)
        period = min(first, finding.time), max(last, finding.time)
        if finding.trace_id and selection.is_about(finding) and finding.cause.name:
            origins.setdefault((finding.trace_id, finding.secret, finding.source), finding.cause)
        if selection.holds(finding):
            selected.add(finding)
    ordered = sorted(selected, key=lambda finding: (finding.time, finding.trace_id, finding.secret, finding.channel))
    groups = defaultdict(list)
    for finding in ordered:
        groups[_target(finding, origins)].append(finding)
    targets = sorted(groups, key=lambda it: (STANDINGS.index(it.standing), it.source == "user", -len(groups[it]), it))
    return FixList(period, ordered, [Fix(target, groups[target]) for target in targets])


def _target(finding: Finding, origins: dict[tuple[str, str, str], Cause]) -> Cause:
    """In an older log, only the finding where a secret came in may name its cause."""
    cause, origin = finding.cause, origins.get((finding.trace_id, finding.secret, finding.source))
    if cause.name or origin is None:
        return cause
    return cause._replace(name=origin.name, service=origin.service and cause.service)
