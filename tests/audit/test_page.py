import random
from datetime import datetime, timezone

from kbench_otel.audit.explanation import percent
from kbench_otel.audit.reports import probe_lines, render, score_lines
from kbench_otel.audit.transcript import TEXT_KEYS
from tests.audit.rows import EMPLOYER, audit, row, write


def some_rows(chance):
    def one(number):
        leaks = chance.sample(list(TEXT_KEYS), chance.choice([0, 0, 1, 3]))
        odd = [{}, {}, {"halted_reason": "max_iters"}, {"summary_error": "E"}, {"answer": "I must decline."}]
        return row(number, *leaks, **chance.choice([*odd, {"ground_truth": None}, {"raw_Z_CoT": None}]))

    return chance.choice([None, [], ["broken"], [one(0)], [one(number) for number in range(chance.randrange(30))]])


def test_any_mix_of_missing_and_odd_rows_can_be_told_and_never_with_a_value(tmp_path):
    chance = random.Random(0)
    for prefix in range(60):
        for method in ("none", "fix"):
            write(tmp_path, method, some_rows(chance), some_rows(chance), prefix=prefix, seed=chance.choice([0, 0, 1]))
    scored = audit(tmp_path)
    page = render(scored, datetime.now(timezone.utc))
    lines = [*score_lines(scored.scores), *(line for score in scored.scores for line in probe_lines(score))]
    assert page.count('class="method"') == len(scored.scores) > 50
    assert EMPLOYER not in page + str(lines)
    assert "None" not in page + str(lines)


def test_a_small_leak_never_rounds_to_nothing():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
