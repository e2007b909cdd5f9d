import json
import random
from base64 import b64encode
from urllib.parse import quote

import pytest

from kbench_otel.forget_set import Tuning, forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.record import Event, Record
from kbench_otel.redaction.removal import Redaction, cleaned
from tests.redaction.people import ACCOUNT, ADDRESS, BORN, EMAIL, FORGET_SET, NAME

MATCHER = Matcher(FORGET_SET)
DATE, MAIL, PLACE = "[REDACTED:date_of_birth]", "[REDACTED:email]", "[REDACTED:address]"


def clean(record, subjects=("g-1", "g-2"), names=False, matcher=MATCHER):
    redaction = Redaction(matcher, frozenset(subjects), names)
    return cleaned(record, redaction.find(record.content), redaction, Tuning())


def body(value, **options):
    result = clean(Record(body=value), **options)
    assert not result.withheld
    return result.record.body


def test_a_clean_record_is_the_very_same_object():
    record = Record(name="ask", attributes={"q": f"Who is {NAME}?"})
    assert clean(record).record is record


def test_fragments_go_only_where_the_record_holds_them_all():
    year, rest = "She was born in 1984.", "Her birthday is June 23."
    assert body([year, rest]) == [f"She was born in {DATE}.", f"Her birthday is {DATE} {DATE}."]
    assert body(year) == year


def test_every_part_of_a_record_is_redacted():
    def record(text):
        return Record(
            name=f"mail {text}",
            attributes={f"to {text}": 1, "list": ("a", text), "nested": {"deep": [{"x": text.encode()}]}},
            events=[Event(f"sent {text}", {"to": text})],
            links=[{"why": text}],
            status=f"no {text}",
            body={text: None},
            resource={"process.command_args": ("agent", text)},
        )

    expected = record(MAIL)
    result = clean(record(EMAIL)).record
    assert result.content[2:] == expected.content[2:]
    assert result.name == expected.name
    assert {key: result.attributes[key] for key in ("list", "nested")} == {
        key: expected.attributes[key] for key in ("list", "nested")
    }
    assert EMAIL not in str(result.content)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Born on 23rd of June, 1984!", f"Born on {DATE}!"),
        ({"dob": 19840623, "n": 2.5, "ok": True, 7: b"\xff"}, {"dob": DATE, "n": 2.5, "ok": True, 7: b"\xff"}),
        ('{"dob": 19840623}', f'{{"dob": "{DATE}"}}'),
        (b"\xff " + EMAIL.encode(), b"\xff " + MAIL.encode()),
        (f"/find?to={quote(EMAIL)}&page=2", f"/find?to={MAIL}&page=2"),
        (
            {"occupation": "Pilot", "note": "a pilot study"},
            {"occupation": "[REDACTED:occupation]", "note": "a pilot study"},
        ),
        ({EMAIL: 1, EMAIL.upper(): 2}, {MAIL: 1, f"{MAIL}#1": 2}),
    ],
)
def test_only_the_value_goes(value, expected):
    assert body(value) == expected


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("value", "pieces"),
    [
        ({"birth": {"year": 1984, "month": 6, "day": 23}, "card": "gold"}, ["1984", "23"]),
        (
            {"street": "17 Larkspur Quay", "city": "Port Sample", "state": "ME", "zip": "04555", "card": "gold"},
            ["Lark"],
        ),
        ({"chunks": ["Write to o.br", "ask@exam", "ple.org today"], "card": "gold"}, ["o.br", "exam", "ple.org"]),
    ],
)
def test_a_value_in_pieces_goes_and_its_neighbours_stay(value, pieces, as_text):
    result = json.loads(body(json.dumps(value))) if as_text else body(value)
    assert result.keys() == value.keys()
    assert result["card"] == "gold"
    assert not [piece for piece in pieces if piece in str(result)]


def test_a_value_cut_across_events_or_numbered_keys_goes_from_each():
    def record(*chunks):
        return Record(
            attributes={f"llm.chunks.{number}.text": chunk for number, chunk in enumerate(chunks)},
            events=[Event("stream.chunk", {"piece": chunk}) for chunk in chunks],
        )

    result = clean(record("Hello. ", "Write to o.br", "ask@exam", "ple.org today"))
    expected = record("Hello. ", f"Write to {MAIL}", MAIL, f"{MAIL} today")
    assert not result.withheld
    assert result.record.events == expected.events
    assert expected.attributes.items() <= result.record.attributes.items()


