"""The words that model APIs and frameworks use inside messages, in lower case and without `_` or `-`.

They cover OpenAI's two APIs, Anthropic, Gemini, Bedrock, LangChain, LlamaIndex, Vercel, Genkit and GenAI itself.
"""

from functools import lru_cache
from typing import Literal, TypeVar

from kbench_otel.channels.conventions import Speaker

Kind = Literal["text", "reasoning", "call", "result", "document"]
T = TypeVar("T")


@lru_cache(maxsize=4096)
def plain(word: object) -> str:
    """So that `tool_call`, `tool-call` and `toolCall` are one word."""
    return str(word)[-40:].rpartition(".")[2].lower().replace("_", "").replace("-", "")


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _table(groups: dict[T, str]) -> dict[str, T]:
    return {word: meaning for meaning, words in groups.items() for word in words.split()}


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
    }
)
"""By a part's type."""

HOSTED_TOOLS: dict[str, Kind] = _table(
    {"document": "filesearchcall websearchcall", "result": "mcpcall codeinterpretercall"}
)
"""Parts that hold both a call that the model's vendor ran and its outcome, which is of this kind."""

KINDS_BY_KEY: dict[str, Kind] = _table(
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

BLOCK_TYPES = {"tool_kwargs": "tool_call", "content": "thinking"}
"""By a key of one of LlamaIndex's blocks."""

CONTENT_KEYS = _words("content contents parts blocks text refusal transcript parsed messagecontent")
"""The keys of a message that hold what was said."""

ENVELOPE_KEYS = _words("message delta kwargs data additionalkwargs audio completion prompt")
"""The keys of a message that hold more of the message."""

MESSAGE_KEYS = CONTENT_KEYS | ENVELOPE_KEYS | frozenset(KINDS_BY_KEY)

SPEAKERS_BY_KEY: dict[str, Speaker] = _table(
    {
        "system": "system instructions systeminstruction systemprompt preamble chathistory history",
        "assistant": "choices generations candidates",
    }
)
"""By a key of a request or a response, outside any message."""

EARLIER_KEYS = _words("request automatic_function_calling_history")
"""Keys of a response, as they are written, that hold what led up to it."""

RESULT_ENVELOPE = _words("type role id tool_call_id tool_use_id")
"""Keys, as they are written, that stand beside what a tool returned."""

QUESTION_KEYS = _words("input inputs args kwargs prompt question query task message userinput usermsg")
ANSWER_KEYS = _words("output outputs answer result response finaloutput finalanswer")
PROMPT_KEYS = _words("prompt prompts input inputs contents")
"""Keys under which a bare string is what an agent was asked, what it answered, or a model's prompt."""

FINISHING_TOOLS = _words("finalanswer finalanswertool finalresult submitfinalanswer setmodelresponse submit finish")
"""Tools whose call is the framework's way to answer."""
