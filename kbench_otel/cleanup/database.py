"""A SQLite file as its tables and rows, read from a private copy.

SQLite has no way to see the rows in a write-ahead log that leaves the folder alone: even a read-only connection makes
or writes the `-shm` file, and its lock would hold up the agent for as long as a scan takes. So SQLite never opens the
user's file. It gets a copy, which has no name on disk from the moment that it is open.
"""

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple

from kbench_otel.cleanup.cells import Cell
from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, OpenFile, opened

SIGNATURE = b"SQLite format 3\0"
LOG_MARKS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
LOG, JOURNAL = "-wal", "-journal"

_JOURNAL_MARK = b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"
_SIDECAR = re.compile(r"(.+)-(?:wal|shm|journal)(\.gz|)")
_TRIES = 5
_ROWID = ("rowid", "_rowid_", "oid")
_HIDDEN, _COMPUTED = 1, 2
_MODULE = re.compile(r"\bUSING\W+(\w+)", re.IGNORECASE)
_COLLATION = re.compile(r"\bCOLLATE\W+(\w+)", re.IGNORECASE)
_NO_TEXT_KEPT = re.compile(r"[(,]\s*content\s*=", re.IGNORECASE)
_WORDS_ONLY = re.compile(r"""[(,]\s*content\s*=\s*(''|""|[,)])""", re.IGNORECASE)
_FULL_TEXT_PARTS = ("content", "data", "idx", "docsize", "config", "segdir", "segments", "stat")


class StoredRow(NamedTuple):
    rowid: int | None
    key: Mapping[str, Cell]
    """The primary key of a table that has no rowid."""
    cells: Mapping[str, Cell]


class StoredTable(NamedTuple):
    name: str
    module: str
    """That of a virtual table."""
    sql: str


SCHEMA = StoredTable("sqlite_master", "", "")
"""A table's name, a default, a view or a trigger can hold a value too."""


@dataclass(repr=False)
class Database:
    files: Mapping[str, BinaryIO]
    """The copies, by the suffix of their names."""
    connection: sqlite3.Connection
    lacks_log: bool
    """Whether it has come through a pipe, though it keeps its newest rows in a log."""

    def __post_init__(self) -> None:
        self.tables: list[StoredTable] = []
        self.is_damaged = False
        self.has_bare_index = False
        """Whether a full-text index has words whose text is in no table."""
        self.connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        try:
            # The second keeps SQLite from seeking its files by name again. The third reads a file that is cut short.
            for pragma in ("trusted_schema = OFF", "locking_mode = EXCLUSIVE", "writable_schema = ON"):
                self.connection.execute(f"PRAGMA {pragma}")
            self.tables = self._tables()
            self.is_damaged |= not self._is_sound()
        except (sqlite3.Error, UnicodeError):
            self.is_damaged = True

    def rows(self, table: StoredTable) -> Iterator[StoredRow]:
        """Raises `sqlite3.Error`, whose text may hold any of the database's."""
        if table.module == "fts5" and _NO_TEXT_KEPT.search(table.sql):
            yield from self._indexed_words(table)
            return
        described = self.connection.execute(f"PRAGMA table_xinfo({_quoted(table.name)})").fetchall()
        places = {name: in_key for _, name, _, _, _, in_key, kind in described if kind not in (_HIDDEN, _COMPUTED)}
        places = {"sql": 0} if table is SCHEMA else places  # Its other columns repeat that one.
        taken = {name.lower() for _, name, *_ in described}
        rowid = next((name for name in _ROWID if name not in taken), "NULL")
        rest = f"{', '.join(map(_quoted, places))} FROM {_quoted(table.name)} NOT INDEXED"
        try:
            cursor = self.connection.execute(f"SELECT {rowid}, {rest}")
        except sqlite3.OperationalError:  # WITHOUT ROWID
            cursor = self.connection.execute(f"SELECT NULL, {rest}")
        key = sorted(filter(places.get, places), key=places.__getitem__)
        for number, *values in cursor:
            cells = dict(zip(places, values, strict=True))
            yield StoredRow(number, {name: cells[name] for name in key if number is None}, cells)

    def _tables(self) -> list[StoredTable]:
        """No views, which hold no rows. A virtual table is read through its module, or else as the tables behind it."""
        query = "SELECT CAST(name AS TEXT), rootpage, CAST(sql AS TEXT), type = 'table' FROM sqlite_master"
        others = "type IN ('index', 'view', 'trigger')"
        tables = {}
        for name, page, sql, is_table in self.connection.execute(f"{query} WHERE ({others}) IS NOT 1").fetchall():
            if not is_table or None in (name, sql):
                self.is_damaged = True
                continue
            module = None if page else _MODULE.search(sql)
            tables[name] = StoredTable(name, module[1].lower() if module else "", sql)
            for collation in {*map(str.upper, _COLLATION.findall(sql))} - {"BINARY", "NOCASE", "RTRIM"}:
                # The application's. Nothing is sorted.
                self.connection.create_collation(collation, lambda one, other: 0)
        for table in [each for each in tables.values() if each.module]:
            self.has_bare_index |= table.module.startswith("fts") and bool(_WORDS_ONLY.search(table.sql))
            if not self._opens(table):
                if any(name.startswith(f"{table.name}_") for name in tables):
                    del tables[table.name]
            elif table.module.startswith("fts"):
                for name in {f"{table.name}_{part}" for part in _FULL_TEXT_PARTS} & tables.keys():
                    # SQLite quotes the names of those that it makes. One that holds external content is the user's.
                    if tables[name].sql.startswith("CREATE TABLE '"):
                        del tables[name]
        return list(tables.values())

    def _opens(self, table: StoredTable) -> bool:
        with suppress(sqlite3.Error):
            next(self.rows(table), None)
            return True
        return False

    def _is_sound(self) -> bool:
        """Of the pages. A damaged table can also just end early, with no error."""
        with suppress(sqlite3.OperationalError):  # The check needs one of the application's functions.
            return not any(str(line).startswith("***") for (line,) in self.connection.execute("PRAGMA quick_check"))
        return True

    def _indexed_words(self, table: StoredTable) -> Iterator[StoredRow]:
        """An index that keeps no text still has each word with its place, even once the row that it indexed is gone."""
        words = f"temp.{_quoted(f'words of {table.name}')}"
        self.connection.execute(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {words} USING fts5vocab(main, {_quoted(table.name)}, instance)"
        )
        cursor = self.connection.execute(f"SELECT doc, col, term FROM {words} ORDER BY doc, col, offset")
        join = _from_trigrams if "trigram" in table.sql.lower() else " ".join
        for rowid, of_row in groupby(cursor, itemgetter(0)):
            columns = groupby(of_row, itemgetter(1))
            yield StoredRow(rowid, {}, {name or "": join([term or "" for *_, term in each]) for name, each in columns})


