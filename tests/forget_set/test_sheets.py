import csv
import io
from datetime import date

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from tests.forget_set.people import CLEAN, HEADER, ROWS, as_csv, contents, read, refusal

TEXT = as_csv()
CODECS = ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SAVED = {
    "as it is": TEXT,
    **{f"separated by {separator!r}": as_csv(delimiter=separator) for separator in ";\t|:^~\x01"},
    "with a sep line": "sep=;\n" + as_csv(delimiter=";"),
    "with a sep line for an odd separator": "sep=*\n" + as_csv(delimiter="*"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "with a space after each separator": as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded after its quotes": as_csv(quoting=csv.QUOTE_ALL).replace('","', '"  ,"').replace('"\n', '" \n'),
    "opened as one column and saved again": as_csv([line] for line in TEXT.splitlines()),
    "above a few notes": TEXT + "\nExported by the privacy office\nDo not pass on,,,,,\n",
    "with Windows line ends": TEXT.replace("\n", "\r\n"),
    "with old Mac line ends": TEXT.replace("\n", "\r"),
    "with no last line end": TEXT.rstrip(),
    **{f"in {codec}": TEXT.encode(codec) for codec in CODECS},
    "in two encodings": as_csv([HEADER, ROWS[1]]).encode("cp1252") + as_csv(ROWS).encode(),
    "opened in the wrong encoding and saved again": TEXT.encode().decode("cp1252"),
    "below a title": "Erasure list; March,,,,,\n,,,,,\n" + TEXT,
    "below export details": "# Exported: 2026-01-15\nOwner,Privacy office\nName,Erasure list\n" + TEXT,
    "below group names": "Person,,Details,,,\n" + TEXT,
    "with empty rows": as_csv([[], HEADER, ROWS[0], [""] * 6, ["  "], *ROWS[1:], [], [""] * 9]),
    "padded with NULs": TEXT.replace("Quill", "Quill\x00\x00"),
    "with a comment": as_csv([HEADER, ROWS[0], ["# from the second request"], *ROWS[1:]]),
    "with a row of totals": TEXT + "Total,3,,,,\n",
    "with a last empty column": TEXT.replace("\n", ",\n"),
    "with a data frame's index": as_csv([["", *HEADER], *([number, *row] for number, row in enumerate(ROWS))]),
    "with its columns reversed": as_csv([row[::-1] for row in (HEADER, *ROWS)]),
    "joined to a second file": as_csv([HEADER, ROWS[0]]) + "\ufeff" + as_csv([HEADER, *ROWS[1:]]),
    "in a code fence": f"```csv\n{TEXT}```\n",
    "as a Markdown table": "".join(f"| {' | '.join(row)} |\n" for row in (HEADER, ["---"] * 6, *ROWS)),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_gives_the_clean_result_however_it_was_saved(way):
    forget_set = read(SAVED[way])
    assert contents(forget_set) == CLEAN
    assert forget_set.fingerprint == read(TEXT).fingerprint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "forget: is empty"),
        ("\ufeff \n,,\n", "forget: is empty"),
        (as_csv([HEADER]), "holds no subjects"),
        ("id,name\ns-1,Ada Quill\n", "holds no secrets"),
        (TEXT.replace('"Engineer, materials"', "Engineer, materials"), "row 4: has 7 cells, but the header has 6"),
        (TEXT.replace(",Glass blower", ""), "row 2: has only 5 of the header's 6 cells"),
        (TEXT.replace('05663"', "05663"), "row 2: a quote is not closed"),
        (TEXT[: TEXT.index("Eastport")], "row 4: a quote is not closed"),
        (TEXT[: TEXT.index("1975")], "row 4: has only 3"),
        (TEXT + "the rest is lost\n", "row 5: has only 1"),
        ("address,name\n9 Pier Lane,Ada Quill\n\n12 Larch Row\n", "row 4: has only 1"),
        (TEXT.encode() + bytes(4096), "ends in zero bytes"),
        (TEXT.encode("utf-16")[:-1], "is not whole UTF-16"),
        ("name,occupation\nЯна Лис,Врач\nИя Ким,Пилот".encode()[:-1], "line 3: ends in the middle of a character"),
        ("name,occupation\nЯна Лисова,Врач\n".encode("cp1251"), "line 2: is not UTF-8, UTF-16 or Windows-1252"),
        ("name,occupation\nMałgorzata Lis,Pilot\n".encode("cp1250"), "line 2: is not UTF-8"),
        (TEXT.replace(",occupation,", ",,"), "column 5 has values but no label"),
        (TEXT.replace("s-2,", ","), "row 3, id: is empty"),
        (f"name,notes\nAda Quill,{'a' * 40_000}\n", "row 2, notes: is longer than 32,767"),
        ("id" + ",x" * 600 + "\n", "more than 500 columns"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or password-protected Excel"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_refused_with_its_place_and_cause(content, message):
    assert message in refusal(read, content)


@pytest.mark.parametrize(
    "content",
    [
        as_csv(ROWS),
        "Ada Quill,Glass blower\nZoë Brandt,Account manager\n",
        "Ada Quill,Mobile\nZoë Brandt,Boston\n",
        "Ada Quill,Acme Phone\nZoë Brandt,Apex\n",
        "Ada Quill,Customer\nZoë Brandt,Supplier\n",
        "Ada Quill,Email\nZoë Brandt,Phone\nIvo Marsh,Email\n",
        "ada@example.org\nZoë Brandt\n",
        "Ada Quill,Glass blower\nZoë Brandt,Acme Phone\nIvo Marsh,Pilot\n",
        as_csv([ROWS[0], HEADER, *ROWS[1:]]),
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(content):
    assert "row 1: is not a header" in refusal(read, content)


@pytest.mark.parametrize("header", ["Work Email,Reason", "email_sha256,Reason", "Mobile,Reason", "api_key,Reason"])
def test_a_header_needs_neither_an_id_nor_a_name(header):
    assert read(f"{header}\n0123456789,Asked twice\n").secret_count == 2


def test_a_bare_list_of_e_mail_addresses_needs_no_header():
    listed = "ada@example.org\nzoe@example.org\n"
    assert contents(read(listed)) == contents(read(f"email\n{listed}"))


def test_a_table_of_one_column_keeps_the_separators_in_its_quoted_cells():
    assert list(contents(read(as_csv([["address"], [ROWS[0][3]]]))).values()) == [((), [("address", ROWS[0][3])])]


def test_a_table_on_its_side_is_refused_since_names_would_become_fields():
    content = "Name,Ada Quill,Zoë Brandt\nDOB,1984-03-27,1990-11-05\nOccupation,Glass blower,Pilot\n"
    content += "Pet,Cat,Dog\n" * 4
    assert "the labels run down the first column" in refusal(read, content)


def test_the_tuning_file_can_vouch_for_a_header_of_unknown_words():
    forget_set = read("Codename,Launch site\nBlue Heron,Cape Farthing\n", columns={"codename": "name"})
    assert list(contents(forget_set).values()) == [(("Blue Heron",), [("launch_site", "Cape Farthing")])]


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
