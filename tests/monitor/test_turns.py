import os
import sys

import pytest

from kbench_otel.monitor.turns import SHORT_TURN, short_turns


@pytest.fixture(autouse=True)
def usual():
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.004123)
    yield sys.getswitchinterval()
    sys.setswitchinterval(before)


def test_turns_are_short_until_the_last_work_is_done(usual):
    first, second = short_turns(), short_turns()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert sys.getswitchinterval() == pytest.approx(SHORT_TURN)
    assert sys.getswitchinterval() == usual


def test_a_length_that_the_application_sets_meanwhile_stays():
    with short_turns():
        sys.setswitchinterval(0.02)
    assert sys.getswitchinterval() == pytest.approx(0.02)


def test_a_child_forked_meanwhile_has_the_usual_length(usual):
    with short_turns():
        if not (child := os.fork()):
            os._exit(sys.getswitchinterval() != usual)
    assert os.waitpid(child, 0)[1] == 0
