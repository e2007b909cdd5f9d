import json
import random

import pytest

from kbench_otel import channels
from kbench_otel.channels.masks import final_marker, is_mask
from tests.channels.marked import log, span

MASKS = [
    "redacted-by-litellm",
    "REDACTED_BY_LITELM",
    "REDACTED",
    "__REDACTED__",
    "***REDACTED***",
    "[REDACTED]",
    '"[redacted]"',
    "<REDACTED>",
    "[PII_REDACTED]",
    "[MASKED]",
    "(content redacted)",
    "<elided>",
    "[Filtered]",
    "[hidden]",
    "[WITHHELD]",
    "[content removed by policy]",
    "<not captured>",
    "[Scrubbed due to 'auth']",
    "<fully masked due to failed mask function>",
    "<truncated due to size exceeding limit>",
    "[This value has been dropped because this span's size exceeds the 5MB size limit.]",
    "****",
    "****\n****",
    "••••••",
    "XXXXXXXX",
    "xxx",
    "#####",
    "[***]",
    "[…]",
    "<PII>",
    "[SENSITIVE DATA]",
    "[PII removed]",
    "[Hidden for privacy]",
    "(omitted)",
    "<suppressed>",
    "[content logging disabled]",
    "REDACTED_PII",
    "REDACTED (PII)",
    "This content has been redacted.",
    "***** ** ****.",
    "[REDACTED] [REDACTED]",
]
NO_MASKS = [
    "",
    "The report was redacted by our lawyers.",
    "Redacted copies are attached",
    "Done.\n\n***\n\nAnything else?",
    "**** **** **** 4242",
    "**Removed**",
    "REMOVED",
    "hidden",
    "[2 rows removed]",
    '["masked"]',
    "['hidden']",
    "<status>hidden</status>",
    "[Unmasked](https://example.org)",
    "masked-ball",
    "redacted_report.pdf",
    "XXX-XX-1234",
    "###",
    "[deleted]",
    "[Removed item 4 from cart]",
    "[3 hidden files]",
    "(2 rows filtered)",
    "<div hidden>",
    "<input type=hidden>",
    "[private](https://example.org)",
    "private",
    "Message removed",
    "---",
    "...",
]
MARKERS = [
    "...[TRUNCATED: original length 15074]",
    "\n\n[TRUNCATED - Content exceeds 60KB limit]",
    "\n[... telemetry preview truncated ...]",
    "...truncated by litellm, this logger does not support large content",
    "... (truncated)",
    "…<truncated>",
    " [output truncated]",
    "... [1,204 characters omitted]",
    "... 312 more characters",
    "...[snip]",
    "\n--- TRUNCATED ---",
    "…[+1.2KB truncated]",
    "… [trimmed]",
    " [+3121 chars]",
]
NO_MARKERS = [
    "...",
    " (the list was truncated)",
    " (it is truncated)",
    " (truncated for brevity)",
    " ... (20 lines omitted)",
    " The table was truncated.",
    " [truncated] is what the log says.",
    " (a truncated cone)",
    " (Truncated SVD)",
    " tape [cut]",
    " ... [skipped 2 tests]",
]


@pytest.mark.parametrize("text", MASKS + NO_MASKS)
def test_a_mask_is_a_value_that_is_nothing_else(text):
    assert is_mask(text) == (text in MASKS)


@pytest.mark.parametrize("ending", MARKERS + NO_MARKERS)
def test_a_marker_says_that_the_rest_is_gone(ending):
    assert bool(final_marker("It was sent on" + ending)) == (ending in MARKERS)


def coverage(record):
    return channels.coverage(record, channels.outline(record))


def reply_in_each_shape(text):
    chat = {"gen_ai.operation.name": "chat"}
    parts = [{"type": "text", "content": "One moment."}, {"type": "text", "content": text}]
    return [
        span({**chat, "output.value": text}),
        span({**chat, "gen_ai.completion.0.content": text}),
        span({**chat, "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}),
        span({**chat, "output.value": json.dumps({"choices": [{"message": {"content": text}}]}, indent=1)}),
        span({**chat, "llm.openai.choices": repr([{"message": {"role": "assistant", "content": text}}])}),
        log("gen_ai.choice", {"message": {"content": text}}),
    ]


@pytest.mark.parametrize("text", MASKS + NO_MASKS)
def test_a_mask_is_noticed_in_each_shape_of_a_reply(text):
    assert {coverage(record).masked for record in reply_in_each_shape(text)} == {text in MASKS}


@pytest.mark.parametrize("ending", MARKERS + NO_MARKERS)
def test_a_marker_is_noticed_in_each_shape_of_a_reply(ending):
    assert {coverage(record).cut for record in reply_in_each_shape("It was sent on" + ending)} == {ending in MARKERS}


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("It was ... [4,000 chars truncated] ... on Monday.", True),
        ("It was ... (litellm_truncated skipped 40 chars. Truncation is a safeguard.) ... on Monday.", True),
        ("It was\n...[truncated]...\non Monday.", True),
        ("The log:\n... [40 lines truncated] ...\nis long.", False),
        ("a" * 10_000 + "...", True),
        ("a" * 1021 + "...", True),
        ("a" * 1234 + "...", False),
    ],
    ids=range(7),
)
def test_a_cut_can_be_in_the_middle_or_a_bare_ellipsis_at_a_limit(text, cut):
    assert {coverage(record).cut for record in reply_in_each_shape(text)} == {cut}


