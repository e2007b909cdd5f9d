"""Who is in a forget set, as a ledger holds it: each id, with the time from which it counts if there is one.

A ledger has a roster as its difference from an earlier one, or from nobody. All the work is done in batches, since a
call that took a whole set would keep the agent's threads waiting.
"""

import hashlib
import json
import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from kbench_otel.forget_set import ForgetSet
from kbench_otel.forget_set.sealed_file import SealedFile
from kbench_otel.matching.sealed import About

NEVER = math.inf
"""The time from which a subject with no value counts. A name alone is no leak, so nothing of theirs can be found."""
_BATCH = 4096
_MARK, _PADDING = "\x1f", b"\xff"
"""An id has no control characters, and UTF-8 has no such byte."""


def roster_of(forget_set: ForgetSet) -> Iterator[str]:
    in_sealed = [*map(_has_values_in, forget_set.sealed)]
    for subject in forget_set.subjects.values():
        has_values = subject.values or any(has(subject.id) for has in in_sealed)
        since = NEVER if not has_values and (subject.names or in_sealed) else subject.effective_from
        yield subject.id if since is None else f"{subject.id}{_MARK}{since:.0f}"


def _has_values_in(file: SealedFile) -> Callable[[str], bool]:
    """In most files everyone has some, and then no subject's table needs to be asked."""
    shapes = file.notes["shapes"]["about"]
    bare = {number for number, shape in enumerate(shapes) if not About(*json.loads(shape)).fields}
    return lambda subject: subject in file.places and (not bare or bare.isdisjoint(file.table(subject)["about "]))


def split(item: str) -> tuple[str, float]:
    """The id and its `effective_from`, which is 0 if it has none."""
    subject, _, since = item.partition(_MARK)
    return subject, float(since or 0)


def digest(roster: Iterable[str]) -> str:
    hashed = hashlib.blake2b(digest_size=6)
    for batch in _batches(roster):
        hashed.update(b"\n".join([*batch, b""]))
    return hashed.hexdigest()


def pack(items: Iterable[str]) -> list[str]:
    """Each batch is padded to one width and deflated column by column, so a UUID takes 15 bytes and not 21."""
    packed = []
    for batch in _batches(items):
        width = max(map(len, batch))
        rows = b"".join([item.ljust(width, _PADDING) for item in sorted(batch)])
        deflater = zlib.compressobj(strategy=zlib.Z_RLE)
        columns = [deflater.compress(rows[at::width]) + deflater.flush(zlib.Z_BLOCK) for at in range(width)]
        packed.append(f"{len(batch)}:{b64encode(b''.join([*columns, deflater.flush()])).decode()}")
    return packed


def unpack(packed: Iterable[str]) -> Iterator[str]:
    """Raises `ValueError` if it is damaged."""
    for batch in packed:
        number, _, data = batch.partition(":")
        try:
            count, columns = int(number), zlib.decompress(b64decode(data))
        except zlib.error:
            raise ValueError from None
        if not 0 < count <= len(columns) or len(columns) % count:
            raise ValueError
        yield from [columns[at::count].rstrip(_PADDING).decode(errors="surrogatepass") for at in range(count)]


def _batches(items: Iterable[str]) -> Iterator[list[bytes]]:
    rest = iter(items)
    while batch := [item.encode(errors="surrogatepass") for item in islice(rest, _BATCH)]:
        yield batch
