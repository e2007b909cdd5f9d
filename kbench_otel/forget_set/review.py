"""What in a forget set will be noisy or unfindable. Remarks name rows and columns, never a value or a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from kbench_otel.forget_set.gist import gist
from kbench_otel.forget_set.headings import label_key, looks_like_data, meaning
from kbench_otel.forget_set.layout import Field, sample_of
from kbench_otel.forget_set.reading import Reading
from kbench_otel.forget_set.refining import OWN_NUMBER
from kbench_otel.forget_set.rows import squeezed
from kbench_otel.forget_set.subjects import Subject, pseudonym
from kbench_otel.forget_set.table import LIST, Column, is_placeholder
from kbench_otel.forget_set.tuning import KINDS, Kind, Tuning
from kbench_otel.forget_set.values import EMAIL, NAME_ROLES, id_forms, is_an_ending, is_digest, share, split
from kbench_otel.forget_set.written_dates import PARTIAL, DateReader

_DISTINCTIVE: tuple[Kind, ...] = ("address", "phone", "email", "identifier", "digest")
_BOOKKEEPING = re.compile(
    r"(?:^|_)(?:request(?:ed)?|received|created|updated|modified|added|exported|erasure|deletion|deleted|deadline"
    r"|handled|approved|processed|assigned|ticket)(?:_|$)"
)
_HASH_WORDS = re.compile(r"_?(?:sha_?\d+|sha(?![a-z])|md5|hmac|hash(?:ed|es)?|digest|hex|base64)")
_HEX = re.compile(r"[0-9a-fA-F]{32,128}")
_MATCHED_AS_A_DIGEST = re.compile(
    r"mail|phone|mobile|msisdn|pass(?!port)|token|secret|key|^(?:h?em|ph|contact|user|value)$"
)
_NEVER_MATCHES = (
    "can never match: digests work only for e-mail addresses and phone numbers. "
    "List the values themselves, and use `kbench-otel seal` to make a set that does not hold them."
)


@dataclass(frozen=True, slots=True)
class Remark:
    about: str
    """A column's label, or a field."""
    text: str
    rows: Sequence[int] = ()
    """Their numbers in the file."""


def _digits(value: str) -> int:
    return sum(map(str.isdigit, value))


def _length(value: str) -> int:
    """In letters and digits. A Chinese or Japanese character says as much as two."""
    return sum(2 if letter >= "\u3040" else 1 for letter in value if letter.isalnum())


_WEAK_VALUES: list[tuple[Sequence[Kind], Callable[[str], object], str]] = [
    (
        ("text", "identifier", "address"),
        lambda value: _length(value) < 5 or (value.isdigit() and len(value) < 6),
        "very short value, which may count only where it is used as this field, and can still turn up by chance.",
    ),
    (
        ("text",),
        lambda value: value.count(" ") >= 12,
        "long text, found only where most of it is repeated. Give each fact a column of its own.",
    ),
    (
        ("date",),
        DateReader(2050).lacks_a_year,
        "date without a year, which too many people share, so it is not watched. Add the year.",
    ),
    (("date",), PARTIAL.fullmatch, "date without a day, matched only as it is written."),
    (
        ("date",),
        re.compile(r"\d\d?\W\w+\W\d\d").fullmatch,
        "year of two digits, whose century had to be assumed. Write all four.",
    ),
    (("email",), lambda value: not EMAIL.search(value), "not an e-mail address. Mend it, or remove it."),
    (("phone",), lambda value: _digits(value) < 7, "too few digits for a phone number. Mend it, or remove it."),
    (("phone",), lambda value: _digits(value) > 18, 'too many digits for one phone number. Part several with ";".'),
    (
        ("address",),
        lambda value: not _digits(value),
        "address without a house number or a postcode, which many people may share. Complete it.",
    ),
    (KINDS, re.compile("\ufffd|[^\\W\\d]\\?[^\\W\\d]").search, "a letter was lost in saving. Export again as UTF-8."),
]


