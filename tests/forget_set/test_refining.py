import hashlib
import json

import pytest

from kbench_otel.forget_set import Tuning
from kbench_otel.forget_set.parts import Joined, parts_of
from kbench_otel.forget_set.reading import read_bytes
from tests.forget_set.exports import RELEASED, exports, files, saved
from tests.forget_set.people import NOW, column, read, refusal
from tests.forget_set.test_findings import findings
from tests.forget_set.test_review import remarks

EXPORTS, FILES = exports(), dict(files())
OPENED = {name: result for name, result in json.loads(RELEASED.read_text(encoding="utf-8")).items() if result}


def reading_of(data, **tuning):
    return read_bytes(data, "export", Tuning(**tuning), NOW)


def read_as(columns):
    layout = reading_of(saved(columns)).layout
    found = {each.label: role for role, group in layout.roles.items() for each in group}
    for field in (*layout.fields, *layout.left_out):
        for each in field.columns:
            what = "out" if field in layout.left_out else "part" if isinstance(each, Joined) else field.kind
            found |= {part.label: what for part in parts_of(each)}
    return found


@pytest.mark.parametrize("name", EXPORTS)
def test_each_column_of_an_export_is_read_for_what_it_is(name):
    assert read_as(EXPORTS[name]) == {label: expected for label, _, _, expected in EXPORTS[name]}


@pytest.mark.parametrize("name", OPENED)
def test_ids_and_the_names_of_fields_are_those_of_the_first_release(name):
    released = OPENED[name]
    forget_set = reading_of(FILES[name], date_order=released["date_order"]).forget_set
    assert sorted(forget_set.subjects) == released["ids"]
    assert set(forget_set.kinds) - {"home_town"} <= set(released["fields"].split())


@pytest.mark.parametrize("name", OPENED)
def test_the_tuning_file_brings_back_what_was_left_out_and_the_ids_stay(name):
    order = OPENED[name]["date_order"]
    left_out = {field.name: field.kind for field in reading_of(FILES[name], date_order=order).layout.left_out}
    forget_set = reading_of(FILES[name], date_order=order, columns=left_out).forget_set
    assert left_out.items() <= forget_set.kinds.items()
    assert sorted(forget_set.subjects) == OPENED[name]["ids"]


def secrets(text, answer):
    return sorted(finding.field for finding in findings(read(text), answer))


@pytest.mark.parametrize(
    ("label", "cell", "values"),
    [
        ("Order IDs", "ORD-7731204, ORD-7731988", ["ORD-7731204", "ORD-7731988"]),
        ("Order IDs", "ORD-7731204 ORD-7731988", ["ORD-7731204", "ORD-7731988"]),
        ("Order IDs", "7731204,773", ["7731204,773"]),
        ("Aufträge", "A-7731204,A-7731988", ["A-7731204,A-7731988", "A-7731204", "A-7731988"]),
        ("IBANs", "DE89 3704 0044 0532, DE02 1203 0000 0000", ["DE89 3704 0044 0532", "DE02 1203 0000 0000"]),
        ("Employers", "Tarn, Inc., Fenwick Glass", ["Tarn, Inc., Fenwick Glass", "Tarn, Inc.", "Fenwick Glass"]),
        ("Earnings", "52,000", ["52,000"]),
        ("Notes", "Keeps bees, rows", ["Keeps bees, rows"]),
        ("Diagnosis", "Diabetes, type 2", ["Diabetes, type 2"]),
        ("Past addresses", "12 Larch Row, Northfield", ["12 Larch Row, Northfield"]),
    ],
)
def test_a_plural_column_holds_several_values(label, cell, values):
    assert column(label, cell) == values


@pytest.mark.parametrize(
    "cell",
    [
        *("--03-27", "--0327", "03-27", "03/27", "27/3", "27.03.", "27-Mar", "March 27th", "27 de marzo", "3月27日"),
        *("1604-03-27", "16040327", "0000-03-27", "03/27/0000", "XXXX-03-27", "????-03-27", "02/29", "1604-03-27 0:00"),
    ],
)
def test_a_birthday_without_a_year_is_a_warning(cell):
    assert column("Birthday", cell, "1975-01-02") == ["1975-01-02"]
    (remark,) = remarks(f"id,name,job,Birthday\ns-1,Ada Quill,Pilot,{cell}\ns-2,Ivo Marsh,Diver,1975-01-02\n")
    assert ("without a year" in remark.text, remark.rows) == (True, [2])


