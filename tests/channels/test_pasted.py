import json
import random

import pytest

from kbench_otel.channels import passages
from tests.channels.marked import X, channels_of, span

RULE = "-" * 21
DOCUMENT = "Guest file 12\nName: Tamsin Exampleton\nHome: {}\n\nShe has stayed twice."

TEMPLATES = [
    "Answer the question from this context alone:\n{d}\n\nQuestion: {q}",
    "You answer questions about guests. Keep it short.\nQuestion: {q} \nContext: {d} \nAnswer:",
    "Use these pieces of context for the question at the end.\n\n{d}\n\nQuestion: {q}\nHelpful Answer:",
    f"Context information is below.\n{RULE}\n{{d}}\n{RULE}\nGiven only that, answer the query.\nQuery: {{q}}\nAnswer: ",
    f"The original query is as follows: {{q}}\nRefine the answer with the context below.\n{RULE}\n{{d}}\n{RULE}\n",
    f"{{q}}\n\nContext information is below, between rules.\n\n{RULE}\n{{d}}\n{RULE}\n\nGiven the context, reply.",
    f"Background follows.\n{RULE}\n{{d}}\n{RULE}\nNow reply to this: {{q}}",
    'Use the articles below to answer.\n\nSection:\n"""\n{d}\n"""\n\nQuestion: {q}',
    "{q}\n\nSources:\nguests.pdf: {d}",
    "{q}\n\nAnswer using the following information:\n{d}",
    "Using this data: {d}. Respond to this prompt: {q}",
    "User's question is: {q}\n\nContext is: {d}",
    "Context: {d} Question: {q}",
    "### Context\n{d}\n\n### Question\n{q}",
    "**Retrieved passages:**\n{d}\n\n**User question:**\n{q}",
    "CONTEXT\r\n{d}\r\n\r\nQUESTION\r\n{q}",
    "=== Search results ===\n{d}\n\nUser query: {q}",
    "[Documents]\n{d}\n[Question]\n{q}",
    "Relevant memories:\n- {d}\n\nUser: {q}",
    "Customer profile:\n{d}\n\nCustomer message: {q}",
    "Document 1:\n{d}\n\nDocument 2:\nQuestion: Is there a pool?\nAnswer: No.\n\nQuestion: {q}",
    "Question: {q}\n\nContext:\nQuestion: Who is she?\n{d}",
    "Answer from this context:\n\n{d}\n\n---\n\nAnswer the question based on the above context: {q}",
    "{d}\n\nQ: {q}\nUse the text above.",
    "{d}\n\nQuery: {q}",
    "<retrieved_chunks>{d}</retrieved_chunks>\n<user_query>{q}</user_query>",
    '<doc id="1">{d}</doc>\n{q}',
    "{q}\n<memories>\n{d}\n</memories>",
    '{{"question": "{q}", "context": ["{d}"]}}',
    "Kontext:\n{d}\n\nFrage: {q}",
    "Contexto: {d}\nPregunta: {q}",
    "已知信息：{d}\n问题：{q}",
    "【用户问题】\n{q}\n【上下文】\n{d}",
    "{d}\n\n질문: {q}",
    f"The context is below.\n{RULE}\n{{d}}\n{RULE}\nWith that context and nothing else, answer the question: {{q}}",
    "Context:\nA pool.\nQuestion: Is there a pool?\nAnswer: Yes.\n\nContext:\n{d}\nQuestion: {q}\nAnswer:",
    "Current task: {q}\n\nFurther information: {d}",
    "Context:\n{d}\nTask: {q}",
    "Guest context:\n{d}\n\nStaff query: {q}",
    "[Hotel information]\n{d}\n\n[Guest message]\n{q}",
    "{q}\n\nRelevant information:\n{d}",
    "Question: {q}\nTool result: {d}",
    "<user_query>{q}</user_query>\n<file_contents>{d}</file_contents>",
    "Chat history:\n{d}\n\nQuestion:\n{q}\n\nStandalone question:",
]
UNMARKED_QUESTION = [
    "Context:\n{d}\n\n{q}",
    "Use these notes: {d}\n\n{q}",
    "Answer based only on the context below.\n\n{d}\n\n{q}",
    "{d}\n\nAnswer from the passages above. {q}",
    "Here are some relevant documents:\n{d}\n\n{q}",
    "Sources:\nQ: Who is she?\n{d}\n\n{q}",
    "Use the following context to answer the question:\n{d}\n\n{q}",
    "Context:\nTicket 4\nTask: close it\n{d}\n\n{q}",
    "### Task:\nAnswer from the notes below.\n{d}\n### Context\nNone",
    "Question: {q}\nAnswer from the text below.\n{d}",
    "Here is the knowledge base:\n{d}\n\n{q}",
    "<past_conversations>\n{d}\n</past_conversations>\n{q}",
    "Claim: {q}\nEvidence: {d}\nAnswer:",
    f"{{q}}\n以下是上下文\n{RULE}\n{{d}}\n{RULE}",
]
TYPED = [
    "Hi, I have moved to {}.",
    "Here are my details:\nName: Tamsin\nAddress: {}",
    "Please update the following information:\n{}",
    "Please use this information: {}",
    "Use this address: {}",
    "Context: I moved last month, to {}. Can you update it?",
    "For context: my address is {}",
    "Quick question: can you deliver to {}?",
    "Question: can you deliver to {}?",
    "I live at {}.\nMy question: can you deliver?",
    "Address: {}\nNotes: leave it at the door",
    "Customer: Tamsin\nAddress: {}\nNotes: none",
    "Thanks,\nTamsin\n-----\n{}\n-----",
    "It fails:\n```\nsave('{}')\n```\nWhy?",
    "Please answer using the information I gave you: {}",
    "Why is the information above wrong? It is {}",
    "You are a useless bot. It is {}",
    "Please reply to this address: {}",
    "I sent the documents yesterday. Documents to: {}",
    "HELP\nI am at {}",
    "I am at {}. The documents are below.",
    "Attached are the documents:\na bill for {}",
    "See the attached documents.\n---\nTamsin\n{}",
    "Search for a dentist near:\n{}",
    "Some context: I moved to {}.\nMy question: do I need a new card?",
    "Task: change the address\nNew data: {}",
    "Order history:\na lamp, to {}",
    "Account data: {}\nPlease reply:",
    "地址：{}\n有个问题：能送吗？",
]


