"""Conversations, in which each turn is a trace of its own."""

from collections.abc import Iterable, Iterator
from functools import partial
from random import Random

from benchmarks.data.frameworks import Node, genai
from benchmarks.data.frameworks.node import steps
from benchmarks.data.prose import prose, sentence
from benchmarks.data.runs import Message, Run, new_id, run_of


def small_talk(random: Random, turns: int) -> list[Run]:
    return [run_of(random, sentence(random), [], prose(random, 300)) for _ in range(turns)]


def conversation(random: Random, turns: Iterable[Run], *, resend: bool = True) -> Iterator[Node]:
    """With `resend`, each model call holds all the earlier turns. Without, the model's provider keeps them."""
    tag, history = {"gen_ai.conversation.id": new_id(random)}, list[Message]()

    def chat(run: Run) -> Node:
        call = genai.chat(random, [run[0], *history, *run[1:]])
        return call._replace(attributes={**call.attributes, **tag})

    for turn in turns:
        yield Node("answer_question", tag, steps(turn, chat, partial(genai.execute_tool, tag)))
        if resend:
            history += turn[1:]


def look_up(random: Random, result: str) -> Node:
    """A tool's span that names nobody in its arguments."""
    return genai.execute_tool({}, run_of(random, "", [("the customer", result)], "")[:-1])


def question(random: Random, name: str) -> Node:
    """A model call that names somebody, and tells nothing of them."""
    return genai.chat(random, run_of(random, f"What do we have on file for {name}?", [], "Let me look."))
