"""The forget set once it is read: who is to be forgotten, and which values."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field
from itertools import repeat, starmap
from typing import TYPE_CHECKING, NamedTuple

from kbench_otel.errors import InputError
from kbench_otel.forget_set.tuning import Kind

if TYPE_CHECKING:
    from kbench_otel.forget_set.digest_tables import SealedFile

# Cells are cleaned of control characters, so these can part them.
_PART, _ITEM, _PAIR = "\x1d", "\x1e", "\x1f"
_PSEUDONYM = "s-"


class Subject(NamedTuple):
    """A person, or any record, that is to be forgotten."""

    id: str
    names: tuple[str, ...] = ()
    """The name, then the aliases."""
    values: tuple[tuple[str, str], ...] = ()
    """(field, value). A field may repeat. Dates are YYYY-MM-DD, and digests are lower-case hex."""
    effective_from: float | None = None
    """Seconds since the epoch. Until then the deletion is under way, and findings are exempt."""

    def __repr__(self) -> str:
        return f"Subject(id={self.id!r}, effective_from={self.effective_from!r})"


def pseudonym(text: str) -> str:
    """An id that depends on this text alone, and so stays when rows are added or moved."""
    return (
        _PSEUDONYM + hashlib.sha256(f"kbench-otel subject {text.casefold()}".encode(errors="replace")).hexdigest()[:16]
    )


def pack(names: Iterable[str], values: Iterable[tuple[str, str]], effective_from: float | None) -> str:
    """A subject as one string: a quarter of the size of its objects, and nothing for the cyclic collector to visit."""
    since = "" if effective_from is None else repr(effective_from)
    pairs = map(_PAIR.join, values)
    return _PART.join((_ITEM.join(dict.fromkeys(names)), _ITEM.join(dict.fromkeys(pairs)), since))


def pack_each(
    names: Sequence[str], values: Mapping[str, Sequence[str]], effective_from: Sequence[float | None]
) -> list[str]:
    """`pack` for a batch of rows, given by column. A cell holds distinct items, parted as they are when packed."""
    pieces: list[Iterable[str]] = [repeat("", len(names))]
    for name, cells in values.items():
        lead = f"{_ITEM}{name}{_PAIR}"
        if all(cells) and _ITEM not in "".join(cells):
            pieces += repeat(lead, len(cells)), cells
        else:
            pieces.append([cell and lead + cell.replace(_ITEM, lead) for cell in cells])
    rows = zip(names, map("".join, zip(*pieces, strict=True)), effective_from, strict=True)
    return [f"{named}{_PART}{pairs[1:]}{_PART}{'' if since is None else since}" for named, pairs, since in rows]


def merge(packed: Iterable[str]) -> str:
    """Several rows of one subject. The earliest `effective_from` holds, since it exempts the least."""
    rows = [unpack("", row) for row in packed]
    return pack(
        (name for row in rows for name in row.names),
        (pair for row in rows for pair in row.values),
        min((row.effective_from for row in rows if row.effective_from is not None), default=None),
    )


def _across_files(packed: list[str]) -> str:
    """A file with no `effective_from` for a subject has them in force already, and no later request undoes that."""
    whole = merge(packed)
    return whole[: whole.rindex(_PART) + 1] if any(row.endswith(_PART) for row in packed) else whole


def unpack(subject_id: str, packed: str) -> Subject:
    """This runs for every subject at each load, where `strict=` and Subject's own constructor would add a third."""
    names, values, since = packed.split(_PART)
    halves = iter(values.replace(_PAIR, _ITEM).split(_ITEM))
    pairs = tuple(zip(halves, halves))  # noqa: B905
    return tuple.__new__(
        Subject, (subject_id, tuple(names.split(_ITEM)) if names else (), pairs, float(since) if since else None)
    )


class _InOrder(ValuesView[Subject]):
    """The usual view would look up each id."""

    _mapping: Subjects

    def __iter__(self) -> Iterator[Subject]:
        return starmap(unpack, self._mapping._packed.items())