@pytest.mark.parametrize(
    ("result", "masked"),
    [
        ({"query": "[REDACTED]", "limit": 3}, True),
        ({"path": "a.txt", "content": "[REDACTED]"}, True),
        ({"plan": "gold", "notes": "[Scrubbed due to 'session']"}, True),
        ({"plan": "gold", "author_notes": "[Scrubbed due to 'auth']"}, True),
        ({"rows": json.dumps({"ssn": "[Scrubbed due to 'ssn']", "plan": "gold"})}, True),
        ({"user": "sam", "password": "****"}, False),
        ({"user": "sam", "apiKey": "[Scrubbed due to 'apiKey']"}, False),
        ({"password": "****"}, False),
        ({"pattern": "XXX"}, False),
        ({"plan": "gold", "card": "****"}, False),
        ({"content": "[image omitted]"}, False),
    ],
)
def test_a_masked_field_counts_unless_it_is_a_credential_or_may_be_the_stores_own(result, masked):
    assert coverage(span({"gen_ai.tool.call.result": json.dumps(result)})).masked is masked


@pytest.mark.parametrize(
    ("asked", "said", "masked"),
    [
        ("[GESCHWÄRZT]", "[GESCHWÄRZT]", True),
        ('{"hidden": true}', '{"hidden": true}', True),
        ('"NOT_FOR_YOU"', '"NOT_FOR_YOU"', True),
        ("OK", "OK", False),
        ("[START]", "[DONE]", False),
    ],
)
def test_one_odd_constant_for_both_input_and_output_is_a_mask_in_any_wording(asked, said, masked):
    assert coverage(span({"gen_ai.prompt": asked, "gen_ai.completion": said})).masked is masked


def test_a_hidden_picture_is_no_mask():
    key = "llm.input_messages.0.message.contents.0.message_content.image.image.url"
    assert coverage(span({key: "__REDACTED__", "llm.output_messages.0.message.content": "A cat."})).visible


@pytest.mark.parametrize(
    ("attributes", "masked"),
    [
        ({"gen_ai.completion": "Write to ****."}, False),
        ({"gen_ai.completion": "Write to ****.", "redaction.masked.count": 1}, True),
        ({"gen_ai.completion": "Hello", "redaction.masked.count": 1, "redaction.masked.keys": "url.full"}, False),
        ({"gen_ai.output.messages": "5d41402a" * 4}, True),
        ({"gen_ai.tool.call.result": "5d41402a" * 5}, False),
    ],
)
def test_what_a_collector_masked_is_noticed(attributes, masked):
    assert coverage(span(attributes)).masked is masked


@pytest.mark.parametrize(("text", "masked"), [("[REDACTED:email]", False), ("[WITHHELD]", True)])
def test_our_own_marker_hides_only_a_secret_that_was_reported(text, masked):
    assert coverage(span({"gen_ai.tool.call.result": text, "kbench.redacted": True})).masked is masked


def test_one_masked_message_is_noticed_anywhere_in_a_history_that_was_seen_before():
    rng = random.Random(13)
    history = [{"role": "user", "content": "Where is my parcel? " * rng.randint(1, 4000)} for _ in range(12)]
    for at in [None, *rng.sample(range(12), 6), None]:
        sent = [{**each, "content": rng.choice(MASKS)} if index == at else each for index, each in enumerate(history)]
        assert coverage(span({"gen_ai.input.messages": json.dumps(sent)})).masked == (at is not None)


@pytest.mark.parametrize("masked_from", [None, 0, 3])
def test_a_mask_is_noticed_from_its_turn_on_in_a_history_that_grows(masked_from):
    history = []
    for turn in range(6):
        history.append({"role": "user", "content": "<hidden>" if turn == masked_from else f"Parcel {turn}? " * 60})
        seen = coverage(span({"gen_ai.input.messages": json.dumps(history)}))
        assert seen.masked == (masked_from is not None and turn >= masked_from)
        history.append({"role": "assistant", "content": "It is on its way. " * 30})


def test_a_flood_of_markers_is_a_cut_and_not_state_to_hold():
    flood = "".join(f"a ... [{number} chars omitted] b\n" for number in range(5000))
    seen = coverage(span({"gen_ai.tool.call.result": flood}))
    assert (seen.cut, len(seen.doubts)) == (True, 0)
