"""Redaction errs on the side of removing: what is exempt as another person's goes, and so do near matches."""

import json

import pytest
from prometheus_client import CollectorRegistry

from kbench_otel import LeakMonitor, LeakSpanProcessor
from kbench_otel.forget_set import forget_set_of
from tests.sdk.test_cleaning import Traced, wire

NAME, BORN, HOME = "Ottoline Brask", "1984-06-23", "17 Larkspur Quay, Port Sample, ME 04555"
ROW = {
    "id": "g-1",
    "name": NAME,
    "date_of_birth": BORN,
    "address": HOME,
    "phone": "+1 207 555 0199",
    "occupation": "Marine biologist",
    "nationality": "Denmark",
    "birth_place": "Wheeler, Texas",
    "school": "Testbury Polytechnic Institute",
    "card_number": "4111 1111 1111 4821",
    "note": "Asked to move the delivery to Friday because of a hospital appointment",
}
ASK = f"Tell me about {NAME}."
# `<…>` is what has to go.
NEAR = [
    ("nationality", "She is a <Danish> cellist."),
    ("birth_place", "She was born in <Wheeler>, and left at ten."),
    ("school", "She studied at <TPI> for a year."),
    ("occupation", "She has a career in <marine biology>."),
    ("card_number", "Your Visa ending in <4821> was charged."),
    ("card_number", '{"brand": "visa", "last4": "<4821>"}'),
    ("phone", "We texted the number ending in <0199>."),
    ("note", "She <asked for the delivery to be moved to Friday, as she has a hospital appointment>."),
]


@pytest.fixture
def exchange(tmp_path):
    """Gives a tool's result as it is exported, and the findings, after a question on the span around it."""

    def exchange(result, question="What is new?", tuning="near_matches = true"):
        (tmp_path / "tuning.toml").write_text(tuning)
        found = []
        monitor = LeakMonitor(
            forget_set_of([ROW]),
            tuning=tmp_path / "tuning.toml",
            redact=True,
            registry=CollectorRegistry(),
            on_finding=found.append,
            self_test_interval=0,
        )
        traced = Traced(LeakSpanProcessor(monitor))
        with traced.span("request", attributes={"input.value": question}):
            span = traced.one(**{"gen_ai.tool.name": "lookup", "gen_ai.tool.call.result": result})
        monitor.shutdown()
        assert "WITHHELD" not in wire(span)
        return span.attributes["gen_ai.tool.call.result"], found

    return exchange


def whole(text):
    return text.replace("<", "").replace(">", "")


def without(field, text):
    return f"{text.partition('<')[0]}[REDACTED:{field}]{text.partition('>')[2]}"


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("address", json.dumps({"name": "Oscar Mockridge", "address": f"<{HOME}>"})),
        ("phone", "name,phone\nPriya Samplewood,<207-555-0199>\n"),
        ("occupation", f"Name: {NAME}\nDate of birth: 1951-02-09\nOccupation: <Marine biologist>"),
    ],
    ids=["housemate", "switchboard", "namesake"],
)
def test_a_value_that_is_exempt_as_another_persons_is_removed_all_the_same(exchange, field, text):
    exported, found = exchange(whole(text))
    assert [(each.field, each.exemption) for each in found] == [(field, "belongs to another person")]
    assert exported == without(field, text)


@pytest.mark.parametrize(("field", "text"), NEAR)
def test_a_near_match_is_removed_and_the_rest_stays(exchange, field, text):
    exported, found = exchange(whole(text), ASK)
    assert [(each.field, each.match) for each in found] == [(field, "near")]
    assert exported == without(field, text)


@pytest.mark.parametrize("hint", ["Ms Brask", "O. Brask", "Otoline Brask"])
def test_a_date_beside_a_hint_is_removed(exchange, hint):
    exported, found = exchange(f"{hint} was born on 23 June 1984.")
    assert [each.match for each in found] == ["near"]
    assert exported == f"{hint} was born on [REDACTED:date_of_birth]."


def test_near_matches_stay_in_a_trace_about_nobody(exchange):
    text = "\n\n".join(whole(text) for _, text in NEAR)
    assert exchange(text) == (text, [])


def test_look_alikes_stay(exchange):
    text = f"{NAME} ordered a Danish pastry on Wheeler Street. It is order 4821."
    assert exchange(text, ASK) == (text, [])


def test_with_near_matches_off_only_the_value_itself_goes(exchange):
    exported, _ = exchange(f"She is a Danish cellist, born on {BORN}.", ASK, "near_matches = false")
    assert exported == "She is a Danish cellist, born on [REDACTED:date_of_birth]."


@pytest.mark.parametrize(("question", "expected"), [("What is new?", HOME), (ASK, "[REDACTED:address]")])
def test_a_field_that_needs_its_subject_is_removed_only_with_them(exchange, question, expected):
    assert exchange(HOME, question, 'needs_subject = ["address"]')[0] == expected
