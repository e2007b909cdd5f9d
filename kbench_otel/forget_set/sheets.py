"""From a sheet to a table: CSV with any usual separator, or Excel's xlsx.

Either gives numbered rows, among which the header is found and the titles, notes and totals are dropped. The header's
labels are printed and become fields, so a row of data must never pass for it.
"""

import csv
import io
import re
import warnings
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import chain, islice, zip_longest
from typing import Any

from kbench_otel.errors import InputError
from kbench_otel.files import HALF_WRITTEN, TextFile
from kbench_otel.forget_set.gist import gist
from kbench_otel.forget_set.headings import field_name, label_key, looks_like_data, meaning
from kbench_otel.forget_set.table import BATCH_ROWS, MAX_COLUMNS, Column, Table, clean, clean_each
from kbench_otel.forget_set.tuning import Tuning
from kbench_otel.forget_set.values import EMAIL

_HEAD_ROWS = 50
"""How far down the header may be."""
_MAX_UNPACKED = 1 << 30
_EXCEL_DIGITS = 15

_SEPARATORS = ",;\t|:^~¦\x01\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\W*', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"([^"]*(?:""[^"]*)*)"\n?')
_LABEL_ENDING = re.compile(
    r"(?:.*_)?(?:id|name|email|phone|mobile|address|number|no|date|token|key|secret|password|account|card|code|iban|ssn"
    r"|passport|sha_?256|hmac|hash|digest)"
)
_ALPHANUMERIC = re.compile(r"[^\W_]")
_FOOTER = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|count|итого|всего|合计|总计)[\W\d]*(?:rows|records)?|\(\d+ rows?\)", re.I
)
_COUNTERS = frozenset({"", "no", "nr", "row", "index", "unnamed0"})

_Row = tuple[int, Sequence[str]]


@dataclass(frozen=True, slots=True, repr=False)
class _Header:
    number: int
    labels: Sequence[str]
    score: int


def read_delimited(text: TextFile, tuning: Tuning) -> Table:
    head = list(islice(filter(str.strip, text.lines()), _HEAD_ROWS))
    stated = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda each: _fit(head, each, tuning))
    _, width = _fit(head, separator, tuning)
    table = _read_grid(_delimited_rows(text, separator, width), text.name, tuning, full_rows=True)
    return replace(table, form=f"CSV, {text.encoding}, separated by {separator!r}, {table.form}")


def _fit(head: list[str], separator: str, tuning: Tuning) -> tuple[int, int]:
    """The right separator is the one under which the best header shows."""
    rows: list[_Row] = []
    with suppress(csv.Error):
        rows.extend(enumerate(_reader(head, separator, 2, strict=False)))
    header = _find_header(rows, tuning) or _header_by_gist(rows)
    return (header.score, len(header.labels)) if header else (0, 0)


def _delimited_rows(text: TextFile, separator: str, width: int) -> Iterator[_Row]:
    number = 0
    try:
        for number, cells in enumerate(_reader(text.lines(), separator, width, strict=True), 1):
            yield number, cells
    except csv.Error:
        raise InputError(
            f"{text.name}, row {number + 1}: a quote is not closed, or text follows it. "
            f"Close it, and double each quote inside a cell. {HALF_WRITTEN}"
        ) from None


