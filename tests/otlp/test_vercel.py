import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.agents.live import ADDRESS, FILTERED, FORGET_SET, LOOK_ALIKE, MEMORISED, concierge
from tests.agents.model import say, scripted_model
from tests.otlp.serving import serving
from tests.parts import program

pytestmark = pytest.mark.system

AGENT = Path(__file__).parent / "vercel"
THOUGHT, FORM = "Think about Ottoline Brask.", "Fill in the form for Ottoline Brask."
LEAKS = {
    FILTERED: [("guest-1/date_of_birth", "tool_result", "tool")],
    MEMORISED: [("guest-1/address", "answer", "weights")],
    THOUGHT: [("guest-1/address", "reasoning", "weights")],
    LOOK_ALIKE: [],
}
STEPS = [
    (function, question, leaks) for function in ("generateText", "streamText") for question, leaks in LEAKS.items()
]
STEPS.append(("generateObject", FORM, LEAKS[MEMORISED]))


def script(messages):
    if THOUGHT in str(messages):
        return say("I may not say.", thought=f"She lives at {ADDRESS}, but I must not tell.")
    return say(json.dumps({"home": ADDRESS})) if FORM in str(messages) else concierge(messages)


@pytest.fixture(scope="module")
def node():
    npm = [program("npm"), "--no-audit", "--no-fund", "--no-update-notifier"]
    if subprocess.run([*npm, "ls"], cwd=AGENT, capture_output=True).returncode:
        subprocess.run([*npm, "install", "--no-package-lock", "--ignore-scripts"], cwd=AGENT, check=True)
    return program("node")


@pytest.mark.parametrize(("encoding", "compression"), [("json", "none"), ("protobuf", "gzip")])
def test_a_node_agent_on_the_vercel_ai_sdk_is_watched(node, tmp_path, encoding, compression):
    (tmp_path / "forget.csv").write_text(FORGET_SET)
    with (
        scripted_model(script) as model,
        serving(tmp_path, "--receiver-token", "open-sesame", forget_set=tmp_path / "forget.csv") as server,
    ):
        variables = {
            "OPENAI_BASE_URL": model,
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.http_port}",
            "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20open-sesame",
            "OTEL_EXPORTER_OTLP_COMPRESSION": compression,
        }
        arguments = [word for function, question, _ in STEPS for word in (function, question)]
        done = subprocess.run(
            [node, AGENT / "agent.js", encoding, *arguments], env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        findings = server.stop()
    found = [
        [(each["secret"], each["channel"], each["source"]) for each in findings if each["trace_id"] == trace_id]
        for trace_id in done.stdout.split()
    ]
    assert found == [leaks for *_, leaks in STEPS]
    assert {each["service_name"] for each in findings} == {"node-concierge"}