class Subjects(Mapping[str, Subject]):
    """Subjects by id, each made when it is asked for."""

    def __init__(self, packed: dict[str, str]) -> None:
        self._packed = packed

    @classmethod
    def union(cls, parts: Iterable[Subjects], sealed: Container[str] = ()) -> Subjects:
        """One id is one subject, even if only some of the parts could tell that it is personal, and replaced it.

        An id that is `sealed` has to stay, since its digests are bound to it.
        """
        packed: dict[str, str] = {}
        further: dict[str, list[str]] = defaultdict(list)
        for part in parts:
            for subject_id, row in part._packed.items():
                if packed.setdefault(subject_id, row) != row:
                    further[subject_id].append(row)
        if any(subject_id.startswith(_PSEUDONYM) for subject_id in packed):
            for given in [each for each in packed if pseudonym(each) in packed and each not in sealed]:
                further[pseudonym(given)] += [packed.pop(given), *further.pop(given, ())]
        for subject_id, rows in further.items():
            packed[subject_id] = _across_files([packed[subject_id], *rows])
        return cls(packed)

    def __getitem__(self, subject_id: str) -> Subject:
        return unpack(subject_id, self._packed[subject_id])

    def __contains__(self, subject_id: object) -> bool:
        return subject_id in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def values(self) -> ValuesView[Subject]:
        return _InOrder(self)

    def not_in(self, other: Subjects) -> Subjects:
        """Those whom the other lacks, or has with anything different."""
        theirs = other._packed.get
        return Subjects(
            {subject_id: packed for subject_id, packed in self._packed.items() if theirs(subject_id) != packed}
        )

    def with_fields_renamed(self, names: Mapping[str, str]) -> Subjects:
        def renamed(subject: Subject) -> str:
            values = [(names.get(field, field), value) for field, value in subject.values]
            return pack(subject.names, values, subject.effective_from)

        return Subjects({subject.id: renamed(subject) for subject in self.values()}) if names else self

    def count_gone(self, later: Subjects) -> int:
        """How many of these the later ones lack. One whose id has only become a pseudonym is still there."""
        theirs = later._packed
        return sum(subject_id not in theirs and pseudonym(subject_id) not in theirs for subject_id in self._packed)

    def share_with(self, earlier: Subjects) -> None:
        """Use the earlier copy of each subject who has not changed, so that ours can be freed."""
        ours = self._packed.get
        same = {subject_id: packed for subject_id, packed in earlier._packed.items() if ours(subject_id) == packed}
        if same:
            same.update(self.not_in(earlier)._packed)
            self._packed = same

    def count_secrets(self) -> int:
        return sum(packed.count(_PAIR) for packed in self._packed.values())

    def fingerprint(self) -> str:
        """A sum of hashes, so that the order of rows and columns does not matter."""
        total = 0
        for subject_id, packed in self._packed.items():
            items = packed.replace(_PART, _ITEM).split(_ITEM)
            items.sort()
            digest = hashlib.sha256(f"{subject_id}{_ITEM}{_ITEM.join(items)}".encode()).digest()
            total += int.from_bytes(digest[:8], "big")
        return f"{total % 2**64:016x}"


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class ForgetSet:
    subjects: Subjects = field(repr=False)
    kinds: Mapping[str, Kind]
    """By field."""
    secret_count: int
    fingerprint: str
    """The same for the same subjects and values, however the file was saved."""
    modified: float
    """Seconds since the epoch."""
    digest_key: bytes | None = field(default=None, repr=False)
    """The HMAC key of the digest fields. Without one they are plain SHA-256."""
    phone_region: str | None = None
    """The country, such as `US`, of phone numbers that are written without one."""
    sealed: tuple[SealedFile, ...] = ()
    """Their subjects are among `subjects` too, with no names or values."""

    def has_values(self, subject: Subject) -> bool:
        """Without any, nothing of theirs can be found."""
        return bool(subject.values) or any(
            subject.id in each.places and subject.id not in each.without_values for each in self.sealed
        )

    def require_values(self, user: str) -> None:
        if self.sealed:
            raise InputError(f"{user} needs names and values, and a sealed set has none. Give it the list itself.")

    def subject_id(self, text: str) -> str | None:
        """Our id for the subject that the file, or we, call `text`."""
        given = text.strip()
        return next((known for known in (given, pseudonym(given)) if known in self.subjects), None)
