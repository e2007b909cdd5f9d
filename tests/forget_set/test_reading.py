import csv
import gc
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbench_otel.errors import InputError
from kbench_otel.forget_set import Tuning, forget_set_of, read_forget_set
from tests.forget_set.people import CLEAN, HEADER, OBJECTS, PRIVATE, ROWS, as_csv, contents, read, refusal
from tests.parts import shared


def test_a_file_is_read_with_its_kinds_size_and_time(tmp_path):
    path = tmp_path / "forget.csv"
    path.write_text(as_csv(), encoding="utf-8")
    forget_set = read_forget_set(path)
    assert contents(forget_set) == contents(forget_set_of(OBJECTS)) == CLEAN
    assert forget_set.kinds == {"date_of_birth": "date", "address": "address", "occupation": "text", "phone": "phone"}
    assert (forget_set.secret_count, forget_set.modified) == (12, path.stat().st_mtime)


def test_what_cannot_be_opened_is_refused(tmp_path):
    assert "forget.csv: No such file" in refusal(read_forget_set, tmp_path / "forget.csv")
    assert "a folder with no forget set" in refusal(read_forget_set, tmp_path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "forget.csv").open("wb") as file:
        file.truncate(600 << 20)
    assert "larger than 512 MiB" in refusal(read_forget_set, tmp_path / "forget.csv")


def test_the_fingerprint_changes_with_a_value_but_not_with_the_order_of_rows():
    assert read(as_csv([HEADER, *ROWS[::-1]])).fingerprint == read(as_csv()).fingerprint
    assert read(as_csv().replace("7b", "7c")).fingerprint != read(as_csv()).fingerprint


def test_rows_with_one_id_are_one_subject_from_the_earliest_date():
    forget_set = read(
        "id,name,email,effective_from\n"
        "s-1,Ada Quill,ada@example.org,2026-02-01\n"
        "s-1,Ada Farthing,aq@example.net,1970-01-02\n"
        "s-1,,ada@example.org,\n"
    )
    emails = [("email", "ada@example.org"), ("email", "aq@example.net")]
    assert contents(forget_set) == {"s-1": (("Ada Quill", "Ada Farthing"), emails)}
    assert (forget_set.secret_count, forget_set.subjects["s-1"].effective_from) == (2, 86_400)


def test_made_ids_stay_when_rows_are_added_or_moved_and_keep_namesakes_apart():
    header, *rows = (row[1:] for row in (HEADER, *ROWS))
    before = contents(read(as_csv([header, *rows])))
    after = contents(read(as_csv([header, ["Ada Quill", "1950-01-01", "", "", ""], *rows[::-1]])))
    assert (len(before), len(after)) == (3, 4)
    assert all(after[key] == before[key] for key in before)


@pytest.mark.parametrize(
    "given_id", ["ada@example.org", "Ada Quill", "quill.ada", "ada-quill-2", "18025550142", "078-05-1120", "u19840327"]
)
def test_an_id_that_is_personal_data_is_replaced_and_still_finds_its_subject(given_id):
    forget_set = forget_set_of([{**OBJECTS[0], "id": given_id}])
    (subject,) = forget_set.subjects.values()
    assert subject.id.startswith("s-")
    assert forget_set.subject_id(given_id) == forget_set.subject_id(given_id.upper()) == subject.id
    assert forget_set.subject_id(subject.id) == subject.id
    assert given_id in subject.names or given_id == "18025550142"  # As the phone, it identifies her already.


@pytest.mark.parametrize(
    "given_id", ["0", "x-000", "17", "pii-00976", "crm/48213", "0b8e2f6c-1d1e-4c57-9a0e-3f6f1c2d4e5a"]
)
def test_an_id_that_says_nothing_is_kept(given_id):
    forget_set = forget_set_of([{**OBJECTS[0], "id": given_id, "children": "17"}])
    assert list(forget_set.subjects) == [given_id]
    assert (forget_set.subject_id(given_id), forget_set.subject_id("someone else")) == (given_id, None)


def test_no_repr_holds_a_name_a_value_or_the_key():
    tuning = Tuning(digest_key=b"Larch")
    forget_set = forget_set_of(OBJECTS, tuning)
    shown = repr([tuning, forget_set.subjects["s-1"], forget_set]).replace(repr(forget_set.modified), "")
    assert not [text for text in PRIVATE if text in shown]


def test_a_large_set_leaves_nothing_for_the_cyclic_collector_to_visit():
    rows = [{**OBJECTS[0], "id": f"s-{number}"} for number in range(3000)]
    forget_set_of(OBJECTS)
    gc.collect()
    before = len(gc.get_objects())
    forget_set = forget_set_of(rows)
    gc.collect()
    assert len(gc.get_objects()) - before < len(forget_set.subjects) / 10


def test_reading_csv_imports_nothing_heavy(tmp_path):
    (tmp_path / "forget.csv").write_text(as_csv(), encoding="utf-8")
    program = (
        "import sys; from kbench_otel.forget_set import *; read_forget_set('forget.csv', read_tuning(None));"
        "print({'openpyxl', 'phonenumbers', 'tomllib', 'tomli', 'babel'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "set()\n"


PIECES = [*",;\"\n\r\t[]{}:|\\/='\x00\x1d\x1e\x1f²٣", "E+15", "null", "\\ud800", "\\u001d", "&#31;", "&#0;", "99999"]


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(
    st.sampled_from([as_csv(), str(OBJECTS).replace("O'", "O").replace("'", '"')]),
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 8), st.sampled_from(PIECES)), max_size=4),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(text, edits):
    for position, cut, piece in edits:
        text = text[:position] + piece + text[position + cut :]
    try:
        forget_set = read(text)
    except InputError as error:
        assert not [private for private in PRIVATE if private in str(error)]  # noqa: PT017
    else:
        assert sum(len(subject.values) for subject in forget_set.subjects.values()) == forget_set.secret_count


def test_the_reference_corpus_is_read_as_it_is_written():
    path = shared("corpus/forget.csv")
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
    expected = {row.pop("id"): ((row.pop("name"),), sorted(row.items())) for row in rows}
    assert contents(read_forget_set(path)) == expected