def _from_trigrams(terms: list[str]) -> str:
    return terms[0] + "".join(term[-1:] for term in terms[1:])


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def is_sidecar(head: bytes) -> bool:
    return head.startswith((*LOG_MARKS, _JOURNAL_MARK))


def database_of(path: Path) -> Path | None:
    """The database that a file of this name would belong to."""
    return path.with_name(match[1] + match[2]) if (match := _SIDECAR.fullmatch(path.name)) else None


@contextmanager
def snapshot(path: Path, file: OpenFile, on_problem: Callable[[str], object]) -> Iterator[Database]:
    """The database as of its last commit, whoever has it locked. `file` is `path`, opened."""
    with ExitStack() as stack:
        with tempfile.TemporaryDirectory(prefix="kbench-otel-", ignore_cleanup_errors=True) as folder:
            copy, is_piped = Path(folder, "copy"), path == STDIN or not path.is_file()
            if is_piped:
                _write(file, copy)
            elif not any(_copied_whole(path.resolve(), copy, on_problem) for _ in range(_TRIES)):
                on_problem("it kept changing while it was read, so rows may be missing. Scan a backup of it")
            files = {
                each.name[len(copy.name) :]: stack.enter_context(each.open("rb")) for each in Path(folder).iterdir()
            }
            connection = stack.enter_context(closing(sqlite3.connect(copy, isolation_level=None)))
            database = Database(files, connection, lacks_log=is_piped and file.head[18:19] == b"\2")
        yield database


def _copied_whole(path: Path, copy: Path, on_problem: Callable[[str], object]) -> bool:
    """Whether the copies belong together. No lock says so, so the files are looked at before and after."""
    stem, packing = (path.stem, ".gz") if path.suffix == ".gz" else (path.name, "")
    sources = {"": path} | {suffix: path.with_name(stem + suffix + packing) for suffix in (LOG, JOURNAL)}
    before = _version(path, sources[LOG])
    for suffix, source in sources.items():
        (target := copy.with_name(copy.name + suffix)).unlink(missing_ok=True)
        try:
            with opened(source, on_problem) as file:
                # A journal can end by naming another file, which SQLite would open, and may delete.
                _write(file, target, ending=bytes(8) if suffix == JOURNAL else b"")
        except FileNotFoundError:
            if not suffix:
                raise
        except OSError as error:
            on_problem(f"its {suffix or 'main'} file cannot be read ({error.strerror}), so rows may be missing")
    return before == _version(path, sources[LOG])


def _version(path: Path, log: Path) -> object:
    """While a log keeps its header it only grows, and it has every page that changes in the main file."""
    with suppress(OSError), log.open("rb") as file:
        if header := file.read(32):
            return header
    with path.open("rb") as file:
        return file.read(100), (status := path.stat()).st_size, status.st_mtime_ns


def _write(file: OpenFile, target: Path, ending: bytes = b"") -> None:
    try:
        with target.open("wb") as copy:
            shutil.copyfileobj(file.stream, copy)
            copy.write(ending)
    except OSError as error:
        raise InputError(
            f"it cannot be copied for reading ({error.strerror}). Set TMPDIR to a folder with room"
        ) from None
