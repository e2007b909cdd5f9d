"""Where a database holds a secret: the table, row and column, as far as those give nothing away themselves."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from kbench_otel.cleanup.cells import Cell, CellReader
from kbench_otel.cleanup.database import SCHEMA, Database, StoredRow, StoredTable
from kbench_otel.cleanup.leftovers import DAMAGED, Leftovers
from kbench_otel.files import OnProgress
from kbench_otel.matching import Matcher, Matches
from kbench_otel.matching.matches import NOBODY
from kbench_otel.record import Value

_LONGEST_LABEL = 200
_LONGEST_PART = 200
"""Of a cell that may be one part of a name or an address."""
_DAMAGED = "the database is damaged or encrypted, so rows may be missing. Scan a sound or decrypted copy"
_NO_LOG = "Its newest rows may be in its -wal file, which a pipe does not bring. Pass the database by its path."
_BARE_INDEX = "It has a full-text index that keeps only words, in which a value can be missed. Scan what was indexed."
_PACKED = "It has blobs in a packed form, such as PDF, ZIP or Zstandard. Export those as text."


class StoredCell(NamedTuple):
    file: str
    secret: str
    evidence: str
    table: str | None = None
    column: str | None = None
    row: int | None = None
    """The rowid. Where there is none, or it is personal data, the row has a `key` or else an `offset`."""
    key: Mapping[str, Cell] | None = None
    offset: int | None = None
    """How many rows come before it, in the order of the rowid or primary key."""
    left_in: str | None = None
    """Where a secret is that no row shows."""

    @property
    def place(self) -> str:
        if self.left_in:
            return f"{self.file}: {'in' if self.left_in == DAMAGED else 'left over in'} its {self.left_in}"
        key = " and ".join(f"{name} = {value!r}" for name, value in (self.key or {}).items())
        row = self.row if self.offset is None else f"at offset {self.offset}"
        return f"{self.file}: table {self.table}, row {f'where {key}' if key else row}, column {self.column}"

    def to_dict(self) -> dict[str, object]:
        always = ("table", "row", "column")
        return {name: value for name, value in self._asdict().items() if value is not None or name in always}


def evidence_of(matches: Matches, identified: frozenset[str] = NOBODY) -> dict[str, str]:
    """The secrets of one record, in order, each with its evidence."""
    exposed = sorted(
        matches.exposed(matches.subjects | identified), key=lambda shown: (shown.secret, shown.distinctive)
    )
    return {shown.secret: "distinctive" if shown.distinctive else "passage" for shown in exposed}


@dataclass(repr=False)
class RowScan:
    """Of one database."""

    matcher: Matcher
    file: str
    on_problem: Callable[[str], object]
    on_unseen: Callable[[str], object]
    rows: int = 0

    def __post_init__(self) -> None:
        self._cells = CellReader()
        self._reveals = lru_cache(1024)(partial(_reveals, self.matcher))

    def of(self, database: Database, on_progress: OnProgress) -> Iterator[StoredCell]:
        reported = set()
        for number, table in enumerate([*database.tables, SCHEMA], 1):
            try:
                for hit in self._table(database, table, number, on_progress):
                    reported.add(hit.secret)
                    yield hit
            except (sqlite3.OperationalError, UnicodeError):
                name = self._label(table.name, number, NOBODY)
                self.on_problem(f"table {name} needs an extension or a newer SQLite. Export it as CSV or JSON Lines")
            except sqlite3.Error:
                database.is_damaged = True
        if database.is_damaged:
            self.on_problem(_DAMAGED)
        gaps = {_NO_LOG: database.lacks_log, _BARE_INDEX: database.has_bare_index, _PACKED: self._cells.unread}
        for why in filter(gaps.get, gaps):
            self.on_unseen(why)
        for hit in self._leftovers(database, on_progress):
            if hit.secret not in reported:
                reported.add(hit.secret)
                yield hit

    def _table(
        self, database: Database, table: StoredTable, number: int, on_progress: OnProgress
    ) -> Iterator[StoredCell]:
        # Some stores have a table for each person.
        owners = self.matcher.find(table.name.replace("_", " ")).subjects
        for offset, row in enumerate(database.rows(table)):
            self.rows += table is not SCHEMA
            on_progress(sum(len(cell) for cell in row.cells.values() if isinstance(cell, str | bytes)))
            values = {name: self._cells.value(cell) for name, cell in row.cells.items()}
            found = list(self._columns(values, owners))
            about = frozenset(secret.rpartition("/")[0] for _, secret, _ in found)
            for column, secret, evidence in found:
                names = self._label(table.name, number, about), self._label(column, [*values].index(column) + 1, about)
                yield self._with_row(StoredCell(self.file, secret, evidence, *names), row, offset, about)

    def _columns(self, values: Mapping[str, Value], owners: frozenset[str]) -> Iterator[tuple[str, str, str]]:
        """Each column with a secret, and the evidence."""
        whole = self._record(values, owners)
        if not (secrets := evidence_of(whole, owners)):
            return
        subjects, placed = whole.subjects | owners, set[str]()
        for name, value in values.items():
            for secret, evidence in evidence_of(self.matcher.find({name: value}, subjects), subjects).items():
                placed.add(secret)
                yield name, secret, evidence
        if spread := [secret for secret in secrets if secret not in placed]:
            # It runs over several columns: those without which it is not there.
            left = {name: evidence_of(self._record({**values, name: None}, subjects), subjects) for name in values}
            for secret in spread:
                needed = [name for name in values if secret not in left[name]] or [*values]
                yield from ((name, secret, secrets[secret]) for name in needed)

    def _record(self, values: Mapping[str, Value], subjects: frozenset[str]) -> Matches:
        """The cells in a line show a name or an address that runs over several. They do not show what a word means."""
        short = (
            str(each) for each in values.values() if isinstance(each, str | int) and len(str(each)) < _LONGEST_PART
        )
        in_line = self.matcher.find(" ".join(short), subjects)
        matches = self.matcher.find(values, in_line.subjects | subjects)
        return matches | Matches(in_line.subjects, frozenset(each for each in in_line.values if each.distinctive))

    def _leftovers(self, database: Database, on_progress: OnProgress) -> Iterator[StoredCell]:
        leftovers = Leftovers(database.files)

        @lru_cache(4096)  # A log has the same cells again and again.
        def secrets_in(piece: bytes) -> dict[str, str]:
            on_progress(len(piece))
            records = dict.fromkeys(" \n".join(texts) for texts in leftovers.records(piece))
            if not self.matcher.who([*records]):
                return {}
            return dict(each for record in records for each in evidence_of(self.matcher.find(record)).items())

        for place, piece in leftovers.pieces(everything=database.is_damaged):
            yield from (StoredCell(self.file, *each, left_in=place) for each in secrets_in(piece).items())

    def _with_row(self, hit: StoredCell, row: StoredRow, offset: int, about: frozenset[str]) -> StoredCell:
        """A rowid may be a phone number, and a key an e-mail address, or a name or a date in several columns."""
        parts = [*row.key.values()] if row.rowid is None else [row.rowid]
        texts = [*map(str, parts)]
        shown = {*row.key, *texts, *(joint.join(each) for joint in " -" for each in (texts, texts[::-1]))}
        is_plain = parts and all(isinstance(part, str | int) for part in parts)
        if not is_plain or any(self._reveals(text, about) for text in shown):
            return hit._replace(offset=offset)
        return hit._replace(row=row.rowid, key=row.key or None)

    def _label(self, name: str, number: int, about: frozenset[str]) -> str:
        return f"*** (number {number})" if self._reveals(name, about) else name


def _reveals(matcher: Matcher, text: str, about: frozenset[str]) -> bool:
    has_pseudonym = matcher.forget_set.subject_id(text) not in (None, text.strip())
    return len(text) > _LONGEST_LABEL or has_pseudonym or matcher.reveals(text, about)
