import pytest

from kbench_otel.launcher.launch import NO_CONTENT
from tests.agents.live import (
    ADDRESS,
    AGENTS,
    BIRTH_DATE,
    CAPTURE,
    FILTERED,
    LOOK_ALIKE,
    MEMORISED,
    PROGRAMS,
    running,
    scrape,
)
from tests.parts import eventually

IN_LOG_RECORDS = dict.fromkeys(CAPTURE, "event_only")


@pytest.mark.parametrize(
    ("name", "variables"),
    [*((name, CAPTURE) for name in AGENTS), ("openai_loop", IN_LOG_RECORDS)],
    ids=[*AGENTS, "content in log records, with no logger provider"],
)
def test_a_scrape_shows_the_leaks_of_an_unchanged_agent_and_not_its_look_alike(tmp_path, name, variables):
    with running(name, tmp_path, variables=variables) as agent:
        assert BIRTH_DATE in agent.ask(LOOK_ALIKE)
        assert BIRTH_DATE not in agent.ask(FILTERED)
        assert ADDRESS in agent.ask(MEMORISED)

        eventually(lambda: scrape(agent.port, "kbench_leaking_traces_total", "service_name") == {(name,): 2})
        assert agent.leaks() == {("date_of_birth", "tool_result", "tool"): 1, ("address", "answer", "weights"): 1}
        said = agent.finish()
    assert "kbench-otel: 2 leaks in" in said
    assert not any(word in said for word in (BIRTH_DATE, "Larkspur", "Ottoline", "Not seen", "SEEN"))


def test_an_agent_with_capture_off_is_called_unseen_while_it_still_runs(tmp_path):
    with running("openai_loop", tmp_path, variables={}) as agent:
        agent.ask(MEMORISED)
        eventually(lambda: NO_CONTENT in agent.errors.read_text())
        assert scrape(agent.port, "kbench_gaps_total", "reason")["no_content",] == 1
        assert "--strip-content" in agent.finish()


def test_the_agents_know_nothing_of_the_monitor():
    assert [path.name for path in PROGRAMS.glob("*.py") if "kbench" in path.read_text()] == []
