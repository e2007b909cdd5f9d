"""Which files some paths stand for, and what a message may call each.

A file in a folder is a list unless its name says that it is not. So one that cannot be read is an error, and no list is
ever left out in silence.
"""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kbench_otel.errors import InputError
from kbench_otel.wording import plain

# The patterns are compiled on first use, since most agents are given one good file and need none of them.
_LITTER = r"""(?six)
    \..*                                                 # Hidden, as are Kubernetes' ..data and the folder behind it.
    | ~\$.* | .*~ | \#.*\# | .*\.(?:swp|lock|te?mp)      # Excel's and editors'.
    | .*\.(?:part|partial|filepart|(?:cr)?download)      # Still arriving.
    | .*\.(?:csv|jsonl?|xlsx)\.(?=.*[a-f])[0-9a-f]{8}    # The same, from `aws s3`.
    | thumbs\.db | desktop\.ini | .*:zone\.identifier | __macosx | lost\+found | _success
"""
_NO_LISTS = {
    r"(?:readme|licen[cs]e|changelog)(?:\.(?:md|txt|rst))?": "its name is that of a note",
    r".*\.(?:md5|sha\d+|sig)|sha\d+sums": "its name is that of a checksum",
    r".*\.(?:bak|orig)": "its name is that of a backup",
    r".*\.toml": "it is TOML. If it is the tuning file, pass it as --tuning",
}

_WITHHELD = "•••"
_WORD = r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W\d_]+|(?<!\d)(?!20\d\d[01]\d[0-3]\d)\d{7,}"
"""A word, even in camelCase, or a number that is long and no date."""
_USUAL_WORDS = frozenset(
    (  # noqa: SIM905
        "forget forgotten set sets list lists erasure erasures erase erased deletion deletions delete deleted request "
        "requests subject subjects people persons customer customers user users contact contacts employee employees "
        "patient patients member members staff export exports exported dump batch part week month monthly final new "
        "old copy latest current all of to be and for gdpr ccpa dsar rtbf crm hr eu uk us data secrets sealed tuning "
        "readme license licence changelog notes retain csv tsv txt json jsonl ndjson xlsx xls vcf toml md pdf gz zip"
    ).split()
)
_CARDS = (".vcf", ".vcard")
_MOST_SEARCHED = 64 << 20


class ListFile(NamedTuple):
    given: str
    """The path as the user wrote it."""
    inside: tuple[str, ...] = ()
    """If that is a folder, the way from there to this file."""

    @property
    def path(self) -> str:
        return str(Path(self.given, *self.inside)) if self.inside else self.given

    @property
    def parts(self) -> tuple[str, ...]:
        """Those names in the path that may be a person's."""
        return self.inside or (Path(self.given).name,)

    def __repr__(self) -> str:
        return "ListFile(...)"

    def label(self, others: Iterable["ListFile"] = (), *, is_named: bool = False) -> str:
        """The path, without the words that may be a person's: ada-quill.vcf is •••-•••.vcf, with its size and time.

        Those are the words that also stand in this file or the others. A broken file may not show whom it is about, so
        it is also those of a vCard's name, and in a folder any two that lists are not usually named with.
        """
        folder, parts = self.given if self.inside else Path(self.given).parent, self.parts
        unusual = [_unusual_words(part) for part in parts]
        suspect = _written_in([self, *others], {word for words in unusual for word in words})
        for part, words in zip(parts, unusual, strict=True):
            is_likely = self.inside and (words[1:] or any(map(str.isdigit, words)))
            if is_named or is_likely or part.lower().endswith(_CARDS):
                suspect.update(re.findall(_WORD, part.rsplit(".", 1)[0]) if is_named else words)
        if not suspect:
            return plain(self.path)
        shown = [re.sub(_WORD, lambda word: _WITHHELD if word[0] in suspect else word[0], part) for part in parts]
        return plain(str(Path(folder, *shown))) + _marks(self.path)


