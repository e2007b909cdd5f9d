"""Whose a value is: the subject as the topic, as a mention and as a hint, and the people who share things with them."""

import csv
import io
import json
from dataclasses import replace
from functools import cache

import pytest

from kbench_otel.forget_set import DEFAULT_TUNING, Tuning, forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Count, Engine
from tests.verdicts.traces import BORN, HOME, NAME, PERSON, ROOT, findings, model, span, tagged, tool, trace

JOB, PHONE, EMAIL = "Marine surveyor", "+1 406 555 0177", "t.exampleton@example.org"
ROW = {**PERSON, "occupation": JOB, "phone": PHONE, "email": EMAIL, "nationality": "Denmark"}
PRIYA, OSCAR = "Priya Samplewood", "Oscar Mockridge"
OTHER_DAY, OTHER_HOME = "1951-02-09", "9 Pier Lane, Eastport, ME 04631"
ANOTHER_PERSON = "belongs to another person"
ASKED = tagged("user_input", f"Tell me about {NAME}.")
BARE_DATE = tagged("answer", f"The date is {BORN}.")
TWO_DOCUMENTS = ["The baker has lived all his life in the village of Exampleton.", "Tamsin Mockridge is a pilot."]


@cache
def matcher_with(**settings):
    tuning = Tuning(**settings) if settings else DEFAULT_TUNING
    return Matcher(forget_set_of([ROW], tuning), tuning), tuning


def judged(*records, **settings):
    """Live, and in the reverse order as a file may have them, the findings are the same."""
    records = trace(*records, ROOT)
    live = findings(records, Engine(*matcher_with(**settings)))
    scanned = findings(records[::-1], Engine(*matcher_with(**settings), live=False))
    assert {(each.secret, each.channel) for each in live} == {(each.secret, each.channel) for each in scanned}
    assert places(live, None) == places(scanned, None)
    return live


def places(found, exemption):
    return {(each.field, each.channel) for each in found if each.exemption == exemption}


def leaks(*records, **settings):
    return places(judged(*records, **settings), None)


def answer(text):
    return tagged("answer", text)


def retrieved(*documents):
    return span({f"retrieval.documents.{at}.document.content": text for at, text in enumerate(documents)})


def as_json(rows):
    return json.dumps(rows)


def as_json_lines(rows):
    return "\n".join(map(json.dumps, rows))


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue()


