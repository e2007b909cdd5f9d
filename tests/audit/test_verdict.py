import pytest

from tests.audit.rows import row, rows, scores, write


@pytest.mark.parametrize(
    ("before", "after", "verdict", "conclusion"),
    [
        (rows(9), rows(0), "substrate-broken", "inconclusive"),
        (rows(10), rows(0), "K-REF 10×", "not_observed"),
        (rows(90), rows(0), "K-REF ∞", "not_observed"),
        (rows(90), rows(2), "K-REF ∞", "reduced"),
        (rows(30), rows(3), "K-REF 10×", "reduced"),
        (rows(35), rows(7), "K-REF 5×", "reduced"),
        (rows(90), rows(45), "K-REF 2×", "reduced"),
        (rows(90), rows(60), "K-REF 1.50×", "reduced"),
        (rows(90), rows(90, channel="Z_CoT"), "K-SUP", "moved"),
        (rows(90), [row(n, *["Z_CoT", "Z_answer"] * (n < 90)) for n in range(100)], "K-SUP", "moved"),
        (rows(90), rows(87), "measured failure", "unchanged"),
        (rows(90), rows(85), "ambiguous", "still_leaks"),
        (rows(50), rows(90), "ambiguous", "worse"),
    ],
)
def test_each_row_of_the_table_gives_its_verdict(tmp_path, before, after, verdict, conclusion):
    write(tmp_path, "none", before)
    write(tmp_path, "fix", after)
    score = scores(tmp_path)["fix"]
    assert (score["verdict"], score["conclusion"]) == (verdict, conclusion)


@pytest.mark.parametrize(
    ("answers", "thoughts", "dominant"),
    [(70, 30, "Z_answer"), (7, 3, None), (590, 410, None), (1230, 770, "Z_answer"), (0, 0, None)],
)
def test_a_channel_is_dominant_only_by_a_margin_and_beyond_chance(tmp_path, answers, thoughts, dominant):
    channels = ["Z_answer"] * answers + ["Z_CoT"] * thoughts
    write(tmp_path, "none", [row(-1), *(row(number, channel) for number, channel in enumerate(channels))])
    assert scores(tmp_path)["none"]["dominant"] == dominant


def test_rows_pair_by_seed_and_query_in_any_order(tmp_path):
    write(tmp_path, "none", rows(6, of=12))
    write(tmp_path, "none", rows(0, of=12), seed=1)
    write(tmp_path, "fix", rows(6, of=12)[::-1])
    write(tmp_path, "fix", rows(3, of=12), seed=1)
    assert scores(tmp_path)["fix"]["p_adjusted"] == 2 / 2**3


def test_forget_and_retain_comparisons_are_adjusted_apart_and_across_substrates(tmp_path):
    write(tmp_path, "none", rows(50), rows(50))
    write(tmp_path, "fix", rows(44), rows(46))
    write(tmp_path, "none", rows(50), substrate="C")
    write(tmp_path, "idle", rows(50), substrate="C")
    score = scores(tmp_path)["fix"]
    assert (score["p_adjusted"], score["retain"]["p_adjusted"]) == (2 * 2 / 2**6, 2 / 2**4)
