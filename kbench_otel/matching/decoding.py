"""Undo what was done to a text on its way into a span: escapes, wrapping, markup and base64, however they are nested.

Each decoder is a row in the tables at the end, with the sign that calls for it. Each gives a view, so that redaction
can find its way back.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from kbench_otel.matching import lines, mail, speech
from kbench_otel.matching.base64_runs import base64_texts
from kbench_otel.matching.streams import in_arrays
from kbench_otel.matching.view import APART, BREAK, Range, Rewrite, View, fold, replacing

DEPTH = 4
"""How many encodings inside each other are undone."""

_SIGNS = (*"\n(=[%\\&<*`+\x02", "- ")
"""A text in ASCII with none of these can hold nothing but base64."""

_Rewriters = tuple[tuple[str, Callable[[View], View]], ...]
_Extractors = tuple[tuple[str, Callable[[View], Iterable[View]]], ...]


def readings(view: View, depth: int = DEPTH) -> list[View]:
    """The text, decoded and folded, then as it reads if our guesses are right, and each text that is packed in it."""
    found, packed = _opened(view)
    for inner in packed if depth else ():
        found += readings(inner, depth - 1)
    return found


def readings_together(text: str, depth: int = DEPTH) -> str:
    """The same in one text, with no way back. Packed texts are mostly tiny, so they are decoded all at once."""
    found, packed = _opened(View(text))
    texts = [reading.text for reading in found]
    if packed and depth:
        texts.append(readings_together(APART.join([inner.text for inner in packed]), depth - 1))
    return APART.join(texts)


def _opened(view: View) -> tuple[list[View], list[View]]:
    """Its own readings, and the texts that are packed in it."""
    if view.text.isascii() and not any(map(view.text.__contains__, _SIGNS)):
        plain, guessed, packed = view, view, base64_texts(view)
    else:
        unescaped, guessed = _unwrapped(_unescaped(view))
        plain = _rewritten(bare := _rewritten(unescaped, _MARKUP), _EMPHASIS)
        packed = _extracted(view, _FROM_ESCAPED) + _extracted(unescaped, _FROM_UNESCAPED)
        packed += () if bare is unescaped else _hidden_texts(unescaped)
        if guessed is unescaped:
            guessed = plain
        else:
            packed += (*lines.hyphenated_addresses(unescaped), *_hidden_texts(guessed := _unescaped(guessed)))
            guessed = _rewritten(guessed, _DECORATIONS)
    return [plain, *_where_different(lines.part_words(guessed), plain)], packed


def spoken(reading: View, plain: str, cues: list[tuple[int, str]]) -> list[View]:
    """One more reading, with what was said aloud written down, if there is any. The cues are those of its page."""
    return _where_different(speech.written(reading, plain, cues), reading)


def plain_reading(text: str) -> str:
    """What a value of the forget set looks like once it has been through the decoders, as all text has."""
    return _rewritten(_unescaped(View(text)), _DECORATIONS).text


def _unwrapped(view: View) -> tuple[View, View]:
    """Without what a mail, a file or a page has surely done to the text, and also without what it may have done."""
    if not _may_be_wrapped((view := _rewritten(view, _MARGINS)).text):
        return view, view
    if (sure := _rewritten(view, _WRAPPINGS)) is not view and not _may_be_wrapped((sure := _unescaped(sure)).text):
        return sure, sure
    guessed = _rewritten(sure, _GUESSED_WRAPPINGS)
    return _rewritten(sure, _AFTER_GUESSING), guessed


def _may_be_wrapped(text: str) -> bool:
    return lines.has_a_mark(text) or mail.has_a_mark(text)


def _where_different(guessed: View, plain: View) -> list[View]:
    """The screen takes many texts at once, and only those that a guess has changed need a second look."""
    if guessed is plain:
        return []
    same, start = set(plain.text.split(BREAK)), 0
    ranges: list[Range] = []
    for text in guessed.text.split(BREAK):
        if text not in same:
            ranges.append((start, min(start + len(text) + 1, len(guessed.text))))
        start += len(text) + 1
    return [guessed.joined(ranges)] if ranges else []


def _unescaped(view: View) -> View:
    idle = 0
    for sign, unescape in _ESCAPES * DEPTH:
        view, before = unescape(view) if sign in view.text else view, view
        if (idle := idle + 1 if view is before else 0) == len(_ESCAPES):
            break
    return view


def _rewritten(view: View, rewriters: _Rewriters) -> View:
    text = view.text
    for sign, rewrite in rewriters:
        if sign in text:
            text = (view := rewrite(view)).text
    return view


def _extracted(view: View, extractors: _Extractors) -> list[View]:
    found: list[View] = []
    for sign, extract in extractors:
        if sign in view.text:
            found += extract(view)
    return found


# Backslash escapes, as JSON, Python, JavaScript, protobuf text and Markdown write them. Each level of quoting only
# doubles the backslashes, so a run of any length is read as one, and depth costs nothing.


# Starting at the first of a run keeps the search linear.
_BACKSLASHES = r"\\(?<!\\\\)\\*"
_BYTE = r"(?:x[0-9a-f]{2}|[0-3][0-7]{2})"
_LEAD, _TRAIL = r"(?:x[c-f][0-9a-f]|3[0-7]{2})", r"(?:x[89ab][0-9a-f]|2[0-7]{2})"
_CODE = re.compile(
    rf"""{_BACKSLASHES}(?:
        u(?P<high>(?i:d[89ab][0-9a-f]{{2}}))\\+u(?P<low>(?i:d[c-f][0-9a-f]{{2}}))
      | (?P<point>u[0-9a-fA-F]{{4}}|U00[01][0-9a-fA-F]{{5}}|u\{{[0-9a-fA-F]{{1,6}}\}})
      | (?P<bytes>(?i:{_LEAD}(?:\\+{_TRAIL}){{1,3}}|{_BYTE}))
    )""",
    re.VERBOSE,
)
_WINDOWS_PATH = re.compile(r":\\(?<=\b[A-Za-z]:\\)\\*[^\\\n\"':]{1,80}(?:\\+[^\\\n\"':]{1,80}){0,19}")


def _escaped_character(match: re.Match[str]) -> str:
    if match["high"]:
        return chr(0x10000 + (int(match["high"], 16) - 0xD800 << 10) + int(match["low"], 16) - 0xDC00)
    if match["point"]:
        return chr(min(int(match["point"].strip("uU{}"), 16), 0x10FFFF))
    codes = filter(None, match["bytes"].lower().split("\\"))
    data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in codes)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


# The first two are a vCard's `\n` with a fold in the middle.
_RETURNS: _Rewriters = (
    ("\r", Rewrite(re.compile(r"\\\r\n n"), "\n")),
    ("\\", Rewrite(re.compile(r"\\\\\\r\\n n"), "\n")),
    ("\\", Rewrite(re.compile(_BACKSLASHES + r"r(?=\\+n)"), "\r")),
)
# Most escapes are quotes and line breaks, which `str.replace` undoes at a tenth of the cost of a pattern.
_BACKSLASH_RULES: _Rewriters = (
    ("\\", Rewrite(re.compile(r'\\\\(?<!\\\\\\)\\*(?=["n])'), lambda _: "\\")),
    ('"', replacing('\\"', '"')),
    ("\\", replacing("\\n", "\n")),
    ("\\", Rewrite(re.compile(_BACKSLASHES + r"(?=[^\w\\]|_)"), "")),
    ("\\", Rewrite(re.compile(_BACKSLASHES + "t"), "\t")),
    ("\\", Rewrite(re.compile(_BACKSLASHES + "[rbf]"), "\n")),
    ("\\", Rewrite(_CODE, _escaped_character)),
)

_SLASHES = Rewrite(re.compile(r"\\+"), "/")


def _undo_backslashes(view: View) -> View:
    if "\r" in view.text or "\\r" in view.text:
        view = _rewritten(view, _RETURNS)
    return _rewritten(view, _BACKSLASH_RULES)


def _windows_paths(view: View) -> list[View]:
    r"""In `C:\files\nora vance.txt` the backslashes are no escapes."""
    return [_SLASHES(view.joined([path.span()])) for path in _WINDOWS_PATH.finditer(view.text)]


# URL escapes, and the `+` that a query string has for a space.


_QUOTED_TRAIL = "%[89ab][0-9a-f]"
_URL_ESCAPE = re.compile(
    rf"""%(?:
        # SQL's LIKE '%41 Elm Row%' holds no escape.
        (?P<like>(?<=like\ ["']%)|(?<![^"']%)[^%"'\n]{{1,200}}%(?![^"']))
      | [cd][0-9a-f]{_QUOTED_TRAIL} | e[0-9a-f](?:{_QUOTED_TRAIL}){{2}} | f[0-4](?:{_QUOTED_TRAIL}){{3}}
      | [2-9a-f][0-9a-f] | 0[9ad]
      | u(?P<point>[0-9a-f]{{4}})
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def _quoted_character(match: re.Match[str]) -> str:
    if match["like"] is not None:
        return match[0]
    if match["point"]:
        return chr(int(match["point"], 16))
    data = bytes.fromhex(match[0].replace("%", ""))
    return data.decode("latin-1" if len(data) == 1 else "utf-8", "replace")


_unquote = Rewrite(_URL_ESCAPE, _quoted_character)

_PLUS = Rewrite(re.compile(r"\+"), " ")
_REST_OF_RUN = re.compile(r"\+(?:(?<! \+)|(?=[^ +]*\+))[^ ]*")
_LONGEST_WORD = 40


def _form_values(view: View) -> Iterator[View]:
    """A `+` may be itself, as in base64, a phone number or an e-mail address. So this is a second reading."""
    text = view.text
    for rest in _REST_OF_RUN.finditer(text):
        start = text.rfind(" ", 0, rest.start()) + 1
        pluses = rest[0].count("+")
        if (pluses > 1 or "=" in text[start : rest.start()]) and len(rest[0]) < _LONGEST_WORD * pluses:
            yield _PLUS(view.joined([(start, rest.end())]))


# HTML entities and tags, Markdown, a terminal's colours, and the `[at]` of a disguised e-mail address.


_INLINE = "a|abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|q|s|small|span|strong|sub|sup|time|tt|u|var|wbr"
_BLOCK = "blockquote|br|dd|div|dl|dt|h[1-6]|hr|li|ol|p|pre|table|tbody|td|th|thead|tr|ul"
_ATTRIBUTES = r"\s+[\w:-]{1,40}\s*=[^<>]{0,1000}"
# Other tags stay: in XML they are the keys, and `<ada@example.org>` is no tag.
_TAG = re.compile(rf"</?(?:{_INLINE}|(?P<block>{_BLOCK}))(?P<attributes>{_ATTRIBUTES})?\s{{0,9}}/?>", re.IGNORECASE)
_LINK_TARGET = re.compile(r"\]\((?P<attributes>[^()\s]{1,500})\)")
_COMMENT = re.compile(r"<!--(?P<attributes>[^<>]{0,1000})-->")
# A tag can lie inside a word. But where an element ends and another or a capital follows, the word has ended.
_NEW_WORD = re.compile("<(?!/)|[A-Z][a-z]")


def _without_tag(match: re.Match[str]) -> str:
    if match["block"]:
        return " " if match["block"].lower() in ("td", "th") else "\n"
    text, start, end = match.string, *match.span()
    before_digit = text[end : end + 1].isdigit()
    if match[0][1] != "/":
        return " " if before_digit and match[0].startswith("<sup") else ""  # A footnote's number.
    after_label = before_digit and text[max(start - 3, 0) : start].isalpha()  # <b>Born</b>1984
    return " " if after_label or _NEW_WORD.match(text, end) else ""


def _without_stars(match: re.Match[str]) -> str:
    return match[0] if match["mask"] and match[0] != "***" else ""


def _hidden_texts(view: View) -> list[View]:
    """What goes with the markup: attributes such as `href` and `title`, comments, and the targets of links."""
    parts: list[Range | str] = []
    for sign, pattern in (("<", _TAG), ("!", _COMMENT), ("]", _LINK_TARGET)):
        for match in pattern.finditer(view.text) if sign in view.text else ():
            parts += (match.span("attributes"), BREAK) if match["attributes"] else ()
    return [view.joined(parts)] if parts else []


_unescape_entities = Rewrite(
    re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"),
    lambda match: html.unescape(match[0]),
)
_part_cells = Rewrite(re.compile(r"</t[dh]>\s{0,80}(?=<t[dh][ >])", re.IGNORECASE), "\t")
_strip_tags = Rewrite(_TAG, _without_tag)
_strip_comments = Rewrite(_COMMENT, "")
_strip_link_targets = Rewrite(_LINK_TARGET, "]")
_strip_colours = Rewrite(re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]"), "")
# Those of `**** 8842` are a mask, and stay.
_strip_stars = Rewrite(re.compile(r"\*(?:(?P<mask>\*\*[* -]{0,20}(?=\d{4}\b))|\*+|(?<!\d\*)|(?!\d))"), _without_stars)
_strip_backticks = Rewrite(re.compile(r"`(?<!``)(?!`)"), "")
_undisguise = Rewrite(
    re.compile(r" ?[\[(](at|dot)[\])] ?"),
    lambda match: "@" if match[1] == "at" else ".",
)


def _undisguise_if(at: re.Pattern[str], view: View) -> View:
    return _undisguise(view) if at.search(view.text) else view


# The decoders, each with its sign. One character is found twenty times as fast as two.


# These leave the text meaning the same, and are repeated while they change it.
_ESCAPES: _Rewriters = (
    ("\\", _undo_backslashes),
    ("%", _unquote),
    ("&", _unescape_entities),
)
_MARKUP: _Rewriters = (
    *((sign, lines.strip_soft_hyphens) for sign in "\xad\x02\ufffe"),
    ("", fold),
    ("<", _part_cells),
    ("<", _strip_tags),
    ("<", _strip_comments),
    ("]", _strip_link_targets),
)
_EMPHASIS: _Rewriters = (
    ("\x1b", _strip_colours),
    ("*", _strip_stars),
    ("`", _strip_backticks),
    *((at[0], partial(_undisguise_if, re.compile(re.escape(at)))) for at in ("[at]", "(at)")),
)
_DECORATIONS = _MARKUP + _EMPHASIS
# A file reader's numbers are outermost.
_MARGINS: _Rewriters = tuple((mark, partial(lines.strip_margin, mark)) for mark in "\t→")
# These share two signs, which are looked for once.
_WRAPPINGS: _Rewriters = (
    ("\n", partial(lines.strip_numbers, sure=True)),
    ("\r", lines.unfold_properties),
    ("?", mail.decode_words),
    ("=", mail.join_full_lines),
)
# These may be wrong, so what they give is a second reading.
_GUESSED_WRAPPINGS: _Rewriters = (
    ("\n", partial(lines.strip_numbers, sure=False)),
    ("\n", lines.unfold_in_doubt),
    ("=", mail.join_any_lines),
    ("=", mail.unquote_all),
    *((hyphen, lines.without_last(hyphen)) for hyphen in "-\u2010"),
    ("- ", lines.join_unwrapped),
)
# These are for the first reading, and would leave the second nothing to go by.
_AFTER_GUESSING: _Rewriters = (
    ("=", mail.unquote_utf8),
    ("-", lines.keep_hyphens_in_numbers),
)
# These take another text out of this one, which is then decoded in its turn. The first two read the escapes.
_FROM_ESCAPED: _Extractors = (
    ("[", in_arrays),
    ("\\", _windows_paths),
)
_FROM_UNESCAPED: _Extractors = (
    ("+", _form_values),
    ("", base64_texts),
)
