"""An agent sends its whole history with each model call. Within a trace, only what it has added is news."""

import re
from dataclasses import replace

from kbench_otel.channels.outline import Outline
from kbench_otel.record import Record

_MODELS_TURN = re.compile(r""", ?(?=\{"role": ?"(?:assistant|model)")""")
"""From here on, a list of messages means the same with or without those before it."""


def without_resent(record: Record, outline: Outline, earlier: Record) -> Record:
    """The same record, if none of its lists of messages goes on from the earlier call's."""
    added = {}
    for slot, key, text in outline.entries if earlier.end <= record.start else ():
        before = earlier.attributes.get(key) if slot == "input" and record.attributes.get(key) is text else None
        seam = isinstance(before, str) and before.endswith("}]") and _MODELS_TURN.match(text, len(before) - 1)
        if seam and text[: seam.start()] + "]" == before:
            added[key] = "[" + text[seam.end() :]
    return replace(record, attributes={**record.attributes, **added}) if added else record
