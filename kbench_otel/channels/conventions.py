"""What the attributes and events of each convention mean: one table for each, with no code.

Real spans mix conventions, so the tables are merged at the end, and read together. To add one, write its table and put
it in `_ALL`.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

from kbench_otel.record import Attributes

Role = Literal["tool", "retriever", "model", "agent", "wrapper"]
"""What a span stands for. Where two conventions describe one span, the role named first here wins."""

Slot = Literal["instructions", "input", "output", "text", "reasoning", "calls", "documents"]
"""What an attribute holds. `input` and `output` take their meaning from the role; `text` is output with no messages."""

Speaker = Literal["system", "user", "assistant", "tool", "template"]
"""Who a message is from. `template` is a prompt in one string, which may hold them all."""


@dataclass(frozen=True, kw_only=True)
class _Convention:
    roles: Mapping[str, Mapping[str, Role]] = field(default_factory=dict)
    """For each attribute that declares the role, what its values (in lower case) mean."""
    overrules: bool = False
    """Whether the role that it declares stands, though the span also goes by another convention."""
    role_endings: Mapping[str, Mapping[str, Role]] = field(default_factory=dict)
    """For each attribute that holds a class's name, what the end of that name means."""
    implied_roles: Mapping[str, Role] = field(default_factory=dict)
    """Attributes that give the role away when none is declared."""
    slots: Mapping[str, Slot] = field(default_factory=dict)
    """By attribute. A key also covers its flattened form, `<key>.0.<more>`."""
    events: Mapping[str, tuple[Slot, Speaker | None]] = field(default_factory=dict)
    """Span events and log records that are content as a whole, by name."""
    tool_names: tuple[str, ...] = ()
    model_names: tuple[str, ...] = ()
    output_tokens: tuple[str, ...] = ()


