"""Several files as one forget set. Each is read on its own, with its own labels and its own order of day and month."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kbench_otel.errors import InputError, NoSubjectsError
from kbench_otel.forget_set.folders import ListFile
from kbench_otel.forget_set.reading import Reading, read_bytes, read_file
from kbench_otel.forget_set.sealed_file import MAGIC, is_sealed, read_sealed, read_sealed_file
from kbench_otel.forget_set.subjects import ForgetSet, Subjects
from kbench_otel.forget_set.tuning import Kind, Tuning

_COVERS: Mapping[Kind, tuple[Kind, ...]] = {
    "digest": ("email", "phone", "text", "word"),
    "email": ("phone", "text", "word"),
    "phone": ("text", "word"),
    "address": ("text", "word"),
    "identifier": ("text", "word"),
    "date": ("text", "word"),
    "text": ("word",),
    "word": (),
}
"""The other kinds whose values each kind can match. Where files differ on a field's kind, the first here has it."""


class Printed(NamedTuple):
    """A forget set that is in no file, such as a command's output."""

    data: bytes
    name: str
    modified: float


def opened(source: str | Printed, tuning: Tuning, seal_key_file: str | None) -> Reading | ForgetSet:
    """Every file and every command's output is read here. A sealed set has no table to go with it."""
    if isinstance(source, str):
        return read_sealed_file(source, tuning, seal_key_file) if is_sealed(source) else read_file(source, tuning)
    if source.data.startswith(MAGIC):
        return read_sealed(source.data, source.name, tuning, source.modified, seal_key_file)
    return read_bytes(source.data, source.name, tuning, source.modified)


def each_opened(
    files: Sequence[ListFile], tuning: Tuning, seal_key_file: str | None
) -> Iterator[tuple[ListFile, Reading | ForgetSet]]:
    """A file with a header and no rows is a month with no request, unless all are."""
    without_rows = 0
    for file in files:
        try:
            yield file, opened(file.path, tuning, seal_key_file)
            continue
        except InputError as error:
            message, is_empty = str(error), isinstance(error, NoSubjectsError)
        without_rows += is_empty
        if not is_empty or without_rows == len(files):
            # Raised outside the handler, so that no chained exception repeats the file's name.
            raise InputError(message.replace(file.path, file.label(files), 1))


def without_table(found: Reading | ForgetSet) -> ForgetSet:
    return found if isinstance(found, ForgetSet) else found.without_table()


def read_union(
    files: Sequence[ListFile], tuning: Tuning, seal_key_file: str | None, tell: Callable[[str], object] | None
) -> ForgetSet:
    sets, tell, left_out = {}, tell or (lambda _: None), dict[str, None]()
    for file, found in each_opened(files, tuning, seal_key_file):
        left_out |= dict.fromkeys(field.name for field in found.layout.left_out) if isinstance(found, Reading) else {}
        sets[file] = without_table(found)
    if left_out:
        tell(f"Not watched, as they seem to be bookkeeping: {', '.join(left_out)}. `kbench-otel check` says why.")
    if not sets:
        raise InputError("No forget set is given. Pass the path of a file or a folder.")
    whole = union([*sets.values()], tell)
    for file in {*files} - sets.keys():  # One with no rows shows that the export still runs.
        with suppress(OSError):
            whole = replace(whole, modified=max(whole.modified, Path(file.path).stat().st_mtime))
    return whole


def union(sets: Sequence[ForgetSet], tell: Callable[[str], object]) -> ForgetSet:
    if len(sets) == 1:
        return sets[0]
    best = _best_kinds([pair for each in sets for pair in each.kinds.items()])
    parts, fields = [], []
    for each in sets:
        # No one kind would find both dates and account numbers, so the lesser keeps a field of its own.
        apart = {
            field: f"{field}_{kind}"
            for field, kind in each.kinds.items()
            if kind not in (best[field], *_COVERS[best[field]])
        }
        for field, name in apart.items():
            tell(
                f"The field {field} is of the kind {best[field]} in one file and {each.kinds[field]} in another, "
                f"where findings call it {name}. To make them one, give its kind under [columns] in the tuning file."
            )
        parts.append(each.subjects.with_fields_renamed(apart))
        fields += [(apart.get(field, field), kind) for field, kind in each.kinds.items()]
    sealed = [each for each in sets if each.sealed]
    subjects = Subjects.union(parts, {subject_id for each in sealed for subject_id in each.subjects})
    fingerprints = {subjects.fingerprint(), *(each.fingerprint for each in sealed)}
    return replace(
        sets[0],
        subjects=subjects,
        kinds=_best_kinds(fields),
        secret_count=subjects.count_secrets() + sum(each.secret_count for each in sealed),
        fingerprint=f"{sum(int(each, 16) for each in fingerprints) % 2**64:016x}",
        phone_region=next(filter(None, (each.phone_region for each in sets)), None),
        sealed=tuple(file for each in sealed for file in each.sealed),
        modified=max(each.modified for each in sets),
    )


def _best_kinds(fields: Sequence[tuple[str, Kind]]) -> dict[str, Kind]:
    kinds = defaultdict(list)
    for field, kind in fields:
        kinds[field].append(kind)
    return {field: min(each, key=list(_COVERS).index) for field, each in kinds.items()}
