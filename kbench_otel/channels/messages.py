"""Find the messages in a JSON-like value, whoever's format they are in, and take them apart.

Formats are told by their words, which cover OpenAI's two APIs, Anthropic, Gemini, Bedrock, LangChain, LlamaIndex,
Vercel, Genkit and GenAI itself. The tables have them in lower case, without `_` or `-`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple, TypeVar

from kbench_otel.channels.conventions import Speaker, first_of
from kbench_otel.channels.outline import is_list, parsed
from kbench_otel.record import Attributes, Value

Kind = Literal["text", "reasoning", "call", "result", "document", "summary", "history"]
_Meaning = TypeVar("_Meaning")


def words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _table(groups: dict[_Meaning, str]) -> dict[str, _Meaning]:
    return {word: meaning for meaning, listed in groups.items() for word in listed.split()}


SPEAKERS: dict[str, Speaker] = _table(
    {
        "system": "system developer systemmessage",
        "user": "user human humanmessage",
        "assistant": "assistant ai model chatbot aimessage aimessagechunk toolcall thinking reasoning",
        "tool": "tool function ipython toolresponse toolmessage functionmessage",
    }
)
"""By a message's role."""

KINDS_BY_TYPE: dict[str, Kind] = _table(
    {
        "reasoning": "reasoning thinking reasoningtext summarytext reasoningcontent reasoningdelta thinkingdelta",
        "call": "toolcall tooluse functioncall servertoolcall servertooluse mcptooluse customtoolcall toolcallchunk"
        " invalidtoolcall builtintoolcall computercall localshellcall shellcall toolcallrequest"
        " searchtoolcall",
        "result": "toolresult toolcallresponse functioncalloutput functionresponse servertoolcallresponse toolreturn"
        " servertoolresult mcptoolresult customtoolcalloutput builtintoolreturn computercalloutput shellcalloutput"
        " localshellcalloutput codeexecutiontoolresult bashcodeexecutiontoolresult toolcallresult",
        "document": "document searchresult websearchresult websearchtoolresult webfetchtoolresult searchtoolresult",
        "summary": "compaction compactiondelta",
    }
)
"""By a part's type."""

HOSTED_TOOLS: dict[str, Kind] = _table(
    {"document": "filesearchcall websearchcall", "result": "mcpcall codeinterpretercall"}
)
"""Parts that hold both a call that the model's vendor ran and its outcome, which is of this kind."""

_KINDS_BY_KEY: dict[str, Kind] = _table(
    {
        "reasoning": "reasoning reasoningcontent reasoningdetails reasoningtext thinking thinkingblocks thought"
        " toolplan",
        "call": "toolcalls toolcall functioncall tooluse invalidtoolcalls toolcallchunks executablecode"
        " functioncallargumentsjson toolrequest",
        "result": "toolresult toolresponse toolcallresult functionresponse codeexecutionresult",
        "document": "groundingmetadata",
    }
)
"""By a key of a message or a part."""

_BLOCK_TYPES = {"tool_kwargs": "tool_call", "content": "thinking"}
"""By a key of one of LlamaIndex's blocks."""

_CONTENT_KEYS = words(
    "content contents parts blocks text refusal transcript parsed messagecontent logprobs logprobsresult"
)
"""The keys of a message that hold what was said."""

_ENVELOPE_KEYS = words("message delta kwargs data additionalkwargs audio completion prompt")
"""The keys of a message that hold more of the message."""

MESSAGE_KEYS = _CONTENT_KEYS | _ENVELOPE_KEYS | frozenset(_KINDS_BY_KEY)

SPEAKERS_BY_KEY: dict[str, Speaker] = _table(
    {
        "system": "system instructions systeminstruction systemprompt preamble",
        "assistant": "choices generations candidates",
    }
)
"""By a key of a request or a response, outside any message."""

_HISTORY_KEYS = words("chathistory history")
_EARLIER_KEYS = words("request automatic_function_calling_history")
"""Keys of a response, as they are written, that hold what led up to it."""

RESULT_ENVELOPE = words("type role id tool_call_id tool_use_id")
"""Keys, as they are written, that stand beside what a tool returned."""

QUESTION_KEYS = words("input inputs args kwargs prompt question query task message userinput usermsg")
ANSWER_KEYS = words("output outputs answer result response finaloutput finalanswer")
PROMPT_KEYS = words("prompt prompts input inputs contents")
"""Keys under which a bare string is what an agent was asked, what it answered, or a model's prompt."""

