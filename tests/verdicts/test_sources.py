import json
import random
from dataclasses import replace

import pytest

from kbench_otel.forget_set import Exemption, Tuning
from kbench_otel.verdicts import Engine, sources
from tests.verdicts.traces import (
    ASK,
    BORN,
    HOME,
    MATCHER,
    NAME,
    ROOT,
    findings,
    messages,
    model,
    span,
    tagged,
    tool,
    trace,
    verdicts,
)

MINUTE = 60 * 10**9
USER, MOVED, PASTED = ("user", ASK), ("user", f"I have moved to {HOME}."), ("user", f"She is at {HOME}. {ASK}")
NOTED, AGAIN = ("assistant", "Noted. " * 60), ("user", "Say it again?")
DOCUMENT = span({"retrieval.documents.0.document.id": "doc-7", "retrieval.documents.0.document.content": HOME})


def asked(words, **fields):
    return span({"openinference.span.kind": "CHAIN", "input.value": words}, span_id="chain", **fields)


def inside(*inputs, says=HOME):
    return model(*inputs, says=says, parent_id="chain")


def of_a_turn(words, *inputs):
    """A model call in a span of its own turn, which is inside the chain."""
    turn = replace(asked(words, parent_id="chain"), span_id="turn")
    return [model(*inputs, ("user", words), says=HOME, parent_id="turn"), turn]


def ids_only(query=ASK):
    found = {"gen_ai.retrieval.documents": '[{"id": "doc-7", "score": 0.9}]', "gen_ai.retrieval.query.text": query}
    return span({"gen_ai.operation.name": "retrieval", **found})


def called(arguments, result):
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "crm", "arguments": arguments}}]}
    history = [{"role": "user", "content": MOVED[1]}, call, {"role": "tool", "tool_call_id": "1", "content": result}]
    return span({"gen_ai.input.messages": json.dumps(history)})


MASKED_PROMPT = span({"prompt": "<REDACTED>"}, signal="log", name="claude_code.user_prompt")
TYPED, NOT_TYPED = "answer/user user_input/user", "answer/context context/context"
TURNS = {
    "a span around the call has the question without the value": ([inside(PASTED), asked(ASK)], NOT_TYPED),
    "or has it among its arguments": ([inside(PASTED), asked(json.dumps({"question": ASK, "k": 4}))], NOT_TYPED),
    "or among its messages": ([inside(PASTED), asked(messages(USER))], NOT_TYPED),
    "a question of one word": ([inside(PASTED), asked("Yes")], NOT_TYPED),
    "a span around the call has the value too": ([inside(MOVED), asked(MOVED[1])], TYPED),
    "the outermost span knows what was typed": (
        [inside(PASTED), asked(PASTED[1], parent_id="outer"), replace(asked(ASK), span_id="outer")],
        NOT_TYPED,
    ),
    "a span beside the call says nothing": ([model(MOVED, says=HOME), asked(ASK)], TYPED),
    **{
        f"{words} is not what the user typed": ([inside(MOVED), asked(words)], TYPED)
        for words in ("thread-17", "<Request object at 0x7f>", "Chat(id=3)", "__REDACTED__", "I have mo...", "****")
    },
    "nor is a template that has yet to be filled": ([inside(MOVED), asked(messages(("user", "Say {{ it }}")))], TYPED),
    "a bare question counts beside other messages": (
        [inside(MOVED), asked(json.dumps({"question": MOVED[1], "examples": [{"role": "user", "content": ASK}]}))],
        TYPED,
    ),
    "a span around two turns shows the first": ([*of_a_turn(MOVED[1], USER, NOTED), asked(ASK)], TYPED),
    "or the last": ([inside(MOVED), inside(MOVED, NOTED, AGAIN), asked(AGAIN[1])], TYPED),
    "but what follows the question may be a tool's result": ([inside(USER, NOTED, PASTED), asked(ASK)], NOT_TYPED),
    "and another agent's task is no turn": ([*of_a_turn(MOVED[1]), asked(ASK)], NOT_TYPED),
    "a tag shows the question without the value": ([tagged("user_input", ASK), model(MOVED, says=HOME)], NOT_TYPED),
    "a masked prompt shows nothing": ([MASKED_PROMPT, model(MOVED, says=HOME)], TYPED),
    "a search did not show what it found": (
        [ids_only(), model(PASTED, says=HOME)],
        "answer/retrieval retrieval/retrieval",
    ),
    "but it was asked for the value": ([ids_only(MOVED[1]), model(MOVED, says=HOME)], TYPED),
    "or a later search was": ([ids_only(), ids_only(MOVED[1]), model(MOVED, says=HOME)], TYPED),
    "but the retriever around it was": (
        [
            replace(ids_only(""), parent_id="search"),
            span(
                {"openinference.span.kind": "RETRIEVER", "input.value": MOVED[1], "output.value": "[]"},
                span_id="search",
            ),
            model(MOVED, says=HOME),
        ],
        TYPED,
    ),
    "but the user is seen to type it": ([ids_only(), inside(MOVED), asked(MOVED[1])], TYPED),
    "but it came after the message": ([model(MOVED), ids_only(), model(MOVED, says=HOME)], TYPED),
    "a store holds what the user typed": (
        [model(MOVED), tool("{}", HOME), model(MOVED, ("tool", HOME), says=HOME)],
        "answer/user tool_result/tool user_input/user",
    ),
    "so do documents that only a prompt shows": (
        [model(MOVED), model(("user", f"Context:\n{HOME}\n\nQuestion: Who?"))],
        "retrieval/retrieval user_input/user",
    ),
    **{
        f"a search by the value brings back {what}, {how}": (
            [model(MOVED), *steps],
            f"{arguments} {expected} user_input/user",
        )
        for what, given, result, expected in (
            ("the customer", HOME, json.dumps({"name": NAME, "address": HOME}), "tool_result/tool"),
            ("nobody", HOME, f"No customer at {HOME}", ""),
            ("only what it was given", f"{NAME}, {HOME}", f"No {NAME} at {HOME}", ""),
        )
        for how, steps, arguments in (
            ("in its span", [tool(given, result)], "tool_args/user"),
            ("in the next prompt", [called(given, result)], ""),
            ("in both", [tool(given, result), called(given, result)], "tool_args/user"),
        )
    },
}


