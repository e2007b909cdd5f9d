import io
from datetime import date

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from tests.forget_set.people import CLEAN, HEADER, ROWS, contents, read, refusal

TABLE = [HEADER, *([*row[:2], date.fromisoformat(row[2]), *row[3:]] for row in ROWS)]


def workbook(*sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Quill {number}")
        for row in rows:
            sheet.append(row)
    edit(book)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_date_cells_are_read_in_either_date_system(epoch):
    assert contents(read(workbook(TABLE, edit=lambda book: setattr(book, "epoch", epoch)))) == CLEAN


def test_the_table_is_found_behind_a_cover_sheet_and_away_from_the_corner():
    moved = [["Erasure list"], [], *([None, *row] for row in TABLE)]
    assert contents(read(workbook([["Read me first"]], moved))) == CLEAN


def test_of_two_tables_the_user_must_choose_one():
    data = workbook([HEADER, ROWS[0]], TABLE)
    assert "sheets 1 and 2 each hold a table" in refusal(read, data)
    assert contents(read(data, sheet=2)) == contents(read(data, sheet="Quill 2")) == CLEAN
    assert "no such sheet" in refusal(read, data, sheet=3)


def test_numbers_are_read_as_excel_shows_them():
    def pad(book):
        book.worksheets[0]["B2"].number_format = "0000000000"

    data = workbook([["id", "account", "phone"], [17.0, 12345678, 18025550142]], edit=pad)
    assert contents(read(data)) == {"17": ((), [("account", "0012345678"), ("phone", "18025550142")])}


@pytest.mark.parametrize("number", [4417209388561120, 4.41720938856112e17])
def test_a_number_that_excel_cut_to_15_digits_is_refused(number):
    assert "row 2, card: a spreadsheet has rounded" in refusal(read, workbook([["id", "card"], ["s-1", number]]))


def test_a_half_written_workbook_is_refused():
    assert "is not a whole xlsx workbook" in refusal(read, workbook(TABLE)[:-200])
