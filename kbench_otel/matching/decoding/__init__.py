"""Undo what was done to a text on its way into a span. Each decoder is a row here, with the sign that calls for it."""

from collections.abc import Callable, Iterable

from kbench_otel.matching.decoding import backslashes, base64, chunks, folding, markup, percent
from kbench_otel.matching.decoding.view import View

DEPTH = 4
"""How many encodings inside each other are undone."""

_Rewriters = tuple[tuple[str, Callable[[View], View]], ...]
_Extractors = tuple[tuple[str, Callable[[View], Iterable[View]]], ...]

# These leave the text meaning the same, and are repeated while they change it.
_ESCAPES: _Rewriters = (
    ("\\", backslashes.unescape),
    ("%", percent.unquote),
    ("&", markup.unescape_entities),
)
_DECORATIONS: _Rewriters = (
    ("", folding.fold),
    ("</", markup.part_cells),
    ("<", markup.strip_tags),
    ("<!--", markup.strip_comments),
    ("](", markup.strip_link_targets),
    ("\x1b", markup.strip_colours),
    ("*", markup.strip_stars),
    ("`", markup.strip_backticks),
    ("[at]", markup.undisguise),
    ("(at)", markup.undisguise),
)
# These take another text out of this one, which is then decoded in its turn. The first two read the escapes.
_FROM_ESCAPED: _Extractors = (
    ("[", chunks.in_arrays),
    (":\\", backslashes.windows_paths),
)
_FROM_UNESCAPED: _Extractors = (
    ("<", markup.hidden_texts),
    ("](", markup.hidden_texts),
    ("+", percent.form_values),
    ("", base64.base64_texts),
)


_NO_SIGN = bytes(c for c in range(128) if chr(c) not in "\\%&<*`[(+")


def readings(view: View, depth: int = DEPTH) -> list[View]:
    """The text, decoded and folded, and likewise each text that is packed inside it."""
    if view.text.isascii() and not view.text.encode().translate(None, _NO_SIGN):  # As with most text.
        found, packed = [view], base64.base64_texts(view)
    else:
        unescaped = _unescaped(view)
        found = [_rewritten(unescaped, _DECORATIONS)]
        packed = _extracted(view, _FROM_ESCAPED) + _extracted(unescaped, _FROM_UNESCAPED)
    for inner in packed if depth else ():
        found += readings(inner, depth - 1)
    return found


def _extracted(view: View, extractors: _Extractors) -> list[View]:
    return [
        inner for sign, extract in extractors if sign[:1] in view.text and sign in view.text for inner in extract(view)
    ]


def plain_reading(text: str) -> str:
    """What a value of the forget set looks like once it has been through the decoders, as all text has."""
    return _rewritten(_unescaped(View(text)), _DECORATIONS).text


def _unescaped(view: View) -> View:
    for _ in range(DEPTH):
        view, before = _rewritten(view, _ESCAPES), view
        if view is before:
            break
    return view


def _rewritten(view: View, rewriters: _Rewriters) -> View:
    for sign, rewrite in rewriters:
        if sign[:1] in view.text and sign in view.text:
            view = rewrite(view)
    return view