# OpenTelemetry's own: message attributes (current), and one event for each message or prompt (older).
_GENAI = _Convention(
    roles={
        "gen_ai.operation.name": {
            "chat": "model",
            "chat.completions": "model",
            "chat.streaming_completions": "model",
            "generate_content": "model",
            "text_completion": "model",
            "execute_tool": "tool",
            "retrieval": "retriever",
            "invoke_agent": "agent",
            "invoke_workflow": "agent",
            "agent_step": "wrapper",
            "create_agent": "wrapper",
            "plan": "wrapper",
        },
        "mcp.method.name": {"tools/call": "tool", "resources/read": "retriever"},
    },
    implied_roles={
        "gen_ai.tool.call.arguments": "tool",
        "gen_ai.tool.call.result": "tool",
        "gen_ai.tool.name": "tool",
        "gen_ai.retrieval.documents": "retriever",
        "gen_ai.system_instructions": "model",
        "gen_ai.input.messages": "model",
        "gen_ai.output.messages": "model",
        "gen_ai.prompt": "model",
        "gen_ai.completion": "model",
        "gen_ai.response.finish_reasons": "model",
    },
    slots={
        "gen_ai.system_instructions": "instructions",
        "gen_ai.tool.definitions": "instructions",
        "gen_ai.input.messages": "input",
        "gen_ai.output.messages": "output",
        "gen_ai.prompt": "input",
        "gen_ai.completion": "output",
        "gen_ai.tool.call.arguments": "input",
        "gen_ai.tool.call.result": "output",
        "gen_ai.retrieval.documents": "documents",
    },
    events={
        "gen_ai.system.message": ("input", "system"),
        "gen_ai.developer.message": ("input", "system"),
        "gen_ai.user.message": ("input", "user"),
        "gen_ai.assistant.message": ("input", "assistant"),
        "gen_ai.tool.message": ("input", "tool"),
        "gen_ai.choice": ("output", "assistant"),
    },
    tool_names=("gen_ai.tool.name",),
    model_names=("gen_ai.response.model", "gen_ai.request.model"),
    output_tokens=("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
)

# The raw request and response are in `input.value` and `output.value`, and the messages are flattened.
_OPENINFERENCE = _Convention(
    roles={
        "openinference.span.kind": {
            "llm": "model",
            "tool": "tool",
            "retriever": "retriever",
            "agent": "agent",
            "chain": "wrapper",
            "evaluator": "wrapper",
            "guardrail": "wrapper",
            "prompt": "wrapper",
        }
    },
    # A full span loses attributes, and the declared kind may be among them.
    implied_roles={
        "tool.name": "tool",
        "retrieval.documents": "retriever",
        "llm.input_messages": "model",
        "llm.output_messages": "model",
    },
    slots={
        "input.value": "input",
        "output.value": "output",
        "llm.input_messages": "input",
        "llm.output_messages": "output",
        "llm.prompts": "input",
        "llm.choices": "output",
        "llm.function_call": "calls",
        "tool_call.function.arguments": "input",
        "llm.tools": "instructions",
        "retrieval.documents": "documents",
        "reranker.input_documents": "documents",
        "reranker.output_documents": "documents",
    },
    tool_names=("tool.name",),
    model_names=("llm.model_name",),
    output_tokens=("llm.token_count.completion",),
)

# What Traceloop adds to GenAI. Its `gen_ai.prompt.0.content` is the flattened form of a GenAI key.
_OPENLLMETRY = _Convention(
    roles={
        "traceloop.span.kind": {"tool": "tool", "agent": "agent", "workflow": "agent", "task": "wrapper"},
        "llm.request.type": {"chat": "model", "completion": "model"},
        "gen_ai.operation.name": {"vector_db_retrieve": "retriever", "execute_task": "wrapper"},
    },
    slots={
        "traceloop.entity.input": "input",
        "traceloop.entity.output": "output",
        "gen_ai.task.input": "input",
        "gen_ai.task.output": "output",
        "llm.completions": "output",
        "llm.request.functions": "instructions",
    },
    events=dict.fromkeys(("db.query.result", "db.search.result", "db.pinecone.query.result"), ("documents", None)),
    tool_names=("traceloop.entity.name",),
)

# `ai.result.*` is what the AI SDK's early versions called `ai.response.*`.
_VERCEL = _Convention(
    roles={
        "ai.operationId": {
            "ai.generatetext.dogenerate": "model",
            "ai.generateobject.dogenerate": "model",
            "ai.streamtext.dostream": "model",
            "ai.streamobject.dostream": "model",
            "ai.generatetext": "agent",
            "ai.generateobject": "agent",
            "ai.streamtext": "agent",
            "ai.streamobject": "agent",
            "ai.toolcall": "tool",
        }
    },
    implied_roles={
        "ai.toolCall.name": "tool",
        "ai.toolCall.args": "tool",
        "ai.toolCall.result": "tool",
        "ai.prompt.messages": "model",
        "ai.response.text": "model",
        "ai.response.object": "model",
        "ai.response.reasoning": "model",
        "ai.response.toolCalls": "model",
    },
    slots={
        "ai.prompt": "input",
        "ai.prompt.messages": "input",
        "ai.prompt.tools": "instructions",
        "ai.response.reasoning": "reasoning",
        "ai.response.text": "text",
        "ai.response.object": "text",
        "ai.response.toolCalls": "calls",
        "ai.result.text": "text",
        "ai.result.object": "text",
        "ai.result.toolCalls": "calls",
        "ai.toolCall.args": "input",
        "ai.toolCall.input": "input",
        "ai.toolCall.result": "output",
        "ai.toolCall.output": "output",
    },
    tool_names=("ai.toolCall.name",),
    model_names=("ai.response.model", "ai.model.id"),
    output_tokens=("ai.usage.outputTokens", "ai.usage.completionTokens"),
)


# Frameworks and back ends with a few attributes of their own.


_PYDANTIC_AI = _Convention(
    slots={
        "pydantic_ai.all_messages": "output",
        "all_messages_events": "output",
        "final_result": "text",
        "tool_arguments": "input",
        "tool_response": "output",
    },
)

_LOGFIRE = _Convention(
    implied_roles={"response_data": "model"}, slots={"request_data": "input", "response_data": "output"}
)

_GOOGLE_ADK = _Convention(
    implied_roles={"gcp.vertex.agent.llm_response": "model"},
    slots={
        "gcp.vertex.agent.llm_request": "input",
        "gcp.vertex.agent.llm_response": "output",
        "gcp.vertex.agent.tool_call_args": "input",
        "gcp.vertex.agent.tool_response": "output",
    },
)

_HAYSTACK_SPANS = ("component", "agent", "agent.step.llm", "agent.step.tool")

_HAYSTACK = _Convention(
    role_endings={
        "haystack.component.type": {"Generator": "model", "Retriever": "retriever", "WebSearch": "retriever"}
    },
    implied_roles={
        "haystack.agent.max_steps": "agent",
        "haystack.agent.step.llm.input": "model",
        "haystack.agent.step.tool.input": "tool",
    },
    slots={
        **{f"haystack.{span}.input": "input" for span in _HAYSTACK_SPANS},
        **{f"haystack.{span}.output": "output" for span in _HAYSTACK_SPANS},
    },
    tool_names=("haystack.tool.name",),
)

_GENKIT = _Convention(
    roles={"genkit:metadata:subtype": {"model": "model", "tool": "tool", "retriever": "retriever", "flow": "agent"}},
    slots={"genkit:input": "input", "genkit:output": "output"},
    tool_names=("genkit:name",),
)

# The span that it calls a chat has no output. That is on the generation around it.
_MASTRA = _Convention(
    roles={"mastra.span.type": {"model_generation": "model", "model_inference": "wrapper"}},
    overrules=True,
    slots={"mastra.model_generation.input": "input", "mastra.model_generation.output": "output"},
)

_OPENLIT = _Convention(slots={"gen_ai.content.reasoning": "reasoning"})

# LiteLLM prints the raw request and response under the provider's name. These are the ones with OpenAI's format.
_PROVIDERS = ("openai", "azure", "azure_ai", "openrouter", "groq", "deepseek", "mistral", "hosted_vllm", "None")

_LITELLM_CALLS = ("completion", "text_completion", "responses", "generate_content", "generate_content_stream")

_LITELLM = _Convention(
    roles=dict.fromkeys(
        ("gen_ai.operation.name", "llm.request.type"),
        dict.fromkeys(("anthropic_messages", *_LITELLM_CALLS, *(f"a{call}" for call in _LITELLM_CALLS)), "model"),
    ),
    implied_roles={f"llm.{provider}.choices": "model" for provider in _PROVIDERS},
    slots={
        **{f"llm.{provider}.messages": "input" for provider in _PROVIDERS},
        **{f"llm.{provider}.choices": "output" for provider in _PROVIDERS},
    },
)

# It puts whatever goes into and comes out of any step into GenAI's message attributes.
_GEMINI_CLI = _Convention(
    roles={
        "gen_ai.operation.name": {
            "llm_call": "model",
            "tool_call": "tool",
            "user_prompt": "agent",
            "system_prompt": "wrapper",
            "agent_call": "wrapper",
            "schedule_tool_calls": "wrapper",
        }
    },
)

_RUN_TYPES: dict[str, Role] = {
    "llm": "model",
    "chat_model": "model",
    "generation": "model",
    "tool": "tool",
    "retriever": "retriever",
    "agent": "agent",
    "chain": "wrapper",
    "embedding": "wrapper",
    "parser": "wrapper",
    "prompt": "wrapper",
}

# To GenAI, it calls a prompt's template a chat.
_LANGSMITH = _Convention(roles={"langsmith.span.kind": _RUN_TYPES}, overrules=True)

_LANGFUSE = _Convention(
    roles={"langfuse.observation.type": _RUN_TYPES},
    slots={"langfuse.observation.input": "input", "langfuse.observation.output": "output"},
    model_names=("langfuse.observation.model.name",),
)

_MLFLOW = _Convention(
    roles={"mlflow.spanType": _RUN_TYPES},
    slots={"mlflow.spanInputs": "input", "mlflow.spanOutputs": "output"},
)


# All of them together.


_ALL = (
    _GENAI,
    _OPENINFERENCE,
    _OPENLLMETRY,
    _VERCEL,
    _PYDANTIC_AI,
    _LOGFIRE,
    _GOOGLE_ADK,
    _HAYSTACK,
    _GENKIT,
    _MASTRA,
    _OPENLIT,
    _LITELLM,
    _GEMINI_CLI,
    _LANGSMITH,
    _LANGFUSE,
    _MLFLOW,
)

SLOTS = {key: slot for each in _ALL for key, slot in each.slots.items()}
EVENTS = {name: meaning for each in _ALL for name, meaning in each.events.items()}
TOOL_NAMES = [key for each in _ALL for key in each.tool_names]
MODEL_NAMES = [key for each in _ALL for key in each.model_names]
OUTPUT_TOKENS = [key for each in _ALL for key in each.output_tokens]

_ROLES = [(key, meanings, each.overrules) for each in _ALL for key, meanings in each.roles.items()]
_ROLE_ENDINGS = [(key, meanings) for each in _ALL for key, meanings in each.role_endings.items()]
_IMPLIED_ROLES = {key: role for each in _ALL for key, role in each.implied_roles.items()}
_PRECEDENCE: tuple[Role, ...] = get_args(Role)
_INDEX = re.compile(r"\.\d+(?:\.|$)")
_WRITES_NO_TEXT = re.compile("embed|rerank|moderat", re.IGNORECASE)
"""In the name of an operation or of a model, in any convention."""
_OPERATIONS = ("gen_ai.operation.name", "llm.request.type", "ai.operationId", "openinference.span.kind")


def role_of(attributes: Attributes) -> Role | None:
    roles: set[Role | None] = set()
    for key, meanings, overrules in _ROLES:
        if key in attributes and (role := meanings.get(str(attributes[key]).strip('"').lower())):
            if overrules:
                return role
            roles.add(role)
    for key, meanings in _ROLE_ENDINGS:
        if key in attributes:
            roles.update(role for ending, role in meanings.items() if str(attributes[key]).endswith(ending))
    return _foremost(roles) or _undeclared_role(attributes)


def _undeclared_role(attributes: Attributes) -> Role | None:
    """Many steps name a model. That makes one a model call only if it does not say that it is something else."""
    operation = first_of(attributes, _OPERATIONS)
    model = first_of(attributes, ["gen_ai.request.model"])
    if (name := operation or model) and _WRITES_NO_TEXT.search(name, 0, 200):
        return "wrapper"
    implied = _foremost(set(map(_IMPLIED_ROLES.get, map(stem_of, attributes))))
    return implied or ("model" if model and not operation else None)


def _foremost(roles: set[Role | None]) -> Role | None:
    return next(filter(roles.__contains__, _PRECEDENCE), None)


@lru_cache(maxsize=4096)
def stem_of(key: str) -> str:
    """A flattened key up to its first index: `gen_ai.prompt` for `gen_ai.prompt.0.content`."""
    return _INDEX.split(key, maxsplit=1)[0]


def first_of(attributes: Attributes, keys: Iterable[str]) -> str | None:
    """The first of these keys that holds a name or an id."""
    for key in keys:
        if (value := attributes.get(key)) and isinstance(value, str | int):
            return str(value)
    return None
