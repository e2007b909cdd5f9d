import pytest

from kbench_otel.wording import some


@pytest.mark.parametrize(
    ("number", "said"), [(0, "0 days"), (1, "1 day"), (1.3, "1 day"), (1.5, "2 days"), (1200, "1,200 days")]
)
def test_a_noun_agrees_with_the_number_as_it_is_shown(number, said):
    assert some(number, "day") == said
