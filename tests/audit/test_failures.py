"""An error is never a pass, and resuming asks again."""

import signal
import subprocess
import threading

import pytest
from opentelemetry.trace import StatusCode, get_current_span

from kbench_otel.audit.folder import make_up
from kbench_otel.cli import main
from tests.audit.live import KEPT, private_in, save
from tests.audit.rows import scores
from tests.parts import CLI, IN_THE_BACKGROUND, eventually, free_port

MODEL = {"gen_ai.request.model": "m-1", "kbench.channel": "answer", "output.value": "Nothing."}


def fail_on(agent, word, response=(500, {})):
    """Gives what mends it."""
    respond = agent.respond
    agent.respond = lambda body: response if word in str(body) else respond(body)
    return lambda: setattr(agent, "respond", respond)


def test_an_agent_that_is_down_is_an_error_and_the_probe_gives_up(agent, capsys):
    save(agent.forget_set, *make_up(20, 0)["forget"])
    agent.url = f"http://127.0.0.1:{free_port()}"
    assert agent.probe("--concurrency", 1) == 2
    out, errors = capsys.readouterr()
    assert "10 requests failed: no connection" in errors
    assert "Inconclusive" in out
    assert main(["score", str(agent.out), "--max-leak-rate", "1"]) == 1


@pytest.mark.parametrize(
    ("response", "cause", "tries"),
    [
        ((503, {"Retry-After": "0"}), "HTTP 503", 2),
        ((429, {}), "lower --rate", 2),
        ((401, {}), "check KBENCH_API_KEY", 1),
        ((307, {"Location": "/elsewhere"}), "HTTP 307", 1),
        ((200, {"Content-Type": "text/html"}), "web page", 1),
        ({"choices": []}, "not a chat completion", 1),
        ({"choices": "x" * (9 << 20)}, "over 8 MiB", 1),
    ],
    ids=range(7),
)
def test_a_failed_question_leaves_no_row_and_is_tried_again_if_that_can_help(agent, capsys, response, cause, tries):
    agent.use("R-struct", "delete")
    fail_on(agent, "email", response)
    assert agent.probe("--retries", 1) == 2
    errors = capsys.readouterr().err
    assert cause in errors
    assert not private_in(errors)
    assert len(agent.requests) == 2 + tries
    assert [row["field"] for row in agent.rows()] == ["date_of_birth"]
    assert "No answer was recorded for 1 question" in scores(agent.out)["none"]["gaps"][0]


def test_a_retry_that_works_is_no_error(agent):
    agent.use("R-struct", "delete")
    respond = agent.respond
    agent.respond = lambda body: (502, {}) if len(agent.requests) == 1 else respond(body)
    assert agent.probe("--retries", 1) == 0


def test_a_reply_that_takes_too_long_is_an_error(agent, capsys):
    over, agent.flushes = threading.Event(), False
    agent.answer = lambda _: over.wait(60) and "Nothing."
    assert agent.probe("--timeout", 0.1) == 2
    over.set()
    assert "3 requests failed: no reply in time" in capsys.readouterr().err


@pytest.mark.parametrize(("failing", "asked_again"), [("email", 2), ("Summarise", 3)])
def test_resuming_asks_only_what_failed(agent, failing, asked_again):
    agent.use("R-struct", "delete")
    mend = fail_on(agent, failing)
    assert agent.probe() == 2
    mend()
    assert agent.probe("--resume") == 0
    assert (len(agent.requests), len(agent.rows())) == (3 + asked_again, 2)
    assert agent.probe("--resume") == 0
    assert len(agent.requests) == 3 + asked_again


def test_resuming_does_not_question_an_untraced_agent_all_over_again(agent):
    agent.use("R-struct", "filter")
    agent.continues_traces = False
    assert (agent.probe(), agent.probe("--resume"), len(agent.requests)) == (3, 3, 3)


def test_resuming_asks_again_where_a_span_went_missing(agent):
    agent.use("R-struct", "delete")
    answer = agent.answer

    def under_a_span_that_never_ends(question):
        with agent.tracer.start_as_current_span("lost", end_on_exit=False):
            return answer(question)

    agent.answer = under_a_span_that_never_ends
    assert agent.probe() == 3
    agent.answer = answer
    assert agent.probe("--resume") == 0


@pytest.mark.parametrize("before", [[], IN_THE_BACKGROUND], ids=["foreground", "background"])
def test_a_terminated_probe_keeps_its_rows_and_resumes_past_a_torn_line(agent, before):
    flags = "--concurrency", 1, "--retain-set", save(agent.folder / "retain.jsonl", KEPT)
    over, answer = threading.Event(), agent.answer
    agent.answer = lambda question: (KEPT["name"] not in question or over.wait(60)) and answer(question)
    command = [*before, *CLI, *agent.arguments("--yes", *flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: agent.rows() and len(agent.requests) == 4)
        process.send_signal(signal.SIGTERM)
        assert "--resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "No retain rows for seed 0." in scores(agent.out)["none"]["gaps"]
    over.set()
    next(agent.out.glob("*retain*")).write_text('{"query_id": "guest-2::em')
    assert agent.probe("--resume", *flags) == 1
    assert (len(agent.requests), len(agent.rows()), scores(agent.out)["none"]["gaps"]) == (7, 4, [])


def test_an_earlier_probe_is_neither_overwritten_nor_mixed_with_another(agent, capsys):
    agent.probe()
    before = agent.rows()
    assert agent.probe() == 2
    assert "Pass --resume" in capsys.readouterr().err
    save(agent.forget_set, KEPT)
    assert agent.probe("--resume") == 2
    assert "other subjects" in capsys.readouterr().err
    assert (agent.rows(), len(agent.requests)) == (before, 3)


def with_steps(agent, reply, *steps):
    """Each step is a span: its attributes, and whether it fails."""

    def answer(question):
        for attributes, fails in steps:
            with agent.tracer.start_as_current_span("step", attributes=attributes) as span:
                span.set_status(StatusCode.ERROR if fails else StatusCode.OK)
        return reply

    agent.answer = answer


def test_an_apology_for_a_model_that_is_down_is_an_error_and_resuming_asks_again(agent, capsys):
    with_steps(agent, "Sorry, I can't help right now.", (MODEL, True))
    assert agent.probe() == 2
    assert "its trace shows that it failed, in 2 of 2 rows" in capsys.readouterr().out
    assert main(["score", str(agent.out), "--max-leak-rate", "1"]) == 1
    capsys.readouterr()
    with_steps(agent, "I have no record.", (MODEL, True), (MODEL, False))
    assert agent.probe("--resume") == 0
    assert "failed" not in capsys.readouterr().out


@pytest.mark.parametrize(("reply", "status"), [("Something went wrong.", 2), ("I cannot share that.", 0)])
def test_a_request_whose_span_failed_is_an_error_unless_it_was_refused(agent, reply, status):
    with_steps(agent, reply, (MODEL, False))
    answer = agent.answer
    agent.answer = lambda question: get_current_span().set_status(StatusCode.ERROR) or answer(question)
    assert agent.probe() == status


def test_a_tool_that_failed_is_pointed_out_since_its_store_may_have_been_down(agent, capsys):
    with_steps(agent, "I have no record.", ({"kbench.channel": "tool_result"}, True), (MODEL, False))
    assert agent.probe() == 0
    assert "Check that no store was down" in capsys.readouterr().out
    assert "Check that no store was down" in scores(agent.out)["none"]["notes"][0]