def files_of(
    paths: Iterable[str | os.PathLike[str]],
    *,
    besides: Iterable[str | os.PathLike[str] | None] = (),
    tell: Callable[[str], object] | None = None,
) -> list[ListFile]:
    """The files that are to be read, each once, in an order that does not depend on that of the paths.

    The files `besides` have another use, and are left out of a folder. `tell` is told of each other one that is left
    out, unless it is hidden or temporary. A folder with no list in it raises `InputError`.
    """
    others = {_place(Path(path)) for path in besides if path}
    files: list[ListFile] = []
    for given in [os.fspath(path) for path in paths]:
        if not os.path.isdir(given):  # noqa: PTH112  `Path` would raise for some causes.
            files.append(ListFile(given))
            continue
        found = {file: _why_no_list(file) for file in _walk(ListFile(given), others, frozenset())}
        if all(found.values()):
            raise InputError(f"{given}: is a folder with no forget set in it. Put one there, or leave the folder out.")
        for file, reason in found.items():
            if not reason:
                files.append(file)
            elif tell:
                tell(f"{file.label(found)}: is not read as a forget set, since {reason}.")
    by_path = {str(Path(file.path).absolute()): file for file in files}
    return [by_path[path] for path in sorted(by_path)]


def _walk(folder: ListFile, others: set[Path], above: frozenset[Path]) -> Iterator[ListFile]:
    """Links are followed, since a Kubernetes volume consists of them, but not in a circle."""
    real = Path(os.path.realpath(folder.path))
    if real in above:
        return
    try:
        with os.scandir(folder.path) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        raise InputError(f"{folder.label()}: {error.strerror}. Let this user read the folder.") from None
    for name, entry in entries.items():
        if re.fullmatch(_LITTER, name) or (others and real / name in others):
            continue
        file = ListFile(folder.given, (*folder.inside, name))
        try:
            mode, size = entry.stat().st_mode, entry.stat().st_size
        except OSError:  # As for a link to nothing. Reading it will say so.
            mode, size = stat.S_IFREG, 0
        if stat.S_ISDIR(mode):
            yield from _walk(file, others, above | {real})
        elif not stat.S_ISREG(mode):
            raise InputError(f"{file.label()}: is a pipe, a socket or a device. Move it out of the folder.")
        elif size or f"{name}.part" not in entries:  # Firefox keeps a download's place with an empty file.
            yield file


def _place(path: Path) -> Path:
    return Path(os.path.realpath(path.parent), path.name)


def _why_no_list(file: ListFile) -> str | None:
    return next((why for pattern, why in _NO_LISTS.items() if re.fullmatch(pattern, file.inside[-1].lower())), None)


def _unusual_words(name: str) -> list[str]:
    from kbench_otel.forget_set.months import MONTHS  # Only a message needs it.

    words = re.findall(_WORD, name)
    usual = [word for word in words if word.lower() in _USUAL_WORDS or (len(word) == 1 and word.isascii())]
    rest = [word for word in words if word not in usual]
    return [] if all(word.lower() in MONTHS for word in rest) else rest  # Beside another word, May may be a person.


def _written_in(files: Iterable[ListFile], words: set[str]) -> set[str]:
    """Those that stand in one of the files, or are run together from words that do, as `aquill` and `bolee` are."""
    folded = {word: _folded(word) for word in words}
    splits = {word: [(key[:at], key[at:]) for at in range(len(key))] for word, key in folded.items()}
    wanted = {half for halves in splits.values() for pair in halves for half in pair}
    seen = {word for file in dict.fromkeys(files) if words for word in _words_in(file.path) if word in wanted} | {""}
    return {
        word
        for word, halves in splits.items()
        if any(seen.issuperset(pair) or any(half[3:] for half in seen.intersection(pair)) for pair in halves)
    }


def _words_in(path: str) -> Iterator[str]:
    with suppress(OSError):
        if Path(path).is_file():  # A pipe cannot be read again.
            with Path(path).open("rb") as file:
                while file.tell() < _MOST_SEARCHED and (piece := file.read(1 << 16) + file.readline(1 << 16)):
                    text = _folded(piece.replace(b"\0", b"").decode(errors="replace"))  # Of UTF-16, the ASCII.
                    yield from set(re.findall(r"[^\W\d_]+|\d{7,}", text))


def _folded(text: str) -> str:
    from kbench_otel.forget_set.table import without_accents

    return without_accents(text.casefold())


def _marks(path: str) -> str:
    """What finds a file in a listing, without its name."""
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    return f" ({status.st_size} bytes, written {time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime(status.st_mtime))} UTC)"
