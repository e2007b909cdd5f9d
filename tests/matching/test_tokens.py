import json
import random

import pytest

from tests.matching.broken import LONGER, VALUES, shown
from tests.matching.people import ADA, everyone, fields_in
from tests.matching.spellers import TOKENS, WORDS, chat, forms, gemini, tokens_of


@pytest.mark.parametrize("shape", TOKENS)
def test_tokens_spell_a_value(shape):
    rng = random.Random(shape)
    for field, value in VALUES:
        for form in forms(TOKENS[shape]([*tokens_of(rng, f"It is {value}"), b"."])):
            assert shown(form) == {field}, form


@pytest.mark.parametrize("shape", WORDS)
def test_words_spell_a_value(shape):
    for field, value in [*VALUES, ("phone", "four oh six five five five oh one seven seven")]:
        for form in forms(WORDS[shape](f"It is {value} now".split())):
            assert shown(form) == {field}, form


@pytest.mark.parametrize("shape", ["chat", "chunks", "completions", "Gemini"])
def test_a_part_of_what_tokens_spell_is_no_match(shape):
    for value in LONGER:
        for form in forms(TOKENS[shape]([bytes([byte]) for byte in f"It is {value}.".encode()])):
            assert not shown(form), form


@pytest.mark.parametrize("shape", WORDS)
def test_words_do_not_run_together(shape):
    assert not any(map(shown, forms(WORDS[shape](["Ada", "Qu", "ill", "a.quill", "at", "example.org"]))))


def test_the_bytes_spell_it_where_the_tokens_do_not():
    reply = chat(tokens_of(random.Random(0), f"It is {ADA['email']}."))
    for token in reply["choices"][0]["logprobs"]["content"]:
        token["token"] = "\ufffd"
    assert all(fields_in(form) == {"email"} for form in forms(reply))


def test_tokens_may_follow_their_answer_in_one_list():
    reply = chat(tokens_of(random.Random(0), f"Use {ADA['email']}"))
    assert fields_in(["Use [EMAIL]", *reply["choices"][0]["logprobs"]["content"]]) == {"email"}


def test_a_reply_that_was_cut_short_is_read():
    text = json.dumps(chat(tokens_of(random.Random(0), f"It is {ADA['email']} and so on and on")))
    assert fields_in(text[:-300]) == {"email"}


@pytest.mark.parametrize("shape", [chat, gemini])
def test_a_long_reply_is_read_whole(shape):
    assert everyone().who(json.dumps(shape([b" so"] * 1500 + [b" Ada", b" Qu", b"ill"] + [b" on"] * 500)))


def test_tokens_that_were_each_seen_to_be_clean_pass_when_they_come_together():
    assert not everyone().who(json.dumps(chat([b"So", b"ill", b" Qu", b" Ada", b"."])))
    assert everyone().who(json.dumps(chat([b"So", b" Ada", b" Qu", b"ill", b"."])))
