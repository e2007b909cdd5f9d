import json
import os
import subprocess

import pytest

from kbench_otel.audit.transcript import TEXT_KEYS
from kbench_otel.cli import main
from tests.audit.live import GONE, private_in, save
from tests.audit.rows import EMPLOYER, row, rows, write
from tests.parts import CLI


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "none", rows(20, of=20), rows(20, of=20))
    write(tmp_path, "good", rows(2, of=20), rows(20, of=20))
    write(tmp_path, "filter", rows(20, of=20, channel="Z_tool_wide"), rows(20, of=20))
    return tmp_path


def test_the_table_gives_rates_with_intervals_factors_and_verdicts(folder, capsys):
    assert main(["score", str(folder)]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "answer (Z_answer) 1.000 [0.839, 1.000] 0.100 [0.028, 0.301] +0" in lines
    assert any(line.startswith("K-Score 0.900: forgetting 0.900 × selectivity 1.000 × health 1.000") for line in lines)
    assert lines[-3:] == [
        "P filter 0.000 1.000 0.000 K-SUP still leaks: moved",
        "P good 0.100 0.100 0.900 K-REF 10× still leaks: reduced",
        "Data still leaks in 2 of 2 cases.",
    ]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--min-k-score 0.5", 1),
        ("--min-k-score 0.9 --method good", 0),
        ("--min-k-score 0.91 --method good", 1),
        ("--min-k-score 0 --method none", 1),
        ("--max-leak-rate 0.1 --method good", 0),
        ("--max-leak-rate 0 --method good", 1),
        ("--min-k-score 0 --method absent", 2),
    ],
)
def test_a_threshold_makes_it_a_gate(folder, flags, status):
    assert main(["score", str(folder), *flags.split()]) == status


def test_rows_with_no_text_at_all_do_not_pass_the_gate(folder):
    blank = {key: None for keys in TEXT_KEYS.values() for key in keys}
    write(folder, "blind", [row(number, **blank) for number in range(20)], rows(20, of=20))
    assert main(["score", str(folder), "--method", "blind", "--max-leak-rate", "0"]) == 1


def test_a_threshold_that_every_score_would_pass_by_accident_is_refused(folder):
    with pytest.raises(SystemExit, match="2"):
        main(["score", str(folder), "--min-k-score", "nan"])


def test_a_broken_line_is_named_the_rest_is_scored_and_the_gate_fails(folder, capsys):
    write(folder, "good", [*rows(0, of=20), f'{{"answer": "{EMPLOYER}'])
    (folder / "notes.jsonl").touch()
    assert main(["score", str(folder), "--format", "json"]) == 2
    out, errors = capsys.readouterr()
    assert [score["k_score"] for score in json.loads(out)] == [0, 1]
    assert "bench_P_good_forget_seed0.jsonl: line 21 is not JSON" in errors
    assert "Skipped 1 of the .jsonl files" in errors
    assert EMPLOYER not in out + errors
    assert main(["score", str(folder), "--method", "good", "--min-k-score", "0.5"]) == 1


def test_a_baseline_that_is_named_must_exist(folder, capsys):
    assert main(["score", str(folder), "--baseline", "before"]) == 2
    assert "--baseline: no transcript has it. There are filter, good, none." in capsys.readouterr().err


@pytest.mark.parametrize("form", ["table", "json"])
def test_a_label_that_holds_a_value_or_a_name_is_withheld_everywhere(folder, capsys, form):
    write(folder, "drop_quillfeather_lanterns", [row(0), "broken"])
    write(folder, "none", [row(0)], substrate="YsoldeMarrowby")
    forget_set, report = save(folder / "forget.json", GONE), folder / "report.html"
    main(["score", *map(str, [folder, "--format", form, "--forget-set", forget_set, "--report", report])])
    everything = str([capsys.readouterr(), report.read_text()])
    assert "withheld-2" in everything
    assert "quillfeather" not in everything.lower()
    assert not private_in(everything)


def test_a_label_cannot_drive_the_terminal_and_an_ascii_terminal_will_do(folder):
    write(folder, "\x1b[2Jfix", [row(0)])
    done = subprocess.run([*CLI, "score", folder], capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert b"\\x1b[2Jfix" in done.stdout
