"""What a page or a file does to the text in it: folded lines, line numbers, hyphens at line ends and lost blanks."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from kbench_otel.matching.view import BREAK, Change, Rewrite, View, byte_classes

# Each of these is tried at every line, so it has to fail within a character or two.
_A_NUMBER = r"\ \ ?\ ?\d{1,6}:|L?\d{1,6}[:-]|\S[^\s:]*:\d+:|[^\s-][^\s:]*-\d+-"
_A_HYPHEN = "|".join(rf"(?<=[\w.@][-\u2010]{end}\n)" for end in ("", r"[\r\ ]", r"\ \r"))
_A_FOLD = r"(?<=\r\n)[\ \t](?!\ \ )|\ [^\s*](?<!\n\n..)(?P<bare>)"
_USUAL = r"[\n}]|\ \ (?<![-\u2010\r\ ]\n..)(?:\ \ |[^\d\ ])"
_MARK = re.compile(rf"\n(?!{_USUAL})(?:(?<=[-\u2010\r\ ]\n)(?:{_A_HYPHEN})|{_A_NUMBER}|{_A_FOLD})")
_NUMBER_MARK = re.compile(rf"\n(?![\n}}]|\ \ \ \ )(?:{_A_NUMBER})")
_AFTER_A_NUMBER = {mark: re.compile(rf"[{mark}](?:(?<=\d.)|(?<=\d [|│])(?!\|))") for mark in "\t→|│"}


def has_a_mark(text: str) -> bool:
    """Of a fold, a line number or a hyphen at a line's end."""
    if "-" in text and join_unwrapped.pattern.search(text):
        return True
    if "\n" not in text:
        return False
    mark = None
    for mark in _MARK.finditer(text):
        if not mark.lastgroup or _LONG_LINE_FOLDED.match(text, mark.start()):
            return True
    return (mark is not None and _may_hold_a_property(text)) or _has_a_margin(text)


def _has_a_margin(text: str) -> bool:
    return any(_AFTER_A_NUMBER[mark].search(text) for mark in filter(text.__contains__, _AFTER_A_NUMBER))


# A vCard, an iCalendar file and LDIF go on after a line break and one blank, which may fall anywhere. In a mail header
# or in indented text, that blank parts two words.


_PROPERTY = re.compile(
    rf"""(?:\A|(?<=[\n"'.])|(?<={BREAK}\ ))(?:
        ADR|ANNIVERSARY|ATTACH|ATTENDEE|BDAY|CATEGORIES|COMMENT|CONTACT|DESCRIPTION|DTEND|DTSTART|EMAIL|FN|IMPP|LABEL
        |LOCATION|N|NICKNAME|NOTE|ORG|ORGANIZER|PHOTO|RELATED|ROLE|SUMMARY|TEL|TITLE|UID|URL|X-[A-Za-z-]{{1,40}}
    )[;:](?![ ])""",
    re.VERBOSE,
)
_FOLD = re.compile(r"\r\n[ \t]")
_LINE_END = re.compile(rf"\r\n(?![ \t])|{BREAK}|\Z")
# A file that was read as text has lost its `\r`. Then a fold looks like a `\n` in the value with a blank after it.
_BARE_FOLD = re.compile(r"\n(?<!\r\n)[ \t]")
_NEXT_PROPERTY = re.compile(rf"\n[A-Z-]{{1,40}}[;:]|{BREAK}|\Z")
_MAY_BE_A_PROPERTY = re.compile(r":(?! )(?<=[A-Z]:)")
_LONG_LINE_FOLDED = re.compile(r"\n (?=[^\s*])(?<=[^\n]{68}[^ ,\n]\n )(?<![^\n\"']{82}\n )")


def unfold_properties(view: View) -> View:
    return view.changed(_folds(view.text, _FOLD, _LINE_END))


def unfold_in_doubt(view: View) -> View:
    text = (view := view.changed(_folds(view.text, _BARE_FOLD, _NEXT_PROPERTY))).text
    folds = (fold.span() for fold in _LONG_LINE_FOLDED.finditer(text))
    return view.changed((start - (text[start - 1] == "\r"), end, "") for start, end in folds)


def _may_hold_a_property(text: str) -> bool:
    return bool(_MAY_BE_A_PROPERTY.search(text.replace(";", ":")))


def _folds(text: str, fold: re.Pattern[str], property_end: re.Pattern[str]) -> Iterator[Change]:
    done = 0
    for name in _PROPERTY.finditer(text) if fold.search(text) and _may_hold_a_property(text) else ():
        if name.start() >= done and (end := property_end.search(text, name.end())):
            done = end.start()
            yield from ((*found.span(), "") for found in fold.finditer(text, name.end(), done))


# Line numbers, as `grep -n`, `cat -n` and the file readers of coding agents write them. Only a number that follows on
# from its neighbour's is one, and only such lines belong together.


