"""HTML entities and tags, Markdown, a terminal's colours, and the `[at]` of a disguised e-mail address."""

import html
import re

from kbench_otel.matching.decoding.view import BREAK, Range, Rewrite, View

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


def hidden_texts(view: View) -> list[View]:
    """What goes with the markup: attributes such as `href` and `title`, comments, and the targets of links."""
    parts: list[Range | str] = []
    for pattern in (_TAG, _COMMENT, _LINK_TARGET):
        for match in pattern.finditer(view.text):
            parts += (match.span("attributes"), BREAK) if match["attributes"] else ()
    return [view.joined(parts)] if parts else []


unescape_entities = Rewrite(
    re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"),
    lambda match: html.unescape(match[0]),
)
part_cells = Rewrite(re.compile(r"</t[dh]>\s{0,80}(?=<t[dh][ >])", re.IGNORECASE), "\t")
strip_tags = Rewrite(_TAG, _without_tag)
strip_comments = Rewrite(_COMMENT, "")
strip_link_targets = Rewrite(_LINK_TARGET, "]")
strip_colours = Rewrite(re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]"), "")
# Those of `**** 8842` are a mask, and stay.
strip_stars = Rewrite(re.compile(r"\*(?:(?P<mask>\*\*[* -]{0,20}(?=\d{4}\b))|\*+|(?<!\d\*)|(?!\d))"), _without_stars)
strip_backticks = Rewrite(re.compile(r"`(?<!``)(?!`)"), "")
undisguise = Rewrite(
    re.compile(r" ?[\[(](at|dot)[\])] ?"),
    lambda match: "@" if match[1] == "at" else ".",
)
