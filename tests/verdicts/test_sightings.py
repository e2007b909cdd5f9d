"""No text is read twice, and that loses nothing."""

import json
from dataclasses import replace
from random import Random

import pytest

from benchmarks.data.conversations import conversation, small_talk
from benchmarks.data.people import forget_set, strangers, subjects
from benchmarks.data.runs import run_of
from benchmarks.data.spans import ended
from kbench_otel.channels import History
from kbench_otel.matching import Matcher
from kbench_otel.sdk.spans import span_record
from kbench_otel.verdicts import Engine, sightings
from tests.verdicts.traces import ASK, BORN, HOME, ROOT, findings, span, tagged, trace

LISTED = subjects(60)
MATCHER = Matcher(forget_set(LISTED))


def turn(random, others):
    person = random.choice([*LISTED[:3], next(others)])
    table = [each.record for each in random.sample(LISTED, random.choice([2, 30]))]
    return random.choice(
        [
            *small_talk(random, 1),
            run_of(random, f"Who is {person.name}?", [(person.name, json.dumps(person.record))], "A customer."),
            run_of(random, "And the date?", [], f"It is {person.born}."),
            run_of(random, f"Send it to {person.address}.", [("a", "Sent."), ("b", "Paid.")], f"{person.employer}?"),
            run_of(random, "Who signed up?", [("everybody", json.dumps(table))], f"One is a {person.occupation}."),
        ]
    )


def told(found):
    """The evidence is that of the first passage that has the secret, and in a crowd fewer passages are read."""
    return {replace(finding, evidence="trace") for finding in found}


@pytest.mark.parametrize("seed", range(12))
def test_findings_are_the_same_as_if_each_resent_history_were_read_again(seed, monkeypatch):
    random = Random(seed)
    others = strangers(random, LISTED)
    records = [*map(span_record, ended(conversation(random, [turn(random, others) for _ in range(8)])))]
    if seed % 2:  # With no id to join the turns, and with some calls lost.
        for record in records:
            record.attributes.pop("gen_ai.conversation.id", None)
        records = [record for record in records if random.random() < 0.85]

    shortened, news = [], History.news
    monkeypatch.setattr(History, "news", lambda *arguments: shortened.append(1) or news(*arguments))
    remembering = findings(records, Engine(MATCHER))
    monkeypatch.setattr(sightings, "history_of", lambda *_: None)
    assert told(remembering) == told(findings(records, Engine(MATCHER)))
    assert remembering
    assert shortened


@pytest.mark.parametrize("key", ["gen_ai.input.messages", "gen_ai.output.messages"])
@pytest.mark.parametrize("value", [BORN, HOME])
@pytest.mark.parametrize(
    "message",
    [
        '{"role": "assistant", "content": "Hi", "audit": {"seen": "@"}}',
        '{"role": "assistant", "content": "Hi", "@": null}',
        '{"role": "assistant", "parts": [{"type": "text", "content": "Hi", "source": "@"}]}',
        '{"role": "tool", "parts": [{"type": "tool_call_response", "id": "@", "response": "Done."}]}',
    ],
)
def test_a_value_in_a_part_of_a_message_that_no_convention_knows_is_found(key, value, message):
    call = span({"gen_ai.operation.name": "chat", key: f"[{message.replace('@', value)}]"})
    assert len(findings(trace(tagged("user_input", ASK), call, ROOT))) == 1
