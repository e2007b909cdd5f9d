"""What a convention can say, and the tables of those that many libraries share: one for each, with no code."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Role = Literal["tool", "retriever", "model", "agent", "wrapper"]
"""What a span stands for. Where two conventions describe one span, the role named first here wins."""

Slot = Literal["instructions", "input", "output", "text", "reasoning", "calls", "documents"]
"""What an attribute holds. `input` and `output` take their meaning from the role; `text` is output with no messages."""

Speaker = Literal["system", "user", "assistant", "tool", "template"]
"""Who a message is from. `template` is a prompt in one string, which may hold them all."""


@dataclass(frozen=True)
class Step:
    """A kind of record in which some attributes mean what they mean nowhere else, such as `prompt` or `output`."""

    role: Role
    slots: Mapping[str, Slot] = field(default_factory=dict)
    """By attribute, of the record or of its events."""
    name: str = ""
    """The attribute that names its tool or its model."""
    begins: Literal["turn", "call"] | None = None
    """Whether it says that the user has typed a prompt, or that a model has been asked."""
    summary_if: tuple[str, str] | None = None
    """An attribute and its value, which say that the model was asked to sum up the history."""
    call_id: str = ""
    """The attribute that the records of one call of a tool share. Any of them may have its content."""
    proofs: Mapping[Slot, str] = field(default_factory=dict)
    """For a slot, an attribute that tells that it had content, recorded or not."""
    roles_as_keys: bool = False
    """Whether a message is written `{"user": "Hi"}`."""


@dataclass(frozen=True, kw_only=True)
class Convention:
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
    steps: Mapping[str, Mapping[str, Step]] = field(default_factory=dict)
    """For each attribute that says what kind of record this is, what its values mean."""
    named_steps: Mapping[str, Step] = field(default_factory=dict)
    """By the name of the span or of the log record's event."""
    no_calls: tuple[str, ...] = ()
    """The names of spans that look like a model call whose content is off, and are none."""
    conversation_ids: tuple[str, ...] = ()
    tool_names: tuple[str, ...] = ()
    model_names: tuple[str, ...] = ()
    output_tokens: tuple[str, ...] = ()


# OpenTelemetry's own: message attributes (current), and one event for each message or prompt (older).
_GENAI = Convention(
    roles={
        "gen_ai.operation.name": {
            "chat": "model",
            "chat.completions": "model",
            "chat.streaming_completions": "model",
            "generate_content": "model",
            "text_completion": "model",
            "execute_tool": "tool",
            "retrieval": "retriever",
            "search_memory": "retriever",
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
        "gen_ai.memory.records": "retriever",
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
        "gen_ai.memory.records": "documents",
    },
    events={
        "gen_ai.system.message": ("input", "system"),
        "gen_ai.developer.message": ("input", "system"),
        "gen_ai.user.message": ("input", "user"),
        "gen_ai.assistant.message": ("input", "assistant"),
        "gen_ai.tool.message": ("input", "tool"),
        "gen_ai.choice": ("output", "assistant"),
    },
    # What the agent hands to a store is like what it hands to a tool.
    steps={
        "gen_ai.operation.name": dict.fromkeys(
            ("create_memory", "update_memory", "upsert_memory", "delete_memory"),
            Step("tool", {"gen_ai.memory.records": "input"}, "gen_ai.operation.name"),
        )
    },
    conversation_ids=("gen_ai.conversation.id", "session.id"),
    tool_names=("gen_ai.tool.name",),
    model_names=("gen_ai.response.model", "gen_ai.request.model"),
    output_tokens=("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
)

# The raw request and response are in `input.value` and `output.value`, and the messages are flattened.
_OPENINFERENCE = Convention(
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
_OPENLLMETRY = Convention(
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
_VERCEL = Convention(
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

STANDARDS = (_GENAI, _OPENINFERENCE, _OPENLLMETRY, _VERCEL)
