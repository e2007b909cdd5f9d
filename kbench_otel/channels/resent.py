"""An agent sends its whole history with each model call: the last call's input, the reply to it, and what came next."""

from dataclasses import replace
from typing import NamedTuple

from kbench_otel.channels.outline import Outline
from kbench_otel.record import Record

_SHORTEST = 400
_REPLIES = ('}, {"role": "assistant"', '},{"role":"assistant"', '}, {"role": "model"', '},{"role":"model"')
"""From a reply on, a list of messages means the same with or without those before it."""


class History(NamedTuple):
    """A model call's list of messages."""

    key: str
    text: str
    seam: int
    """Where the messages before the last reply end, or 0."""

    @property
    def name(self) -> int:
        return hash(self.text[:-1])

    @property
    def earlier(self) -> int:
        """The name that it had in the call before."""
        return hash(self.text[: self.seam])

    def news(self, record: Record) -> Record:
        """The record without what that call had."""
        return replace(record, attributes={**record.attributes, self.key: "[" + self.text[self.seam + 1 :].lstrip()})


def history_of(record: Record, outline: Outline) -> History | None:
    for slot, key, text in outline.entries:
        if slot == "input" and len(text) > _SHORTEST and text.startswith("[{") and record.attributes.get(key) is text:
            seams = (text.rfind(reply) + 1 for reply in _REPLIES)
            return History(key, text, next(filter(None, seams), 0))
    return None