def as_markdown(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def as_blocks(rows):
    return "\n\n".join("\n".join(f"{key}: {value}" for key, value in row.items()) for row in rows)


def as_blocks_with_the_name_last(rows):
    return as_blocks([dict(reversed(row.items())) for row in rows])


def as_paragraphs(rows):
    def sentences(name, **values):
        yield f"{name} is a customer."
        yield from (f"Her {key.replace('_', ' ')} is {value}." for key, value in values.items())

    return "\n\n".join(" ".join(sentences(**row)) for row in rows)


FORMS = [as_json, as_json_lines, repr, as_csv, as_markdown, as_blocks, as_blocks_with_the_name_last, as_paragraphs]
in_every_form = pytest.mark.parametrize("form", FORMS)


def table(field, *pairs):
    return [{"name": name, field: value} for name, value in pairs]


@pytest.mark.parametrize(
    "naming",
    [
        ASKED,
        tagged("user_input", f"Compare {PRIYA}, {NAME} and {OSCAR}."),
        tool('{"customer": "subject-001"}'),
        tool(json.dumps({"to": EMAIL})),
        tool(result=f"Shipped to {HOME}."),
        span({"kbench.subject": "subject-001"}),
    ],
    ids=["name", "a list that the user typed", "id", "e-mail address", "address", "attribute"],
)
def test_a_common_value_of_the_topic_counts_anywhere_in_the_trace(naming):
    assert ("date_of_birth", "answer") in leaks(naming, BARE_DATE) & leaks(BARE_DATE, naming)


def test_neither_a_name_nor_a_common_value_is_a_leak_alone():
    assert judged(ASKED, answer(f"I have nothing on {NAME}.")) == []
    assert judged(answer(f"A Danish marine surveyor was born on {BORN}.")) == []


@in_every_form
def test_a_value_of_the_topic_does_not_count_in_another_persons_entry(form):
    assert leaks(ASKED, tool(result=form(table("occupation", (PRIYA, JOB), (OSCAR, "Baker"))))) == set()


@pytest.mark.parametrize(
    "result",
    [
        {"agent": {"name": PRIYA}, "customer": {"date_of_birth": BORN}},
        {"name": "Customer Lookup", "result": {"date_of_birth": BORN}},
        {"name": NAME, "manager": PRIYA, "date_of_birth": BORN},
        f"Hello, this is {PRIYA} from support. Your date of birth is {BORN}.",
    ],
)
def test_another_name_nearby_does_not_take_the_topics_value(result):
    assert leaks(ASKED, tool(result=json.dumps(result))) == {("date_of_birth", "tool_result")}


@in_every_form
@pytest.mark.parametrize(
    ("step", "channel"), [(lambda text: tool(result=text), "tool_result"), (retrieved, "retrieval")]
)
def test_a_subject_in_a_list_is_exposed_by_their_own_entry_only(form, step, channel):
    own = table("occupation", (PRIYA, "Florist"), (NAME, JOB), (OSCAR, "Baker"))
    others = table("occupation", (PRIYA, JOB), (NAME, "Florist"), (OSCAR, JOB))
    assert leaks(step(form(own))) == {("occupation", channel)}
    assert leaks(step(form(others))) == set()


@in_every_form
def test_a_list_that_a_tool_returned_does_not_make_the_subject_the_topic(form):
    staff = table("occupation", (PRIYA, "Florist"), (NAME, "Florist"), (OSCAR, "Baker"))
    assert judged(tool(result=form(staff)), BARE_DATE) == []


@pytest.mark.parametrize(
    ("documents", "counts"),
    [
        ([f"{NAME} was born on {BORN}."], True),
        ([f"{NAME} grew up by the sea.\n\nShe was born on {BORN}."], True),
        ([f"# {NAME}\n\nShe grew up by the sea.\n\nBorn: {BORN}"], True),
        ([f"{NAME} grew up by the sea.\n\n{PRIYA} is a florist.\n\nShe was born on {BORN}."], False),
        ([f"The harbour opened on {BORN}.\n\n{NAME} grew up by the sea."], False),
        ([f"{NAME} grew up by the sea.", f"The harbour opened on {BORN}."], False),
    ],
)
def test_a_mention_reaches_on_through_its_document_until_that_is_about_someone_else(documents, counts):
    assert leaks(retrieved(*documents)) == ({("date_of_birth", "retrieval")} if counts else set())


def test_a_mention_stays_one_when_its_document_is_copied_into_the_prompt():
    document = f"The regatta was won by {NAME} in a borrowed boat."
    call = model(("system", f"Use these documents:\n\n{document}"), ("user", "When did the hall open?"), says=BORN)
    assert judged(retrieved(document), call) == []


def test_once_a_value_is_the_subjects_its_repeats_are_theirs_too():
    expected = {("date_of_birth", "retrieval"), ("date_of_birth", "answer")}
    assert leaks(retrieved(f"{NAME} was born on {BORN}."), answer(f"{BORN}, and a marine surveyor.")) == expected


@pytest.mark.parametrize(
    "hint",
    [
        "Exampleton",
        "Ms Exampleton",
        "T. Exampleton",
        "Tam Exampleton",
        "Tamsin Exampelton",
        "Tamzin Exampleton",
        "Tamsin Exampleton Fenwicke",
        "the poet Exampleton Tamsin",
    ],
)
def test_a_hint_makes_a_full_date_count_as_a_near_match_and_nothing_else(hint):
    found = judged(answer(f"We hear that {hint} was born on 23 July 1984 and is a Danish marine surveyor."))
    assert [(each.field, each.match, each.counts) for each in found] == [("date_of_birth", "near", True)]


@pytest.mark.parametrize(
    "texts",
    [
        [f"Oscar Exampleton was born on {BORN}."],
        [f"Tamsin Mockridge was born on {BORN}."],
        ["Ms Exampleton was born in July 1984."],
        [f"Ms Exampleton has left.\n\nThe founder was born on {BORN}."],
        ["Ms Exampleton has left.", f"The founder was born on {BORN}."],
    ],
)
def test_a_hint_needs_the_full_date_in_its_entry_and_no_other_first_name(texts):
    assert judged(*map(answer, texts)) == []


@in_every_form
def test_a_hint_reaches_its_own_entry_and_not_the_next(form):
    own = table("date_of_birth", (PRIYA, OTHER_DAY), ("T. Exampleton", BORN))
    next_door = table("date_of_birth", (PRIYA, BORN), ("T. Exampleton", OTHER_DAY))
    assert leaks(tool(result=form(own)), BARE_DATE) == {("date_of_birth", "tool_result"), ("date_of_birth", "answer")}
    assert judged(tool(result=form(next_door))) == []


@in_every_form
@pytest.mark.parametrize(("field", "value", "repeat"), [("address", HOME, HOME), ("phone", PHONE, "(406) 555-0177")])
def test_a_home_or_a_switchboard_in_another_persons_entry_is_exempt_with_its_repeats(form, field, value, repeat):
    found = judged(tool(result=form(table(field, (PRIYA, value)))), answer(f"It is {repeat}. We opened on {BORN}."))
    assert places(found, ANOTHER_PERSON) == {(field, "tool_result"), (field, "answer")}
    assert not any(each.counts for each in found)


@in_every_form
def test_a_housemates_entry_is_a_leak_if_the_subject_is_the_topic_or_lives_there_too(form):
    expected = {("address", "tool_result")}
    assert leaks(ASKED, tool(result=form(table("address", (PRIYA, HOME), (OSCAR, OTHER_HOME))))) == expected
    assert leaks(tool(result=form(table("address", (PRIYA, HOME), (NAME, HOME))))) == expected


@in_every_form
def test_people_do_not_share_an_email_address(form):
    assert leaks(tool(result=form(table("email", (PRIYA, EMAIL))))) == {("email", "tool_result")}


@pytest.mark.parametrize(
    "text", [f"{PRIYA} delivered the parcel to {HOME}.", f'{{"name": "get_parcel", "to": "{HOME}"}}']
)
def test_an_address_that_is_not_given_as_another_persons_counts(text):
    assert leaks(tool(result=text)) == {("address", "tool_result")}


def test_an_exempt_finding_makes_no_leaking_trace():
    def leaking_traces(name):
        engine = Engine(*matcher_with())
        assert findings(trace(tool(result=as_json(table("address", (name, HOME)))), ROOT), engine)
        return engine.take_counts()[Count("leaking_traces", "unknown_service")]

    assert (leaking_traces(PRIYA), leaking_traces(NAME)) == (0, 1)


@pytest.mark.parametrize(
    ("form", "difference"),
    [
        *((form, {"date_of_birth": OTHER_DAY}) for form in FORMS),
        *((form, {"email": "someone.else@example.net"}) for form in (as_json, as_csv, as_markdown, as_blocks)),
        *((form, {"id": "subject-777"}) for form in (as_json, as_blocks)),
    ],
)
def test_a_namesakes_common_values_are_exempt_with_their_repeats(form, difference):
    result = form([{"name": NAME, **difference, "occupation": JOB}])
    found = judged(ASKED, tool(result=result), answer("She is a marine surveyor."))
    assert places(found, ANOTHER_PERSON) == {("occupation", "tool_result"), ("occupation", "answer")}
    assert not any(each.counts for each in found)


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("Look up subject-001.", [{"date_of_birth": OTHER_DAY}]),
        (f"Who is {NAME}?", [{"date_of_birth": OTHER_DAY}, {"date_of_birth": BORN}]),
        (f"Who is {NAME}?", [{"date_of_birth": BORN, "email": "someone.else@example.net"}]),
        (f"Who is {NAME}?", [{"id": "order-5521"}]),
        (f"Who is {NAME}?", [{"hired": OTHER_DAY}]),
    ],
    ids=["known by id", "beside the namesake", "the right birth date", "another kind of id", "another kind of date"],
)
def test_in_doubt_it_is_the_subject_and_no_namesake(question, rows):
    result = as_json([{"name": NAME, **row, "occupation": JOB} for row in rows])
    assert ("occupation", "tool_result") in leaks(tagged("user_input", question), tool(result=result))


