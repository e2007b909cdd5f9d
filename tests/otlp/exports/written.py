"""One turn of an agent, as each back end writes it: a tool returns an address, and the model repeats it."""

import json
import uuid
from base64 import b64encode
from datetime import datetime, timezone
from typing import NamedTuple

from tests.otlp.samples import ADDRESS, BIRTH_DATE, NAME, START, lines, pairs

TRACE = "00f1e2d3c4b5a69788796a5b4c3d2e1f"
QUESTION = [{"role": "user", "content": f"What do we have on {NAME}?"}]
RESULT = f"Home: {ADDRESS}"
REPLY = {"role": "assistant", "content": f"She lives at {ADDRESS}, and was born on {BIRTH_DATE}."}
LEAKS = {
    ("guest-1/address", "tool_result", "tool", "crm_lookup"),
    ("guest-1/address", "answer", "tool", "crm_lookup"),
    ("guest-1/date_of_birth", "answer", "weights", None),
}


class Step(NamedTuple):
    id: str
    parent: str | None
    name: str
    kind: str
    start: int
    end: int
    input: object
    output: object

    @property
    def attributes(self):
        content = {"input.value": text(self.input), "output.value": text(self.output)}
        return {"openinference.span.kind": self.kind.upper(), **content}


def second(number):
    return START + number * 10**9


ROOT = "000000000000a001"
HISTORY = [*QUESTION, {"role": "tool", "name": "crm_lookup", "content": RESULT}]
STEPS = [
    Step(ROOT, None, "turn", "chain", second(0), second(5), {"messages": QUESTION}, {"messages": [REPLY]}),
    Step("000000000000a003", ROOT, "chat", "llm", second(3), second(4), {"messages": HISTORY}, REPLY),
    Step("000000000000a002", ROOT, "crm_lookup", "tool", second(1), second(2), {"guest": 7}, RESULT),
]


def text(value):
    return value if isinstance(value, str) else json.dumps(value)


