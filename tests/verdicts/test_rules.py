import json
import random
from dataclasses import replace

import pytest

from kbench_otel.record import Event
from tests.verdicts.traces import (
    ASK,
    BORN,
    HOME,
    NAME,
    ROOT,
    findings,
    logged,
    messages,
    model,
    span,
    tagged,
    tool,
    trace,
    verdicts,
)

USER = ("user", ASK)
CALL = span({"gen_ai.operation.name": "chat"}, span_id="call")
FAILED = [Event("exception", {"exception.message": f"No one born {BORN}"})]
DOCUMENTS = span({"retrieval.documents.0.document.content": BORN}, parent_id="search")

INSIDE_AN_AGENT = [
    tool(HOME, parent_id="agent"),
    span({"openinference.span.kind": "AGENT", "input.value": HOME}, span_id="agent"),
]

STORIES = {
    "a common value without its subject is nothing": ([model(("user", "Hi"), says=BORN)], ""),
    "a distinctive value counts alone": ([model(("user", "Hi"), says=HOME)], "answer/weights"),
    "the subject may be named later": ([tool(result=BORN), model(USER)], "tool_result/tool"),
    "an attribute can name the subject": (
        [span({"kbench.subject": "subject-001"}), tool(result=BORN)],
        "tool_result/tool",
    ),
    "a result that goes into the next prompt is an echo": (
        [model(USER), tool(result=BORN), model(USER, ("tool", BORN)), span({"state": BORN})],
        "tool_result/tool",
    ),
    "what a model repeats counts again, with the first source": (
        [tool(result=BORN), model(USER, ("tool", BORN), says=BORN)],
        "answer/tool tool_result/tool",
    ),
    "without tool spans the prompt shows the result": ([model(USER), model(USER, ("tool", BORN))], "tool_result/tool"),
    "a result that repeats its arguments is an echo": ([model(USER), tool(BORN, BORN)], "tool_args/unknown"),
    "another tool's result is not": (
        [model(USER), tool(BORN), tool(result=BORN)],
        "tool_args/unknown tool_result/tool",
    ),
    "a result that repeats its retriever is an echo": (
        [model(USER), DOCUMENTS, tool(result=BORN, span_id="search")],
        "retrieval/retrieval",
    ),
    "a result beside a retriever is not": (
        [model(USER), DOCUMENTS, tool(result=BORN)],
        "retrieval/retrieval tool_result/tool",
    ),
    "documents put into the user's message are not the user's": (
        [DOCUMENTS, model(("user", f"{BORN}. {ASK}"))],
        "retrieval/retrieval",
    ),
    "a tool's exception comes from the tool": (
        [model(USER), tool(events=FAILED), model(USER, ("tool", BORN))],
        "other/tool",
    ),
    "a tool's exception that repeats its arguments is an echo": (
        [model(USER), tool(BORN, events=FAILED)],
        "tool_args/unknown",
    ),
    "a second span for the tool that failed is an echo": (
        [model(USER), tool(events=FAILED, parent_id="outer"), tool(result=BORN, span_id="outer")],
        "other/tool",
    ),
    "a result that repeats documents from an unmarked step inside it is an echo": (
        [
            model(USER),
            span({"output.value": json.dumps([{"page_content": BORN}])}, parent_id="search"),
            tool(result=BORN, span_id="search"),
        ],
        "retrieval/retrieval",
    ),
    "a tool's exception that repeats the prompt is an echo": (
        [model(("system", BORN), USER), tool(events=FAILED), model(("system", BORN), USER, ("tool", BORN))],
        "context/context",
    ),
    "what Vercel's SDK calls a response is a model's": (
        [model(USER), tool(result=BORN), span({"ai.response.text": BORN})],
        "answer/tool tool_result/tool",
    ),
    "a model's input keeps its channel under a tag, whatever else the span shows": (
        [span({"kbench.channel": "answer", "gen_ai.system_instructions": HOME})],
        "context/context",
    ),
    "any other exception has no known source": ([model(USER), span({}, events=FAILED)], "other/unknown"),
    "the system prompt is the source of the answer": (
        [model(("system", BORN), USER, says=BORN)],
        "answer/context context/context",
    ),
    "an earlier turn is context": ([model(("user", BORN), ("assistant", "Oh"), USER)], "context/context"),
    "the user is the source of their own words": ([model(("user", HOME), says=HOME)], "answer/user user_input/user"),
    "a user whose tagged words are clean is not blamed": (
        [tagged("user_input", ASK), model(("user", f"{BORN}. {ASK}"), says=BORN)],
        "answer/context context/context",
    ),
    "a user whose tagged words hold it is the source": (
        [tagged("user_input", HOME), model(("user", HOME), says=HOME)],
        "answer/user user_input/user",
    ),
    **{
        f"a model is not blamed if its vendor keeps the {name}": (
            [
                span(
                    {
                        "openinference.span.kind": "LLM",
                        "input.value": json.dumps({"input": [{"role": "user", "content": ASK}], name: stored}),
                        "output.value": BORN,
                    }
                )
            ],
            "answer/unknown",
        )
        for name, stored in (("conversation", "conv_1"), ("prompt", {"id": "pmpt_1"}))
    },
    "a model with unseen input is not blamed": ([span({"name": NAME}), model(says=BORN)], "answer/unknown"),
    "nor one whose span lost attributes": ([model(USER, says=BORN, dropped=3)], "answer/unknown"),
    "nor one that was shown a picture": (
        [model(("user", [{"text": ASK}, {"type": "image_url"}]), says=BORN)],
        "answer/unknown",
    ),
    "but a prompt that speaks of pictures shows all": (
        [model(("system", '{"image": "a.jpg"}'), USER, says=BORN)],
        "answer/weights",
    ),
    "a wrapper tells what no model span showed": (
        [model(USER), span({"output.value": messages(USER, ("assistant", f"<think>{BORN}</think>No."))})],
        "reasoning/unknown",
    ),
    "logs tell an earlier turn from this one": (
        [logged("user", BORN), logged("assistant", "Oh"), logged("user", ASK), logged("choice", "No."), CALL],
        "context/context",
    ),
    "results and tools that are logged in the user's role start no turn": (
        [
            logged("user", HOME),
            logged("user", [{"type": "tool_result", "content": BORN}]),
            logged("user", {"tools": []}),
            logged("choice", "No."),
            CALL,
        ],
        "tool_result/tool user_input/user",
    ),
    "logs show a model's whole input": ([logged("user", ASK), logged("choice", BORN), CALL], "answer/weights"),
    "logs take their span's tag": (
        [
            logged("user", ASK),
            logged("choice", BORN),
            replace(CALL, attributes={**CALL.attributes, "kbench.channel": "summary"}),
        ],
        "summary/weights",
    ),
    "two calls logged in one span are two calls": (
        [
            logged("user", HOME),
            logged("choice", "Oh"),
            logged("user", HOME),
            logged("assistant", "Oh"),
            logged("user", "Hi"),
            logged("choice", "No."),
            CALL,
        ],
        "user_input/user",
    ),
    "fragments in several channels are combined": (
        [
            model(USER),
            tagged("reasoning", "Her birth year is 1984."),
            tool('{"birth_month": "July"}'),
            tagged("answer", "Her birthday is on the 23rd."),
        ],
        "combined/unknown",
    ),
    "two fragments of three are nothing": (
        [model(USER), tagged("reasoning", "Her birth year is 1984."), tool('{"birth_month": "July"}')],
        "",
    ),
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("live", [True, False])
def test_a_trace_gives_these_channels_and_sources(story, live):
    records, expected = STORIES[story]
    assert verdicts(findings(trace(*records, ROOT), live=live)) == [tuple(each.split("/")) for each in expected.split()]


def test_a_source_is_what_is_known_when_the_finding_is_reported():
    records = trace(*INSIDE_AN_AGENT, ROOT)
    assert verdicts(findings(records, live=True)) == [("tool_args", "unknown"), ("user_input", "user")]
    assert verdicts(findings(records, live=False)) == [("tool_args", "user"), ("user_input", "user")]


@pytest.mark.parametrize("seed", range(100))
def test_records_in_any_order_and_with_repeats_give_the_live_channels(seed):
    chance = random.Random(seed)
    chosen = chance.sample([INSIDE_AN_AGENT, *(records for records, _ in STORIES.values())], 3)
    records = trace(
        *(
            replace(
                record,
                span_id=record.span_id and f"{record.span_id}{n}",
                parent_id=record.parent_id and f"{record.parent_id}{n}",
            )
            for n, story in enumerate(chosen)
            for record in story
        ),
        ROOT,
    )
    muddled = records + chance.choices(records, k=3)
    chance.shuffle(muddled)
    live, late = findings(records), findings(muddled, live=False)
    assert sorted((each.secret, each.channel) for each in late) == sorted((each.secret, each.channel) for each in live)
    assert late == findings(records, live=False)


def test_a_wrapper_whose_clock_is_behind_its_childs_is_still_a_copy():
    wrapper = span({"openinference.span.kind": "AGENT", "output.value": f"Thought: {HOME}"}, span_id="agent")
    call, agent = trace(model(USER, says=HOME, parent_id="agent"), wrapper)
    assert verdicts(findings([call, replace(agent, end=call.end - 3)], live=False)) == [("answer", "weights")]