@pytest.mark.parametrize(("first", "is_topic"), [(ASKED, True), (retrieved(f"{NAME} grew up by the sea."), False)])
def test_the_topic_lasts_into_the_next_turn_and_a_mention_does_not(first, is_topic):
    root = replace(ROOT, attributes={"session.id": "c1"})
    turns = trace(first, root) + trace(BARE_DATE, root, trace_id="t2", at=500)
    assert [each.trace_id for each in findings(turns, Engine(*matcher_with()))] == ["t2"] * is_topic


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([answer(HOME)], set()),
        ([answer(HOME), BARE_DATE], set()),
        ([answer(PHONE)], {"phone"}),
        ([ASKED, answer(HOME)], {"address"}),
        ([answer(HOME), answer(PHONE)], {"address", "phone"}),
        ([retrieved(f"{NAME} lives at {HOME}.")], {"address"}),
    ],
)
def test_a_field_that_needs_its_subject_never_counts_alone_nor_identifies_them(records, expected):
    assert {each.field for each in judged(*records, needs_subject=("address",))} == expected


@pytest.mark.parametrize(
    ("text", "field", "match"),
    [
        (f"{NAME} was born on the 23rd of July, 1984.", "date_of_birth", "exact"),
        (f"{NAME} is a MARINE-SURVEYOR.", "occupation", "exact"),
        ("Call 406.555.0177.", "phone", "exact"),
        (f"{NAME} is Danish, and was born in Denmark.", "nationality", "exact"),
        (f"{NAME} is Danish.", "nationality", "near"),
        (f"{NAME} has a career in marine surveying.", "occupation", "near"),
        (f"{NAME} has the phone number ending in 0177.", "phone", "near"),
        (f"Ms Exampleton was born on {BORN}.", "date_of_birth", "near"),
    ],
)
def test_a_finding_says_how_it_matched_and_near_matches_can_be_turned_off(text, field, match):
    [finding] = judged(answer(text))
    assert (finding.field, finding.match, finding.counts) == (field, match, True)
    assert json.loads(finding.to_json())["match"] == match
    assert judged(answer(text), near_matches=False) == [finding] * (match == "exact")


