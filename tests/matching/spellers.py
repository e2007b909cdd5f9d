"""A text as the providers' tokens and the transcribers' words, in the shapes of their SDKs."""

import json

from openai.types.chat import ChatCompletionTokenLogprob


def text_of(data):
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in data)


def tokens_of(rng, text):
    data, tokens = text.encode(), []
    while data:
        size = rng.randrange(1, 5)
        tokens, data = [*tokens, data[:size]], data[size:]
    return tokens


def scored(token):
    def one(data):
        return {"token": text_of(data), "logprob": -0.25, "bytes": list(data)}

    return {**one(token), "top_logprobs": [one(token), one(b'"}]'), one(b"\\"), one(token.upper())]}


def chat(tokens):
    return {"choices": [{"message": {"role": "assistant"}, "logprobs": {"content": [*map(scored, tokens)]}}]}


def chat_chunks(tokens):
    return "".join(
        f"data: {json.dumps({'choices': [{'logprobs': {'content': [scored(each)]}}]})}\n\n" for each in tokens
    )


def responses(tokens):
    return {"output": [{"type": "message", "content": [{"type": "output_text", "logprobs": [*map(scored, tokens)]}]}]}


def completions(tokens):
    texts = [*map(text_of, tokens)]
    others = [{text: -0.25, "}": -3.5, text.upper(): -4e-05} for text in texts]
    return {
        "choices": [{"logprobs": {"tokens": texts, "token_logprobs": [-0.25] * len(texts), "top_logprobs": others}}]
    }


def gemini(tokens):
    chosen = [{"token": text_of(each), "tokenId": 7000 + each[0], "logProbability": -0.25} for each in tokens]
    others = [{"candidates": [each, {**each, "token": "]"}]} for each in chosen]
    return {"candidates": [{"logprobsResult": {"topCandidates": others, "chosenCandidates": chosen}}]}


TOKENS = {
    "chat": chat,
    "sorted keys": lambda tokens: json.dumps(chat(tokens), sort_keys=True, indent=2),
    "chunks": chat_chunks,
    "repr": lambda tokens: repr([ChatCompletionTokenLogprob(**scored(each)) for each in tokens]),
    "two answers": lambda tokens: {"choices": chat(tokens[:-1])["choices"] + chat([b"No", b"."])["choices"]},
    "responses": responses,
    "completions": completions,
    "Gemini": gemini,
}


def timed(words, key, lead="", **more):
    return [{key: lead + word, "start": at / 2, "end": at / 2 + 0.4, **more} for at, word in enumerate(words)]


def whisper(words):
    segment = {"id": 0, "start": 0.0, "text": " ".join(words), "tokens": [7000 + ord(word[0]) for word in words]}
    return {"segments": [{**segment, "words": timed(words, "word", " ", probability=0.9)}]}


def deepgram(words):
    each = [{**word, "word": word["word"].lower(), "punctuated_word": word["word"]} for word in timed(words, "word")]
    return {"results": {"channels": [{"alternatives": [{"confidence": 0.9, "words": each}]}]}}


def eleven_labs(words):
    spaced = timed([part for word in words for part in (word, " ")], "text", logprob=-0.25)
    return {"words": [{**word, "characters": timed(word["text"], "text")} for word in spaced]}


WORDS = {
    "OpenAI": lambda words: {"words": timed(words, "word")},
    "Whisper": whisper,
    "Deepgram": deepgram,
    "AssemblyAI": lambda words: {"utterances": [{"start": 0, "words": timed(words, "text", confidence=0.9)}]},
    "ElevenLabs": eleven_labs,
    "Google": lambda words: {"words": [{"startTime": "1.100s", "word": word} for word in words]},
    "Amazon": lambda words: {
        "items": [{"start_time": "0.5", "alternatives": [{"confidence": "0.9", "content": word}]} for word in words]
    },
}


def forms(value):
    """Parsed, as JSON, and as JSON inside JSON."""
    text = value if isinstance(value, str) else json.dumps(value)
    return [value, text, json.dumps([{"role": "tool", "content": text}])]
