import html
import json
from urllib.parse import quote, quote_plus

import pytest

from tests.matching.people import ZOE, counts, everyone, fields_in, redacted

ADDRESS = ZOE["address"]


def nested_json(text, depth):
    for _ in range(depth):
        text = json.dumps({"body": text})
    return text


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
