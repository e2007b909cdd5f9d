"""Records to passages: which channel each piece of a span or log record belongs to."""

from kbench_otel.channels.conventions import program_event, step_of
from kbench_otel.channels.coverage import Coverage, coverage
from kbench_otel.channels.hidden import Gap
from kbench_otel.channels.outline import (
    History,
    Outline,
    contents,
    conversations_of,
    history_of,
    model_of,
    outline,
    subjects_of,
)
from kbench_otel.channels.passages import Passage, leftovers, passages, places, question_in, told_passages
from kbench_otel.channels.unseen import has_unseen_input

__all__ = [
    "Coverage",
    "Gap",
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
    "program_event",
    "question_in",
    "step_of",
    "subjects_of",
    "told_passages",
]