FINISHING_TOOLS = words(
    "finalanswer finalanswertool finaloutput finalresult submitfinalanswer setmodelresponse submit finish"
)
"""Tools whose call is the framework's way to answer."""

MAX_DEPTH = 24
_OUTCOME_KEYS = ("results", "output", "outputs", "error")
_TOOL_KEYS = ("name", "toolName", "tool_name", "tool.name")
_ARGUMENT_KEYS = words("arguments args toolarguments")
_CALL_KEYS = ("tool_call_id", "call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
_DOCUMENT_KEYS = ("id", "id_", "file_id", "doc_id", "db.query.result.id", "source", "url", "filename")

_HOLDERS = ("function", "tool_call", "document", "node", "kwargs", "data", "metadata")


class Part(NamedTuple):
    speaker: Speaker
    kind: Kind
    value: Value
    name: str | None = None
    """Of the tool, or the id of the document."""
    opens: bool = False
    """Whether it is the first part of its message."""


def parts_in(value: Value, depth: int = 0) -> Iterator[Part]:
    """The parts of all messages in a request, a response or a graph's state. What is in no message is passed over."""
    if depth > MAX_DEPTH:
        return
    if isinstance(value, str):
        value = _structure_in(value)
    if is_list(value):
        if len(value) == 2 and isinstance(value[0], str) and (speaker := SPEAKERS.get(value[0])):
            yield from opening(parts_of(value[1], speaker, depth + 1))
        else:
            for item in value:
                yield from parts_in(item, depth + 1)
    elif isinstance(value, Mapping):
        if speaker := _speaker_of(value):
            yield from opening(_message(value, speaker, depth))
        elif typed := list(_typed(value, "assistant")):
            yield from typed
        else:
            yield from _under_keys(value, depth + 1)


def parts_of(value: Value, speaker: Speaker, depth: int = 0) -> Iterator[Part]:
    """The parts of a value that is known to come from `speaker`, unless it names another."""
    if isinstance(value, Mapping) and depth <= MAX_DEPTH:
        named = _speaker_of(value)
        yield from opening(_message(value, named, depth)) if named else _message(value, speaker, depth)
    elif is_list(value) and depth <= MAX_DEPTH and not all(isinstance(item, str) for item in value):
        for item in value:
            yield from parts_of(item, speaker, depth + 1)
    elif isinstance(value, str) and value.startswith('[{"') and _are_blocks(blocks := parsed(value)):
        yield from parts_of(blocks, speaker, depth + 1)
    elif isinstance(value, str) and value.startswith('{"reasoningContent"') and (block := parsed(value)) is not value:
        yield from parts_of(block, speaker, depth + 1)
    elif value:
        yield Part(speaker, "result" if speaker == "tool" else "text", value)


def parts_as(kind: Kind, value: Value, speaker: Speaker = "assistant") -> Iterator[Part]:
    """One part for each call, result or document in the value."""
    if kind != "reasoning":
        value = parsed(value)
    if kind == "document" and isinstance(value, Mapping):
        value = value.get("documents") or value.get("nodes") or value
    for item in value if is_list(value) and kind != "reasoning" else [value]:
        if item:
            yield Part(speaker, kind, item, _name_in(item, _DOCUMENT_KEYS if kind == "document" else _TOOL_KEYS))


def opening(parts: Iterator[Part]) -> Iterator[Part]:
    """The parts of one message, with the first marked."""
    for speaker, kind, value, name, _ in islice(parts, 1):
        yield Part(speaker, kind, value, name, opens=True)
    yield from parts


def with_tool_names(parts: Iterable[Part]) -> Iterator[Part]:
    """Most formats name the tool in the call alone, and give its result the call's id."""
    tools: dict[str | None, str | None] = {}
    for part in parts:
        if part.kind == "call":
            tools[_name_in(part.value, _CALL_KEYS)] = part.name
        is_nameless = part.kind == "result" and not part.name
        yield part._replace(name=tools.get(_name_in(part.value, _CALL_KEYS))) if is_nameless else part


@lru_cache(maxsize=4096)
def plain(word: object) -> str:
    """So that `tool_call`, `tool-call` and `toolCall` are one word."""
    return str(word)[-40:].rpartition(".")[2].lower().replace("_", "").replace("-", "")


def _under_keys(node: Attributes, depth: int) -> Iterator[Part]:
    if not _EARLIER_KEYS.isdisjoint(node):
        node = {key: node[key] for key in sorted(node, key=lambda key: key not in _EARLIER_KEYS)}
    for key, value in node.items():
        speaker = SPEAKERS_BY_KEY.get(plain(key))
        if not value or isinstance(value, int | float):
            continue
        if plain(key) in _HISTORY_KEYS:
            yield Part("system", "history", value)
        elif speaker == "system":
            yield Part(speaker, "text", value)
        else:
            yield from parts_of(value, speaker, depth) if speaker else parts_in(value, depth)


def _message(node: Attributes, speaker: Speaker, depth: int) -> Iterator[Part]:
    if typed := list(_typed(node, speaker)):
        yield from typed
        return
    if speaker == "tool" and not _are_results(node.get("parts") or node.get("content")):
        yield from parts_as("result", node, speaker)
        return
    fields = {plain(key): child for key, child in node.items()}
    if "message" in fields:
        fields.pop("text", None)  # LangChain puts a copy of the message's text beside it.
    if known := [key for key in fields if key in MESSAGE_KEYS]:
        for key in known:
            yield from _field(key, fields[key], speaker, depth + 1)
    elif not fields.keys().isdisjoint(("name", "toolname")) and not fields.keys().isdisjoint(_ARGUMENT_KEYS):
        yield from parts_as("call", node, speaker)
    elif not _speaker_of(node) and fields.keys() - {"type", "index", "finishreason"}:
        yield Part(speaker, "text", node)


def _field(key: str, value: Value, speaker: Speaker, depth: int) -> Iterator[Part]:
    if kind := _KINDS_BY_KEY.get(key):
        return parts_as(kind, value, speaker)
    if key == "blocks" and is_list(value):
        value = list(map(_with_type, value))
    return parts_of(parsed(value) if key in _ENVELOPE_KEYS else value, speaker, depth)


def _typed(node: Attributes, speaker: Speaker) -> Iterator[Part]:
    """The parts of a node that says what it is."""
    label = plain(first_of(node, ("type", "part_kind", "block_type", "role", "__class__")) or "")
    if isinstance(hosted := node.get("server_tool_call"), Mapping) and any(map(hosted.get, _OUTCOME_KEYS)):
        node, label = hosted, f"{plain(str(hosted.get('type')))}call"
        label = label if label in HOSTED_TOOLS else "mcpcall"
    if isinstance(outcome := node.get("server_tool_call_response"), Mapping) and _is_search(outcome):
        yield from parts_as("document", next(filter(None, map(outcome.get, _OUTCOME_KEYS)), outcome), speaker)
    elif kind := HOSTED_TOOLS.get(label):
        call = {key: child for key, child in node.items() if key not in _OUTCOME_KEYS}
        yield Part(speaker, "call", call, first_of(node, ("name", "type")))
        for key in _OUTCOME_KEYS:
            yield from parts_as(kind, node.get(key), speaker)
    elif kind := KINDS_BY_TYPE.get(label):
        yield from parts_as(kind, node, speaker)
    elif node.get("thought") is True:
        yield Part(speaker, "reasoning", node)
    elif "page_content" in node or ("node" in node and "score" in node):
        yield from parts_as("document", node, speaker)


def _is_search(outcome: Attributes) -> bool:
    label = plain(str(outcome.get("type")))
    return "document" in (HOSTED_TOOLS.get(f"{label}call"), KINDS_BY_TYPE.get(label))


# What the shape of a value says about it, where no convention does.


def _structure_in(text: str) -> Value:
    """Messages are often serialised once more, cut short, or printed. What ends in "..." is only a preview."""
    if not text.startswith(("{", "[")) and "(" not in text[:40]:
        return None
    if not isinstance(inside := parsed(text), str):
        return inside
    return None if text.endswith("...") else unprinted(text)


def _speaker_of(node: Attributes) -> Speaker | None:
    label = node.get("role") or node.get("__class__")
    if "lc" in node and is_list(path := node.get("id")) and path:
        label = path[-1]
    elif label == "system" and "finish_reason" in node:  # So Gemini CLI marks what its model put out.
        label = "assistant"
    elif label is None and ("content" in node or "data" in node):
        if node.get("type") in ("human", "ai", "system", "tool"):
            label = node["type"]
        elif "finish_reason" in node:
            label = "assistant"
    elif label is None and "text" in node and ("toolCalls" in node or "reasoningText" in node):
        label = "assistant"
    return SPEAKERS.get(plain(label)) if isinstance(label, str) else None


def _with_type(block: Value) -> Value:
    """LlamaIndex leaves out the type of a block, so its keys have to tell."""
    if isinstance(block, Mapping):
        return next(({"block_type": label, **block} for key, label in _BLOCK_TYPES.items() if key in block), block)
    return block


def _are_blocks(value: Value) -> bool:
    """Whether a message's JSON text is a list of parts, and not just what a model chose to write."""
    for item in value if is_list(value) else ():
        if isinstance(item, Mapping):
            label = plain(str(next(iter(item)) if len(item) == 1 else item.get("type")))
            if label.endswith("text") or (KINDS_BY_TYPE.get(label) not in (None, "document")):
                return True
    return False


def _are_results(value: Value) -> bool:
    """Whether a tool's message is made of parts, each from a call of its own."""
    labels = [plain(str(item.get("type"))) for item in value if isinstance(item, Mapping)] if is_list(value) else []
    return bool(labels) and all(KINDS_BY_TYPE.get(label) == "result" for label in labels)


def _name_in(item: Value, keys: Sequence[str], depth: int = 0) -> str | None:
    if not isinstance(item, Mapping) or depth > 2:
        return None
    inner = (item[key] for key in _HOLDERS if key in item)
    return first_of(item, keys) or next(filter(None, (_name_in(child, keys, depth + 1) for child in inner)), None)


# Structures that are not valid JSON: JSON that was cut short, and objects as Python prints them.


_LONGEST_PRINTED = 200_000
"""This reader is slow, so longer text is left as it is."""

_OPENING = re.compile(r"""\[*(?:\{\s*["']|[A-Z]\w*\(\s*\w+=)""")
_TOKEN = re.compile(
    r"""\s*(?:
      (?:<[\w.]+:\ )?(?P<quote>["'])(?P<string>(?:[^"'\\]+|\\.?|(?!(?P=quote))["'])*)(?P=quote)?>?
    | (?P<key>\w+)=
    | (?P<opens>[\[{(]|[A-Z]\w*\((?=\s*\w+=))
    | (?P<closes>[\]})])
    | (?P<separator>[,:])
    | (?P<word><[^<>]*>|[\w.+-]+(?:\([^()]*\))?)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_CONSTANTS = {"None": None, "null": None, "True": True, "true": True, "False": False, "false": False}


@dataclass(repr=False)
class _Open:
    """A container that has not been closed yet. A mapping's keys and values alternate."""

    opener: str
    items: list[Value] = field(default_factory=list)

    def closed(self) -> Value:
        if self.opener in ("[", "("):
            return self.items
        keys, values = self.items[::2], self.items[1::2]
        pairs = {key if isinstance(key, str) else "": value for key, value in zip(keys, values, strict=False)}
        if self.opener == "{":
            return pairs
        return {"__class__": self.opener[:-1], **{key.lstrip("_"): value for key, value in pairs.items()}}


def unprinted(text: str) -> Value:
    """The structure as far as it goes, with an object as a mapping that has a `__class__`. None if it is not one."""
    if len(text) > _LONGEST_PRINTED or not _OPENING.match(text):
        return None
    stack, position, after_value = [_Open("[")], 0, False
    while token := _TOKEN.match(text, position):
        position, kind = token.end(), token.lastgroup
        if after_value and (len(stack) == 1 or kind not in ("closes", "separator")):
            return None  # Prose, which only starts like a structure.
        after_value = kind in ("string", "word", "closes")
        if kind == "opens":
            stack.append(_Open(token[kind]))
        elif kind == "closes":
            _close(stack)
        elif kind == "string":
            stack[-1].items.append(_ESCAPE.sub(_unescaped, token[kind]))
        elif kind in ("key", "word"):
            stack[-1].items.append(_CONSTANTS.get(token[kind], token[kind]))
    while len(stack) > 1:
        _close(stack)
    return None if text[position:].strip() else stack[0].items[0]


def _close(stack: list[_Open]) -> None:
    value = stack.pop().closed()
    stack[-1].items.append(value)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else _CONTROLS.get(escape[3], escape[3])
