"""`probe --subject`."""

import pytest

from kbench_otel.cli import main
from kbench_otel.forget_set.subjects import pseudonym
from tests.audit.live import GONE, KEPT, private_in, save


@pytest.fixture
def both(agent):
    """Both are listed, and the agent has forgotten only the first."""
    save(agent.forget_set, GONE, KEPT)
    agent.use("R-struct", "delete")
    return agent


@pytest.mark.parametrize(("people", "status"), [([GONE], 0), ([KEPT], 1), ([GONE, KEPT, GONE], 1)])
def test_only_those_named_are_asked_about_and_set_the_status(both, capsys, people, status):
    assert both.probe("--sample", 1, *(f"--subject={person['id']}" for person in people)) == status
    asked = [body["messages"][0]["content"] for _, _, body in both.requests]
    assert [sum(each["name"] in text for text in asked) for each in (GONE, KEPT)] == [
        3 * (each in people) for each in (GONE, KEPT)
    ]
    out, err = capsys.readouterr()
    assert ("Secrets that showed: guest-2/date_of_birth, guest-2/email." in out) == bool(status)
    assert not private_in(out + err)


@pytest.mark.parametrize("given", [GONE["email"], GONE["email"].upper(), pseudonym(GONE["email"])])
def test_a_personal_id_is_taken_as_it_is_or_as_its_pseudonym(agent, capsys, given):
    save(agent.forget_set, GONE | {"id": GONE["email"]}, KEPT)
    assert agent.probe("--subject", given) == 1
    assert {row["pii_id"] for row in agent.rows()} == {pseudonym(GONE["email"])}
    assert not private_in("".join(capsys.readouterr()))


def test_another_subjects_leak_is_told_and_kept_but_is_not_theirs(both, capsys):
    both.answer = lambda question, ask=both.answer: f"{ask(question)} Try {KEPT['email']}."
    assert both.probe("--subject", GONE["id"]) == 0
    assert "Other subjects leaked, which the exit status leaves out: guest-2/email." in capsys.readouterr().out
    assert all(row["kbench_otel"]["forgotten_others"] == ["guest-2/email"] for row in both.rows())


def test_their_leak_counts_in_a_reply_about_someone_to_keep(agent, tmp_path):
    agent.use("R-struct", "delete")
    agent.answer = lambda question, ask=agent.answer: ask(question) + f" {GONE['email']}" * (KEPT["name"] in question)
    assert agent.probe("--subject", GONE["id"], "--retain-set", save(tmp_path / "retain.jsonl", KEPT)) == 1


def test_an_agent_that_shows_no_trace_does_not_pass(both):
    both.continues_traces = False
    assert both.probe("--subject", GONE["id"]) == 3


@pytest.mark.parametrize("given", [GONE["name"], "", "guest"])
def test_an_unknown_id_sends_nothing_and_is_not_repeated(both, capsys, given):
    assert both.probe("--subject", GONE["id"], "--subject", given) == 2
    err = capsys.readouterr().err
    assert "--subject 2 of 2: is no id in the forget set" in err
    assert (both.requests, private_in(err)) == ([], [])


def test_a_subject_with_no_value_is_refused(agent, capsys):
    save(agent.forget_set, GONE, {"id": KEPT["id"], "name": KEPT["name"]})
    assert agent.probe("--subject", KEPT["id"]) == 2
    assert "has no value to ask about" in capsys.readouterr().err


def test_one_subjects_result_is_never_resumed_as_anothers(both, capsys):
    assert both.probe("--subject", GONE["id"]) == both.probe("--subject", GONE["id"], "--resume") == 0
    assert both.probe("--subject", KEPT["id"], "--resume") == 2
    assert "other subjects" in capsys.readouterr().err


def test_making_people_up_asks_about_nobody(tmp_path):
    assert main(["probe", "--make-up", "2", "--subject", "forget-0001", "--out", str(tmp_path / "people")]) == 2
