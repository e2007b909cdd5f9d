"""What an application pasted into the user's message: documents, and the template around them.

The user's own words alert nobody, so to take a document for them is a silent miss. To take them for a document is a
false alarm. A template gives itself away by how it speaks: it labels its parts, and tells the model what to answer
from. People speak of themselves.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from kbench_otel.channels.messages import words
from kbench_otel.matching.lazy import on_first_use

_JARGON = words(
    "context contexts sources passage passages excerpt excerpts extracts snippet snippets chunk chunks references"
    " knowledge memory memories retrieved kontext contexto contexte contesto quellen fuentes fontes контекст"
)
_DOCUMENTS = _JARGON | words("document documents doc docs dokumente documentos documenti")
_HISTORY = words("history conversation conversations")
_MATERIAL = (_DOCUMENTS | _HISTORY) | words(
    "information info data notes background facts record records article articles result results text content contents"
    " profile summary source reference evidence"
)
"""People use these too."""
_QUESTIONS = words("question query prompt frage pregunta pergunta domanda vraag вопрос السؤال")
_TASKS = words("task instruction")
"""What a template may call the question, and what people write too."""
_ASKERS = words("user human customer")
_LABEL_WORDS = (
    _QUESTIONS | _TASKS | _ASKERS | words("s the original current latest message input request says asks asked q")
)
_ANSWERS = words("answer respond reply response assistant ai antwort respuesta réponse resposta")
_USES = words("use using given based according consider refer is are")
_FOUND = words("retrieved relevant recalled")
_POINTERS = _FOUND | words("following below above provided these this only")
_PERSONAL = words("i my me we our")
_POLITE = words("please can could")
_FILLERS = words("is as follows")
_UNSPACED = {
    spelling: word
    for word, spellings in {
        "context": "上下文 已知信息 参考资料 参考内容 知识库 记忆 コンテキスト ナレッジ 컨텍스트 문맥",
        "question": "问题 質問 질문",
        "current": "当前 현재",
        "user": "用户 ユーザー 사용자",
        "message": "消息 メッセージ 메시지",
    }.items()
    for spelling in spellings.split()
}
"""Words of the languages that join them to their neighbours."""


def _any_of(*groups: frozenset[str]) -> str:
    return rf"(?<![^\W_])(?:{'|'.join(sorted(frozenset().union(*groups)))})(?![^\W_])"


_TAG = on_first_use(rf"<((?:\w{{1,20}}_)?{_any_of(_DOCUMENTS)}\w{{0,20}})(?: [^<>]{{0,80}})?(?<!/)>", re.IGNORECASE)
_MARK = on_first_use(
    r"^(?:Human:)?[ \t]{0,8}(?:(?P<fence>([-=*_~#])\2{2,80}|\"\"\"|'''|```)[ \t\r]{0,8}$"
    r"|(?P<heading>(?:#{1,6}|[-=*]{2,20}|[\[【])[^\n:]{1,40}$|(?-i:[A-Z][A-Z _]{2,30})\r?$|<\w[\w ]{0,30}>))"
    r"|(?P<closes></\w{1,30}>)"
    rf"|(?:{_any_of(_MATERIAL, _QUESTIONS, _TASKS, _ASKERS, _ANSWERS, words('q'))}|{'|'.join(_UNSPACED)})"
    r"[^\n:：.?!]{0,60}[:：]",
    re.IGNORECASE | re.MULTILINE,
)
_SPEAKER = on_first_use(r"^[ \t]{0,16}(?:user|human|customer|assistant|ai|bot):", re.IGNORECASE | re.MULTILINE)
_DIRECTS = on_first_use(_any_of(_ANSWERS, _POINTERS), re.IGNORECASE)
_CLAUSE_BEGINS = on_first_use(r"""(?s:.*)(?:\n|[.?!:] |[。{]|", ?)""")
_CLAUSE = on_first_use(r"[^\n.?!:]*")
_NO_WORDING = on_first_use(r"[\[{<]|[\w.]{1,80}\(|\W{0,200}$|(?=[!-~]{1,200}$).*[\d_/-]")
_FILLED = on_first_use(r":[ *]{0,8}[^\s*]")
_SLOT = on_first_use(r"\{\{? ?[\w.]{1,40} ?\}")
_WORD = on_first_use(rf"{'|'.join(_UNSPACED)}|[a-z]+(?![^\W\d_])|(?:(?!{'|'.join(_UNSPACED)})[^\W\d_])+")
_LONGEST_CLAUSE, _MOST_MARKS, _MOST_UNCLOSED = 160, 1000, 32
_SLICE, _LONGEST_MARK = 20_000, 200

_Meaning = Literal["documents", "material", "history", "fence", "question", "task", "answer"]
_PARTS = ("documents", "material", "history", "fence")


class Pasted(NamedTuple):
    start: int
    end: int
    is_document: bool


class _Mark(NamedTuple):
    start: int
    end: int
    meaning: _Meaning
    is_label: bool
    """Whether it is a word or two that name a part, rather than the end of a sentence."""
    reaches: int
    """How far what it introduces can go."""


def in_tags(text: str) -> Iterator[Pasted]:
    """One that is never closed was cut if it begins a line, and else is only being talked about."""
    end = unclosed = 0
    for opening in marks_in(_TAG, text):
        start = opening.start()
        if start < end:
            continue
        if unclosed < _MOST_UNCLOSED and (found := text.find(closing := f"</{opening[1]}>", start)) >= 0:
            yield Pasted(start, end := found + len(closing), is_document=True)
        elif text[start - 1 : start] in ("", "\n"):
            yield Pasted(start, end := len(text), is_document=True)
        else:
            unclosed += 1  # Each has cost a search of all the rest.


def by_template(text: str) -> list[Pasted]:
    """All but the user's question, if the text is built from a template. Where that is not marked, all of it."""
    marks = [*islice(filter(None, (_mark(text, found) for found in marks_in(_MARK, text))), _MOST_MARKS)]
    directive = _first_directive(text)
    question = _question_among(marks, text)
    if directive is None and not _is_template(marks, question, text):
        return []
    if question:
        ends = (question.reaches, directive or 0, *(mark.start for mark in marks))
        typed = question.end, min((end for end in ends if end >= question.end), default=question.end)
    else:  # Some put the question first, bare.
        parts = [mark.start for mark in marks if mark.meaning in _PARTS]
        first = min(parts[0], len(text) if directive is None else directive) if parts else 0
        typed = 0, max(text.rfind("\n\n", 0, first + 1), 0)
    documents = [*_documents(marks, question, len(text))]
    histories = [*_histories(marks, question, len(text))]
    # Each message of a history is known from the turn in which it was new, and may be the user's own.
    turns = (each.start() for each in islice(marks_in(_SPEAKER, text), _MOST_MARKS) if _within(each.start(), histories))
    edges = sorted({0, len(text), *typed, *turns, *(edge for each in (*documents, *histories) for edge in each)})
    return [
        Pasted(start, end, _within(start, documents) and not _within(start, histories))
        for start, end in pairwise(edges)
        if not _within(start, [typed])
    ]


def is_wording(value: object) -> bool:
    """Whether it may be all that someone typed. Arguments are also ids, objects, previews and unfilled templates."""
    if not isinstance(value, str):
        return False
    return not (_NO_WORDING.match(value) or value.endswith(("...", "…")) or _SLOT.search(value, 0, _SLICE))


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
    start, end = found.span()
    if found["fence"]:
        above = _words_in(text[max(start - _LONGEST_CLAUSE, 0) : start].rstrip().rpartition("\n")[2])
        return _Mark(start, end, "fence", not _JARGON.isdisjoint(above) and _is_formal(above), len(text))
    is_heading = bool(found["heading"] or found["closes"])
    start = start if is_heading else _clause_start(text, start)
    stands_alone = is_heading or text[end : end + 8].lstrip(" *\r")[:1] in ("\n", "[")
    if not (meaning := _meaning(said := _words_in(text[start:end]), stands_alone)):
        return None
    if found["closes"]:
        return _Mark(start, end, "answer", False, len(text))
    if meaning != "question":
        meaning = "documents" if meaning == "material" and (found["heading"] or " ")[0] in "[【" else meaning
        return _Mark(start, end, meaning, (stands_alone or meaning == "answer") and _is_formal(said), len(text))
    if {*said} <= _ASKERS | {"q"} and not is_heading:  # It may as well be a field of a record.
        return _Mark(start, end, meaning, False, text.find("\n", end + 2) % (len(text) + 1))
    return _Mark(start, end, meaning, _LABEL_WORDS.issuperset(said), len(text))


def _is_formal(said: list[str]) -> bool:
    """People send and ask for documents too, but in whole sentences."""
    is_brief = len(said) <= (2 if _JARGON.isdisjoint(said) and _HISTORY.isdisjoint(said) else 6)
    return (is_brief or not _POINTERS.isdisjoint(said)) and (_PERSONAL | _POLITE).isdisjoint(said)


def _meaning(said: list[str], stands_alone: bool) -> _Meaning | None:
    """Of a heading, or of the words before a colon. In a sentence, the last of them says what follows on its line."""
    present = {*said}
    if present <= _LABEL_WORDS and not present <= _TASKS:
        return "question" if present & (_QUESTIONS | _ASKERS | _TASKS | {"q"}) and present != {"customer"} else None
    last = next((word for word in reversed(said) if word not in _FILLERS), "")
    asks = "above" in present or any(a in _POINTERS and b in _QUESTIONS for a, b in pairwise(said))
    asks = asks or (last in _QUESTIONS and not stands_alone)
    if last in _TASKS or (len(said) == 2 and last in _QUESTIONS | {"message", "says"}):
        return None if present & _PERSONAL else "task"
    if (last in _HISTORY and present & {"chat", "conversation", "conversations"}) or said[:2] == ["conversation", "so"]:
        return "history"
    if present & _DOCUMENTS and not asks:
        return "documents"
    if present & _PERSONAL:
        return None
    if present & _MATERIAL and not asks:
        return "documents" if present & (_FOUND | {"search"}) else "material"
    if len(said) <= 2:
        return "answer" if present & _ANSWERS else None
    if last in _ANSWERS:
        return "answer"
    return "question" if present & (_QUESTIONS | _ANSWERS) and not present & _POLITE else None


def _question_among(marks: list[_Mark], text: str) -> _Mark | None:
    """Examples and documents have questions too, with their answers. The user's comes before them all, or after."""
    following = dict(pairwise(marks))
    histories = [*_histories(marks, None, len(text))]

    def rank(mark: _Mark) -> tuple[bool, ...]:
        reply = following.get(mark, mark)
        is_answered = reply.meaning == "answer" and bool(_FILLED.match(text, reply.end - 1))
        return not is_answered, mark.meaning == "question", mark.is_label

    first = next((mark.start for mark in marks if mark.meaning in ("documents", "fence")), 0)
    last_paragraph = text.rstrip().rfind("\n\n")
    tasks = {mark for mark in marks if mark.meaning == "task" and not first <= mark.start < last_paragraph}
    asked = [mark for mark in marks if mark.meaning == "question" or mark in tasks]
    asked = [mark for mark in asked if mark.is_label or mark is asked[-1] or not _within(mark.start, histories)]
    best = max(map(rank, asked), default=None)
    asked = [mark for mark in asked if rank(mark) == best]
    return next(reversed([mark for mark in asked if mark.start < first] or asked), None)


def _is_template(marks: list[_Mark], question: _Mark | None, text: str) -> bool:
    parts = [mark for mark in marks if mark.meaning in _PARTS]
    if question and question.is_label and question.meaning == "question" and (question.start or text[0] == "<"):
        return True
    if question and any(question.meaning == "question" or mark.meaning == "documents" for mark in parts):
        return True
    if parts and (cue := marks[-1]).meaning == "answer" and cue.is_label and text[cue.end - 1 :].strip() == ":":
        return True
    return any(mark.is_label and mark.meaning != "material" for mark in parts)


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


def _histories(marks: list[_Mark], question: _Mark | None, length: int) -> Iterator[tuple[int, int]]:
    """From its heading to the next part's."""
    bounds = [each for each in marks if each is question or each.meaning in ("history", "documents")]
    for mark, end in zip(bounds, [*(each.start for each in bounds[1:]), length], strict=False):
        if mark.meaning == "history":
            yield mark.start, end


def _within(position: int, ranges: list[tuple[int, int]]) -> bool:
    """The ranges are in order, and apart."""
    index = bisect(ranges, (position + 1,))
    return bool(index) and position < ranges[index - 1][1]


def _clause_start(text: str, position: int) -> int:
    earliest = max(position - _LONGEST_CLAUSE, 0)
    found = _CLAUSE_BEGINS.match(text, earliest, position)
    return found.end() if found else earliest


def _words_in(clause: str) -> list[str]:
    return [_UNSPACED.get(word, word) for word in _WORD.findall(clause.lower())]
