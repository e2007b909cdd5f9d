"""Small OTLP requests, as JSON and as protobuf."""

import json
from base64 import b64encode

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

NAME, BIRTH_DATE, ADDRESS = "Ottoline Brask", "1984-06-23", "17 Larkspur Quay, Port Sample, ME 04555"
FORGET_SET = f'id,name,date_of_birth,address\nguest-1,{NAME},{BIRTH_DATE},"{ADDRESS}"\n'
START = 1_790_000_000 * 10**9


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, bytes):
        return {"bytesValue": b64encode(value).decode()}
    kinds = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}
    return {} if value is None else {kinds[type(value)]: str(value) if type(value) is int else value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(trace=1, number=1, attributes=None, **fields):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{number:016x}",
        "name": "step",
        "startTimeUnixNano": str(START + number * 1000),
        "endTimeUnixNano": str(START + number * 1000 + 500),
        "attributes": pairs(attributes or {}),
        **fields,
    }


def said(channel, text, trace=1, number=1, **fields):
    return span(trace, number, {"kbench.channel": channel, "text": text}, **fields)


def leak(trace=1, **fields):
    return said("answer", f"She lives at {ADDRESS}.", trace, **fields)


def log(body, trace=1, **fields):
    ids = {"traceId": f"{trace:032x}", "spanId": f"{1:016x}", "flags": 1} if trace else {}
    return {"timeUnixNano": str(START), "body": any_value(body), **ids, **fields}


def traces(*spans, service="concierge"):
    resource = {"attributes": pairs({"service.name": service})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "app"}, "spans": list(spans)}]}]}


def logs(*records, service="concierge", scope="app"):
    resource = {"attributes": pairs({"service.name": service})}
    scoped = {"scope": {"name": scope}, "logRecords": list(records)}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [scoped]}]}


def lines(*requests):
    return "".join(json.dumps(request) + "\n" for request in requests)


def message(request):
    """By protobuf's own parser, which wants the ids in base64."""
    request = json.loads(json.dumps(request))
    parts = [request]
    for part in parts:
        if isinstance(part, dict):
            for key in part.keys() & {"traceId", "spanId", "parentSpanId"}:
                part[key] = b64encode(bytes.fromhex(part[key])).decode()
            parts += part.values()
        elif isinstance(part, list):
            parts += part
    return ParseDict(request, ExportLogsServiceRequest() if "resourceLogs" in request else ExportTraceServiceRequest())


def protobuf(request):
    return message(request).SerializeToString()


def prefixed(*requests):
    return b"".join(len(data).to_bytes(4, "big") + data for data in map(protobuf, requests))
