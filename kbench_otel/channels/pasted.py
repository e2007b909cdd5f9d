"""What an application pasted into the user's message: documents, and the template around them.

The user's own words alert nobody, so to take a document for them is a silent miss. To take them for a document is a
false alarm. A template gives itself away by how it speaks: it labels its parts, and tells the model what to answer
from. People speak of themselves.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from kbench_otel.channels.messages import words

_DOCUMENTS = words(
    "context contexts document documents doc docs sources passage passages excerpt excerpts snippet snippets chunk"
    " chunks references search knowledge memory memories retrieved kontext contexto contexte contesto dokumente"
    " documentos documenti quellen fuentes fontes контекст"
)
_MATERIAL = _DOCUMENTS | words(
    "information info data notes background facts record records article articles results text content profile history"
    " conversation summary source reference evidence"
)
"""People use these too."""
_QUESTIONS = words("question query prompt frage pregunta pergunta domanda vraag вопрос")
_ASKERS = words("user human customer")
_LABEL_WORDS = _QUESTIONS | _ASKERS | words("s the original current message input request says asks asked q")
_ANSWERS = words("answer respond reply response assistant ai antwort respuesta réponse resposta")
_USES = words("use using given based according consider refer is are")
_POINTERS = words("following below above provided retrieved relevant these this only")
_PERSONAL = words("i my me we our")
_POLITE = words("please can could")
_UNSPACED = {"上下文": "context", "已知信息": "context", "参考资料": "context", "コンテキスト": "context"}
_UNSPACED |= {"问题": "question", "質問": "question"}


def _any_of(*groups: frozenset[str]) -> str:
    return rf"(?<![^\W_])(?:{'|'.join(sorted(frozenset().union(*groups)))})(?![^\W_])"


_TAG = re.compile(rf"<((?:\w{{1,20}}_)?{_any_of(_DOCUMENTS)}\w{{0,20}})(?: [^<>]{{0,80}})?(?<!/)>", re.IGNORECASE)
_MARK = re.compile(
    r"^[ \t]{0,8}(?:(?P<fence>([-=*_~#])\2{2,80}|\"\"\"|'''|```)[ \t\r]{0,8}$"
    r"|(?P<heading>(?:#{1,6}|[-=*]{2,20}|\[)[^\n:]{1,40}$|(?-i:[A-Z][A-Z _]{2,30})\r?$|<\w{1,30}>))"
    rf"|(?:{_any_of(_MATERIAL, _QUESTIONS, _ASKERS, _ANSWERS, words('q'))}|{'|'.join(_UNSPACED)})"
    r"[^\n:：.?!]{0,60}[:：]",
    re.IGNORECASE | re.MULTILINE,
)
_DIRECTS = re.compile(_any_of(_ANSWERS, _POINTERS), re.IGNORECASE)
_CLAUSE_BEGINS = re.compile(r"""(?s:.*)(?:\n|[.?!:] |[。{]|", ?)""")
_CLAUSE = re.compile(r"[^\n.?!:]*")
_NO_WORDING = re.compile(r"[\[{<]|[\w.]{1,80}\(|\W{0,200}$|(?=[!-~]{1,200}$).*[\d_/-]")
_WORD = re.compile(rf"{'|'.join(_UNSPACED)}|[^\W\d_]+")
_LONGEST_CLAUSE, _MOST_MARKS = 160, 1000
_SLICE, _LONGEST_MARK = 20_000, 200

_Meaning = Literal["documents", "material", "fence", "question", "answer"]


class Pasted(NamedTuple):
    start: int
    end: int
    is_document: bool


class _Mark(NamedTuple):
    start: int
    meaning: _Meaning
    is_label: bool
    """Whether it is a word or two that name a part, rather than the end of a sentence."""
    reaches: int
    """How far what it introduces can go."""


def in_tags(text: str) -> Iterator[Pasted]:
    """One that is never closed was cut if it begins a line, and else is only being talked about."""
    end, unclosed = 0, set()
    for opening in marks_in(_TAG, text):
        start = opening.start()
        if start < end:
            continue
        if opening[1] not in unclosed and (found := text.find(closing := f"</{opening[1]}>", start)) >= 0:
            yield Pasted(start, end := found + len(closing), is_document=True)
        elif text[start - 1 : start] in ("", "\n"):
            yield Pasted(start, end := len(text), is_document=True)
        else:
            unclosed.add(opening[1])


def by_template(text: str) -> list[Pasted]:
    """All but the user's question, if the text is built from a template. Where that is not marked, all of it."""
    marks = [*islice(filter(None, (_mark(text, found) for found in marks_in(_MARK, text))), _MOST_MARKS)]
    directive = _first_directive(text)
    question = _question_among(marks)
    parts = [mark for mark in marks if mark.meaning not in ("question", "answer")]
    if directive is None and not (question and parts) and not any(_gives_away(mark, question) for mark in marks):
        return []
    if question:
        after = (mark.start for mark in marks if mark.start > question.start)
        typed = question.start, min(question.reaches, next(after, len(text)))
    else:  # Some put the question first, bare.
        first = min(parts[0].start, len(text) if directive is None else directive) if parts else 0
        typed = 0, max(text.rfind("\n\n", 0, first + 1), 0)
    documents = [*_documents(marks, question, len(text))]
    edges = sorted({0, len(text), *typed, *(edge for each in documents for edge in each)})
    return [Pasted(*each, each in documents) for each in pairwise(edges) if each != typed]


def is_wording(value: object) -> bool:
    """Whether it may be all that someone typed. A traced function's arguments are also ids, objects and previews."""
    return isinstance(value, str) and not (_NO_WORDING.match(value) or value.endswith(("...", "…")))


def marks_in(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """In slices, since the agent's threads stand still for as long as one search lasts."""
    position = 0
    for end in range(_SLICE, len(text) + _SLICE, _SLICE):
        for mark in pattern.finditer(text, position, end + _LONGEST_MARK):
            if mark.start() < end:
                position = mark.end()
                yield mark
        position = max(position, end)


def _mark(text: str, found: re.Match[str]) -> _Mark | None:
    if found["fence"]:
        return _Mark(found.start(), "fence", False, len(text))
    start = found.start() if found["heading"] else _clause_start(text, found.start())
    said = _words_in(text[start : found.end()])
    if not (meaning := _meaning(said)):
        return None
    stands_alone = bool(found["heading"]) or text[found.end() : found.end() + 8].lstrip(" *\r")[:1] in ("\n", "[")
    if meaning != "question":
        is_formal = (len(said) <= 4 or not _POINTERS.isdisjoint(said)) and (_PERSONAL | _POLITE).isdisjoint(said)
        return _Mark(start, meaning, stands_alone and is_formal, len(text))
    if {*said} <= _ASKERS | {"q"}:  # It may as well be a field of a record.
        return _Mark(start, meaning, False, text.find("\n", found.end() + 2) % (len(text) + 1))
    return _Mark(start, meaning, _LABEL_WORDS.issuperset(said), len(text))


def _meaning(said: list[str]) -> _Meaning | None:
    """Of a heading, or of the words before a colon."""
    present = {*said}
    if present <= _LABEL_WORDS:
        return "question" if present & (_QUESTIONS | _ASKERS | {"q"}) and present != {"customer"} else None
    asks = "above" in present or any(a in _POINTERS and b in _QUESTIONS for a, b in pairwise(said))
    if present & _DOCUMENTS and not asks:
        return "documents"
    if present & _PERSONAL:
        return None
    if present & _MATERIAL and not asks:
        return "material"
    if len(said) <= 2:
        return "answer" if present & _ANSWERS else None
    return "question" if present & (_QUESTIONS | _ANSWERS) and not present & _POLITE else None


def _question_among(marks: list[_Mark]) -> _Mark | None:
    """Documents have questions in them too. The user's comes before them all, or after."""
    asked = [mark for mark in marks if mark.meaning == "question"]
    asked = [mark for mark in asked if mark.is_label] or asked
    first = next((mark.start for mark in marks if mark.meaning in ("documents", "fence")), 0)
    return next(reversed([mark for mark in asked if mark.start < first] or asked), None)


def _gives_away(mark: _Mark, question: _Mark | None) -> bool:
    return mark.is_label and (mark.meaning == "documents" or (mark is question and mark.start > 0))


def _first_directive(text: str) -> int | None:
    """Where a sentence tells the model what to answer from."""
    end = 0
    for found in islice(marks_in(_DIRECTS, text), _MOST_MARKS):
        if found.start() >= end and (rest := _CLAUSE.match(text, found.end(), found.end() + _LONGEST_CLAUSE)):
            start, end = _clause_start(text, found.start()), rest.end()
            opens_a_line = text[start - 1 : start] in ("", "\n")
            if text[end : end + 1] != "?" and _directs(_words_in(text[start:end]), opens_a_line):
                return start
    return None


def _directs(said: list[str], opens_a_line: bool) -> bool:
    present, is_personal = {*said}, not _PERSONAL.isdisjoint(said)
    if not present & _MATERIAL:
        return False
    if present & {"answer", "respond"} and present & (_USES - {"is", "are"} | _POINTERS):
        return not is_personal or bool(present & _DOCUMENTS and present & _POINTERS)
    points = bool(present & _POINTERS) and said[0] in _USES
    announces = opens_a_line and any(a in _USES and b in ("below", "above") for a, b in pairwise(said))
    return (points or announces) and not is_personal and not present & _POLITE


def _documents(marks: list[_Mark], question: _Mark | None, length: int) -> Iterator[tuple[int, int]]:
    """From the first heading or rule, as far as the question cannot be among them."""
    blocks = [mark for mark in marks if mark.meaning in ("documents", "fence")]
    fences = [mark.start for mark in blocks if mark.meaning == "fence"]
    if question and any(mark.meaning == "documents" for mark in blocks):
        before = [mark.start for mark in blocks if mark.start < question.start]
        after = [mark.start for mark in blocks if mark.start > question.start]
        yield from [(before[0], question.start)] if before else ()
        yield from [(after[0], length)] if after else ()
    elif len(fences) > 1 and not (question and fences[0] < question.start < fences[-1]):
        yield fences[0], fences[-1]


def _clause_start(text: str, position: int) -> int:
    earliest = max(position - _LONGEST_CLAUSE, 0)
    found = _CLAUSE_BEGINS.match(text, earliest, position)
    return found.end() if found else earliest


def _words_in(clause: str) -> list[str]:
    return [_UNSPACED.get(word, word) for word in _WORD.findall(clause.lower())]