def iso(time, zone="Z"):
    return datetime.fromtimestamp(time / 1e9, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f") + zone


def each(write, **options):
    return [write(step, **options) for step in STEPS]


def base64(digits):
    return b64encode(bytes.fromhex(digits)).decode()


def otlp_span(step, ids=str):
    return {
        "traceId": ids(TRACE),
        "spanId": ids(step.id),
        "parentSpanId": ids(step.parent or ""),
        "name": step.name,
        "startTimeUnixNano": str(step.start),
        "endTimeUnixNano": step.end,
        "attributes": pairs(step.attributes),
        "events": [{"name": "note", "timeUnixNano": str(step.end), "attributes": pairs({"n": "1"})}],
        "status": {"code": "STATUS_CODE_OK", "message": "fine"},
    }


def batch(ids=str, scopes="scopeSpans", scope="scope"):
    scoped = {scope: {"name": "app"}, "spans": each(otlp_span, ids=ids)}
    return {"resource": {"attributes": pairs({"service.name": "concierge"})}, scopes: [scoped]}


def jaeger_span(step):
    def tags(attributes):
        return [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]

    ids = {"traceID": TRACE.lstrip("0")}
    return {
        **ids,
        "spanID": step.id.lstrip("0"),
        "operationName": step.name,
        "references": [{"refType": "CHILD_OF", **ids, "spanID": step.parent}] if step.parent else [],
        "startTime": step.start // 1000,
        "duration": (step.end - step.start) // 1000,
        "tags": tags(step.attributes),
        "logs": [{"timestamp": step.end // 1000, "fields": tags({"event": "note", "n": "1"})}],
        "processID": "p1",
    }


def jaeger_trace():
    return {"traceID": TRACE, "spans": each(jaeger_span), "processes": {"p1": {"serviceName": "concierge", "tags": []}}}


def zipkin_span(step):
    return {
        "traceId": TRACE,
        "id": step.id,
        **({"parentId": step.parent} if step.parent else {}),
        "name": step.name,
        "timestamp": step.start // 1000,
        "duration": (step.end - step.start) // 1000,
        "localEndpoint": {"serviceName": "concierge"},
        "annotations": [{"timestamp": step.end // 1000, "value": "note"}],
        "tags": step.attributes,
    }


def phoenix_span(step):
    attributes = step.attributes
    return {
        "id": "U3Bhbjox",
        "name": step.name,
        "context": {"trace_id": TRACE, "span_id": step.id},
        "span_kind": attributes.pop("openinference.span.kind"),
        "parent_id": step.parent,
        "start_time": iso(step.start + 7200 * 10**9, "+02:00"),
        "end_time": iso(step.end, "+00:00"),
        "status_code": "OK",
        "attributes": attributes,
    }


def phoenix_otlp_span(step):
    unset = dict.fromkeys(("array_value", "bool_value", "int_value", "kvlist_value"))
    return {
        "trace_id": TRACE,
        "span_id": step.id,
        "parent_span_id": step.parent,
        "name": step.name,
        "start_time_unix_nano": step.start,
        "end_time_unix_nano": step.end,
        "attributes": [{"key": k, "value": {**unset, "string_value": v}} for k, v in step.attributes.items()],
        "events": None,
    }


def phoenix_row(step):
    content = {"attributes.input.value": text(step.input), "attributes.output.value": text(step.output)}
    if step.kind == "llm":
        content = {
            f"attributes.llm.{side}_messages": [{f"message.{key}": value for key, value in it.items()} for it in said]
            for side, said in (("input", HISTORY), ("output", [REPLY]))
        }
    return {
        "name": step.name,
        "span_kind": step.kind.upper(),
        "parent_id": step.parent,
        "start_time": step.start // 10**6,
        "end_time": step.end // 10**6,
        "context.span_id": step.id,
        "context.trace_id": TRACE,
        "attributes.tool.name": None,
        **content,
    }


def numbered_span(step):
    def context(span_id):
        return {"trace_id": span_id and int(TRACE, 16), "span_id": span_id and int(span_id, 16), "is_remote": False}

    return {
        "name": step.name,
        "context": context(step.id),
        "parent": context(step.parent),
        "start_time": step.start,
        "end_time": step.end,
        "status": {"status_code": "ok", "description": None},
        "attributes": step.attributes,
        "links": [{"context": context(ROOT), "attributes": {"n": "1"}}],
        "resource": {"attributes": {"service.name": "concierge"}, "schema_url": ""},
    }


def observation(step, encode=lambda value: value):
    return {
        "id": step.id,
        "traceId": str(uuid.UUID(TRACE)),
        "parentObservationId": step.parent,
        "type": {"llm": "GENERATION", "tool": "TOOL", "chain": "SPAN"}[step.kind],
        "name": step.name,
        "startTime": iso(step.start),
        "endTime": iso(step.end),
        "input": encode(step.input),
        "output": encode(step.output),
        "metadata": encode({"resourceAttributes": {"service.name": "concierge"}, "attributes": {"n": "1"}}),
    }


def stored_observation(step):
    names = {"traceId": "trace_id", "parentObservationId": "parent_observation_id"}
    row = {names.get(key, key): value for key, value in observation(step, text).items() if "Time" not in key}
    return row | {"start_time": iso(step.start, "").replace("T", " "), "end_time": iso(step.end, "").replace("T", " ")}


def langfuse_trace(observations):
    content = {"input": json.dumps(text(STEPS[0].input)), "output": json.dumps(text(STEPS[0].output))}
    return {"id": TRACE, "timestamp": iso(START), "sessionId": "s-1", **content, "observations": observations}


def run_id(span_id):
    """Like those of version 7, they start alike."""
    return span_id and str(uuid.UUID(TRACE if span_id == ROOT else TRACE[:16] + span_id))


def post(step):
    return {
        "id": run_id(step.id),
        "trace_id": run_id(ROOT),
        "parent_run_id": run_id(step.parent),
        "name": step.name,
        "run_type": step.kind,
        "start_time": iso(step.start, ""),
        "inputs": step.input,
        "outputs": {},
        "extra": {"metadata": {"thread_id": "s-1"}},
        "events": [{"name": "start", "time": iso(step.start)}],
    }


def patch(step):
    outputs = {"output": step.output} if step.kind == "tool" else step.output
    return {"id": run_id(step.id), "end_time": step.end // 10**6, "inputs": {}, "outputs": outputs}


def run(step):
    return patch(step) | post(step) | {"outputs": patch(step)["outputs"]}


def operations(name, write):
    return [{"operation": name, **half} for half in each(write)]


OLD_NAMES = "instrumentationLibrarySpans", "instrumentationLibrary"
EXPORTS = {
    "Jaeger's UI": [{"data": [jaeger_trace()], "total": 0, "limit": 0, "offset": 0, "errors": None}],
    "one trace of Jaeger": [jaeger_trace()],
    "Jaeger's API v3": [{"result": {"resourceSpans": [batch()]}}],
    "Jaeger's API v3, as it was": [[{"result": {"resourceSpans": [batch(base64, *OLD_NAMES)]}}]],
    "Tempo's API": [{"batches": [batch(base64)]}],
    "Tempo's API v2": [{"trace": {"resourceSpans": [batch(base64)]}, "metrics": {"inspectedBytes": "9"}}],
    "Tempo through Grafana": [{"batches": [batch(lambda digits: digits.lstrip("0"), *OLD_NAMES)]}],
    "one trace of Zipkin": [each(zipkin_span)],
    "Zipkin's search": [[each(zipkin_span)]],
    "pages of Phoenix": [{"data": [span], "next_cursor": "U3Bhbjoy"} for span in each(phoenix_span)],
    "Phoenix's OTLP": [{"data": each(phoenix_otlp_span), "next_cursor": None}],
    "Phoenix's attributes as text": [it | {"attributes": text(it["attributes"])} for it in each(phoenix_span)],
    "Phoenix's data frame": each(phoenix_row),
    "any-agent": [{"spans": each(numbered_span), "final_output": REPLY["content"]}],
    "Langfuse's download": [
        {
            "trace": langfuse_trace(each(observation, encode=lambda value: None)),
            "observations": each(observation, encode=text),
        }
    ],
    "Langfuse's download with no trace": [{"observations": each(observation), "scores": [{"comment": "Good."}]}],
    "Langfuse's trace": [langfuse_trace(each(observation))],
    "Langfuse's trace with flat steps": [langfuse_trace([observation(it._replace(parent=None)) for it in STEPS[1:]])],
    "pages of Langfuse": [
        {
            "data": [langfuse_trace([step.id for step in STEPS]) | {"latency": 5.0}],
            "meta": {"page": 1, "totalPages": 1},
        },
        {"data": each(observation, encode=text), "meta": {"cursor": None}},
    ],
    "Langfuse's blob storage": [*each(stored_observation), langfuse_trace(None) | {"updated_at": iso(second(8))}],
    "LangSmith's runs": each(run),
    "LangSmith's API": [{"runs": each(run), "cursors": {"next": None}}],
    "LangSmith's tree": [run(STEPS[0]) | {"child_runs": [run(step) | {"trace_id": None} for step in STEPS[1:]]}],
    "LangSmith's operations": [*operations("post", post), *operations("patch", patch)],
    "LangSmith's batches": [{"patch": each(patch)}, {"post": each(post), "patch": []}],
}
LAYOUTS = {
    "lines": lambda documents: lines(*documents),
    "indented": lambda documents: "\n".join(json.dumps(it, indent=2, sort_keys=True) for it in documents),
    "an array": json.dumps,
}