def message(text):
    return span({"gen_ai.prompt": json.dumps([{"role": "user", "content": text}])})


@pytest.mark.parametrize("template", TEMPLATES + UNMARKED_QUESTION)
def test_a_document_in_a_template_is_not_the_users(template):
    text = template.format(d=DOCUMENT.format(X), q="Where does she live?")
    for record in (message(text), span({"gen_ai.prompt": f"System: Be brief.\nHuman: {text}"})):
        assert channels_of(record) in ({"retrieval"}, {"context"})


@pytest.mark.parametrize("template", TEMPLATES)
def test_the_question_in_a_template_is_the_users(template):
    assert channels_of(message(template.format(d=DOCUMENT.format("none"), q=f"I have moved to {X}."))) == {"user_input"}


@pytest.mark.parametrize("text", TYPED)
def test_what_people_type_is_no_template(text):
    assert channels_of(message(text.format(X))) == {"user_input"}


@pytest.mark.parametrize(
    ("text", "channel"),
    [
        (f"Context:\n{X}\n\nQuestion: Who?", "retrieval"),
        (f"The context is below.\n{RULE}\n{X}\n{RULE}\nWho?", "retrieval"),
        (f"Context:\nNone.\n\nWho is {X}?", "context"),
        (f"Context:\nNone.\n\nChat history:\nUser: {X}\nAI: Oh\n\nQuestion: Who?", "context"),
        (f"Chat history:\nUser: Hi\nAI: Oh\n\nContext:\n{X}\n\nQuestion: Who?", "retrieval"),
        (f"Chat history:\n{X}\n\nQuestion: Who?", "context"),
    ],
)
def test_it_is_a_document_only_where_the_question_cannot_be_in_it(text, channel):
    assert channels_of(message(text)) == {channel}


def test_a_message_that_is_all_template_starts_a_turn():
    turns = [("user", X), ("assistant", "Oh"), ("user", "Context:\nNone.\n\nWho?")]
    prompt = json.dumps([{"role": role, "content": content} for role, content in turns])
    assert channels_of(span({"gen_ai.prompt": prompt})) == {"context"}


@pytest.mark.parametrize("seed", range(50))
def test_no_word_of_a_message_is_lost_or_told_twice(seed):
    chance = random.Random(seed)
    lines = [line for each in TEMPLATES + TYPED if "<" not in each for line in each.splitlines()]
    text = "\n".join(chance.choices(lines, k=12))
    told = [each.value for each in passages(message(text)) if each.channel != "other"]
    assert "".join("".join(told).split()) == "".join(text.split())
