"""Records to passages: which channel each piece of a span or log record belongs to."""

from kbench_otel.channels.contents import contents
from kbench_otel.channels.coverage import Coverage, coverage
from kbench_otel.channels.gaps import has_unseen_input
from kbench_otel.channels.leftovers import leftovers
from kbench_otel.channels.marks import conversations_of, model_of, subjects_of
from kbench_otel.channels.outline import INBOUND, Outline, outline
from kbench_otel.channels.passage import Passage
from kbench_otel.channels.reading import passages, places, told_passages
from kbench_otel.channels.resent import History, history_of

__all__ = [
    "INBOUND",
    "Coverage",
    "History",
    "Outline",
    "Passage",
    "contents",
    "conversations_of",
    "coverage",
    "has_unseen_input",
    "history_of",
    "leftovers",
    "model_of",
    "outline",
    "passages",
    "places",
    "subjects_of",
    "told_passages",
]
