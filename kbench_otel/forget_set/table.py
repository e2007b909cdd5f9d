"""The shape that every format is read into. It is kept by column, since kinds and dates are settled by column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from kbench_otel.errors import InputError

MAX_COLUMNS = 500
MAX_CELL = 32_767  # As in Excel.
BATCH_ROWS = 256
"""A column is worked on this many cells at a time, so that no single call holds up other threads."""

T = TypeVar("T")


class CellError(Exception):
    """What is wrong with a cell and how to mend it. The table adds the place."""


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Column:
    label: str
    cells: list[str]


@dataclass(frozen=True, slots=True, repr=False)
class Table:
    name: str
    form: str
    """How the file was saved, in words."""
    columns: Sequence[Column]
    numbers: Sequence[int]
    """Where each row is in the file."""
    unit: str = "row"
    """What those numbers count."""

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"

    def error(self, index: int, column: Column, cause: object) -> InputError:
        return InputError(f"{self.name}, {self.place(index)}, {column.label}: {cause}")

    def discard(self) -> None:
        """Free the cells a batch at a time. Freeing them all at once would hold up other threads."""
        for column in self.columns:
            while column.cells:
                del column.cells[-BATCH_ROWS:]

    def read(self, column: Column, convert: Callable[[str], T], rows: range | None = None) -> Iterator[T]:
        """Each cell of a column, or of these rows of it, converted."""
        for index in range(len(column.cells)) if rows is None else rows:
            cell = column.cells[index]
            try:
                if len(cell) > MAX_CELL:
                    raise CellError(f"is longer than {MAX_CELL:,} characters. Shorten it, or ignore the column.")
                yield convert(cell)
            except CellError as cause:
                raise self.error(index, column, cause) from None
