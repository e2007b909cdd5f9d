import base64
import json
import random
from urllib.parse import quote

import pytest

from kbench_otel.matching.decoding import DEPTH
from tests.matching.people import ADA, ZOE, counts, everyone, fields_in, redacted

TEXT = f"Where to? >>> {ZOE['address']} ??? Thank you, and have a good day wherever you are going next."


def encoded(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


@pytest.mark.parametrize("lead", range(4))
@pytest.mark.parametrize(
    "wrap",
    [
        encoded,
        lambda text: encoded(text, base64.urlsafe_b64encode).rstrip("="),
        lambda text: encoded(text * 3, base64.encodebytes),
        lambda text: json.dumps({"mail": encoded(" " * 30 + text, base64.encodebytes).replace("\n", "\r\n")}),
        lambda text: f"data:text/plain;base64,{encoded(text)}",
        lambda text: f"https://example.org/a/bc/{encoded(text, base64.urlsafe_b64encode)}",
        lambda text: f"?state={quote(encoded(text), safe='')}&x=1",
        lambda text: f"{encoded('{}')}.{encoded(json.dumps({'to': text}), base64.urlsafe_b64encode).rstrip('=')}.c2ln",
        lambda text: encoded(text)[5:-3],
        lambda text: base64.b64encode(bytes(range(200, 256)) + b"\0" + text.encode() + b"\0\1").decode(),
        lambda text: encoded("Nothing here. " * 9000 + text),
    ],
)
def test_base64_is_read_in_any_form_and_at_any_alignment(wrap, lead):
    text = wrap(" " * lead + TEXT)
    assert fields_in(text) == {"address"}
    assert not fields_in(redacted(text))


@pytest.mark.parametrize("field", sorted(ADA.keys() - {"id", "name"}))
@pytest.mark.parametrize("lead", ["", "q=", "id_", "/v1/items/"])
def test_a_value_is_read_when_it_is_all_that_was_encoded(field, lead):
    assert fields_in(lead + encoded(ADA[field]).rstrip("=")) == {field}


def test_short_values_and_other_scripts_are_read():
    assert counts("occupation", "Lawyer", encoded("Lawyer"))
    assert counts("employer", "Тихая гавань", encoded("Тихая гавань"))
    assert counts("employer", "白鹭科技", encoded("白鹭科技"))


def test_encodings_are_undone_to_the_stated_depth():
    text = TEXT
    for _ in range(DEPTH):
        text = encoded(text)
    assert fields_in(text)
    assert not fields_in(encoded(text))


def test_a_look_alike_stays_one_inside_base64():
    assert not fields_in(encoded("Try 1418 Heron Cove, or 1984-03-28."))


def test_binary_data_holds_nothing():
    assert not everyone().find(
        "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(1 << 20)).decode()
    )
