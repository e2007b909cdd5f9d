"""A text that is spelt by a model's tokens with their log probabilities, or by the timed words of a transcript.

Each token stands in an object of its own, with much beside it that gives it away again: its bytes, its id, and the
likeliest tokens in its place. So the way back leads to those too. This works on text and counts brackets, so JSON, JSON
inside JSON, a repr, server-sent events and a reply that was cut short all come out alike.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from kbench_otel.matching.lazy import on_first_use
from kbench_otel.matching.streams import STRING
from kbench_otel.matching.view import BREAK, Range, Stretch, View

_ROLES = {
    key: role
    for role, keys in {
        "text": "token word Word punctuated_word text content",
        "score": "logprob logProbability log_probability confidence start start_time startTime Offset",
        "bytes": "bytes",
        "ids": "id token_id tokenId token_ids",
        "tokens": "tokens",
        "others": "top_logprobs topLogprobs top_candidates topCandidates characters",
    }.items()
    for key in keys.split()
}
ITEM_KEYS = frozenset(("token", "word", "Word", "logprob", "start", "start_time"))
"""An item of a parsed list that has none of these is no token and no word."""
HALF_A_CHARACTER = "bytes:\\"
"""So begins a token that is no whole text, such as `bytes:\\xe4`."""

_IS = r"""\\{0,31}["']? ?[:=] ?"""
_PROBABILITY = on_first_use(rf"b(?:(?<=logprob)|(?<=log_prob)ability|(?<=logProb)ability|s(?<=token_logprobs)){_IS}")
TOKEN_WORDS = {
    # One pattern each, since a search skips ahead only if its pattern begins with a literal.
    **dict.fromkeys(("logprob", "logprobs", "probability", "logprobability"), _PROBABILITY),
    "word": on_first_use(rf"""ord(?<=\b[Ww]ord){_IS}\\{{0,31}}["']"""),
    "start": on_first_use(rf"""start(?:_time)?{_IS}(?:\\{{0,31}}["'])?\d+(?![\d:/-])"""),
}


def may_be_spelt(text: str, words: Iterable[str] = ("logprob", "word", "start")) -> bool:
    """If the text's words are known, only their signs are looked for."""
    if "{" not in text and "}" not in text and "=" not in text:
        return False
    return bool(cues := TOKEN_WORDS.keys() & words) and any(TOKEN_WORDS[cue].search(text) for cue in cues)


def holds_other_tokens(key: str) -> bool:
    return _ROLES.get(key) == "others"


@dataclass(slots=True, repr=False)
class _Token:
    """An object or a list, while it is open. It is a token if it has a text and a score or a time."""

    first: int
    """How many tokens had been found when it opened."""
    inside: list[Range] | None
    """If it is one of the other tokens in some place: where all that gives those away is noted."""
    role: str = ""
    """Of the key that it stands under, if it is a list."""
    spellings: dict[str, tuple[Range, str]] = field(default_factory=dict)
    """By their keys."""
    is_scored: bool = False
    ids: list[Range] = field(default_factory=list)
    others: list[list[Range]] = field(default_factory=list)
    """Its own, or else those of each token inside it."""
    place: tuple[int, int] = (0, 0)
    """Its depth, and where its list begins."""


_SPACE = r"(?:\s|\\+n){0,200}"
_NEXT = on_first_use(
    rf"""(?P<open>[{{(\[])|(?P<close>[}})\]])|(?<=[\s,("'])(?P<key>{"|".join(_ROLES)}){_IS}"""
    rf"(?:{STRING}|(?P<numbers>\[(?:[\d\s,]|\\+n){{1,20000}}\]|\d+(?![\d.]))|(?P<list>\[(?P<null>{_SPACE}(?:null|None))?))?"
)
_LISTED = on_first_use(rf"{_SPACE}{STRING}{_SPACE},?")
_SCORED = on_first_use(rf"{_SPACE}{STRING}: ?[-+.\de]+(?:,|(?={_SPACE}(?P<last>\}})))")
_NUMBER = on_first_use(r"\d{1,3}")
_DEEPEST = 64


def spelt(view: View, start: int, end: int) -> Iterator[View]:
    """What the tokens in this range spell, under each of their keys."""
    streams: dict[tuple[str, int], list[_Token]] = {}
    for token in _Reading(view.text).tokens(start, end):
        for key in token.spellings:
            streams.setdefault((key, token.place[0]), []).append(token)
    seen = set()
    for (key, depth), tokens in streams.items():
        # Two lists may be two answers, or two chunks of one.
        for between in (BREAK, "") if len(tokens) > 1 or tokens[0].ids else ():
            if (depth, (stream := _Spelling(view, key, tokens, between)).text) not in seen:
                seen.add((depth, stream.text))
                yield stream


class _Spelling(View):
    __slots__ = ("_tokens",)

    def __init__(self, view: View, key: str, tokens: Sequence[_Token], between: str) -> None:
        ranges, texts = zip(*(token.spellings[key] for token in tokens), strict=True)
        has_spaces = key in ("token", "tokens", "bytes") or any(text[:1] == " " for text in texts)
        lists = [token.place[1] for token in tokens]
        seams = [
            between if between and at > 1 and lists[at - 2] == lists[at - 1] != lists[at] else "" if has_spaces else " "
            for at in range(len(tokens))
        ]
        parts = [part for pair in zip(seams, texts, strict=True) for part in pair]
        starts = [*accumulate(map(len, parts))][::2]

        def trace() -> list[Stretch]:
            places = zip(starts, texts, ranges, strict=True)
            return [Stretch(at, len(text), low, high, key != "bytes") for at, text, (low, high) in places]

        super().__init__("".join(parts), view, trace, streamed=True)
        self._tokens = key, tokens

    def back(self, start: int, end: int) -> list[Range]:
        key, tokens = self._tokens
        ranges = super().back(start, end)
        for token in (tokens[index] for index, _ in self._touched(start, end)):
            ranges += (span for name, (span, _) in token.spellings.items() if name != key)
            ranges += (*token.ids, *(span for others in token.others for span in others))
        return ranges


class _Reading:
    def __init__(self, text: str) -> None:
        self._text = text
        self._open = [_Token(0, None)]
        self._found: list[_Token] = []

    def tokens(self, at: int, end: int) -> list[_Token]:
        while found := _NEXT.search(self._text, at, end):
            at = found.end()
            if found["key"]:
                at = self._member(found, _ROLES[found["key"]])
            elif found["open"]:
                at = self._begin(at, "")
            elif len(self._open) > 1:
                self._finish()
        while len(self._open) > 1:
            self._finish()
        return self._found

    def _member(self, found: re.Match[str], role: str) -> int:
        current = self._open[-1]
        current.is_scored |= role == "score" or found["key"] in ("token", "word")
        if found["list"]:
            if role == "others" and found["null"]:  # The first token of an echoed prompt has none.
                current.others.append([])
            return self._begin(found.end(), role)
        noted = current.ids if current.inside is None else current.inside
        if found["numbers"] and role in ("bytes", "ids", "tokens"):
            noted.append(span := _within_brackets(*found.span("numbers"), found["numbers"]))
            if role == "bytes" and current.inside is None:
                data = bytes(int(number) % 256 for number in _NUMBER.findall(found["numbers"]))
                current.spellings["bytes"] = span, data.decode("utf-8", "backslashreplace")
        elif found["quote"] and role == "text":
            if may_be_spelt(found["text"]):  # A whole reply, inside JSON.
                return found.start("text")
            if current.inside is None:
                current.spellings[found["key"]] = self._spelling(found)
            else:
                current.inside.append(found.span("text"))
        return found.end()

    def _begin(self, at: int, role: str) -> int:
        """Completions have their tokens in a plain list, and the other tokens as the keys of their scores."""
        if len(self._open) > _DEEPEST:  # Brackets in prose, which nothing closed.
            del self._open[1 : _DEEPEST // 2]
        outer = self._open[-1]
        inside = outer.inside
        if outer.role == "others" and inside is None:
            self._open[-2].others.append(inside := [])
        self._open.append(_Token(len(self._found), inside, role, place=(place := (len(self._open), at))))
        while role == "tokens" and (item := _LISTED.match(self._text, at)):
            self._found.append(_Token(0, None, spellings={role: self._spelling(item)}, place=place))
            at = item.end()
        return at if inside is None else self._scores(at, inside)

    def _scores(self, start: int, inside: list[Range]) -> int:
        at, keys = start, []
        while item := _SCORED.match(self._text, at):
            keys.append(item.span("text"))
            at = item.end()
            if item["last"]:
                inside += keys
                return at
        return start

    def _finish(self) -> None:
        current = self._open.pop()
        if current.spellings and current.is_scored:
            current.place = self._open[-1].place
            self._found.append(current)
        elif current.others:
            for token, others in zip(self._found[current.first :], current.others, strict=False):
                token.others.append(others)

    def _spelling(self, found: re.Match[str]) -> tuple[Range, str]:
        start, end = found.span("text")
        start += len("bytes:") * self._text.startswith(HALF_A_CHARACTER, start)
        return (start, end), self._text[start:end]


def _within_brackets(start: int, end: int, numbers: str) -> Range:
    return (start + 1, end - 1) if numbers[0] == "[" else (start, end)