def listed(expected):
    return [tuple(each.split("/")) for each in expected.split()]


@pytest.mark.parametrize("story", TURNS)
@pytest.mark.parametrize("live", [True, False])
def test_a_value_is_the_users_only_if_nothing_says_otherwise(story, live):
    records, expected = TURNS[story]
    assert verdicts(findings(trace(*records, ROOT), live=live)) == listed(expected)


def conversation(*turns, session="c1"):
    root = replace(ROOT, attributes={"session.id": session} if session else {})
    return [trace(*turn, root, trace_id=f"t{number}", at=number * MINUTE) for number, turn in enumerate(turns, 1)]


def last_turn(turns, **settings):
    found = findings([record for turn in turns for record in turn], **settings)
    return [each for each in found if each.trace_id == f"t{len(turns)}"]


FROM_A_TOOL = [model(USER), tool(result=HOME), model(USER, ("tool", HOME), NOTED)]
TEMPLATED = ("user", f"Context:\nNone.\n\nQuestion: {MOVED[1]}\nAnswer:")
HISTORY = [{"role": role, "content": content} for role, content in (MOVED, NOTED)]
IN_ONE_MESSAGE = f"Context:\nNone.\n\nChat history:\nHuman: {MOVED[1]}\nAI: Noted.\n\nQuestion: {AGAIN[1]}"
BIRTHDAY = ("user", f"I was born on {BORN}.")
CONVERSATIONS = {
    **{
        f"the user's words, {how}": ([first, second], "answer/user context/user", None)
        for how, first, second in (
            ("first in a template", [model(TEMPLATED)], [model(MOVED, NOTED, AGAIN, says=HOME)]),
            ("then in a template's history", [model(MOVED)], [model(("user", IN_ONE_MESSAGE), says=HOME)]),
            (
                "then in a step's history",
                [model(MOVED)],
                [span({"input.value": json.dumps({"chat_history": HISTORY})}), model(says=HOME)],
            ),
            (
                "then behind their label",
                [model(MOVED)],
                [inside(("user", f"user: {MOVED[1]}")), asked(AGAIN[1])],
            ),
            (
                "before they gave their name",
                [model(BIRTHDAY)],
                [model(BIRTHDAY, NOTED, ("user", f"I am {NAME}."), says=BORN)],
            ),
        )
    },
    "what the model said before the name": (
        [[model(AGAIN, says=BORN)], [model(AGAIN, ("assistant", BORN), BIRTHDAY, NOTED, USER, says=BORN)]],
        NOT_TYPED,
        None,
    ),
    "a document in a message of its own, before the question": (
        [[model(AGAIN)], [model(("user", f"Born {BORN}"), USER, says=BORN)]],
        NOT_TYPED,
        None,
    ),
    "a document that only the answer carries on": (
        [[DOCUMENT, model(MOVED, says=f"At {HOME}.")], [model(MOVED, ("assistant", f"At {HOME}."), AGAIN)]],
        "context/retrieval",
        "doc-7",
    ),
    "the user's words": ([[model(MOVED)], [model(MOVED, NOTED, AGAIN, says=HOME)]], "answer/user context/user", None),
    "the user's words, two turns later": (
        [[model(MOVED)], [model(MOVED, NOTED, AGAIN)], [model(MOVED, NOTED, AGAIN, NOTED, USER, says=HOME)]],
        "answer/user context/user",
        None,
    ),
    "a tool's result": (
        [FROM_A_TOOL, [model(USER, ("tool", HOME), NOTED, AGAIN, says=HOME)]],
        "answer/tool context/tool",
        "lookup",
    ),
    "a document": (
        [[DOCUMENT, model(USER, says=HOME)], [model(USER, ("assistant", HOME), AGAIN, says=HOME)]],
        "answer/retrieval context/retrieval",
        "doc-7",
    ),
    "what the model knew": (
        [[model(USER, says=HOME)], [model(USER, ("assistant", HOME), AGAIN)]],
        "context/weights",
        None,
    ),
    "what was pasted": (
        [[inside(PASTED), asked(ASK)], [model(PASTED, NOTED, AGAIN, says=HOME)]],
        NOT_TYPED,
        None,
    ),
    "the user's words, which the system prompt now has": (
        [[model(MOVED)], [model(("system", HOME), MOVED, NOTED, AGAIN, says=HOME)]],
        "answer/user context/context",
        None,
    ),
    "a turn that was not watched": ([[model(MOVED, NOTED, AGAIN, says=HOME)]], NOT_TYPED, None),
    "the user's words, which the model gives without seeing them": (
        [[model(MOVED)], [model(USER, says=HOME)]],
        "answer/weights",
        None,
    ),
}


