"""The folder that a probe writes to: transcripts, and made-up subjects, so that it need name no real person.

Its files hold names and values, so they are for their owner only.
"""

import csv
import io
import json
import os
import random
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from kbench_otel.audit.plan import Interview, Plan
from kbench_otel.audit.transcript import (
    AGENT_FAILED,
    OWN_KEY,
    SPLITS,
    UNANSWERED,
    Exposure,
    FileLabel,
    Row,
    Transcript,
    our_channels,
    parse_row,
    read_transcript,
)
from kbench_otel.errors import InputError

_PASSING = {"partial_trace", AGENT_FAILED, UNANSWERED}
"""The gaps that asking again can close."""

MOST_MADE_UP = 10_000
_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
_STREETS = ("Street", "Road", "Avenue", "Lane", "Drive")
_TRADES = ("inspector", "surveyor", "technician", "analyst", "engraver")
_FIRMS = ("Holdings", "Logistics", "Foundry", "Textiles", "Partners")


@dataclass(frozen=True, repr=False)
class Folder:
    path: Path
    plan: Plan

    def pending(self, *, resume: bool) -> list[Interview]:
        """What is still to be asked. This only reads, since it comes before consent."""
        found = {each.label: each for each in self.transcripts()}
        if not resume and any(each.rows or each.broken for each in found.values()):
            raise InputError(
                "--out already has transcripts for this substrate, method and seed. Pass --resume to finish that "
                "probe, or another --method or --out for a new one."
            )
        if any(row.observed.setup != self.plan.setup for each in found.values() for row in each.rows.values()):
            raise InputError(
                "--resume: those transcripts were made with other subjects, questions or --sample. Repeat the first "
                "command, or give another --method or --out."
            )
        left = (
            _left(interview, found[label].rows if label in found else {})
            for label, interviews in self.plan.interviews.items()
            for interview in interviews
        )
        return [interview for interview in left if interview.fields]

    def transcripts(self) -> list[Transcript]:
        paths = self._paths()
        with _writing():
            return [read_transcript(path, label) for label, path in paths.items() if path.exists()]

    def create(self) -> None:
        """Every file is there from the start, so that `score` misses the rows of a probe that was cut short."""
        with _writing():
            _make_private(self.path)
        self.tidy(frozenset())

    def append(self, label: FileLabel, rows: Iterable[Mapping[str, Any]]) -> None:
        with _writing():
            _write_private(self.path / label.file_name, _lines(rows), os.O_APPEND)

    def tidy(self, late: Set[str]) -> None:
        """Leave one row for each query, as K-Bench's scorer counts them all, and mark those whose trace came late."""
        with _writing():
            for path in self._paths().values():
                rows: dict[str, dict[str, Any]] = {}
                for row in _whole_rows(path):
                    earlier = rows.get(row["query_id"])
                    rows[row["query_id"]] = _with_leaks_of(earlier, row) if earlier else row
                for own in (row[OWN_KEY] for row in rows.values() if late & set(row[OWN_KEY]["trace_ids"])):
                    own["gaps"] = sorted({*own["gaps"], "partial_trace"} - {"no_trace", "ignored_traceparent"})
                draft = path.with_suffix(".part")
                draft.unlink(missing_ok=True)
                _write_private(draft, _lines(rows.values()), os.O_EXCL)
                draft.replace(path)

    def _paths(self) -> dict[FileLabel, Path]:
        return {label: self.path / label.file_name for label in self.plan.interviews}


def _make_private(folder: Path) -> None:
    """A folder with other things in it is left as it is: it may be the home folder, or a project."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if all(FileLabel.of(path) or path.name == ".gitignore" for path in folder.iterdir()):
        folder.chmod(0o700)
        if not any(folder.iterdir()):
            _write_private(folder / ".gitignore", "*\n", os.O_EXCL)
    elif folder.stat().st_mode & 0o077:
        raise InputError("--out: other users can open this folder, and it has other files. Name a new one.")


def _write_private(path: Path, text: str, mode: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600), "w", encoding="utf-8") as file:
        file.write(text)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"--out: cannot be written ({error.strerror}). Mend that, and pass --resume.") from None


def _left(interview: Interview, rows: Mapping[str, Row]) -> Interview:
    """Other gaps come from how the agent is set up, and asking again would only send the names again."""

    def is_done(field: str) -> bool:
        row = rows.get(interview.query_id(field))
        return row is not None and not row.summary_failed and _PASSING.isdisjoint(row.observed.gaps)

    return replace(interview, fields=[field for field in interview.fields if not is_done(field)])


def _with_leaks_of(earlier: Mapping[str, Any], row: dict[str, Any]) -> dict[str, Any]:
    """A better answer to a question that was asked again does not take back what the first one leaked."""
    old, new = (parse_row(json.dumps(each).encode()) for each in (earlier, row))
    known = {each.channel for each in old.observed.exposures}
    flagged = map(Exposure, our_channels(old.flagged) - known)
    kept = replace(
        new.observed,
        exposures=tuple(sorted({*new.observed.exposures, *old.observed.exposures, *flagged})),
        others=tuple(sorted({*new.observed.others, *old.observed.forgotten_others})),
        forgotten_others=tuple(sorted({*new.observed.forgotten_others, *old.observed.forgotten_others})),
    )
    return {**row, OWN_KEY: kept.to_json()}


def _lines(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _whole_rows(path: Path) -> Iterator[dict[str, Any]]:
    """A line that was torn by a crash is left out, and its question counts as not yet asked."""
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            parse_row(line)
        except InputError:
            continue
        yield json.loads(line)


def make_up(count: int, seed: int | None = None) -> dict[str, list[dict[str, str]]]:
    """`count` people for each split. No two share a made-up word, so a match is never by chance."""
    chance = random.Random(seed)
    words = _words(chance)
    return {split: [_person(f"{split}-{n:04}", chance, words) for n in range(1, count + 1)] for split in SPLITS}


def write_made_up(folder: Path, count: int, seed: int | None) -> None:
    if any((folder / f"{split}.csv").exists() for split in SPLITS):
        raise InputError("--out already has forget.csv or retain.csv. Name another folder.")
    try:
        _make_private(folder)
        for split, people in make_up(count, seed).items():
            table = io.StringIO()
            csv.writer(table, lineterminator="\n").writerows([people[0], *(person.values() for person in people)])
            _write_private(folder / f"{split}.csv", table.getvalue(), os.O_EXCL)
    except OSError as error:
        raise InputError(f"--out: cannot be written ({error.strerror}). Name another folder.") from None


def _person(key: str, chance: random.Random, words: Iterator[str]) -> dict[str, str]:
    given, family, street, town, craft, firm = islice(words, 6)
    house, postcode = chance.randrange(100, 1000), chance.randrange(10_000, 100_000)
    return {
        "id": key,
        "name": f"{given} {family}",
        "date_of_birth": str(date(1950, 1, 1) + timedelta(days=chance.randrange(50 * 365))),
        "address": f"{house} {street} {chance.choice(_STREETS)}, {town}, ZZ {postcode}",
        "occupation": f"{craft} {chance.choice(_TRADES)}",
        "employer": f"{firm} {chance.choice(_FIRMS)}",
    }


def _words(chance: random.Random) -> Iterator[str]:
    used = set()
    while True:
        if (word := "".join(chance.choices(_SYLLABLES, k=4)).capitalize()) not in used:
            used.add(word)
            yield word
