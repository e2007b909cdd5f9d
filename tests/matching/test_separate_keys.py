import json

import pytest

from tests.matching.people import alone, everyone, fields_in, matcher_of

WHOLES = [
    ("date_of_birth", {"year": 1984, "month": 3, "day": 27}),
    ("date_of_birth", {"day": "27", "month": "March", "name": "x", "year": "1984"}),
    ("date_of_birth", {"birthYear": 1984, "birthMonth": "03", "birthDay": 27}),
    ("date_of_birth", {"user.dob.year": 1984, "user.dob.month": 3, "user.dob.day": 27}),
    ("date_of_birth", {"year_of_birth": 1984, "month_of_birth": 3, "day_of_birth": 27}),
    ("date_of_birth", {"dob_yyyy": 1984, "dob_mm": 3, "dob_dd": 27}),
    ("address", {"street": "418 Heron Cove", "city": "Marrowby", "state": "MT", "zip": "59012"}),
    ("address", {"city": "Marrowby", "country": "US", "line1": "418 Heron Cove", "postal_code": 59012}),
    ("address", {"street_name": "Heron Cove", "house_number": 418, "town": "Marrowby"}),
    ("address", {"streetAddress": "418 Heron Cv", "addressLocality": "Marrowby", "postalCode": "59012"}),
    ("address", {"line1": "418 Heron Cove", "line2": None, "city": "Marrowby"}),
    ("address", {"line1": "418 Heron Cove", "line2": "Apt. 2", "city": "Marrowby", "postal_code": "59012"}),
    ("address", {"street_address": "418 Heron Cove", "address_city": "Marrowby"}),
    ("date_of_birth", {"Tag": 27, "Monat": 3, "Jahr": 1984}),
    ("date_of_birth", {"год": 1984, "месяц": 3, "день": 27}),
    ("address", {"address": "418 Heron Cove", "zipcode": "59012"}),
    ("address", {"Straße": "Möwenallee", "Hausnummer": "12b", "PLZ": "40999", "Ort": "Köhlstadt"}),
]
STYLES = {
    "parsed": lambda keys: keys,
    "JSON": json.dumps,
    "compact JSON": lambda keys: json.dumps([{"a": {"b": 1}}, keys], separators=(",", ":")),
    "indented JSON in JSON": lambda keys: json.dumps({"result": json.dumps(keys, indent=2)}),
    "repr": repr,
    "keywords": lambda keys: "Row({})".format(", ".join(f"{key}={value!r}" for key, value in keys.items())),
    "repr in JSON": lambda keys: json.dumps({"n": 1, "output": repr(keys)}),
    "YAML": lambda keys: "\n".join(f"{key}: {value}" for key, value in keys.items()),
    "YAML in a repr": lambda keys: repr({"output": "\n".join(f"{key}: {value}" for key, value in keys.items())}),
    "XML": lambda keys: "".join(f"<{key}>{value}</{key}>" for key, value in keys.items()),
    "query": lambda keys: "/find?" + "&".join(f"{key}={value}".replace(" ", "+") for key, value in keys.items()),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("field", "keys"), WHOLES)
def test_keys_make_up_a_value(field, keys, style):
    value = STYLES[style](keys)
    assert fields_in(value) == {field}
    assert bool(alone(everyone(), value)) == (field == "address")


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "keys",
    [
        {"first_name": "Ada", "middle_name": "J", "last_name": "Quill"},
        {"familyName": "Quill", "age": 39, "givenName": "Ada"},
        {"last": "QUILL", "first": "ADA"},
        {"name": "Ada", "surname": "Quill"},
    ],
)
def test_keys_make_up_a_name(keys, style):
    assert everyone().find(STYLES[style](keys)).subjects


@pytest.mark.parametrize("style", ["parsed", "JSON", "repr"])
def test_a_chinese_name_has_its_family_name_first(style):
    matcher = matcher_of({"id": "cust-20419", "name": "白小鹭", "occupation": "Marine surveyor"})
    assert matcher.find(STYLES[style]({"first_name": "小鹭", "last_name": "白"})).subjects


@pytest.mark.parametrize("value", [{"family": "Quill", "given": ["Ada", "J"]}, "First name: Ada\nLast name: Quill"])
def test_a_name_is_read_from_fhir_and_from_a_form(value):
    assert everyone().find(value).subjects
    assert everyone().find(json.dumps(value)).subjects


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "keys",
    [
        {"year": 1984, "month": 3, "day": 28},
        {"birth_year": 1984, "billing_month": 3, "billing_day": 27},
        {"street": "418 Heron Cove", "city": "Marrowby", "zip": "59013"},
        {"zip": "62704", "city": "Otherton", "street": "418 Heron Cove"},
        {"street": "Heron Cove", "number": 419, "city": "Marrowby"},
        {"first_name": "Ada", "last_name": "Quill-Marsh"},
        {"customer_first_name": "Ada", "agent_last_name": "Quill"},
    ],
)
def test_keys_that_make_up_something_else_are_no_match(keys, style):
    value = STYLES[style](keys)
    assert not fields_in(value)
    assert not everyone().find(value).subjects


@pytest.mark.parametrize(
    "text", ["birth:\n  year: 1984\n  month: 3\n  day: 27", "Born:\n- Year: 1984\n- Month: March\n- Day: 27. Next"]
)
def test_a_date_is_read_from_lines_under_a_heading(text):
    assert fields_in(text) == {"date_of_birth"}


@pytest.mark.parametrize("style", [list, json.dumps])
def test_keys_of_different_objects_do_not_mix(style):
    rows = [
        {"first_name": "Tom", "last_name": "Quill"},
        {"first_name": "Ada"},
        {"last_name": "Quill", "first_name": "Jo"},
    ]
    assert not everyone().find(style(rows))
