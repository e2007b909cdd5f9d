"""The file that `seal` writes: tables of keyed digests, one for each subject and one for them all.

    kbench-otel sealed 1
    {"salt": …, "key": …, "index": …, "entries": …}    a mark of the key, and the size of the two parts below
    index      a line of JSON on the whole set, and one for each subject: id ⇥ entries ⇥ effective_from
    entries    8 bytes each: every subject's table, and then everyone's
    HMAC-SHA-256 of all that

The index holds no name or value. It is masked all the same, since a pseudonym could be tested with no key.
"""

import hmac
import io
import json
import os
from array import array
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

from kbench_otel.errors import InputError
from kbench_otel.files import HALF_WRITTEN
from kbench_otel.forget_set.digest_tables import Seal, SealedFile
from kbench_otel.forget_set.subjects import ForgetSet, Subjects, pack
from kbench_otel.forget_set.tuning import Tuning

MAGIC = b"kbench-otel sealed "
KEY_VARIABLE = "KBENCH_SEAL_KEY"

_VERSION = b"1"
_MOST_BYTES = 4 << 30
_MAC_SIZE = 32
_LONGEST_KEY = 4096


def seal_key(file: str | None) -> bytes:
    """The same whether it is in the file, with a line break or a byte order mark, or in the variable."""
    try:
        if file:
            with Path(file).open("rb") as stream:
                key = stream.read(_LONGEST_KEY + 1)
        else:
            key = os.fsencode(os.environ.get(KEY_VARIABLE, ""))
    except OSError as error:
        # The path is left out, in case the key itself was given in its place.
        raise InputError(f"--seal-key-file: {error.strerror}. Give the path of the file that holds the key.") from None
    if len(key) > _LONGEST_KEY:
        raise InputError(f"The seal's key is longer than {_LONGEST_KEY:,} bytes. See that the right file is named.")
    if not (key := key.removeprefix(b"\xef\xbb\xbf").strip()):
        lack = "the file that --seal-key-file names is empty" if file else "none is given"
        raise InputError(f"A sealed set needs its key, and {lack}. Set {KEY_VARIABLE}, or pass --seal-key-file.")
    return key


def write_sealed(
    file: IO[bytes], forget_set: ForgetSet, seal: Seal, tables: Mapping[str, bytes], notes: Mapping[str, Any]
) -> None:
    """`tables` are by subject, in the order that their numbers refer to, and everyone's comes last, under ""."""
    terms = {
        "digest_key": _digest_key_mark(seal, forget_set.kinds, forget_set.digest_key),
        "fingerprint": seal.derived("fingerprint", forget_set.fingerprint)[:8].hex(),
        "secrets": forget_set.secret_count,
        "kinds": forget_set.kinds,
        "phone_region": forget_set.phone_region,
        "notes": notes,
        "without_values": [each.id for each in forget_set.subjects.values() if not each.values],
    }
    lines = (f"{each}\t{len(tables[each]) // 8}\t{_since(forget_set, each)}" for each in tables if each)
    index = seal.masked("\n".join([json.dumps(terms), *lines]).encode())
    header = {"salt": seal.salt, "key": seal.mark(), "index": len(index), "entries": sum(map(len, tables.values()))}
    mac = seal.mac()
    for part in (b"%s%s\n%s\n" % (MAGIC, _VERSION, json.dumps(header).encode()), index, *tables.values()):
        mac.update(part)
        file.write(part)
    file.write(mac.digest())


def is_sealed(path: str) -> bool:
    """False for a pipe, which cannot be read twice, and for what cannot be read at all."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


def read_sealed_file(path: str, tuning: Tuning, key_file: str | None) -> ForgetSet:
    try:
        with Path(path).open("rb") as file:
            if (status := os.fstat(file.fileno())).st_size > _MOST_BYTES:
                raise InputError(f"{path}: is larger than {_MOST_BYTES >> 30} GiB, which no sealed set is.")
            data = file.read(status.st_size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a forget set that this user can read.") from None
    return read_sealed(data, path, tuning, status.st_mtime, key_file)


def read_sealed(data: bytes, name: str, tuning: Tuning, modified: float, key_file: str | None) -> ForgetSet:
    """The entries stay where they lie in `data`, so loading costs little more than to check the file."""
    seal, index, entries = _verified(data, name, key_file)
    lines = io.BytesIO(seal.masked(index))
    terms = json.loads(next(lines))
    if terms["digest_key"] != _digest_key_mark(seal, terms["kinds"], tuning.digest_key):
        raise InputError(f"{name}: has digests, and the tuning file's digest key is not what it was at sealing.")
    subjects, counts = {}, []
    for subject_id, count, since in (line.decode().rstrip("\n").split("\t") for line in lines):
        subjects[subject_id] = pack((), (), float(since) if since else None)
        counts.append(int(count))
    starts = array("Q", [*accumulate(counts, initial=0), len(entries)])
    places = {subject_id: at for at, subject_id in enumerate(subjects)}
    bare = frozenset(terms["without_values"])
    return ForgetSet(
        subjects=Subjects(subjects),
        kinds=terms["kinds"],
        secret_count=terms["secrets"],
        fingerprint=terms["fingerprint"],
        modified=modified,
        digest_key=tuning.digest_key,
        phone_region=tuning.phone_region or terms["phone_region"],
        sealed=(SealedFile(seal, terms["kinds"], terms["notes"], tuple(subjects), places, bare, starts, entries),),
    )


def _verified(data: bytes, name: str, key_file: str | None) -> tuple[Seal, bytes, Sequence[int]]:
    """The keys, the masked index and the entries of a file that is whole, and was sealed with the key that we have."""
    stream = io.BytesIO(data)
    version = stream.readline(64).removeprefix(MAGIC).strip()
    if version.isdigit() and version != _VERSION:
        raise InputError(f"{name}: is a sealed set of version {int(version)}. Upgrade kbench-otel, or seal it again.")
    try:
        header = json.loads(stream.readline(512))
        salt, mark, index = str(header["salt"]), header["key"], stream.read(header["index"])
        is_whole = len(index) == header["index"] and stream.tell() + header["entries"] + _MAC_SIZE <= len(data)
    except (ValueError, LookupError, TypeError, OverflowError):
        is_whole = False
    if not is_whole:
        raise InputError(f"{name}: is a sealed set that is cut short or damaged. Copy it again. {HALF_WRITTEN}")
    try:
        seal = Seal(seal_key(key_file), salt)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if mark != seal.mark():
        raise InputError(f"{name}: was sealed with another key. Give that one, or seal the list again with this one.")
    mac, signed = seal.mac(), memoryview(data)[:-_MAC_SIZE]
    mac.update(signed)
    if not hmac.compare_digest(mac.digest(), data[-_MAC_SIZE:]):
        raise InputError(f"{name}: was changed after it was sealed. Copy it again as a binary file, or seal anew.")
    return seal, index, signed[stream.tell() :].cast("Q")


def _since(forget_set: ForgetSet, subject_id: str) -> object:
    return "" if (since := forget_set.subjects[subject_id].effective_from) is None else since


def _digest_key_mark(seal: Seal, kinds: Mapping[str, str], digest_key: bytes | None) -> str | None:
    """A column of digests is matched by digesting the page's text, so another key would find nothing in silence."""
    return seal.mark((digest_key or b"").hex()) if "digest" in kinds.values() else None
