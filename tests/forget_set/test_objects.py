import json

import pytest

from tests.forget_set.people import CLEAN, HEADER, OBJECTS, ROWS, contents, read, refusal

LINES = "".join(json.dumps(item) + "\n" for item in OBJECTS)
COLUMNS = {key: [item[key] for item in OBJECTS] for key in HEADER}
SAVED = {
    "lines": LINES,
    "lines in UTF-16": LINES.encode("utf-16"),
    "lines with gaps, commas and a comment": "// Erasure list\n\n" + LINES.replace("\n", ",\r\n\r\n"),
    "an array": json.dumps(OBJECTS),
    "an indented array": json.dumps(OBJECTS, indent=2, ensure_ascii=False),
    "indented objects, one after another": "".join(json.dumps(item, indent=2) for item in OBJECTS),
    "an array under a key": json.dumps({"name": "Erasure list", "subjects": OBJECTS}),
    "an array under an unknown key": json.dumps({"count": 3, "requests": OBJECTS}),
    "an array two keys down": json.dumps({"data": {"people": OBJECTS}}),
    "objects by id": json.dumps({item["id"]: {**item, "id": None} for item in OBJECTS}).replace('"id": null, ', ""),
    "fields under a key": json.dumps(
        [{"id": item["id"], "secrets": {key: item[key] for key in item if key != "id"}} for item in OBJECTS]
    ),
    "a data frame, split": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": ROWS}),
    "a data frame, by column": json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
    "a list for each column": json.dumps(COLUMNS),
    "dates as a data frame writes them": LINES.replace('"1984-03-27"', "449193600000"),
    "MongoDB's export": LINES.replace('"id": "s-1"', '"_id": {"$oid": "s-1"}').replace(
        '"1984-03-27"', '{"$date": "1984-03-27T00:00:00Z"}'
    ),
    "keys whose case varies": LINES.replace('"id"', '"ID"', 1).replace('"date_of_birth"', '"dateOfBirth"', 2),
}


@pytest.mark.parametrize("way", SAVED)
def test_json_gives_the_clean_result_however_it_is_laid_out(way):
    assert contents(read(SAVED[way])) == CLEAN


def test_numbers_keep_every_digit_and_a_repeated_key_loses_no_value():
    forget_set = read('{"id": 7, "account": 44172093885611209, "account": 1234567.0, "phone": null, "fee": NaN}')
    assert contents(forget_set) == {"7": ((), [("account", "1234567"), ("account", "44172093885611209")])}


def test_nested_names_and_addresses_are_put_together():
    item = {
        "id": "s-1",
        "name": {"first": "Ada", "last": "Quill"},
        "addresses": [{"street": "12 Larch Row", "city": "Northfield"}, {"street": "9 Pier Lane", "zip": "04631"}],
    }
    addresses = [("address", "12 Larch Row, Northfield"), ("address", "9 Pier Lane, 04631")]
    assert contents(read(json.dumps(item))) == {"s-1": (("Ada Quill",), addresses)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "holds no subjects"),
        ("{}", "holds no subjects"),
        ('{"subjects": []}', "holds no subjects"),
        (LINES[:-20], "line 3: is not valid JSON"),
        (LINES.replace('"s-2",', '"s-2"'), "line 2: is not valid JSON"),
        (json.dumps(OBJECTS)[:-1], "the array is not closed"),
        (LINES + '"Ada Quill"\n', "line 4: is not an object"),
        (json.dumps([OBJECTS[0], {"name": "Ada Quill"}]), "item 2, id: is empty"),
        ('{"id": ["s-1", "s-2"], "email": "ada@example.org"}', "line 1, id: is not one id"),
        ('{"id": "s-1", "seen": {"ada@example.org": true}}', "line 1: a key is empty, or looks like a value"),
        ('{"id": "s-1", "name": {"0": "Ada Quill", "1": "Zoë Brandt"}}', "has numbers as keys"),
        (json.dumps({"columns": HEADER, "data": [ROWS[0], ROWS[1][:3]]}), "item 2: is not an object"),
        (
            LINES + '{"id": "s-4", "friends": {"Ivo O\'Marsh": "Pilot"}}',
            "line 3: this subject's name is also in a label",
        ),
        ('{"Ada Quill": "1984-03-27", "Zoë Brandt": "1990-11-05"}', "no key"),
        ('{"id": "s-1", "x": ' + "[" * 20 + "]" * 20 + "}", "nested more than 8 deep"),
        ('{"id": "s-1", "x": ' + "[" * 100_000, "nested too deep"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_broken_json_is_refused_with_its_place_and_cause(content, message):
    assert message in refusal(read, content)
