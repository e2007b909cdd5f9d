"""The tables of frameworks, back ends and programs that have attributes of their own: one for each, with no code."""

from typing import TypeVar

from kbench_otel.channels.standards import Convention, Role, Slot, Step

_Meaning = TypeVar("_Meaning", Role, Slot)

_PYDANTIC_AI = Convention(
    slots={
        "pydantic_ai.all_messages": "output",
        "all_messages_events": "output",
        "final_result": "text",
        "tool_arguments": "input",
        "tool_response": "output",
    },
)

_LOGFIRE = Convention(
    implied_roles={"response_data": "model"}, slots={"request_data": "input", "response_data": "output"}
)

_GOOGLE_ADK = Convention(
    implied_roles={"gcp.vertex.agent.llm_response": "model"},
    slots={
        "gcp.vertex.agent.llm_request": "input",
        "gcp.vertex.agent.llm_response": "output",
        "gcp.vertex.agent.tool_call_args": "input",
        "gcp.vertex.agent.tool_response": "output",
    },
)

_HAYSTACK_SPANS = ("component", "agent", "agent.step.llm", "agent.step.tool")

_HAYSTACK = Convention(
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

_GENKIT = Convention(
    roles={"genkit:metadata:subtype": {"model": "model", "tool": "tool", "retriever": "retriever", "flow": "agent"}},
    slots={"genkit:input": "input", "genkit:output": "output"},
    tool_names=("genkit:name",),
)

# The span that it calls a chat has no output. That is on the generation around it.
_MASTRA = Convention(
    roles={"mastra.span.type": {"model_generation": "model", "model_inference": "wrapper"}},
    overrules=True,
    slots={"mastra.model_generation.input": "input", "mastra.model_generation.output": "output"},
)

_OPENLIT = Convention(slots={"gen_ai.content.reasoning": "reasoning"})

# LiteLLM prints the raw request and response under the provider's name. These are the ones with OpenAI's format.
_PROVIDERS = ("openai", "azure", "azure_ai", "openrouter", "groq", "deepseek", "mistral", "hosted_vllm", "None")

_LITELLM_CALLS = ("completion", "text_completion", "responses", "generate_content", "generate_content_stream")

_LITELLM = Convention(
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

# Only its first model call shows the input.
_ANY_AGENT = Convention(
    roles={"gen_ai.operation.name": {"call_llm": "model"}},
    slots={"gen_ai.output": "output", "gen_ai.tool.args": "input"},
)


def _livekit(meanings: dict[str, _Meaning]) -> dict[str, _Meaning]:
    """Later versions mark the attributes that hold content."""
    return {f"lk.{mark}{key}": meaning for key, meaning in meanings.items() for mark in ("", "pii.")}


_LIVEKIT = Convention(
    implied_roles=_livekit(
        {
            "function_tool.name": "tool",
            "function_tools": "model",
            "response.function_calls": "model",
            "response.text": "agent",
            "user_input": "agent",
            "user_transcript": "agent",
            "chat_ctx": "wrapper",
            "input_text": "wrapper",
        }
    ),
    slots=_livekit(
        {
            "instructions": "instructions",
            "chat_ctx": "input",
            "user_input": "input",
            "user_transcript": "input",
            "function_tool.arguments": "input",
            "function_tool.output": "output",
            "response.function_calls": "calls",
            "response.text": "text",
            "input_text": "text",
        }
    ),
    no_calls=("user_turn", "eou_detection", "keyterm_detection", "llm_request_run", "realtime_metrics"),
    tool_names=("lk.function_tool.name",),
)

# These are in its events `data.input` and `data.output`.
_MONOCLE_DATA: dict[str, Slot] = {"input": "input", "response": "output", "output": "output"}

_MONOCLE = Convention(
    steps={
        "span.type": {
            "inference": Step("model", _MONOCLE_DATA, "entity.2.name", roles_as_keys=True),
            "inference.framework": Step("model", _MONOCLE_DATA, "entity.2.name", roles_as_keys=True),
            "retrieval": Step("retriever", _MONOCLE_DATA),
            "agentic.tool.invocation": Step("tool", _MONOCLE_DATA, "entity.1.name"),
            "agentic.mcp.invocation": Step("tool", _MONOCLE_DATA, "entity.1.name"),
            "agentic.turn": Step("agent", _MONOCLE_DATA),
            "agentic.request": Step("agent", _MONOCLE_DATA),
            "agentic.invocation": Step("wrapper", _MONOCLE_DATA),
        }
    },
    conversation_ids=("scope.agentic.session",),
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
_LANGSMITH = Convention(
    roles={"langsmith.span.kind": _RUN_TYPES},
    overrules=True,
    slots={"langsmith.inputs": "input", "langsmith.outputs": "output"},
)

_LANGFUSE = Convention(
    roles={"langfuse.observation.type": _RUN_TYPES},
    slots={"langfuse.observation.input": "input", "langfuse.observation.output": "output"},
    model_names=("langfuse.observation.model.name",),
)

_MLFLOW = Convention(
    roles={"mlflow.spanType": _RUN_TYPES},
    slots={"mlflow.spanInputs": "input", "mlflow.spanOutputs": "output"},
)

# Programs that tell of their work in log events, which may have no trace.


_PROMPT = Step("agent", {"prompt": "input"}, begins="turn")
_REQUEST = Step("wrapper", begins="call")
"""An event with no more than times and counts of tokens."""

# Its spans put whatever goes into and comes out of any step into GenAI's message attributes.
_GEMINI_CLI = Convention(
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
    named_steps={
        "gemini_cli.user_prompt": _PROMPT,
        "gemini_cli.api_request": Step("model", {"request_text": "input"}, "model", begins="call"),
        "gemini_cli.api_response": Step(
            "model", {"response_text": "output"}, "model", summary_if=("role", "utility_compressor")
        ),
        "gemini_cli.api_error": Step("wrapper"),
        "gemini_cli.tool_call": Step("tool", {"function_args": "input", "error": "output"}, "function_name"),
    },
)

_CLAUDE_COMPACTS = ("query_source", "compact")
_CLAUDE_TOOL = Step(
    "tool",
    {
        **dict.fromkeys(("tool_input", "tool_parameters", "full_command", "bash_command", "diff"), "input"),
        "file_path": "input",
        **dict.fromkeys(("output", "content", "new_context", "error"), "output"),
    },
    "tool_name",
    call_id="tool_use_id",
    proofs={"input": "tool_input_size_bytes", "output": "tool_result_size_bytes"},
)

_CLAUDE_CODE = Convention(
    named_steps={
        "claude_code.user_prompt": _PROMPT,
        "claude_code.system_prompt": Step("wrapper", {"system_prompt": "instructions"}),
        "claude_code.api_request": _REQUEST,
        "claude_code.api_request_body": Step("model", {"body": "input"}, "model"),
        "claude_code.api_response_body": Step("model", {"body": "output"}, "model", summary_if=_CLAUDE_COMPACTS),
        "claude_code.assistant_response": Step("model", {"response": "text"}, "model", summary_if=_CLAUDE_COMPACTS),
        "claude_code.tool_decision": _CLAUDE_TOOL,
        "claude_code.tool_result": _CLAUDE_TOOL,
        # Its spans.
        "claude_code.interaction": Step("agent", {"user_prompt": "input"}),
        "claude_code.tool": _CLAUDE_TOOL,
        "claude_code.llm_request": Step(
            "model",
            {
                **dict.fromkeys(("system_prompt_preview", "user_system_prompt", "system_reminders"), "instructions"),
                "response.model_output": "text",
            },
            "model",
            summary_if=_CLAUDE_COMPACTS,
        ),
    },
)

# Its spans have no content, so a turn without its log events shows nothing.
_CODEX = Convention(
    implied_roles={"codex.turn.token_usage.output_tokens": "agent"},
    named_steps={
        "codex.user_prompt": _PROMPT,
        "codex.api_request": _REQUEST,
        "codex.websocket_request": _REQUEST,
        "codex.tool_result": Step(
            "tool",
            {"arguments": "input", "output": "output"},
            "tool_name",
            call_id="call_id",
            proofs={"input": "success", "output": "success"},
        ),
        "codex.agent_response": Step("model", {"response": "text"}, "model"),
    },
    conversation_ids=("conversation.id",),
)

PRODUCTS = (
    _PYDANTIC_AI,
    _LOGFIRE,
    _GOOGLE_ADK,
    _HAYSTACK,
    _GENKIT,
    _MASTRA,
    _OPENLIT,
    _LITELLM,
    _ANY_AGENT,
    _LIVEKIT,
    _MONOCLE,
    _LANGSMITH,
    _LANGFUSE,
    _MLFLOW,
    _GEMINI_CLI,
    _CLAUDE_CODE,
    _CODEX,
)
