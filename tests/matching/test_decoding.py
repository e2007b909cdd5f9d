import base64
import html
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from kbench_otel.matching.decoding import DEPTH
from tests.matching.people import ADA, ZOE, counts, everyone, fields_in, redacted

ADDRESS = ZOE["address"]


def nested_json(text, depth):
    for _ in range(depth):
        text = json.dumps({"body": text})
    return text


TEXT = f"Where to? >>> {ZOE['address']} ??? Thank you, and have a good day wherever you are going next."


def encoded(text, encode=base64.b64encode):
    return encode(text.encode()).decode()


@pytest.mark.parametrize(
    "text",
    [
        *(nested_json(ADDRESS.replace(", ", "\n"), depth) for depth in (1, 2, 3, 8)),
        ascii(ADDRESS),
        repr(ADDRESS.encode()),
        repr(repr(ADDRESS.encode("latin-1"))),
        "M\\303\\266wenallee 12b, 40999",
        "M\\u{f6}wenallee 12b, 40999",
        "".join(f"\\u{ord(character):04X}" for character in ADDRESS),
        quote(ADDRESS),
        quote_plus(ADDRESS).lower(),
        quote(quote(quote(ADDRESS))),
        quote(ADDRESS, encoding="latin-1"),
        "".join(f"%{byte:02x}" for byte in ADDRESS.encode()),
        "M%u00F6wenallee%2012b",
        "M&ouml;wenallee&nbsp;12b",
        "M&#246;wenallee&#x20;12b",
        html.escape(html.escape("M&ouml;wenallee 12b")),
        quote(json.dumps(html.escape("M&ouml;wenallee\n12b"))),
        json.dumps(quote(ADDRESS)).replace("%", "\\u0025"),
    ],
)
def test_escapes_are_undone_inside_each_other(text):
    assert fields_in(text) == {"address"}
    assert not fields_in(redacted(text))


@pytest.mark.parametrize(
    "text",
    [
        '"Hello\\nAda Quill\\tbye"',
        '"\\u201cAda Quill\\u201d"',
        '"\\ud83d\\ude00Ada Quill"',
        '"\\ud835\\udc00da Quill"',
        "'\\U0001d400da Quill'",
        "name%3DAda%20Quill%26x",
        "C:\\files\\Ada Quill\\notes.txt",
        "\x1b[1mAda Quill\x1b[0m",
        '"\\u001b[32;1mAda Quill\\u001b[0m"',
        "Ada\ud800 Quill",
    ],
)
def test_an_escape_beside_a_value_is_no_part_of_it(text):
    assert everyone().find(text).subjects


@pytest.mark.parametrize("text", ['"Ada Quill\\u00e9"', "Ada%20Quill%6Fn", "Ada Quill&eacute;"])
def test_an_escaped_letter_makes_a_longer_word(text):
    assert not everyone().find(text)


@pytest.mark.parametrize("text", ["C:\\files\\tarn and daughters\\a.txt", json.dumps("D:\\tarn and daughters")])
def test_the_backslash_of_a_windows_path_is_no_escape(text):
    assert fields_in(text) == {"employer"}


@pytest.mark.parametrize(
    "text",
    [
        "WHERE home LIKE '%418 Heron Cove%'",
        "home ILIKE '%418 Heron Cove'",
        "%418 Heron Cove%",
        '{"args": ["%418 Heron Cove%"]}',
    ],
)
def test_the_percent_sign_of_sql_is_no_escape(text):
    assert fields_in(text) == {"address"}


def test_a_python_repr_escapes_an_apostrophe():
    assert counts("employer", "O'Tarn Boats", repr('"O\'Tarn Boats"'))


@pytest.mark.parametrize(
    "text",
    [
        "<b>Marine</b> <i>surveyor</i>",
        "Marine sur<mark>vey</mark>or",
        'Marine <span class="hit" data-n="1">surveyor</span>',
        "<td>Job</td><td>Marine<br/>surveyor</td>",
        "<b>Job</b><span>Marine surveyor</span>",
        "<b>Job</b>Marine surveyor",
        '<a title="Marine surveyor" href="/jobs">see</a>',
        "<job>Marine surveyor</job>",
        "Marine <!-- x --> surveyor",
        "&lt;b&gt;Marine&lt;/b&gt; surveyor",
        "**Marine** _surveyor_",
        "Mar**ine** `surveyor`",
        "~~Marine~~ surveyor",
        "[Marine](https://example.org/a) surveyor",
        "[see](https://example.org/marine-surveyor)",
    ],
)
def test_markup_does_not_hide_a_value(text):
    assert fields_in(text) == {"occupation"}


@pytest.mark.parametrize("text", ["**Marine** surveyors", "Marine surveyor<b>ship</b>", "sub**marine** surveyor"])
def test_markup_does_not_make_a_word_whole(text):
    assert not fields_in(text)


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