_NUMBER = r"""(?:
    (?P<path>[^\s:"]{1,200}?(?P<type>\.[A-Za-z]\w{0,7})|[^\s:"]{0,200}?[^\W\d])(?P<side>[:-])(?P<line>\d{1,6})(?P=side)
  | \ {0,7}L?(?!\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d)(?P<number>\d{1,6})
    # A row with more cells is a table's.
    (?P<mark>[→:-]|\t(?![^\n]{0,400}?\S\t)|\ ?[|│](?![^\n|]{0,400}\|[^|]))
)"""
_NUMBERED = re.compile(rf"\n(?=\ {{0,7}}L?\d|[^\s:]{{1,200}}[:-]\d){_NUMBER}", re.VERBOSE)
_FIRST_NUMBERED = re.compile(rf"""(?:(?<![^\n"'>])|(?<={BREAK}\ )){_NUMBER}""", re.VERBOSE)
_MARGINS = {mark: Rewrite(re.compile(rf"\n [ \d]{{4}}\d{mark}"), "\n") for mark in "\t→"}
_FIRST_MARGINS = {
    mark: re.compile(rf"""{mark}(?<= [ \d]{{4}}\d.)(?:(?<![^"'>].{{7}})|(?<={BREAK} .{{7}}))""") for mark in _MARGINS
}
_A_FILE = 5
"""So many numbered lines are a file. Fewer may be times, house numbers or the beginnings of phone numbers."""


class _Numbered(NamedTuple):
    start: int
    end: int
    path: str | None
    number: int
    mark: str


def strip_margin(mark: str, view: View) -> View:
    """Six columns and then this mark can be nothing else, which spares most files the work below."""
    if (stripped := _MARGINS[mark](view)) is view:
        return view
    return stripped.changed(
        (first.end() - 7, first.end(), "") for first in _FIRST_MARGINS[mark].finditer(stripped.text)
    )


def strip_numbers(view: View, *, sure: bool) -> View:
    runs = (run for run in _runs(view.text) if _is_a_file(run) == sure)
    return view.changed(change for run in runs for change in _without_numbers(view.text, run))


def _without_numbers(text: str, run: list[_Numbered]) -> Iterator[Change]:
    """A file's name may hold a value, so it stays once."""
    has_blanks = all(text[line.end : line.end + 1].isspace() for line in run[:-1])
    for start, end, path, _, _ in run:
        end += has_blanks and text.startswith(" ", end)
        yield (start + len(path), end, "\n") if path and start == run[0].start else (start, end, "")


def _runs(text: str) -> Iterator[list[_Numbered]]:
    run: list[_Numbered] = []
    for found in _NUMBERED.finditer(text) if _NUMBER_MARK.search(text) or _has_a_margin(text) else ():
        line = _numbered(found, found.start() + 1)
        if not (run and run[-1].number + 1 == line.number and run[-1].path == line.path):
            yield from [run] if len(run) > 1 else ()
            run = [*_first_line(text, line, after=run[-1].end if run else 0)]
        run.append(line)
    yield from [run] if len(run) > 1 else ()


def _first_line(text: str, second: _Numbered, after: int) -> Iterator[_Numbered]:
    """It may begin where a JSON string does."""
    start = max(text.rfind("\n", after, second.start - 1) + 1, after)
    if text.find(str(second.number - 1), start, second.start) >= 0:
        lines = (_numbered(found, found.start()) for found in _FIRST_NUMBERED.finditer(text, start, second.start))
        yield from [line for line in lines if line.number + 1 == second.number and line.path == second.path][-1:]


def _numbered(found: re.Match[str], start: int) -> _Numbered:
    """A path with no file type may be a key, such as `user:1042:token`. That is as weak a sign as a hyphen."""
    path, file_type, _, line, number, mark = found.groups()
    mark = "" if file_type else "-" if path else mark
    return _Numbered(start, found.end(), path, int(number or line), mark)


def _is_a_file(run: list[_Numbered]) -> bool:
    marks = {line.mark for line in run}
    return not marks.isdisjoint(("", "→")) or (len(run) >= _A_FILE and marks != {"-"})


# Hyphens at line ends. One may be the typesetter's or the word's own, which only an e-mail address or a number minds.


_NEXT_LINE = r" ?\r?\n[ \t]{0,12}"
# PDFium gives either of the last two for the hyphen and the line break together.
strip_soft_hyphens = Rewrite(re.compile(rf"\xad{_NEXT_LINE}|[\x02\ufffe](?<=[^\W\d_].)(?=[^\W\d_])"), "")
keep_hyphens_in_numbers = Rewrite(re.compile(rf"-(?<=\d-){_NEXT_LINE}(?=\d)"), "-")
# What cuts a document into chunks often turns each line break into a blank.
join_unwrapped = Rewrite(re.compile(r"- (?<=[^\W\d_][a-zß-ÿ]- )(?!(?:and|or|to|und|oder) )(?=[a-zß-ÿ]{2})"), "")

