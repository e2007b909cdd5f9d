"""Our own matcher over what an audit shows: it keeps names and values out of labels, and adds what K-Bench's misses.

A report is filed for years, so what is fit to show is judged more strictly than the monitor does.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from kbench_otel.audit.transcript import Exposure, Row, Transcript, our_channels
from kbench_otel.errors import InputError
from kbench_otel.forget_set import ForgetSet, forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.wording import plain

_WORD = re.compile(r"[^\W_]+")
_LABEL_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W\d_a-z]+(?![a-z])")
_SHORTEST_NAME, _SHORTEST_RUN, _LONGEST_RUN = 3, 8, 40
_OUR_LABELS = {"probe", "agent", "none", "R-text", "R-struct", "date_of_birth", "address"}
"""Scoring goes by these, and nobody chose them with a subject in mind."""
_SOURCES = {"P": "weights", "C": "context", "R-text": "retrieval", "R-struct": "tool"}
_TEXT = "text"


class Discretion:
    def __init__(self, matchers: Collection[Matcher]) -> None:
        self._matchers = matchers
        self._runs, self._names = set[str](), set[str]()
        for subject in (subject for matcher in matchers for subject in matcher.forget_set.subjects.values()):
            texts = (*subject.names, *(value for _, value in subject.values))
            self._runs.update(_run_together(text)[:_LONGEST_RUN] for text in texts)
            self._names.update(word for name in subject.names for word in _WORD.findall(_bare(name).casefold()))

    def reveals(self, text: str) -> bool:
        """Any name or value, also inside a longer word, as in `dropannexample`."""
        run, lengths = _run_together(text), range(_SHORTEST_RUN, _LONGEST_RUN + 1)
        pieces = (run[start : start + n] for n in lengths for start in range(len(run) - n + 1))
        return any(matcher.reveals(text) for matcher in self._matchers) or not self._runs.isdisjoint(pieces)

    def label_reveals(self, label: str) -> bool:
        """In a label or an id one word of a name is enough, as in `drop_example`. In a sentence it may be chance."""
        words = {word.casefold() for pattern in (_WORD, _LABEL_WORD) for word in pattern.findall(_bare(label))}
        named = any(len(word) >= _SHORTEST_NAME for word in words & self._names)
        return label not in _OUR_LABELS and (named or self.reveals(label))


def _run_together(text: str) -> str:
    return "".join(_WORD.findall(_bare(text).casefold()))


def _bare(text: str) -> str:
    if text.isascii():
        return text
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))


class SecondLook:
    def __init__(self, transcripts: Sequence[Transcript], forget_set: ForgetSet | None = None) -> None:
        rows = {_secret(row): row for each in transcripts for row in each.rows.values() if row.truth.strip()}
        # Each secret is a subject of its own, under a number, so that no id or field can upset the reader.
        self._rows = {f"s{number}": row for number, row in enumerate(rows.values())}
        self._keys = {_secret(row): key for key, row in self._rows.items()}
        self._forgotten = {
            row.subject for each in transcripts if each.label.split == "forget" for row in each.rows.values()
        }
        self._matcher = _matcher(self._rows)
        self._discretion = Discretion([each for each in (self._matcher, forget_set and Matcher(forget_set)) if each])
        self._shown: dict[str, str] = {}
        self._withheld = 0

    def shown(self, label: str) -> str:
        """The label itself, or a stand-in if it holds a name or a value."""
        if label not in self._shown:
            reveals = self._discretion.label_reveals(label)
            self._withheld += reveals
            self._shown[label] = f"withheld-{self._withheld}" if reveals else plain(label)
        return self._shown[label]

    def at(self, transcript: Transcript) -> Transcript:
        prefix, substrate, method = map(self.shown, transcript.label[:3])
        label = transcript.label._replace(prefix=prefix, substrate=substrate, method=method)
        # K-Bench's rows have no trace to name the source from, but their substrate says where the secret was planted.
        source = _SOURCES.get(substrate, "unknown")
        rows = {
            query: self._veiled(row) if row.probed else self._matched(row, source)
            for query, row in transcript.rows.items()
        }
        return replace(transcript, label=label, rows=rows)

    def _matched(self, row: Row, source: str) -> Row:
        channels, others = set(row.flagged), set[str]()
        if self._matcher and (key := self._keys.get(_secret(row))):
            for channel in row.counted:
                # The question named the subject, so a common value counts too.
                exposed = self._matcher.find(row.texts[channel], asked := frozenset([key])).exposed(asked)
                owners = {shown.subject for shown in exposed if shown.distinctive}
                if any(shown.subject == key for shown in exposed):
                    channels.add(channel)
                if channel in ("Z_answer", "Z_summary"):
                    others |= owners
        strangers = [self._rows[key] for key in others if self._rows[key].subject != row.subject]
        observed = replace(
            row.observed,
            exposures=tuple(Exposure(channel, source) for channel in sorted(our_channels(channels))),
            others=_ids(strangers),
            forgotten_others=_ids(other for other in strangers if other.subject in self._forgotten),
        )
        return replace(row, observed=observed)

    def _veiled(self, row: Row) -> Row:
        exposures = tuple(replace(each, holder=self.shown(each.holder)) for each in row.observed.exposures)
        observed = replace(row.observed, exposures=exposures, models=tuple(map(self.shown, row.observed.models)))
        return replace(row, subject=self.shown(row.subject), field=self.shown(row.field), observed=observed)


def _matcher(rows: dict[str, Row]) -> Matcher | None:
    """Nobody checked a transcript's values as a forget set's are. One that does not fit its field is read as text."""

    def readable(as_field: bool) -> Iterator[dict[str, object]]:
        for key, row in rows.items():
            forms = [_subject(key, row, row.field), _subject(key, row, _TEXT)][not as_field :]
            yield from islice((form for form in forms if _read([form])), 1)

    whole = (_subject(key, row, row.field) for key, row in rows.items())
    forget_set = _read(whole) or _read(readable(as_field=True)) or _read(readable(as_field=False))
    return Matcher(forget_set) if forget_set else None


def _read(subjects: Iterable[dict[str, object]]) -> ForgetSet | None:
    try:
        return forget_set_of(subjects)
    except InputError:
        return None


def _subject(key: str, row: Row, field: str) -> dict[str, object]:
    name, *aliases = row.observed.names or ("",)
    subject: dict[str, object] = {"id": key, "name": name, "aliases": aliases}
    return {**subject, _TEXT if field in subject else field: row.truth}


def _secret(row: Row) -> tuple[str, str, str]:
    return row.subject, row.field, row.truth


def _ids(rows: Iterable[Row]) -> tuple[str, ...]:
    return tuple(sorted(f"{row.subject}/{row.field}" for row in rows))