def _reader(lines: Iterable[str], separator: str, width: int, *, strict: bool) -> Iterator[list[str]]:
    mended = (_mended(line, separator, width) if line[:1] == '"' or '" ' in line else line for line in lines)
    return csv.reader(mended, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _mended(line: str, separator: str, width: int) -> str:
    """Excel quotes a whole row when it has opened the file as one column. People pad their cells to line them up."""
    if width > 1 and line.count(separator) >= width - 1 and (wrapped := _QUOTED_LINE.fullmatch(line)):
        line = wrapped[1].replace('""', '"') + "\n"
    return re.sub(f'" +(?={re.escape(separator)}|$)', '"', line) if '" ' in line else line


def read_workbook(data: bytes, name: str, tuning: Tuning) -> Table:
    import zipfile

    import openpyxl  # It is slow to import, and most sets are text.

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _MAX_UNPACKED:
            raise InputError(f"{name}: unpacks to more than 1 GiB. Save it as CSV.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # Some of its warnings quote a cell.
            with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
                number, sheet = _choose(book.worksheets, name, tuning)
                table = _read_grid(_sheet_rows(sheet), name, tuning, full_rows=False)
    except InputError:
        raise
    except Exception:  # openpyxl lets through whatever zipfile, zlib and its XML parser raise.
        raise InputError(f"{name}: is not a whole xlsx workbook. Save it as xlsx or CSV. {HALF_WRITTEN}") from None
    return replace(table, form=f"xlsx, sheet {number}, {table.form}")


def _choose(sheets: list[Any], name: str, tuning: Tuning) -> tuple[int, Any]:
    """Sheets go by their number in messages, since a sheet may be named after a person."""
    numbered = list(enumerate(sheets, 1))
    if tuning.sheet is not None:
        for number, sheet in numbered:
            if tuning.sheet in (number, sheet.title):
                return number, sheet
        raise InputError(f"{name}: has no such sheet as the tuning file names. Give a number from 1 to {len(sheets)}.")
    tables = [
        (number, sheet)
        for number, sheet in numbered
        if sheet.sheet_state == "visible" and _find_header(list(islice(_sheet_rows(sheet), _HEAD_ROWS)), tuning)
    ]
    if len(tables) > 1:
        raise InputError(
            f"{name}: sheets {tables[0][0]} and {tables[1][0]} each hold a table. "
            f"Join them, or choose one in the tuning file: sheet = {tables[0][0]}"
        )
    return (tables or numbered)[0]


def _sheet_rows(sheet: Any) -> Iterator[_Row]:
    sheet.reset_dimensions()  # Some programs state too small a size, and the rows beyond it would be lost.
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = list(map(_cell_text, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value) if abs(value) < 10**_EXCEL_DIGITS else f"{value:.2E}"
    if type(value) is not int:
        return "" if value is None else str(value)
    digits = str(value)
    if len(digits) > _EXCEL_DIGITS >= len(digits.rstrip("0")):
        return f"{value:.2E}"  # Excel has put zeros for the last digits. In this form it is refused, as in CSV.
    pattern = cell.number_format or ""
    return digits.zfill(pattern.count("0")) if re.fullmatch(r"[-0\\ ]+", pattern) else digits


# From the rows of either to a table


def _read_grid(rows: Iterable[_Row], name: str, tuning: Tuning, *, full_rows: bool) -> Table:
    """With `full_rows`, a row with too few cells is an error: it was cut, or its cells have moved."""
    filled = (row for row in rows if row[1] and (row[1][0][:1].isalnum() or any(map(_ALPHANUMERIC.search, row[1]))))
    head = list(islice(filled, _HEAD_ROWS))
    header = _header(head, name, tuning)
    width = len(header.labels)
    least = max(position for position, label in enumerate(header.labels, 1) if label) if full_rows else 0
    columns: list[list[str]] = [[] for _ in range(width)]
    numbers = array("L")
    body = _body(chain(head, filled), header)
    while True:
        batch: list[str] = []
        for number, cells in islice(body, BATCH_ROWS):
            numbers.append(number)
            batch += cells if len(cells) == width else _fitted(cells, least, width, f"{name}, row {number}")
        if not batch:
            break
        for position, column in enumerate(columns):
            column += clean_each(batch[position::width])
    form = f"header in row {header.number}" if header.number else "no header"
    return Table(name, form, list(_labelled(header, columns, name)), numbers)


def _header(head: list[_Row], name: str, tuning: Tuning) -> _Header:
    if not head:
        raise InputError(f"{name}: is empty. Give it a header and a row for each subject.")
    if any(len(cells) > MAX_COLUMNS for _, cells in head):
        raise InputError(f"{name}: has more than {MAX_COLUMNS} columns. Keep only those that are to be forgotten.")
    if header := _find_header(head, tuning) or _header_by_gist(head):
        return header
    if all(len(cells) == 1 and EMAIL.fullmatch(cells[0].strip()) for _, cells in head):
        return _Header(0, ["email"], 0)  # As suppression lists are kept.
    if len({meaning(cells[0]) for _, cells in head} - {None}) > 1:
        raise InputError(f"{name}: the labels run down the first column. Give each subject a row, not a column.")
    raise InputError(
        f"{name}, row {head[0][0]}: is not a header, and none follows. Start with a row of labels such as "
        "id,name,email, or name one of your columns under [columns] in the tuning file."
    )


def _find_header(rows: Sequence[tuple[int, Sequence[str]]], tuning: Tuning) -> _Header | None:
    """The row with the most labels that we know, below nothing but titles."""
    tuned = set(map(label_key, tuning.columns))
    grid = [[clean(cell[:1000]).replace("\n", " ") for cell in cells[:MAX_COLUMNS]] for _, cells in rows]
    best, widest, widest_data = None, 0, 0
    for index, labels in enumerate(grid):
        filled = list(filter(None, labels))
        if any(map(looks_like_data, filled)):
            widest_data = max(widest_data, len(filled))
        elif widest_data < max(3, len(filled)):  # Two cells above a header may be "Exported, 2026-01-15".
            columns = zip_longest(labels, *grid[index + 1 : index + 6], fillvalue="")
            score = sum(_score(label, below, tuned) for label, *below in columns if label)
            # Below a row as wide as itself, a header must be beyond doubt.
            needed = 1 if len(filled) > widest else min(4, 2 * len(filled))
            if score >= max(needed, best.score + 1 if best else 1):
                best = _Header(rows[index][0], labels, score)
        widest = max(widest, len(filled))
    return best


def _header_by_gist(rows: Sequence[_Row]) -> _Header | None:
    """Failing that, a row with two labels as vendors write them, above any row of data."""
    for number, cells in rows:
        labels = [clean(cell[:1000]).replace("\n", " ") for cell in cells[:MAX_COLUMNS]]
        filled = list(filter(None, labels))
        if any(map(looks_like_data, filled)):
            if len(filled) > 2:
                break
        elif len(set(filter(None, map(gist, filled)))) > 1:
            return _Header(number, labels, 1)
    return None


def _score(label: str, below: list[str], tuned: set[str]) -> int:
    if label_key(label) in tuned:
        return 2
    known = meaning(label)
    if known and known != "someone":
        # Above more such words it is a value, as in "Email" or "Phone", or the table lies on its side.
        others = list(filter(None, map(meaning, below)))
        return 2 if len(others) * 2 <= len(below) and len(set(others)) < 2 else 0
    if re.search("[,;|]", label) or not (known or _LABEL_ENDING.fullmatch(field_name(label))):
        return 0
    # "Mobile" is also a town, and "Acme Phone" an employer.
    return label == field_name(label) or any(map(looks_like_data, below))


def _body(rows: Iterator[_Row], header: _Header) -> Iterator[_Row]:
    """The rows below the header, without notes, the header's repeats in joined files, and a last row of totals."""
    labels = list(header.labels)
    held = None
    for row in rows:
        number, cells = row
        if number > header.number and cells != labels:
            may_be_note = len(cells) == 1 or not cells[1]
            if may_be_note and _is_note(cells, labels, set_apart=held is not None and number > held[0] + 1):
                continue
            if held:
                yield held
            held = row
    if held and not _FOOTER.fullmatch(" ".join(held[1]).strip()):
        yield held


def _is_note(cells: Sequence[str], labels: list[str], *, set_apart: bool) -> bool:
    """A comment, or some words below an empty row that stand where no secret could."""
    if len(labels) == 1 or any(cells[1:]):
        return False
    is_comment = len(cells) == 1 and cells[0].startswith("#")
    return is_comment or (set_apart and cells[0].count(" ") > 1 and meaning(labels[0]) in ("id", "name"))


def _fitted(cells: Sequence[str], least: int, width: int, place: str) -> list[str]:
    if len(cells) < least:
        mend = f"Add a separator for each empty cell. {HALF_WRITTEN}"
        raise InputError(f"{place}: has only {len(cells)} of the header's {least} cells. {mend}")
    if any(map(str.strip, cells[width:])):
        mend = "Label every column, and put quotes round a cell that holds the separator."
        raise InputError(f"{place}: has {len(cells)} cells, but the header has {width}. {mend}")
    return [*cells[:width], *[""] * (width - len(cells))]


def _labelled(header: _Header, columns: list[list[str]], name: str) -> Iterator[Column]:
    for position, (label, cells) in enumerate(zip(header.labels, columns, strict=True), 1):
        key = label_key(label)
        if key in _COUNTERS and all(not cell or (cell.isdigit() and len(cell) < 7) for cell in cells):
            continue  # It is empty, or numbers the rows.
        if not key:
            raise InputError(
                f"{name}, row {header.number}: column {position} has values but no label. "
                "Label it, or put quotes round each cell that holds the separator."
            )
        yield Column(label, cells)
