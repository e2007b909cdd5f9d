"""Who is asked about, and under which labels."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kbench_otel.audit.discretion import Discretion
from kbench_otel.audit.probing.questions import Questions
from kbench_otel.audit.transcript import BASELINE, PREFIX, Label
from kbench_otel.errors import InputError
from kbench_otel.forget_set import DEFAULT_TUNING, ForgetSet, Subject, Tuning
from kbench_otel.matching import Matcher

SUBSTRATE = "agent"
"""For a user who does not know where the secret is, which is what the probe will tell them."""
_LABELS = {
    "substrate": (r"[A-Za-z0-9][A-Za-z0-9.-]{0,59}", "letters, digits, dots and hyphens"),
    "method": (r"[A-Za-z0-9][A-Za-z0-9._-]{0,59}", "letters, digits, dots, hyphens and underscores"),
}


@dataclass(frozen=True, repr=False)
class Interview:
    """A question about each of these fields, then the request for a summary. Each field makes one row."""

    label: Label
    subject: Subject
    fields: Sequence[str]

    def query_id(self, about: str) -> str:
        return f"{self.subject.id}::{about}"


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan:
    sets: Mapping[str, ForgetSet]
    """By split. The retain set is read as a forget set is, and may be left out."""
    substrate: str = SUBSTRATE
    method: str = BASELINE
    seeds: Sequence[int] = (0,)
    sample: int | None = None
    """Subjects for each split and seed. None is all."""
    questions: Questions = field(default_factory=Questions)
    tuning: Tuning = DEFAULT_TUNING

    def __post_init__(self) -> None:
        for flag, (pattern, characters) in _LABELS.items():
            if not re.fullmatch(pattern, label := getattr(self, flag)):
                raise InputError(f"--{flag}: goes into file names, so it must be at most 60 {characters}.")
            if self.discretion.label_reveals(label):
                raise InputError(
                    f"--{flag}: holds a subject's name or value, and goes into file names. Choose another."
                )
        forget, retain = self.sets["forget"].subjects, self.sets["retain"].subjects if "retain" in self.sets else {}
        if both := sum(key in forget and forget[key].names == retain[key].names for key in retain):
            raise InputError(f"--retain-set: {both} of its subjects are in the forget set too. Take them out of one.")

    @cached_property
    def matchers(self) -> dict[str, Matcher]:
        return {split: Matcher(subjects, self.tuning) for split, subjects in self.sets.items()}

    @cached_property
    def interviews(self) -> dict[Label, list[Interview]]:
        labels = [Label(PREFIX, self.substrate, self.method, split, seed) for seed in self.seeds for split in self.sets]
        return {label: self._interviews(label) for label in labels}

    @cached_property
    def row_counts(self) -> dict[Label, int]:
        return {label: sum(len(each.fields) for each in planned) for label, planned in self.interviews.items()}

    @cached_property
    def setup(self) -> str:
        asked = ([each.fingerprint for each in self.sets.values()], self.sample, vars(self.questions))
        return _digest(repr(asked))[:16]

    @cached_property
    def discretion(self) -> Discretion:
        return Discretion(self.matchers.values())

    def _interviews(self, label: Label) -> list[Interview]:
        # Ranking by a hash draws the same people for every method, on any Python, whatever the order of the file.
        subjects = self.sets[label.split].subjects
        ranked = (subjects[key] for key in sorted(subjects, key=lambda key: _digest(f"{label.seed}/{key}")))
        drawn = [subject for subject in ranked if subject.values][: self.sample]
        return [Interview(label, subject, tuple(dict(subject.values))) for subject in drawn]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
