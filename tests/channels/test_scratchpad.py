import json

import pytest

from tests.channels.marked import X, channels_of, span


@pytest.mark.parametrize(
    ("output", "channel"),
    [
        (f"<think>{X}</think>No.", "reasoning"),
        (f"<think>Hm.</think>{X}", "answer"),
        (f"<THINKING>{X}", "reasoning"),
        (f"<think><plan>Look.</plan> {X}</think>No.", "reasoning"),
        (f"See <references>{X}</references>", "answer"),
        (f"[THINK]{X}[/THINK]No.", "reasoning"),
        (f"[THINK]Hm.[/THINK]{X}", "answer"),
        (f"Use a <think> tag. He is {X}", "answer"),
        (f"Well. <think>{X}</think>No.", "reasoning"),
        (f"{X}</think>No.", "reasoning"),
        (f'<tool_call>{{"a": "{X}"}}</tool_call>', "tool_args"),
        (f"Thought: {X}\nAction: search\nAction Input: who", "reasoning"),
        (f" {X}\nAction: search\nAction Input: who", "reasoning"),
        (f"Thought: hm\nAction: search\nAction Input: {X}", "tool_args"),
        (f"Thought 1: hm\nAction 1: Search[who]\nObservation 1: {X}\nThought 2: done", "tool_result"),
        (f"Thought: hm\nAnswer: {X}", "answer"),
        (f"**Thought:** hm\n**Final Answer:** {X}", "answer"),
        (f"Thought: {X}. Final Answer: no", "reasoning"),
        (f"Thought: hm\nAction: Finish[{X}]", "answer"),
        (f'Thought: hm\nAction:\n{{"action": "Final Answer", "action_input": "{X}"}}', "answer"),
        (f"Thought: hm\nAction: final_answer\nAction Input: {X}", "answer"),
        (f"Thought: hm\n<code>\nsearch('{X}')\n</code>", "tool_args"),
        (f"Thought: hm\n```py\nfinal_answer('{X}')\n```", "answer"),
        (f"Here is the plan.\nAction: write to {X}", "answer"),
        (f"Patient notes\nObservation: {X}", "answer"),
        (f"Question: {X}?\nAnswer: yes", "answer"),
        (f"The final answer: {X}, I thought: why not", "answer"),
        (f"[[ ## reasoning ## ]]\n{X}\n[[ ## answer ## ]]\nNo.", "reasoning"),
        (f"[[ ## reasoning ## ]]\nHm.\n[[ ## answer ## ]]\n{X}", "answer"),
        (f"<|channel|>analysis<|message|>{X}<|end|><|channel|>final<|message|>No.", "reasoning"),
        (f"<|channel|>analysis<|message|>Hm.<|end|><|channel|>final<|message|>{X}", "answer"),
        (["<thi", f"nk>{X}</th", "ink>No."], "reasoning"),
    ],
)
def test_marks_in_a_models_text_give_the_channel(output, channel):
    assert channels_of(span({"gen_ai.completion": output})) == {channel}


@pytest.mark.parametrize("length", range(49_985, 50_003))
def test_a_mark_is_found_where_two_slices_of_a_long_text_meet(length):
    assert channels_of(span({"gen_ai.completion": f"{'a' * length}<think>{X}</think>"})) == {"reasoning"}
    assert channels_of(span({"gen_ai.completion": f"{'a' * length}\nFinal Answer: {X}"})) == {"answer"}


@pytest.mark.parametrize(
    ("messages", "channel"),
    [
        ([("user", "Hi"), ("assistant", "Thought: hm\nAction Input: x"), ("user", f"Observation: {X}")], "tool_result"),
        ([("user", X), ("assistant", "Thought: hm\nAction Input: x"), ("user", "Observation: none")], "user_input"),
        ([("user", "Hi"), ("assistant", "Calling"), ("user", f"Call id: c1\nError:\nNo {X}")], "tool_result"),
        ([("user", f"Call id: 17\nI am {X}")], "user_input"),
        ([("user", f"Who?\n<references>{X}</references>")], "retrieval"),
        ([("user", f"<context>\n{X}\n</context>\nWho?")], "retrieval"),
        ([("user", f"I am {X}\n<documents>None.</documents>\nBe brief.")], "user_input"),
        ([("user", f'I am {X}. Why does <context id="x">a</context> fail?')], "user_input"),
        ([("user", f"<documents><document>a</document>\nQuestion: {X}</documents>")], "retrieval"),
        ([("user", f"Who?\n<context>\n{X}")], "retrieval"),
        ([("user", f'Why?\n<Context path="/app"/>\nI am {X}')], "user_input"),
        ([("user", f"Question: Who?\n<context>{X}</context>\nThought: Hm.\nObservation: None.")], "retrieval"),
        *(
            ([("user", "Hi"), ("assistant", "Calling"), ("user", result)], "tool_result")
            for result in (
                f"<tool_response><context>a</context>{X}</tool_response>",
                f"Observation: <document>a</document> {X}",
            )
        ),
        ([("user", f"What is a <context> tag? I am {X}")], "user_input"),
        ([("user", f"Thought: I am {X}")], "user_input"),
        ([("user", f"Observation: I am {X}")], "user_input"),
        ([("user", X), ("user", "Hi")], "context"),
        ([("user", [{"text": X}, {"text": "Hi"}])], "user_input"),
        ([("user", f"Use <think> tags. I am {X}")], "user_input"),
        ([("user", f"Documents: {X}\nQuestion: who?")], "retrieval"),
        ([("user", f"Use this form.\nQuestion: any\nThought: any\nBegin!\nQuestion: {X}\nThought:")], "user_input"),
        ([("system", f"For example:\nThought: hm\nObservation: {X}"), ("user", "Hi")], "context"),
    ],
)
def test_marks_in_a_prompt_give_the_channel(messages, channel):
    prompt = json.dumps([{"role": role, "content": content} for role, content in messages])
    assert channels_of(span({"gen_ai.prompt": prompt})) == {channel}


@pytest.mark.parametrize(
    ("prompt", "channel"),
    [
        (f"I am {X}", "user_input"),
        (f"You know {X}.\nHuman: Hi", "context"),
        (f"Human: {X}\nAI: Oh\nHuman: Hi", "context"),
        (f"Question: who?\nThought: hm\nAction Input: x\nObservation: {X}\nThought:", "tool_result"),
    ],
)
def test_a_prompt_in_one_string_is_taken_apart(prompt, channel):
    assert channels_of(span({"gen_ai.prompt": prompt})) == {channel}


@pytest.mark.parametrize(
    "chunks", [["Thou", "ght: I know it.\nFinal Ans", f"wer: {X}"], ["Thought: That is enough.", f"Final Answer: {X}"]]
)
def test_a_label_is_found_in_a_reply_that_came_in_chunks(chunks):
    assert channels_of(span({"gen_ai.completion": json.dumps([{"role": "assistant", "content": chunks}])})) == {
        "answer"
    }