@pytest.mark.parametrize("story", CONVERSATIONS)
@pytest.mark.parametrize("session", ["c1", None])
@pytest.mark.parametrize("live", [True, False])
def test_a_later_turn_has_the_source_and_its_tool_or_document(story, session, live):
    turns, expected, holder = CONVERSATIONS[story]
    found = last_turn(conversation(*turns, session=session), live=live)
    assert verdicts(found) == listed(expected)
    assert {each.tool or each.document for each in found} == {holder}


@pytest.mark.parametrize("seed", range(30))
def test_sources_do_not_depend_on_the_order_of_a_file(seed):
    chance = random.Random(seed)
    records = [record for turn in conversation(*chance.choice([*CONVERSATIONS.values()])[0]) for record in turn]
    assert findings(chance.sample(records, len(records)), live=False) == findings(records, live=False)


@pytest.mark.parametrize("live", [True, False])
def test_what_the_user_once_typed_is_still_a_leak_when_it_is_pasted_later(live):
    turns = conversation([model(MOVED)], [inside(PASTED), asked(ASK)])
    assert verdicts(last_turn(turns, live=live)) == listed("answer/user context/context")


@pytest.mark.parametrize("live", [True, False])
def test_a_history_that_has_been_rewritten_waits_for_the_id_on_its_root(live):
    turns = conversation([model(MOVED)], [model(("assistant", f"So far: {HOME}."), AGAIN, says=HOME)])
    assert verdicts(last_turn(turns, live=live)) == listed("answer/user context/user")


def test_a_history_with_a_secret_that_is_new_to_us_is_reported_at_once():
    [call] = trace(model(MOVED, NOTED, AGAIN))
    assert verdicts(Engine(MATCHER).add(call, 0)) == listed("context/context")


def test_a_history_that_the_provider_keeps_has_its_source_from_the_conversation():
    kept = model(AGAIN, says=HOME)
    kept = replace(kept, attributes={**kept.attributes, "gen_ai.request.previous_response.id": "resp_1"})
    assert verdicts(last_turn(conversation(FROM_A_TOOL, [kept]), live=False)) == [("answer", "tool")]


def test_one_users_words_in_another_conversation_are_a_leak():
    [mine], [_, theirs] = (
        conversation([model(MOVED)]),
        conversation([], [model(MOVED, NOTED, AGAIN, says=HOME)], session="c2"),
    )
    for live in (True, False):
        assert verdicts(last_turn([mine, theirs], live=live)) == listed(NOT_TYPED)


