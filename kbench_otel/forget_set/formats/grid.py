"""From the rows of a CSV file or a sheet to a table."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from kbench_otel.errors import InputError
from kbench_otel.forget_set.cells import clean_each
from kbench_otel.forget_set.formats.header import HEAD_ROWS, Header, find_header
from kbench_otel.forget_set.formats.text import HALF_WRITTEN
from kbench_otel.forget_set.kinds import EMAIL
from kbench_otel.forget_set.table import BATCH_ROWS, MAX_COLUMNS, Column, Table
from kbench_otel.forget_set.tuning import Tuning
from kbench_otel.forget_set.wordings import label_key, meaning

Row = tuple[int, Sequence[str]]

_ALPHANUMERIC = re.compile(r"[^\W_]")
_FOOTER = re.compile(
    r"(?:(?:grand )?totals?|sum|summe|gesamt|count|итого|всего|合计|总计)[\W\d]*(?:rows|records)?|\(\d+ rows?\)", re.I
)
_COUNTERS = frozenset({"", "no", "nr", "row", "index", "unnamed0"})


def read_grid(rows: Iterable[Row], name: str, tuning: Tuning, *, full_rows: bool) -> Table:
    """With `full_rows`, a row with too few cells is an error: it was cut, or its cells have moved."""
    filled = (row for row in rows if row[1] and (row[1][0][:1].isalnum() or any(map(_ALPHANUMERIC.search, row[1]))))
    head = list(islice(filled, HEAD_ROWS))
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


def _header(head: list[Row], name: str, tuning: Tuning) -> Header:
    if not head:
        raise InputError(f"{name}: is empty. Give it a header and a row for each subject.")
    if any(len(cells) > MAX_COLUMNS for _, cells in head):
        raise InputError(f"{name}: has more than {MAX_COLUMNS} columns. Keep only those that are to be forgotten.")
    if header := find_header(head, tuning):
        return header
    if all(len(cells) == 1 and EMAIL.fullmatch(cells[0].strip()) for _, cells in head):
        return Header(0, ["email"], 0)  # As suppression lists are kept.
    if len({meaning(cells[0]) for _, cells in head} - {None}) > 1:
        raise InputError(f"{name}: the labels run down the first column. Give each subject a row, not a column.")
    raise InputError(
        f"{name}, row {head[0][0]}: is not a header, and none follows. Start with a row of labels such as "
        "id,name,email, or name one of your columns under [columns] in the tuning file."
    )


def _body(rows: Iterator[Row], header: Header) -> Iterator[Row]:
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


def _labelled(header: Header, columns: list[list[str]], name: str) -> Iterator[Column]:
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
