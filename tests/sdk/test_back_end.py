"""Real frameworks' agents under `run`, exporting over OTLP to a real Jaeger."""

import json
import re

import pytest

from tests.agents.live import ADDRESS, AGENTS, BIRTH_DATE, CAPTURE, FILTERED, MEMORISED, running
from tests.agents.programs.common import PROMPT, RECORDS
from tests.parts import eventually
from tests.sdk.jaeger import running_jaeger

pytestmark = [pytest.mark.system, pytest.mark.parametrize("agent", AGENTS)]

LEAKS = {("date_of_birth", "tool_result", "tool"): 1, ("address", "answer", "weights"): 1}
CAPTURE_OFF = {"OPENINFERENCE_HIDE_INPUTS": "true", "OPENINFERENCE_HIDE_OUTPUTS": "true"}


@pytest.fixture
def jaeger(tmp_path):
    with running_jaeger(tmp_path) as jaeger:
        yield jaeger


def stored(jaeger, agent, folder, flag, variables):
    """All that Jaeger returns and all that was exported, once the agent has leaked twice and both traces are whole."""
    with running(agent, folder, flag, variables={**variables, "OTEL_EXPORTER_OTLP_ENDPOINT": jaeger.endpoint}) as live:
        live.ask(FILTERED)
        assert ADDRESS in live.ask(MEMORISED)
        eventually(lambda: live.leaks() == LEAKS)
        live.finish()
    sent = {span.span_id for span in jaeger.spans}
    assert {span.parent_id for span in jaeger.spans} <= {"", *sent}
    eventually(lambda: {span["spanID"] for trace in jaeger.search(agent) for span in trace["spans"]} == sent)
    traces = jaeger.search(agent)
    assert len(traces) == 2
    return json.dumps(traces), "\n".join(jaeger.texts)


def test_redacted_traces_are_whole_and_can_be_found_by_their_marks(jaeger, agent, tmp_path):
    in_jaeger, exported = stored(jaeger, agent, tmp_path, "--redact", CAPTURE)
    assert [value for value in (BIRTH_DATE, "Larkspur", "04555\\b") if re.search(value, in_jaeger + exported)] == []
    assert "Ottoline Brask, born [REDACTED:date_of_birth], has a loyalty card." in in_jaeger
    assert "She lives at [REDACTED:address]." in in_jaeger
    for channel, field in (("tool_result", "date_of_birth"), ("answer", "address")):
        marks = {f"kbench.redacted.channel.{channel}": "true", f"kbench.redacted.field.{field}": "true"}
        assert len(jaeger.search(agent, marks)) == 1


def test_with_capture_off_stripping_counts_the_leaks_and_stores_no_word_of_any_prompt(jaeger, agent, tmp_path):
    in_jaeger, exported = stored(jaeger, agent, tmp_path, "--strip-content", CAPTURE_OFF)
    said = " ".join([PROMPT, FILTERED, MEMORISED, ADDRESS, *RECORDS.values(), "She lives. I may not say."])
    words = set(re.findall(r"[a-z]{3,}", said.lower())) - {"port", "concierge"}  # server.port, and a tracer's name.
    word_in_its_place = rf".{{0,80}}(?<![a-z])(?:{'|'.join(words)})(?![a-z]).{{0,80}}"
    assert re.findall(word_in_its_place, (in_jaeger + exported).lower()) == []
    assert BIRTH_DATE not in in_jaeger + exported
    assert "scripted" in in_jaeger
    assert {"scripted", "guest-1/address"} <= set(jaeger.texts)  # Of a span, and of a finding's log record.
    assert re.search("token_count|input_tokens", in_jaeger)