_HYPHEN = Rewrite(re.compile(rf"-(?<=\w-){_NEXT_LINE}(?=\w)"), "-")
_HYPHENATED = re.compile(rf"(?<![\w.+@-])(?:[\w.+@-]{{1,80}}(?<=\w-){_NEXT_LINE}){{1,4}}[\w.+@-]{{1,80}}")


def without_last(hyphen: str) -> Rewrite:
    return Rewrite(re.compile(rf"{hyphen}(?={_NEXT_LINE}[\w.@])(?<=[\w.@].){_NEXT_LINE}"), "")


def hyphenated_addresses(view: View) -> Iterator[View]:
    words = _HYPHENATED.finditer(view.text) if "@" in view.text and _HYPHEN.pattern.search(view.text) else ()
    return (_HYPHEN(view.joined([word.span()])) for word in words if "@" in word[0])


# Lost blanks, where the text of a PDF runs two boxes together. Code is full of words such as `userName`, so a capital
# inside a word is not enough.


_SHAPE = byte_classes(
    {
        ".": range(256),
        "A": string.ascii_uppercase,
        "a": string.ascii_lowercase,
        "0": string.digits,
        " ": " ",
        ":": ":",
        "+": "+(",
        "_": "_=;)[",
    }
)
_ANY_CAPITAL_INSIDE = re.compile(rb"A(?<=[a0]A)")
_CAPITAL_INSIDE = re.compile(
    rb"""A(?<=[a0]A)(?:
        (?=[aA]{1,40}[ :])  # Most names from code fail here.
        (?: [aA]{2,40}(?:\ [aA]{1,12}){0,3}:\ ?[Aa0+]  # surveyorPhone: +1
          | (?<=aaA)a{1,20}\ Aa  # NameAda Quill
        )
      | (?<=00A)aa  # 418Heron Cove
    )""",
    re.VERBOSE,
)
_AFTER_A_NAME = re.compile(rb"Aa(?<=[a.] Aa)a{1,13}(?=A[aA](?![aA]{0,39}[+_]))")  # Ada QuillBorn
_GIVEN_NAME = re.compile(rb"A(?:a{1,20}|\.) \Z")
_DIGIT_INSIDE = re.compile(rb"0(?<=aaa0)0{0,3}[ .][0A]")  # Born27 March
_AFTER_A_DOMAIN = re.compile(r"@[a-z\d.-]{1,80}\.[a-z]{2,12}(?=[A-Z][a-z])")
_OF_WORDS = re.compile(rb"(?:a+|0+A{0,2}|A{2,5})?(?:Aa{1,30}(?!a)|0+(?!0))*(?:A{2,5})?(?![Aa0])")
_JUNCTION = re.compile(rb"(?<=aa)(?=A|0{1,4}(?!0))|(?<=[0A])(?=Aaa)|(?<=0)(?=A{3})")
_IN_A_FORM = re.compile(r"(?:[^\W_]: ?|@)[^\n(){};=,]{0,80}\Z")
_LONGEST_WORD = 80


def part_words(view: View) -> View:
    shape = view.text.encode("ascii", "replace").translate(_SHAPE)
    marks = [*_DIGIT_INSIDE.finditer(shape)]
    if first := _ANY_CAPITAL_INSIDE.search(shape):
        marks += _CAPITAL_INSIDE.finditer(shape, first.start())
        surnames = _AFTER_A_NAME.finditer(shape, max(first.start() - 15, 0))
        marks += (each for each in surnames if _GIVEN_NAME.search(shape, max(each.start() - 22, 0), each.start()))
    junctions: set[int] = set()
    for mark in marks:
        junctions.update(_junctions(view.text, shape, mark.start()))
    if "@" in view.text:
        junctions.update(domain.end() for domain in _AFTER_A_DOMAIN.finditer(view.text))
    return view.changed((at, at, " ") for at in sorted(junctions)) if junctions else view


def _junctions(text: str, shape: bytes, at: int) -> list[int]:
    """Those of the word round this offset, unless it is a name from code or a random id."""
    low = max(at - _LONGEST_WORD, 0)
    start = low + len(shape[low:at].rstrip(b"Aa0"))
    if (word := _OF_WORDS.match(shape, start, at + _LONGEST_WORD)) is None:
        return []
    low = max(start - _LONGEST_WORD, 0)
    if word[0].startswith(b"a") and not _IN_A_FORM.search(text, max(text.rfind("\n", low, start), low), start):
        return []
    return [junction.start() for junction in _JUNCTION.finditer(shape, *word.span())]