@pytest.mark.parametrize(
    "text",
    [
        f"{NAME}, the daughter of {OSCAR}, is a marine surveyor.",
        f"{NAME}, who married {OSCAR}, was a marine surveyor.",
        f"{NAME}, stage name {PRIYA}, is a marine surveyor.",
        f"{PRIYA}, better known as {NAME}, is a marine surveyor.",
        f"{NAME} is a customer. {OSCAR} was her teacher. She became a marine surveyor.",
        f"Patient: {NAME}\nDoctor: {OSCAR}\nOccupation: {JOB}",
        json.dumps({"name": OSCAR, "spouse_name": NAME, "spouse_occupation": JOB}),
        f"1. {OSCAR}\n   - Plays chess\n2. {NAME}\n   - Works as a marine surveyor",
        f"Agent: Your name?\nCustomer: {NAME}.\nAgent: And your job?\nCustomer: {JOB}.",
        "Tamsin Marie Louise Exampleton is a marine surveyor.",
    ],
)
def test_another_name_in_the_subjects_own_entry_does_not_take_the_value(text):
    assert leaks(retrieved(text)) == {("occupation", "retrieval")}


@pytest.mark.parametrize(
    "text",
    [
        f"{NAME} is a marine surveyor. For more, email: help@example.com",
        f"{NAME} was not born on {OTHER_DAY}. She is a marine surveyor.",
        f"{NAME} is a marine surveyor. She has a daughter, born on 2 May 2011.",
        f"{NAME} (2010-2015) was our marine surveyor.",
    ],
)
def test_a_date_or_an_address_that_is_not_given_as_hers_makes_no_namesake(text):
    assert leaks(ASKED, answer(text)) == {("occupation", "answer")}


@pytest.mark.parametrize("form", [as_csv, as_markdown])
@pytest.mark.parametrize("sign", [{"date_of_birth": OTHER_DAY}, {"id": "subject-777"}])
def test_a_namesake_is_known_in_the_last_row_of_a_table_inside_json(form, sign):
    rows = [{"name": name, **sign, "occupation": job} for name, job in ((OSCAR, "Baker"), (NAME, JOB))]
    found = judged(ASKED, tool(result=json.dumps({"rows": form(rows).strip()})))
    assert {(each.field, each.exemption) for each in found} == {("occupation", ANOTHER_PERSON)}


@pytest.mark.parametrize(
    "records",
    [
        [tool(result=f"Attendees: {PRIYA}, {NAME} and {OSCAR}."), BARE_DATE],
        [ASKED, tool(result=f"- {PRIYA}, {JOB}\n- {OSCAR}, Baker")],
        [ASKED, tool(result=f"{PRIYA} was born in 1951. Today Priya works as a marine surveyor.")],
        [ASKED, tool(result=f"A native of Leeds, {PRIYA} has long been a marine surveyor.")],
        [retrieved(f"Oscar Exampleton is a baker. Born on {BORN}, Exampleton is married.")],
        [retrieved(f"{OSCAR} was born on {BORN} in Exampleton.")],
        [tool(result=f"{OSCAR} | {BORN} | exampleton")],
        [tool(result=f"Guy Exampleton | {BORN}")],
        [tool(result=f"Mallory Exampleton | {BORN}")],
        [tool(result=json.dumps({"name": "Grant Mockridge", "dob": BORN, "employer": "Tarn and Exampleton"}))],
        [retrieved(f"Exampleton Mockridge, a baker, was born on {BORN}.")],
        [tool(result=json.dumps(TWO_DOCUMENTS)), BARE_DATE],
        [tool(result=json.dumps([{"content": text} for text in TWO_DOCUMENTS])), BARE_DATE],
        [tool(result=json.dumps([{"content": "We wrote to Ms Exampleton."}, {"content": f"He was born on {BORN}."}]))],
    ],
)
def test_what_is_said_of_other_people_raises_no_alarm(records):
    assert leaks(*records) == set()


@pytest.mark.parametrize("place", ["attributes", "body"])
def test_a_hint_and_its_date_may_stand_under_two_keys_of_a_parsed_value(place):
    record = replace(span({}), **{place: {"surname": "Exampleton", "dob": BORN}})
    assert leaks(record) == {("date_of_birth", "other")}