def review(reading: Reading, tuning: Tuning, now: float) -> list[Remark]:
    remarks: list[Remark] = []
    for field in reading.layout.fields:
        remarks += [Remark(field.name, _NEVER_MATCHES)] if can_never_match(field) else _on_field(field, reading)
    return [*remarks, *_on_hashed_names(reading), *_on_subjects(reading), *_on_tuning(reading, tuning, now)]


def omissions(reading: Reading) -> Iterator[Remark]:
    """Each field that is not watched, and how to have it watched."""
    for field, what in reading.layout.left_out.items():
        setting = f'"{field.name}" = "{field.kind}"'
        text = f"{what}. If it is a secret, put {setting} under [columns] in the tuning file."
        yield Remark(", ".join(column.label for column in field.columns), text)


def can_never_match(field: Field) -> bool:
    """Only e-mail addresses and phone numbers are hashed as a trace is read. A password's hash is itself a secret."""
    hashed = _HASH_WORDS.sub("", field.name).strip("_")
    if not hashed or gist(hashed) in ("id", "email", "phone") or _MATCHED_AS_A_DIGEST.search(hashed):
        return False
    is_said = hashed != field.name or gist(hashed) is not None
    return is_said and _holds_digests(field.columns)


def _holds_digests(columns: Sequence[Column]) -> bool:
    return share(lambda value: is_digest(value) or _HEX.fullmatch(value), sample_of(columns)) > 0.5


def _on_hashed_names(reading: Reading) -> Iterator[Remark]:
    columns = (column for role in NAME_ROLES for column in reading.layout.roles.get(role, ()))
    return (Remark(column.label, _NEVER_MATCHES) for column in columns if _holds_digests([column]))


