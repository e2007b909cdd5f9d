"""Several files as one forget set."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

from kbench_otel.forget_set.reading import Reading, read_bytes, read_file
from kbench_otel.forget_set.subjects import ForgetSet, Subjects, merge
from kbench_otel.forget_set.tuning import Tuning


def read_paths(paths: Sequence[str | PathLike[str]], tuning: Tuning, seal_key_file: str | None) -> ForgetSet:
    sets = [_opened(read_file(path, tuning), seal_key_file) for path in paths]
    if len(sets) == 1:
        return sets[0]
    packed: dict[str, str] = {}
    for each in sets:
        for subject_id, row in each.subjects._packed.items():
            packed[subject_id] = merge([packed[subject_id], row]) if subject_id in packed else row
    subjects = Subjects(packed)
    return replace(
        sets[0],
        subjects=subjects,
        kinds={name: kind for each in sets for name, kind in each.kinds.items()},
        secret_count=subjects.count_secrets(),
        fingerprint=subjects.fingerprint(),
        modified=max(each.modified for each in sets),
    )


def read_output(data: bytes, name: str, tuning: Tuning, modified: float, seal_key_file: str | None) -> ForgetSet:
    return _opened(read_bytes(data, name, tuning, modified), seal_key_file)


def _opened(reading: Reading, seal_key_file: str | None) -> ForgetSet:
    return reading.without_table()