@pytest.mark.parametrize("cell", ["13/13", "02/30", "spring", "27/03/1584", "Mar-84"])
def test_other_text_is_still_no_birthday(cell):
    assert "is not a date" in refusal(column, "Birthday", cell, "1975-01-02")


SHORT, LONG = "0038c00002XyKq1", "0038c00002XyKq1AAF"


@pytest.mark.parametrize(("listed", "written"), [(SHORT, LONG), (LONG, SHORT)])
def test_a_salesforce_id_is_known_in_both_its_forms(listed, written):
    text = f"Id,Name,DOB\n{listed},Ada Quill,1984-03-27\n"
    assert list(read(text).subjects) == [listed]
    assert remarks(text) == []
    assert secrets(text, f'{{"Id": "{written}", "Birthdate": "1984-03-27"}}') == ["date_of_birth"]
    assert secrets(text, f'{{"Id": "{written.replace("q1", "q2")}", "Birthdate": "1984-03-27"}}') == []
    assert secrets(f"id,Case Id\ns-1,{listed}\n", f"See {written}.") == ["case_id"]


def test_the_long_form_tells_apart_two_ids_that_differ_in_case():
    text = f"Id,Name,DOB\n{SHORT},Ada Quill,1984-03-27\n"
    assert secrets(text, '{"Id": "0038c00002XyKQ1AAN", "Birthdate": "1984-03-27"}') == []


@pytest.mark.parametrize("code", ["492911073056884", "a1b2c30d4e5f6g7ABC", "cus_Ta01Bc2De3F"])
def test_another_code_of_that_length_has_one_form(code):
    assert column("Case Id", code) == [code]


def test_a_customer_number_identifies_its_subject_unless_it_is_too_short():
    text, answer = "Customer No,Name,DOB\n{},Ada Quill,1984-03-27\n", '{{"customer": "{}", "dob": "1984-03-27"}}'
    assert secrets(text.format(204417), answer.format(204417)) == ["date_of_birth"]
    assert secrets(text.format(204417), answer.format(204418)) == []
    assert secrets(text.format(42), "42 people were born on 1984-03-27.") == []


def test_a_home_town_is_no_part_of_the_address():
    text = 'id,name,address,home_town\ns-1,Ada Quill,"12 Larch Row",Tromsø\ns-2,Ivo Marsh,,Sapporo\n'
    assert [sorted(subject.values) for subject in read(text).subjects.values()] == [
        [("address", "12 Larch Row"), ("home_town", "Tromsø")],
        [("home_town", "Sapporo")],
    ]


def test_what_looks_like_bookkeeping_counts_where_nothing_else_is_listed():
    assert column("Plan", "Larch Gold") == ["Larch Gold"]


def test_a_field_that_needs_its_subject_is_meant_to_count():
    assert "plan" in read("id,job,Plan\ns-1,Pilot,Larch Gold\n", needs_subject=("Plan",)).kinds


def test_a_doubtful_date_matters_only_if_it_counts():
    text = "name,job,Request Date\nAda Quill,Pilot,02/10/2026\n"
    assert list(read(text).kinds) == ["occupation"]
    assert "day/month" in refusal(read, text, columns={"Request Date": "date"})


def test_a_header_of_vendors_labels_is_found_below_titles():
    text = "Exported,2026-01-15,\n基本信息,,联系方式\n客户姓名,公司名称,联系电话\n林小舟,林舟坊,13800138042\n"
    assert read(text).kinds == {"公司名称": "text", "联系电话": "phone"}


def test_a_row_of_data_is_not_taken_for_a_header_by_its_gist():
    assert "is not a header" in refusal(read, "Ada Quill,Mobile,Glass blower\nIvo Marsh,Eastport,Pilot\n")


@pytest.mark.parametrize(
    ("label", "warns"),
    [
        *((label, True) for label in ("dob_sha256", "name_sha256", "Hashed Address", "ssn_hash", "First Name")),
        *((label, False) for label in ("email_sha256", "Hashed Phone", "sha256", "password_hash", "api_key")),
    ],
)
def test_a_digest_that_can_never_match_is_named_and_the_file_opens(label, warns):
    found = remarks(f"id,job,{label}\ns-1,Pilot,{hashlib.sha256(b'Ada').hexdigest()}\n")
    assert any("can never match" in remark.text and "seal" in remark.text for remark in found) is warns
