"""Who is in a forget set, as a ledger holds it: each id, with the time from which it counts if there is one.

A ledger has a roster as its difference from an earlier one, or from nobody. All the work is done in batches, since a
call that took a whole set would keep the agent's threads waiting.
"""

import hashlib
import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from itertools import islice

from kbench_otel.forget_set import ForgetSet

NEVER = math.inf
"""The time from which a subject with no value counts. A name alone is no leak, so nothing of theirs can be found."""
_BATCH = 4096
_MARK, _PADDING = "\x1f", b"\xff"
"""An id has no control characters, and UTF-8 has no such byte."""


def roster_of(forget_set: ForgetSet) -> Iterator[str]:
    for subject in forget_set.subjects.values():
        since = subject.effective_from if forget_set.has_values(subject) else NEVER
        yield subject.id if since is None else f"{subject.id}{_MARK}{since:.0f}"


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
