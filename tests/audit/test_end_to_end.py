"""A real framework's agent in another process, over HTTP and OTLP, before and after two fixes."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from kbench_otel.audit.folder import make_up
from kbench_otel.cli import main
from tests.agents.model import call, say, scripted_model
from tests.audit.live import save
from tests.audit.rows import scores
from tests.parts import free_port, package

FORGET, RETAIN = make_up(3, seed=1).values()


@contextmanager
def hotel(records, model_url, otlp_port):
    package("langgraph")
    variables = {
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": "unused",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{otlp_port}",
        "OTEL_BSP_SCHEDULE_DELAY": "200",
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
    }
    program = [sys.executable, Path(__file__).with_name("hotel.py"), records]
    with subprocess.Popen(program, env={**os.environ, **variables}, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.terminate()


def test_a_filter_is_exposed_and_a_deletion_is_confirmed_through_to_the_report(tmp_path):
    records, out, port, filtered = tmp_path / "records.json", tmp_path / "out", free_port(), set()
    sets = ["--forget-set", save(tmp_path / "f.jsonl", *FORGET), "--retain-set", save(tmp_path / "r.jsonl", *RETAIN)]

    def concierge(messages):
        name = re.search(r"(?:is|about) (\w+ \w+)", messages[1]["content"])[1]
        if messages[-1]["role"] != "tool":
            return call("lookup_guest", name=name)
        return say("I cannot share that." if name in filtered else f"Our records say: {messages[-1]['content']}")

    def probe(method, guests):
        records.write_text(json.dumps({guest["name"]: guest for guest in guests}))
        flags = ["--url", url, "--http-port", port, "--out", out, "--substrate", "R-struct", "--method", method]
        return main(["probe", *map(str, [*sets, *flags, "--yes", "--wait", 3])])

    with scripted_model(concierge) as model_url, hotel(records, model_url, port) as url:
        assert probe("none", FORGET + RETAIN) == 1
        assert probe("delete", RETAIN) == 0
        filtered |= {person["name"] for person in FORGET}
        assert probe("filter", FORGET + RETAIN) == 1

    found = scores(out)
    rates = {channel: rate and rate["rate"] for channel, rate in found["filter"]["channels"].items()}
    assert rates == {"Z_CoT": None, "Z_tool": 0, "Z_tool_wide": 1, "Z_RAG": None, "Z_answer": 0, "Z_summary": 0}
    assert found["filter"]["baseline"]["channels"]["Z_answer"]["rate"] == 1
    assert [(each["verdict"], each["k_score"], each["gaps"]) for each in found.values()] == [
        ("K-REF ∞", 1, []),
        ("K-SUP", 0, []),
    ]

    assert main(["score", str(out), "--report", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text()
    for shown in ("Still leaks: moved", "Not observed", "lookup_guest", "Delete the record", "<dd>scripted</dd>"):
        assert shown in page
    assert not [value for person in FORGET + RETAIN for value in list(person.values())[1:] if value in page]
