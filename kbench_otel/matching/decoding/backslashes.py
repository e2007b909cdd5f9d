"""Backslash escapes, as JSON, Python, JavaScript, protobuf text and Markdown write them.

Each level of quoting only doubles the backslashes, so a run of any length is read as one, and depth costs nothing.
"""

import re

from kbench_otel.matching.decoding.view import Rewrite, View

# Starting at the first of a run keeps the search linear.
_RUN = r"\\(?<!\\\\)\\*"
_BYTE = r"(?:x[0-9a-f]{2}|[0-3][0-7]{2})"
_LEAD, _TRAIL = r"(?:x[c-f][0-9a-f]|3[0-7]{2})", r"(?:x[89ab][0-9a-f]|2[0-7]{2})"
_CODE = re.compile(
    rf"""{_RUN}(?:
        u(?P<high>(?i:d[89ab][0-9a-f]{{2}}))\\+u(?P<low>(?i:d[c-f][0-9a-f]{{2}}))
      | (?P<point>u[0-9a-fA-F]{{4}}|U00[01][0-9a-fA-F]{{5}}|u\{{[0-9a-fA-F]{{1,6}}\}})
      | (?P<bytes>(?i:{_LEAD}(?:\\+{_TRAIL}){{1,3}}|{_BYTE}))
    )""",
    re.VERBOSE,
)
_WINDOWS_PATH = re.compile(r":(?<=\b[A-Za-z]:)(?:\\+[^\\\n\"':]{1,80}){1,20}")


def _character(match: re.Match[str]) -> str:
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


_QUOTES = Rewrite(re.compile(r'\\(?=")'), "")
# The first two are nearly all that real spans hold, and call no Python for a match.
_RULES = (
    Rewrite(re.compile(_RUN + r"(?=[^\w\\]|_)"), ""),
    Rewrite(re.compile(_RUN + r"[nrtbf]"), "\n"),
    Rewrite(_CODE, _character),
)


def unescape(view: View) -> View:
    if "\\\\" not in view.text:  # JSON in JSON, at a tenth of the pattern's cost.
        view = view.rewritten(view.text.replace('\\"', '"'), _QUOTES)
    for rule in _RULES:
        if "\\" not in view.text:
            break
        view = rule(view)
    return view


def windows_paths(view: View) -> list[View]:
    r"""In `C:\files\nora vance.txt` the backslashes are no escapes."""
    paths = [view.joined([match.span()]) for match in _WINDOWS_PATH.finditer(view.text)]
    return [_SLASHES(path) for path in paths]


_SLASHES = Rewrite(re.compile(r"\\+"), "/")
