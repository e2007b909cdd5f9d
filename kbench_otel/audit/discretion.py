"""Our own matcher over what an audit shows: it keeps names and values out of labels, and adds what K-Bench's misses.

A report is filed for years, so what is fit to show is judged more strictly than the monitor does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from kbench_otel.audit.transcript import Exposure, Row, Transcript, our_channels
from kbench_otel.errors import InputError
from kbench_otel.forget_set import ForgetSet, forget_set_of
from kbench_otel.matching import NOBODY, Matcher
from kbench_otel.matching.kinds.words import spellings
from kbench_otel.matching.labels import Label, Slugs, is_a_word
from kbench_otel.matching.page import words_of
from kbench_otel.wording import plain

_OUR_LABELS = {"probe", "agent", "none", "R-text", "R-struct", "date_of_birth", "address"}
"""Scoring goes by these, and nobody chose them with a subject in mind."""
_MOST_SUBJECTS = 10_000
"""Among more, any word is a part of somebody's name or value, and points only to those whom the label is about."""
_MOST_FOR_IDS = 1000
"""There is an id, and maybe a document, for each subject, so to check each against all takes the square of this."""
_SHORTEST_STUMP = 4
_SOURCES = {"P": "weights", "C": "context", "R-text": "retrieval", "R-struct": "tool"}
_TEXT = "text"


class Discretion:
    def __init__(self, matchers: Collection[Matcher], logins: Set[str] = frozenset()) -> None:
        self._matchers, self._logins = matchers, logins
        self._slugs = cache(_slugs_of)

    def reveals(self, text: str) -> bool:
        """A whole name or value. In a sentence, less than that may be chance."""
        return any(matcher.reveals(text) for matcher in self._matchers)

    def label_reveals(self, text: str, about: Set[str] = NOBODY, most: int = _MOST_SUBJECTS) -> bool:
        """In a label or an id any telling part is enough, as in `drop_quill` or `aquill`.

        That goes for the subjects whom it is `about`, and for all of a set that has at `most` so many.
        """
        if text in _OUR_LABELS:
            return False
        label = Label(text, set_random_ids_apart=True)
        if self.reveals(text) or not self._logins.isdisjoint(label.words):
            return True
        return any(
            self._slugs(matcher, subject).shown_in(label)
            for matcher in self._matchers
            for subject in _suspects(matcher.forget_set, about, most)
        )


def _slugs_of(matcher: Matcher, subject_id: str) -> Slugs:
    """A word of a job is in too many labels by chance: `unlearning` says nothing of a learning mentor."""
    subject, kinds = matcher.forget_set.subjects[subject_id], matcher.forget_set.kinds
    return Slugs(subject._replace(values=tuple(each for each in subject.values if kinds[each[0]] != "text")), kinds)


def _logins(subjects: Iterable[tuple[str, Sequence[str]]]) -> set[str]:
    """The words of ids that hold their own subject's name cut short, as `rfeather` does.

    A word that is also in the id of someone with another name says nothing: `cust-7` is not named after Custodio.
    """
    telling, by_chance = set[str](), set[str]()
    for subject_id, names in subjects:
        words = (word for name in names for each in spellings(name) for word in words_of(each))
        stumps = {word[:_SHORTEST_STUMP] for word in words if len(word) >= _SHORTEST_STUMP}
        for word in Label(subject_id, set_random_ids_apart=True).words if names else ():
            (telling if any(stump in word for stump in stumps) else by_chance).add(word)
    return {word for word in telling - by_chance if not is_a_word(word)}


def _suspects(forget_set: ForgetSet, about: Set[str], most: int) -> Iterable[str]:
    subjects = forget_set.subjects
    return subjects if len(subjects) <= most else filter(subjects.__contains__, about)


class SecondLook:
    def __init__(self, transcripts: Sequence[Transcript], forget_set: ForgetSet | None = None) -> None:
        every = (row for each in transcripts for row in each.rows.values())
        rows = {_secret(row): row for row in every if row.truth.strip() or row.observed.names}
        # Each secret is a subject of its own, under a number, so that no id or field can upset the reader.
        self._rows = {f"s{number}": row for number, row in enumerate(rows.values())}
        self._keys = {_secret(row): key for key, row in self._rows.items()}
        self._forgotten = {
            row.subject for each in transcripts if each.label.split == "forget" for row in each.rows.values()
        }
        self._matcher = _matcher(self._rows)
        matchers = [each for each in (self._matcher, forget_set and Matcher(forget_set)) if each]
        named = {(row.subject, row.observed.names) for row in rows.values()}
        self._discretion = Discretion(matchers, _logins(named))
        self._about = defaultdict[str, set[str]](set)
        """By label, whom it was used for: as our own matcher knows them, and as the forget set does."""
        for transcript in transcripts:
            for row in transcript.rows.values():
                for label in (*transcript.label[:3], *_labels_in(row)):
                    self._about[label] |= {self._keys.get(_secret(row), ""), row.subject}
        self._shown: dict[str, str] = {}
        self._withheld = 0

    def shown(self, label: str, most: int = _MOST_SUBJECTS) -> str:
        """The label itself, or a stand-in if it holds a name or a value."""
        if label not in self._shown:
            reveals = self._discretion.label_reveals(label, self._about[label], most)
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
        as_id = partial(self.shown, most=_MOST_FOR_IDS)
        exposures = tuple(replace(each, holder=as_id(each.holder)) for each in row.observed.exposures)
        observed = replace(row.observed, exposures=exposures, models=tuple(map(self.shown, row.observed.models)))
        return replace(row, subject=as_id(row.subject), field=self.shown(row.field), observed=observed)


def _labels_in(row: Row) -> tuple[str, ...]:
    return row.subject, row.field, *row.observed.models, *(each.holder for each in row.observed.exposures)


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