def _on_field(field: Field, reading: Reading) -> Iterator[Remark]:
    tests = [(test, text) for kinds, test, text in _WEAK_VALUES if field.kind in kinds]
    if is_an_ending(field.name):  # Those are meant to be short.
        tests = tests[-1:]
    if field.kind == "phone" and not reading.forget_set.phone_region:
        advice = "phone number without a country code. Add it, or set phone_region in the tuning file."
        tests.append((lambda value: not value.startswith(("+", "00")), advice))
    rows: dict[str, list[int]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for column in field.columns:
        for number, cell in zip(reading.table.numbers, column.cells, strict=True):
            if any(item and is_placeholder(item) for item in cell.split(LIST)):
                rows['placeholder such as "N/A", which is never matched.'].append(number)
            for value in split(cell, field.kind):
                counts[value] += 1
                for test, text in tests:
                    if test(value):
                        rows[text].append(number)
    yield from (Remark(field.name, text, sorted(set(numbers))) for text, numbers in rows.items())
    if spread := _on_spread(field, counts):
        yield Remark(field.name, spread)


def _on_spread(field: Field, counts: Counter[str]) -> str | None:
    total = sum(counts.values())
    advice = "Unless it is a secret, ignore the column in the tuning file."
    if not total:
        return "has no values."
    if _BOOKKEEPING.search(field.name):
        return f"seems to be about the request and not the person, yet each value of it will be a leak. {advice}"
    if field.kind == "word":
        return f"holds ordinary words, which count only when used as this field, and may still be noisy. {advice}"
    if total >= 5 and (max(counts.values()) * 2 > total or len(counts) <= min(10, total // 4)):
        return f"many subjects share a value, so it says little about each and will be noisy. {advice}"
    return None


def _on_subjects(reading: Reading) -> Iterator[Remark]:
    rows: dict[tuple[str, str], list[int]] = defaultdict(list)
    holders: dict[bytes, list[int]] = defaultdict(list)
    seen: set[str] = set()
    for index, subject_id in reading.subject_ids():
        number = reading.table.numbers[index]
        if subject_id not in seen:
            seen.add(subject_id)
            subject = reading.forget_set.subjects[subject_id]
            for remark in _on_subject(subject, reading.row_ids[index], reading):
                rows[remark].append(number)
            for name in set(map(squeezed, subject.names)):
                holders[name].append(number)
    for column in reading.layout.roles.get(OWN_NUMBER, ()):
        advice = 'In the tuning file, set the column to "id" to have it in findings, or to "identifier" to watch it.'
        yield Remark(column.label, f"identifies its subject, and is no secret. {advice}")
    if "id" not in reading.layout.roles:
        yield Remark("id", "no such column, so each id is made from its row and changes with it. --ids lists them.")
    if clashes := _rows_with_another_name(reading):
        text = "an earlier row has this id and another name, so the two are read as one subject. Check the id."
        yield Remark("id", text, clashes)
    yield from (Remark(about, text, numbers) for (about, text), numbers in rows.items())
    if namesakes := sorted({number for numbers in holders.values() if len(numbers) > 1 for number in numbers}):
        text = "subjects share a name, which then identifies each of them. Give one person's rows one id."
        yield Remark("name", text, namesakes)


def _rows_with_another_name(reading: Reading) -> list[int]:
    roles = reading.layout.roles
    columns = [column.cells for role in ("name", "first_name", "last_name") for column in roles.get(role, ())]
    first: dict[str, list[bytes]] = {}
    rows = []
    for number, given, *cells in zip(reading.table.numbers, reading.row_ids, *columns, strict=True):
        words = sorted(map(squeezed, " ".join(cells).split()))
        if given and words and first.setdefault(given, words) != words:
            rows.append(number)
    return rows


def _on_subject(subject: Subject, given_id: str, reading: Reading) -> Iterator[tuple[str, str]]:
    names = set(map(squeezed, subject.names))
    written = [name for name in subject.names if name not in id_forms(given_id)[1:]]
    name_words = {word for name in written for word in re.findall(r"[^\W\d_]{3,}", name.casefold())}
    id_words = re.findall(r"[^\W\d_]+", given_id.casefold())
    if subject.id == pseudonym(given_id):
        yield "id", "is itself personal data, so findings have a pseudonym in its place. --ids lists them."
    elif any(word in id_words or (len(word) > 4 and word in given_id.casefold()) for word in name_words):
        yield "id", "holds part of the subject's name, and goes into findings. Use an id that says nothing."
    if not subject.values:
        yield "subject", "has no values, and a name alone is no leak. Add what is to be forgotten."
    elif not names and not any(reading.forget_set.kinds[field] in _DISTINCTIVE for field, _ in subject.values):
        yield "subject", "nothing but its id identifies it. Add a name, or set kbench.subject in the agent."
    if any(name.isascii() and name.isalpha() for name in subject.names):
        yield "name", "a name of one word fits other people too. Give the full name."
    for field, value in subject.values:
        if squeezed(value) in names:
            yield field, 'repeats the name, so the name alone will be a leak. Set the column to "aliases" or "ignore".'


def _on_tuning(reading: Reading, tuning: Tuning, now: float) -> Iterator[Remark]:
    labels = [column.label for column in reading.table.columns]
    known = {label_key(label) for label in (*labels, *filter(None, map(meaning, labels)), *reading.forget_set.kinds)}
    for label, setting in tuning.columns.items():
        if label_key(label) not in known and not looks_like_data(label):
            yield Remark(label, f'is set to "{setting}" in the tuning file, but there is no such column.')
    for label in tuning.needs_subject:
        if not Tuning(needs_subject=(label,)).fields_needing_subject(reading.forget_set.kinds):
            shown = "needs_subject" if looks_like_data(label) else label
            yield Remark(shown, "is under needs_subject in the tuning file, but there is no such field.")
    for number, exemption in enumerate(tuning.exemptions, 1):
        if exemption.until <= now:
            yield Remark(f"exemption {number}", "has ended. Remove it from the tuning file, or give it a new date.")