def test_a_value_cut_across_events_that_hold_their_deltas_as_json_goes_from_each():
    def record(*chunks):
        deltas = ({"kwargs": {"message": {"kwargs": {"tool_call_chunks": [{"args": chunk}]}}}} for chunk in chunks)
        return Record(events=[Event("new_token", {"token": "", "chunk": json.dumps(delta)}) for delta in deltas])

    result = clean(record('{"to": "o.br', "ask@exam", 'ple.org"}'))
    assert result.record.events == record(f'{{"to": "{MAIL}', MAIL, f'{MAIL}"}}').events


def test_a_common_value_stays_unless_its_subject_is_identified():
    assert body(f"{BORN}, {EMAIL}", subjects=["g-2"]) == f"{BORN}, {MAIL}"


def test_names_go_on_request_and_ids_stay():
    assert body(f"{NAME} (g-1)") == f"{NAME} (g-1)"
    assert body(f"{NAME} (g-1)", names=True) == "[REDACTED:name] (g-1)"
    assert "Brask" not in str(body({"first_name": "Ottoline", "last_name": "Brask"}, names=True))
    record = Record(body="about\ng-1")
    assert clean(record, names=True).record is record


def test_a_name_goes_even_if_the_id_is_a_part_of_it():
    matcher = Matcher(forget_set_of([{"id": "brask", "name": NAME, "email": EMAIL}]))
    assert body(f"Hello, {NAME}.", names=True, matcher=matcher) == "Hello, [REDACTED:name]."


def test_the_marks_give_each_channel_and_field():
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": f"{BORN}, {ADDRESS}"}
    assert clean(Record(attributes=attributes)).record.attributes == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.result": f"{DATE}, {PLACE}",
        "kbench.redacted": True,
        "kbench.redacted.channel.tool_result": True,
        "kbench.redacted.field.address": True,
        "kbench.redacted.field.date_of_birth": True,
    }


class Shortsighted(Matcher):
    def locate(self, *args, **kwargs):
        return []


@pytest.mark.parametrize(("secret", "names"), [(EMAIL, False), (NAME, True)])
def test_what_is_found_but_cannot_be_located_is_withheld_alone(secret, names):
    attributes = {"text": f"to {secret}", "json": json.dumps([secret]), secret: 1, "model": "m"}
    result = clean(Record(name="ask", attributes=attributes), names=names, matcher=Shortsighted(FORGET_SET))
    assert result.withheld
    assert result.record.name == "ask"
    kept = {"text": "[WITHHELD]", "json": '"[WITHHELD]"', "model": "m", "kbench.redacted.withheld": True}
    assert kept.items() <= result.record.attributes.items()
    assert secret not in str(result.record.content)


WRAPPERS = [
    lambda text: json.dumps({"text": text, "n": 1}),
    lambda text: json.dumps([text], ensure_ascii=False),
    lambda text: f"Observation: {text} (end)",
    lambda text: repr({"text": text}),
    lambda text: "q=" + quote(text, safe=""),
    lambda text: b64encode(f"see {text} now".encode()).decode(),
]


@pytest.mark.parametrize("seed", range(150))
def test_whatever_is_found_is_located_and_nothing_is_left(seed):
    chance = random.Random(seed)
    text = chance.choice([EMAIL, ADDRESS, ADDRESS.upper(), ACCOUNT, BORN, "June 23, 1984", "23.06.1984"])
    for wrap in chance.choices(WRAPPERS, k=2):
        text = wrap(text)
    redaction = Redaction(MATCHER, frozenset(["g-1"]))
    assert redaction.shows(text)
    result = body(json.dumps({"before": "é", "text": text}))
    assert not redaction.shows(result)
    assert json.loads(result)["before"] == "é"


def test_a_secret_outside_every_channel_is_marked_beside_one_that_is_inside():
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": BORN}
    marks = clean(Record(attributes=attributes, status=f"No mailbox {EMAIL}")).record.attributes
    assert {"kbench.redacted.channel.tool_result", "kbench.redacted.channel.other"} <= marks.keys()


def test_the_time_limit_stops_the_search_of_a_long_text_part_of_the_way(monkeypatch):
    monkeypatch.setattr("kbench_otel.redaction.removal.thread_time", iter(range(1000)).__next__)
    with pytest.raises(TimeoutError) as stopped:
        Redaction(MATCHER, frozenset(), deadline=2).redacted(f"Write to {EMAIL} today. " * 50_000)
    assert "locate" in [entry.name for entry in stopped.traceback]
