"""The tables of frameworks, back ends and programs that have attributes of their own: one for each, with no code."""

from kbench_otel.channels.standards import Convention, Role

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

# It puts whatever goes into and comes out of any step into GenAI's message attributes.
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
_LANGSMITH = Convention(roles={"langsmith.span.kind": _RUN_TYPES}, overrules=True)

_LANGFUSE = Convention(
    roles={"langfuse.observation.type": _RUN_TYPES},
    slots={"langfuse.observation.input": "input", "langfuse.observation.output": "output"},
    model_names=("langfuse.observation.model.name",),
)

_MLFLOW = Convention(
    roles={"mlflow.spanType": _RUN_TYPES},
    slots={"mlflow.spanInputs": "input", "mlflow.spanOutputs": "output"},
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
    _GEMINI_CLI,
    _LANGSMITH,
    _LANGFUSE,
    _MLFLOW,
)
