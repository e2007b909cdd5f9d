import base64
import quopri
from email.charset import BASE64, QP, Charset
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP

import pytest

from tests.matching.broken import LONGER, VALUES, assert_found_and_removed, assert_not_found
from tests.matching.people import ZOE, counts, fields_in, redacted

FILLER = "we have had the form back and all is well, so this is just to let you know that "


def at_each_column(value):
    """So that the 76th falls on each byte of the value."""
    width = len(quopri.encodestring(value.encode()))
    return [f"{FILLER[:column]} {value} and so on" for column in range(max(74 - width, 0), 76)]


def quoted_printable(text, charset="utf-8"):
    return quopri.encodestring(text.encode(charset)).decode()


def message(text, charset):
    mail = EmailMessage(SMTP)
    mail.set_content(text, charset=charset, cte="quoted-printable")
    return mail.as_string()


def header(text, encoding, charset="utf-8", width=76):
    (chosen := Charset(charset)).header_encoding = encoding
    return "Subject: " + Header(text, chosen, maxlinelen=width).encode(linesep="\r\n")


@pytest.mark.parametrize(("field", "value"), VALUES)
def test_a_soft_break_may_fall_anywhere(field, value):
    for text in at_each_column(value):
        assert_found_and_removed(field, quoted_printable(text))
        assert_found_and_removed(field, message(text, "iso-8859-1"))
    for at in range(1, len(value)):
        assert_found_and_removed(field, f"It is {value[:at]}=\r\n{value[at:]}.")


@pytest.mark.parametrize("value", [*LONGER, "Ada Quillé"])
def test_a_soft_break_does_not_end_a_word(value):
    for text in at_each_column(value) if len(value) < 16 or "@" in value else ():
        assert_not_found(quoted_printable(text))
    assert_not_found(quoted_printable(value))


@pytest.mark.parametrize(("field", "value"), VALUES)
def test_any_character_may_be_quoted(field, value):
    assert_found_and_removed(field, quopri.encodestring(f"It is {value} now".encode(), quotetabs=True).decode())
    assert_found_and_removed(field, quoted_printable(f'<a title="{value}">x={value}</a>'))
    assert_found_and_removed(field, "".join(f"={byte:02X}" for byte in f"It is {value}.".encode()))
    assert_found_and_removed(field, quoted_printable(f"It is {value}.", "cp1252"))


CHARSETS = [
    ("Тихая гавань", "koi8-r"),
    ("Тихая гавань", "windows-1251"),
    ("Żółta Łódź", "iso-8859-2"),
    ("白鷺テスト", "shift_jis"),
    ("白鹭科技", "gb2312"),
    ("한빛 예시", "euc-kr"),
    ("白鷺ソフト", "utf-8"),
]


@pytest.mark.parametrize(("value", "charset"), CHARSETS)
def test_the_declared_charset_is_used(value, charset):
    for column in range(50, 76, 4):
        assert counts("employer", value, message(f"{FILLER[:column]} {value}.", charset))
    for encoding in (QP, BASE64):
        assert counts("employer", value, header(f"Re: {value}", encoding, charset, width=40))


@pytest.mark.parametrize("encoding", [QP, BASE64])
@pytest.mark.parametrize(("field", "value"), VALUES)
def test_adjacent_encoded_words_are_one_text(field, value, encoding):
    for column in range(16):
        assert_found_and_removed(field, header(f"{FILLER[:column]} {value} it is", encoding, width=32))


def test_a_character_may_be_cut_across_encoded_words():
    data = ZOE["address"].encode()
    words = (f"=?UTF-8?B?{base64.b64encode(part).decode()}?=" for part in (data[:2], data[2:]))
    assert fields_in(" ".join(words)) == {"address"}


@pytest.mark.parametrize("value", LONGER)
def test_an_encoded_word_may_end_inside_a_word(value):
    for column in range(16):
        assert_not_found(header(f"{FILLER[:column]} {value} it is", BASE64, width=32))


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("phone", "PHONE=\n4065550177"),
        ("phone", f"{FILLER} key: c2FtcGxlIGtleSBmb3IgdGVzdHM=\n4065550177"),
        ("phone", f"{'=' * 70}\n4065550177"),
        ("phone", "x=3D, phone=4065550177"),
        ("date_of_birth", "quoted-printable, dob=27.03.1984"),
    ],
)
def test_an_equals_sign_may_be_itself(field, text):
    assert fields_in(text) == {field}


@pytest.mark.parametrize("word", ["=?x-none?Q?a?=", "=?idna?Q?=FF?=", "=?iso-8859-99?B?A?=", "=?utf-8?B?QQ=Q?="])
def test_a_bad_encoded_word_hides_nothing(word):
    assert fields_in(f"{word} <a.quill@example.org>") == {"email"}


def test_a_short_line_may_break_inside_a_link():
    assert_found_and_removed("email", '<a href=3D"mailto:a.qu=\r\nill@example.org">Write</a>')


def test_only_the_value_goes():
    assert redacted("Gru=C3=9F an M=C3=B6wen=\r\nallee 12b f=C3=BCr") == "Gru=C3=9F an <address> f=C3=BCr"