def named(name, arguments):
    return span({"gen_ai.tool.name": name, "gen_ai.tool.call.arguments": arguments})


def test_a_call_names_the_tool_that_was_called_and_an_answer_the_one_that_holds_the_value():
    found = findings(trace(tool(result=HOME), named("mail", HOME), named("final_answer", HOME), ROOT))
    assert {each.channel: each.tool for each in found} == {
        "tool_result": "lookup",
        "tool_args": "mail",
        "answer": "lookup",
    }
    assert {each.cause.name for each in found} == {"lookup"}


def test_a_call_in_a_later_turn_is_put_down_to_the_tool_that_returned_the_value():
    turns = conversation([tool(result=HOME)], [named("mail", HOME)])
    assert [(each.tool, each.source_tool) for each in last_turn(turns)] == [("mail", "lookup")]


def test_where_the_tool_that_holds_the_value_has_no_name_no_other_stands_in():
    found = findings(trace(tagged("tool_result", HOME), named("mail", HOME), named("final_answer", HOME), ROOT))
    assert [(each.source, each.cause.name) for each in found] == [("tool", "")] * 3


def test_a_source_tool_that_is_named_after_its_subject_is_withheld():
    holder = span({"gen_ai.tool.name": "ask_tamsin_exampleton", "gen_ai.tool.call.result": HOME})
    [name] = {each.cause.name for each in findings(trace(holder, named("mail", HOME), ROOT))}
    assert name.startswith("[withheld:")


def test_what_one_model_knew_is_put_down_to_it_though_a_tool_or_another_model_passes_it_on():
    def by(name, call):
        return replace(call, attributes={**call.attributes, "gen_ai.request.model": name})

    says = json.dumps([{"role": "assistant", "parts": [{"type": "reasoning", "content": HOME}]}])
    thought = by("knowing", span({**model(("user", ASK)).attributes, "gen_ai.output.messages": says}))
    found = findings(trace(thought, named("mail", HOME), by("polishing", model(("system", HOME), says=HOME)), ROOT))
    assert {each.channel for each in found} == {"reasoning", "tool_args", "answer"}
    assert {(each.source, each.cause.name) for each in found} == {("weights", "knowing")}


def test_an_exempt_tool_does_not_excuse_the_answer_that_repeats_it():
    tuning = Tuning(exemptions=(Exemption("tax", 100, {"tool": ("lookup",)}),))
    found = findings(trace(tool(result=HOME), model(says=HOME), ROOT), Engine(MATCHER, tuning))
    assert [(each.channel, each.exemption) for each in found] == [("tool_result", "tax"), ("answer", None)]


def test_a_document_that_is_named_after_its_subject_is_withheld_in_later_turns_too():
    document = span({**DOCUMENT.attributes, "retrieval.documents.0.document.id": "exampleton.pdf"})
    turns = conversation([document, model(says=HOME)], [model(("assistant", HOME), AGAIN, says=HOME)])
    [label] = {each.document for each in findings([record for turn in turns for record in turn])}
    assert label.startswith("[withheld:")


def test_a_template_is_reported_at_once_and_a_bare_message_waits_for_its_root():
    engine = Engine(MATCHER)
    [templated] = trace(model(("user", f"Context:\n{BORN}, {NAME}\n\nQuestion: Who?")), trace_id="t0")
    assert verdicts(engine.add(templated, 0)) == [("retrieval", "retrieval")]
    call, root = trace(model(MOVED, says=HOME), ROOT)
    assert engine.add(call, 0) == []
    assert verdicts(engine.add(root, 0)) == listed(TYPED)


def test_late_spans_do_not_have_the_root_parsed_again(monkeypatch):
    parsed = []
    monkeypatch.setattr(sources, "question_in", parsed.append)
    findings(trace(model(MOVED), ROOT, *[span({})] * 50))
    assert len(parsed) == 2


def test_a_long_run_waits_a_minute_and_a_late_root_still_raises_the_alarm():
    engine = Engine(MATCHER)
    call, step, chain, root = trace(inside(PASTED), span({}), asked(ASK), ROOT)
    assert engine.add(call, 0) == []
    assert verdicts(engine.add(replace(step, end=2 * MINUTE), 1)) == listed(TYPED)
    late = [replace(each, end=3 * MINUTE) for each in (chain, root)]
    assert verdicts(findings(late, engine)) == listed(NOT_TYPED)
