import random
from fractions import Fraction
from math import comb
from statistics import NormalDist

import pytest

from kbench_otel.audit.figures import Rate, benjamini_hochberg, mcnemar


def test_mcnemar_agrees_with_exact_arithmetic():
    chance = random.Random(0)
    for one, other in [
        (0, 0),
        (0, 1),
        (5, 5),
        (0, 900),
        *((chance.randrange(700), chance.randrange(700)) for _ in range(30)),
    ]:
        tail = Fraction(sum(comb(one + other, count) for count in range(min(one, other) + 1)), 2 ** (one + other))
        assert mcnemar(one, other) == pytest.approx(float(min(1, 2 * tail)), rel=1e-12, abs=0)


def test_mcnemar_neither_overflows_nor_drifts_on_large_counts():
    assert mcnemar(20_200, 19_800) == pytest.approx(2 * NormalDist().cdf(-399 / 200), rel=1e-4)
    assert mcnemar(50_000, 0) == 0


def test_benjamini_hochberg_scales_by_rank_and_keeps_the_order():
    adjusted = benjamini_hochberg({"a": 0.04, "b": 0.005, "c": 0.03, "d": 0.9})
    assert adjusted == pytest.approx({"a": 0.16 / 3, "b": 0.02, "c": 0.16 / 3, "d": 0.9})


@pytest.mark.parametrize(
    ("hits", "rows", "interval"), [(0, 4, (0, 0.4899)), (4, 4, (0.5101, 1)), (81, 263, (0.2553, 0.3662))]
)
def test_the_interval_is_wilsons(hits, rows, interval):
    assert Rate(hits, rows).interval == pytest.approx(interval, abs=1e-4)
