"""Work on a batch of cells is only a shortcut: it must give what the cells give one by one."""

from random import Random

import pytest

from kbench_otel.errors import InputError
from kbench_otel.forget_set import rows
from kbench_otel.forget_set.rows import is_personal, personal_ids
from kbench_otel.forget_set.subjects import pack, pack_each
from kbench_otel.forget_set.table import LIST, clean, clean_each, listed
from kbench_otel.forget_set.tuning import KINDS
from tests.forget_set.people import as_csv, read, refusal

PIECES = [
    *("Ada", "Quill", "Ada Quill", "Zoë", "ß", "王", "N/A", "none", "No Data", "(none)", "X", "0", "12", "555", "0142"),
    *("1984-03-27", "1900-01-01", "1985-02-29", "27/03/1984", "802-555-0142", "a@example.org", "ab" * 32, "Home: "),
    *(".0", "1.2E+02", "1E+15", " or ", "  ", "&amp;", "_x000D_", "\u00a0", *" \n\t;|,/:+-.'=<>[]{}()^"),
]


def cells(random, count):
    return ["".join(random.choices(PIECES, k=random.choice((0, 1, 1, 2, 3)))) for _ in range(count)]


def outcome(text, **tuning):
    try:
        return list(read(text, **tuning).subjects.values())
    except InputError as error:
        return str(error)


def test_cells_are_cleaned_together_as_they_are_alone():
    random = Random(1)
    for batch in (cells(random, 2) for _ in range(3000)):
        assert list(clean_each(batch)) == list(map(clean, batch))


@pytest.mark.parametrize("setting", [*KINDS, "id", "name"])
def test_rows_are_read_together_as_they_are_alone(setting, monkeypatch):
    random = Random(setting)
    pairs = [[piece, piece] for piece in PIECES] + [cells(random, 2) for _ in range(100)]
    texts = [as_csv([["email", "column"], *(["a@example.org", cell] for cell in pair)]) for pair in pairs]
    together = [outcome(text, columns={"column": setting}) for text in texts]
    monkeypatch.setattr(rows, "BATCH_ROWS", 1)
    assert together == [outcome(text, columns={"column": setting}) for text in texts]


def test_ids_are_found_personal_together_as_they_are_alone():
    random = Random(2)
    words = ["Ada Quill", "quill.ada", "Al Li", "lial", "Zoë Brandt", "zoebrandt7", "1984-03-27", "u19840327", "17"]
    ids = random.choices([*words, "a@example.org"], k=1000)
    names, values = ([LIST.join(random.sample(words, random.randrange(3))) for _ in ids] for _ in range(2))
    alone = [row[0] for row in zip(ids, names, values, strict=True) if is_personal(row[0], *map(listed, row[1:]))]
    assert personal_ids(ids, names, [values]) == alone


def test_rows_are_packed_together_as_they_are_alone():
    assert pack_each([f"Ada{LIST}Addy", ""], {"a": ["", ""], "b": [f"1{LIST}2", ""], "c": ["3", ""]}, [0.0, None]) == [
        pack(["Ada", "Addy"], [("b", "1"), ("b", "2"), ("c", "3")], 0.0),
        pack([], [], None),
    ]


def test_the_first_error_in_the_file_is_told_whichever_column_it_is_in():
    table = [["id", "account", "dob"], *([f"s-{number}", "12345678", "1984-03-27"] for number in range(600))]
    table[400][1] = "4.41E+15"
    table[390][2] = "soon"
    assert "row 391, dob: is not a date" in refusal(read, as_csv(table))
    table[380][0] = ""
    assert "row 381, id: is empty" in refusal(read, as_csv(table))
