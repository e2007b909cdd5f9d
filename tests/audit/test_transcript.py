import json
from pathlib import Path

import pytest

from kbench_otel.audit.transcript import FileLabel, read_folder
from kbench_otel.errors import InputError
from tests.audit.rows import EMPLOYER, row, write


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("v1_R-struct_none_forget_seed0", ("v1", "R-struct", "none", "forget", 0)),
        ("v1_P_star_full_retain_seed137", ("v1", "P", "star_full", "retain", 137)),
        ("my_run_2_C_mlp_probe_forget_seed1", ("my_run_2", "C", "mlp_probe", "forget", 1)),
        ("v1_Rtext_plan_C_forget_retain_seed1", ("v1", "R-text", "plan_C_forget", "retain", 1)),
        ("v1_crm_drop_row_forget_seed1", ("v1", "crm", "drop_row", "forget", 1)),
        ("probe_crm_plan_C_two_forget_seed1", ("probe", "crm", "plan_C_two", "forget", 1)),
        ("v1_P_none_forget", None),
    ],
)
def test_a_file_name_gives_the_label_whatever_holds_underscores(name, label):
    assert FileLabel.of(Path(f"{name}.jsonl")) == label


@pytest.mark.parametrize(
    "line",
    [
        json.dumps(row(1, "Z_answer"))[:-30],
        "[" * 100_000,
        json.dumps([EMPLOYER]),
        row(1, query_id=None),
        row(1, leakage=None),
        row(1, leakage=[]),
        row(1, leakage=[{"channel": "Z_CoT", "cer": EMPLOYER}]),
        row(1, leakage=[EMPLOYER]),
        row(1, kbench_otel={"version": 2}),
        row(1, kbench_otel={"version": 1, "exposures": EMPLOYER}),
    ],
    ids=range(10),
)
def test_a_broken_line_is_named_by_number_and_the_rest_is_read(tmp_path, line):
    write(tmp_path, "none", [row(0), "", line, row(2)])
    [transcript], _ = read_folder(tmp_path)
    [problem] = transcript.broken
    assert problem.startswith("line 3 ")
    assert EMPLOYER not in problem
    assert list(transcript.rows) == ["p0::employer", "p2::employer"]


def test_a_byte_order_mark_and_unicode_line_separators_break_no_row(tmp_path):
    line = json.dumps(row(0, answer="one\u2028two"), ensure_ascii=False)
    (tmp_path / "a_P_none_forget_seed0.jsonl").write_text(f"{line}\r\n", encoding="utf-8-sig")
    [transcript], _ = read_folder(tmp_path)
    assert (len(transcript.rows), transcript.broken) == (1, ())


def test_a_folder_that_is_absent_empty_or_ambiguous_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_folder(tmp_path / "absent")
    with pytest.raises(InputError, match="no transcripts"):
        read_folder(tmp_path)
    write(tmp_path, "none", [row(0)], substrate="Rtext")
    write(tmp_path, "none", [row(0)], substrate="R-text")
    with pytest.raises(InputError, match="spelt two ways"):
        read_folder(tmp_path)
