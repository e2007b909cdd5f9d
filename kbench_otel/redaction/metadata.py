"""What is left of a record when its content is stripped: an allow-list, so that anything unknown goes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fnmatch import translate
from functools import lru_cache

from kbench_otel.record import Attributes, Event, Record, Value

_STRIPPED = "[stripped]"

NUMBERS = """
    gen_ai.usage.* gen_ai.aggregated_usage.* gen_ai.request.max_tokens gen_ai.request.temperature
    gen_ai.request.top_p gen_ai.request.top_k gen_ai.request.stream gen_ai.response.time_to_first_chunk
    gen_ai.client.operation.time_to_first_chunk gen_ai.embeddings.dimension.count operation.cost
    llm.token_count.* llm.cost.* llm.usage.* llm.is_streaming
    ai.usage.* ai.response.msToFirstChunk ai.response.msToFinish
    http.response.status_code http.status_code rpc.grpc.status_code server.port process.pid logfire.level_num
    kbench.redacted kbench.redacted.*
""".split()  # noqa: SIM905
"""Keys that are kept while they hold a number or a truth value."""

LABELS = """
    gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.request.model gen_ai.response.model
    gen_ai.response.id gen_ai.response.finish_reasons gen_ai.output.type gen_ai.conversation.id gen_ai.agent.id
    gen_ai.agent.name gen_ai.tool.name gen_ai.tool.type gen_ai.tool.call.id gen_ai.data_source.id
    openinference.span.kind llm.model_name llm.provider llm.system llm.finish_reason llm.request.type
    embedding.model_name reranker.model_name tool.name agent.name graph.node.id input.mime_type output.mime_type
    traceloop.span.kind traceloop.entity.name traceloop.workflow.name
    ai.operationId ai.model.id ai.model.provider ai.response.id ai.response.model ai.response.finishReason
    ai.toolCall.name ai.toolCall.id
    logfire.span_type logfire.pending_parent_id langfuse.observation.type langfuse.observation.model.name public_key
    http.request.method http.method http.route server.address rpc.system rpc.service rpc.method
    db.system db.system.name db.operation.name error.type exception.type exception.escaped event.name
    session.id kbench.channel
""".split()  # noqa: SIM905
"""Keys that are kept while they hold a label. Frameworks put a role's description in an agent's name, for one.

`public_key` is on Langfuse's instrumentation scope, and without it Langfuse exports nothing.
"""

ORIGINS = """
    service.name service.namespace service.version service.instance.id deployment.environment
    deployment.environment.name telemetry.sdk.* telemetry.distro.* telemetry.auto.version openinference.project.name
    host.name host.id host.arch os.type process.runtime.name process.runtime.version container.id container.name
    cloud.provider cloud.platform cloud.region cloud.availability_zone k8s.*.name k8s.*.uid
""".split()  # noqa: SIM905
"""Keys that say where a record comes from. A command line is not among them, since it can hold the prompt."""

_LABEL = r"[A-Za-z0-9_.:/@{}<>+-]{1,128}"
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_.-]{0,63}"

_LONGEST_KEY = 256
_is_label = re.compile(_LABEL).fullmatch
_is_identifier = re.compile(_IDENTIFIER).fullmatch


class AllowList:
    def __init__(self, keep_attributes: Sequence[str] = ()) -> None:
        self._anything = _any_of([*ORIGINS, *keep_attributes]).match
        self._numbers = _any_of(NUMBERS).match
        self._rule = lru_cache(maxsize=4096)(self._rule_for)

    def stripped(self, record: Record) -> Record:
        attributes = self._kept(record.attributes)
        return replace(
            record,
            name=_name(record.name, attributes),
            attributes=attributes,
            events=[Event(_name(event.name, attributes), self._kept(event.attributes)) for event in record.events],
            links=[self._kept(link) for link in record.links],
            status="",
            body=None,
            resource=self._kept(record.resource),
        )

    def _kept(self, attributes: Attributes) -> Attributes:
        return {
            key: value
            for key, value in attributes.items()
            if len(key) <= _LONGEST_KEY and (rule := self._rule(key)) and rule(value)
        }

    def _rule_for(self, key: str) -> Callable[[Value], bool] | None:
        if self._anything(key):
            return lambda value: True
        if self._numbers(key):
            return lambda value: isinstance(value, int | float)
        return _holds_labels if key in LABELS else None


def _holds_labels(value: Value) -> bool:
    if isinstance(value, str):
        return bool(_is_label(value))
    return all(map(_holds_labels, value)) if isinstance(value, list | tuple) else isinstance(value, int)


def _name(name: str, kept: Attributes) -> str:
    """A name from the code stays. Of any other, the leading words that kept attributes vouch for: `chat gpt-4o`."""
    if not name or _is_identifier(name):
        return name
    vouched = {value for value in kept.values() if isinstance(value, str)}
    if name in vouched:
        return name
    words = name.split(" ", 8)
    known = next((index for index, word in enumerate(words) if word not in vouched), len(words))
    return name if known == len(words) else " ".join([*words[:known], _STRIPPED])


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))
