"""Columns that are about the record, and not about the person: who keeps it, its status, when it was last synced.

To drop a secret is worse than to be noisy. So the label must have such a topic, and the contents must bear it out.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from kbench_otel.forget_set.table import without_accents
from kbench_otel.forget_set.topics import topics_of
from kbench_otel.forget_set.tuning import Kind
from kbench_otel.forget_set.values import EMAIL, is_date, share

_CONTACTS: tuple[Kind, ...] = ("email", "phone", "address")
_EPOCH = re.compile(r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?")
_TIME_OF_DAY = re.compile(r"[T ](?!00:00)\d\d?:\d\d")
_NO_NAME = re.compile(r"\S*[\d@]")
_COUNT = re.compile(r"\d{1,5}(?:\.0)?")
_LANGUAGE_CODE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2})?")
_STATES = re.compile(
    r"(?:in|de|un|dis|en)?(?:a[ck]tiv|actif|abled|subscribed|invited|declined|pend|open|clos|cancel|resolved|baja).*"
    r"|completed|(?:partially )?(?:refused|granted|fulfilled)|(?:in)?ativo|aktif|pasif"
    r"|.*in progress|new|on hold|admin|(?:end.)?user|member|[012]",
    re.IGNORECASE,
)
_UNSET = re.compile(r"unspecified|unassigned|unset|default|nicht angegeben|non spécifié|sin especificar", re.IGNORECASE)
_ABOUT_A_LIFE = re.compile(
    r"\b(?:married|divorc|widow|separated|single$|pregnan|deceased|hiv|aids|positive|negative|cancer|chemo|diabet|"
    r"dialysis|therap|treatment|surgery|remission|rehab|diagnos|depress|addict|disabilit|\d+ ?mg|asyl|refugee|visa\b|"
    r"undocumented|citizen|immigra|deport|convict|parole|probation|arrest|bankrupt|insolven|unemployed|homeless|"
    r"veteran|gay|lesbian|lgbt|transgender|muslim|jewish|christian|catholic|hindu|medicaid|medicare|[ab]{1,2}[+-]$|"
    r"(?:i{2,3}|iv)[abc]?$|maternity|abortion|hospital|clinic|admit|appointment|prescri|donor|donation|"
    r"schizo|bipolar|psych|anxiety|autis|adhd|epilep|asthma|dementia|alzheimer|hepatitis|tumou?r|metasta|oncolog|"
    r"(?:lymph|melan|carcin|sarc)oma|leuka?emia|ivf\b|(?:in)?fertility|wheelchair|alcoholi|gambling|violence|custody|"
    r"verheiratet|geschieden|ledig|verwitwet|schwanger|mariee?\b|celibataire|veu(?:f|ve)|enceinte|casad[oa]|"
    r"solter[oa]|viud[oa]|embaraz|женат|замужем|разведен|беремен)|已婚|未婚|离异|怀孕"
)


@dataclass(frozen=True, slots=True, repr=False)
class Candidate:
    """A field, as far as it tells of bookkeeping."""

    name: str
    kind: Kind
    sample: Sequence[str]

    def repeats(self, times: int) -> bool:
        return 0 < len(set(self.sample)) * times <= len(self.sample)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return not self.sample or share(test, self.sample) >= 0.8

    def only(self, pattern: re.Pattern[str]) -> bool:
        return bool(self.sample) and all(map(pattern.fullmatch, self.sample))


@dataclass(frozen=True, slots=True)
class _Context:
    """What the rest of the table shows."""

    has_a_name: bool
    has_a_request: bool
    is_about_owners: bool
    """Whether the only way to reach anybody is the owner's."""


def _is_another_owner(field: Candidate, table: _Context) -> bool:
    """In a list of accounts or of pets, the owner is the very person to forget."""
    if field.kind == "address" or table.is_about_owners:
        return False
    return table.has_a_name or field.repeats(4) or field.mostly(_NO_NAME.match)


def _is_a_time(field: Candidate, _: _Context) -> bool:
    """A short number could be a spreadsheet's date, but is as likely a code."""
    is_dated = field.kind == "date" or field.mostly(lambda value: not value.isdigit() or _EPOCH.fullmatch(value))
    return is_dated and field.mostly(lambda value: _EPOCH.fullmatch(value) or is_date(value))


def _is_a_timestamp(field: Candidate, _: _Context) -> bool:
    """A life has days, where a system has times."""
    return bool(field.sample) and field.mostly(lambda value: _EPOCH.fullmatch(value) or _TIME_OF_DAY.search(value))


def _is_a_setting(field: Candidate, _: _Context) -> bool:
    """One of a few words that a system offers, and not somebody's account of the person."""
    if field.kind in _CONTACTS and any(map(_is_a_contact, field.sample)):
        return False
    is_prose = not field.repeats(2) and any(value.count(" ") > 6 for value in field.sample)
    return not is_prose and not any(map(_is_about_a_life, field.sample))


def _is_a_contact(value: str) -> bool:
    return bool(EMAIL.search(value)) or sum(map(str.isdigit, value)) > 1


def _is_about_a_life(text: str) -> bool:
    return bool(_ABOUT_A_LIFE.search(without_accents(text[:200].lower()).replace("_", " ")))


_RULES: list[tuple[str, Callable[[Candidate, _Context], bool], str]] = [
    ("staff", lambda field, _: field.kind != "address", "who keeps the record"),
    ("owner", _is_another_owner, "who keeps the record"),
    ("time", _is_a_time, "when the record was handled"),
    ("event", _is_a_timestamp, "when the record was handled"),
    ("due", lambda field, table: table.has_a_request and _is_a_time(field, table), "about the request"),
    ("request", _is_a_setting, "about the request"),
    ("consent", _is_a_setting, "a consent or a mailing"),
    ("campaign", _is_a_setting, "a campaign or a tag"),
    ("plan", _is_a_setting, "a plan"),
    ("status", _is_a_setting, "a status of the record"),
    ("state", lambda field, _: field.only(_STATES), "a status of the record"),
    ("default", _is_a_setting, "a default or a setting"),
    ("language", lambda field, _: field.only(_LANGUAGE_CODE), "a default or a setting"),
    ("any", lambda field, _: field.only(_UNSET), "a default or a setting"),
    ("count", lambda field, _: field.mostly(_COUNT.fullmatch), "a counter"),
    ("system", lambda field, _: field.repeats(2) and field.kind not in _CONTACTS, "the system's own"),
    ("machinery", _is_a_setting, "the system's own"),
]
"""A label's topic, whether the contents bear it out, and what to call such a column. The first that fits wins."""


def bookkeeping(fields: Collection[Candidate], *, has_a_name: bool) -> dict[str, str]:
    """The names of those fields that are bookkeeping, each with what it is."""
    topics = {
        field.name: set() if _is_about_a_life(field.name) else {"any", *topics_of(field.name)} for field in fields
    }
    contacts = [field for field in fields if field.kind in _CONTACTS and "staff" not in topics[field.name]]
    of_owners = ["owner" in topics[field.name] and not field.repeats(2) for field in contacts]
    table = _Context(has_a_name, any("request" in each for each in topics.values()), bool(contacts) and all(of_owners))
    found = {}
    for field in fields:
        fitting = (what for topic, test, what in _RULES if topic in topics[field.name] and test(field, table))
        if what := next(fitting, None):
            found[field.name] = what
    return found
