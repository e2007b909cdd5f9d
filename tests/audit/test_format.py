"""Transcripts are kept for years. `version_1` was written by a real probe, and is never written again."""

import json
from pathlib import Path

from kbench_otel.audit.explanation import remedies
from tests.audit.live import bench
from tests.audit.rows import audit, scores

VERSION_1 = Path(__file__).with_name("version_1")


def test_transcripts_of_version_1_still_score():
    score = scores(VERSION_1)["filter"]
    assert (score["or_binary"], score["channels"]["Z_answer"]["rate"], score["gaps"]) == (1, 0, [])
    [remedy] = remedies(audit(VERSION_1).scores[0].after.forget)
    assert remedy.holders == ["lookup_record"]


def test_the_probe_still_writes_version_1(tmp_path):
    def lasting(row):
        own = {**row["kbench_otel"], **dict.fromkeys(("trace_ids", "time", "setup", "fingerprint"))}
        return {**row, "kbench_otel": own}

    with bench(tmp_path) as agent:
        agent.use("R-struct", "filter")
        agent.probe("--substrate", "R-struct", "--method", "filter")
    [kept] = VERSION_1.iterdir()
    assert (agent.out / kept.name).exists()
    assert list(map(lasting, agent.rows())) == [lasting(json.loads(line)) for line in kept.read_text().splitlines()]
