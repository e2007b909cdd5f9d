"""The encodings of e-mail: quoted-printable bodies (RFC 2045) and the encoded words of headers (RFC 2047).

A tool often returns a body without its headers, so nothing here waits for one to say what the encoding is.
"""

import binascii
import re
from collections.abc import Iterator
from itertools import groupby

from kbench_otel.matching.view import BREAK, Change, Rewrite, View

# As against `year=1984`, `zip=20500` and `level=DEBUG`.
_QUOTED = r"3D|A0|0[AD]|(?:09|2[027]|40)(?:[A-Za-z\r\n]|\d*=[0-9A-F]{2})|(?:[2-9][A-F]|[A-F][0-9A-F])(?![A-Z0-9_]{2})"
# Code goes on after `=` with an indent.
_MARK = re.compile(rf"=(?=[0-9A-F?\r\n])(?:{_QUOTED}|\?|(?<!==)\r?\n(?!  ))")


def has_a_mark(text: str) -> bool:
    return "=" in text and _MARK.search(text) is not None


# Python's other codecs are no charsets, and it remembers each unknown name that it is asked for.
_WIDE = r"shift[-_]jis|cp932|euc-(?:jp|kr)|ks_c_5601-1987|gb2312|eucgb2312_cn|gbk|gb18030|big5"
_CHARSET = rf"(?i:iso-?8859-\d\d?|(?:windows-|cp)125\d|koi8-[ru]|tis-620|macintosh|iso-2022-jp|utf-7|{_WIDE})"
_IS_KNOWN, _IS_WIDE = re.compile(_CHARSET).fullmatch, re.compile(_WIDE, re.IGNORECASE).fullmatch


def _decoded(data: bytes, charset: str) -> str:
    """What is not UTF-8, and does not say what it is, is nearly always Western."""
    try:
        return data.decode(charset, "replace") if _IS_KNOWN(charset) else data.decode()
    except (LookupError, UnicodeDecodeError):
        return data.decode("cp1252", "replace")


# Quoted-printable.


# An encoder breaks only a full line. A short one may be `NAME=`, and a long word may be base64 with its padding.
join_full_lines = Rewrite(re.compile(rf"=(?=\r?\n)(?<=[^\n{{}}{BREAK}]{{40}}=)(?<!==)(?<![\w+/]{{15}}=)\r?\n"), "")
join_any_lines = Rewrite(re.compile(r"=(?<!==)\r?\n"), "")

_TRAIL = "=[89AB][0-9A-F]"
_UTF8 = rf"=(?:[CD][0-9A-F]{_TRAIL}|E[0-9A-F](?:{_TRAIL}){{2}}|F[0-4](?:{_TRAIL}){{3}})"
_BYTE = "=[0-9A-F]{2}"
_NARROW_CHARACTER = re.compile(_BYTE)
_WIDE_CHARACTERS = re.compile(rf"(?:=[89A-F][0-9A-F](?:=[4-7][0-9A-F]|[@-~])?)+|{_BYTE}")
_ANY_CHARACTER = re.compile(f"{_UTF8}|{_BYTE}")
_IS_QUOTED = re.compile(f"=(?:{_QUOTED})").search
_DECLARATION = re.compile(rf"""(?i:charset)=(?:3D)?["']?(?P<charset>[\w-]{{1,20}})|{BREAK}|\Z""")

unquote_utf8 = Rewrite(re.compile(_UTF8), lambda match: _decoded(binascii.a2b_qp(match[0]), ""))


def unquote_all(view: View) -> View:
    return view.changed(_quoted_characters(view.text)) if _IS_QUOTED(view.text) else view


def _quoted_characters(text: str) -> Iterator[Change]:
    """Each in the charset that was declared last."""
    start, charset = 0, ""
    for declaration in _DECLARATION.finditer(text):
        pattern = _WIDE_CHARACTERS if _IS_WIDE(charset) else _NARROW_CHARACTER if _IS_KNOWN(charset) else _ANY_CHARACTER
        for quoted in pattern.finditer(text, start, declaration.start()):
            yield *quoted.span(), _decoded(binascii.a2b_qp(quoted[0]), charset)
        start, charset = declaration.end(), declaration["charset"] or ""


# Encoded words. The space between two of them is no part of the text, and a character may be cut across them.


_WORD = r"=\?([\w-]{1,20})(?:\*[\w-]{1,20})?\?([BbQq])\?([ !#->@-~]{0,1000})\?="
_WORDS = re.compile(_WORD)
_NOT_BASE64 = re.compile("[^A-Za-z0-9+/]")


def _header_text(run: re.Match[str]) -> str:
    charsets = groupby(_WORDS.finditer(run[0]), lambda word: word[1].lower())
    return "".join(_decoded(b"".join(map(_bytes_of, words)), charset) for charset, words in charsets)


def _bytes_of(word: re.Match[str]) -> bytes:
    if word[2] in "Qq":
        return binascii.a2b_qp(word[3], header=True)
    encoded = _NOT_BASE64.sub("", word[3])
    return binascii.a2b_base64(encoded[: len(encoded) - (len(encoded) % 4 == 1)] + "==")


decode_words = Rewrite(re.compile(rf"{_WORD}(?:\s{{0,20}}{_WORD})*"), _header_text)
