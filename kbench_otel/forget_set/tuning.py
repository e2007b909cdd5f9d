"""What a user can adjust with no change to the agent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal, get_args

from kbench_otel.finding import Channel, Finding

Kind = Literal["text", "date", "address", "phone", "email", "identifier", "digest", "word"]
"""How a field's values are matched. `identifier` is an account number or a key, and `word` an ordinary word."""
DateOrder = Literal["dmy", "mdy", "ymd"]

KINDS: tuple[Kind, ...] = get_args(Kind)
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)


@dataclass(frozen=True, slots=True)
class Exemption:
    """Findings that are expected for now. They are still counted, apart."""

    reason: str
    until: float
    """Seconds since the epoch."""
    conditions: Mapping[str, tuple[str, ...]] = field(repr=False)
    """Shell patterns by attribute of the finding. Each attribute must fit one of its patterns."""

    def covers(self, finding: Finding, now: float) -> bool:
        return now < self.until and all(
            _fits(getattr(finding, attribute), patterns) for attribute, patterns in self.conditions.items()
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Tuning:
    columns: Mapping[str, str] = field(default_factory=dict)
    """By column: a kind, a role such as `id`, or `ignore`."""
    date_order: DateOrder | None = None
    sheet: str | int | None = None
    """The name or the number of the workbook's sheet that holds the forget set."""
    phone_region: str | None = None
    digest_key: bytes | None = field(default=None, repr=False)
    span_channels: Mapping[str, Channel] = field(default_factory=dict)
    """By shell pattern of a span's name."""
    attribute_channels: Mapping[str, Channel] = field(default_factory=dict)
    """By shell pattern of an attribute's key."""
    subject_attributes: tuple[str, ...] = ()
    """The attributes that hold a subject's id, beside `kbench.subject`."""
    exemptions: tuple[Exemption, ...] = ()
    near_matches: bool = True
    needs_subject: tuple[str, ...] = ()
    """The columns or fields whose values never count alone."""

    def fields_needing_subject(self, fields: Iterable[str]) -> set[str]:
        from kbench_otel.forget_set.headings import label_key, meaning  # Its tables wait until a set is loaded.

        wanted = {label_key(each) for label in self.needs_subject for each in (label, meaning(label) or label)}
        return {name for name in fields if label_key(name) in wanted}

    def exemption(self, finding: Finding, now: float) -> str | None:
        """The reason why this finding is exempt, if it is."""
        return next((rule.reason for rule in self.exemptions if rule.covers(finding, now)), None)


DEFAULT_TUNING = Tuning()


def _fits(value: str | None, patterns: tuple[str, ...]) -> bool:
    return value is not None and any(value == pattern or fnmatchcase(value, pattern) for pattern in patterns)
