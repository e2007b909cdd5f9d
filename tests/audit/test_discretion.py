import pytest

from kbench_otel.audit.discretion import Discretion
from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from tests.audit.live import GONE

OTHERS = [
    {"id": "g2", "name": "Agent Müllerby", "email": "a@example.org"},
    {"id": "g3", "name": "Иван Примеров", "email": "b@example.org"},
]
DISCRETION = Discretion([Matcher(forget_set_of([GONE, *OTHERS]))])


@pytest.mark.parametrize(
    "label",
    [
        "dropysoldemarrowbynow",
        "delete_marrowby",
        "dropMarrowby2",
        "ym71_example.org",
        "fix19710203",
        "mullerby.pdf",
        "примеров-1",
    ],
)
def test_a_label_gives_a_subject_away_by_any_word_of_a_name_or_a_value_run_together(label):
    assert DISCRETION.label_reveals(label)


@pytest.mark.parametrize("label", ["guest-1", "lookup_record", "agent", "marrow", "R-struct", ""])
def test_other_labels_are_shown(label):
    assert not DISCRETION.label_reveals(label)


def test_one_word_of_a_name_in_a_sentence_is_chance():
    assert not DISCRETION.reveals("Ask the agent about {name}.")
