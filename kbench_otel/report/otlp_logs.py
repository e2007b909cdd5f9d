"""Findings as OTLP log records, each tied to its trace, so that they outlive the pod.

They go straight to an exporter. A provider of our own would be watched, and cleaned, like the application's.
"""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import TraceFlags

from kbench_otel.finding import OUTWARD_CHANNELS, Finding
from kbench_otel.record import OWN_SCOPE

_GRPC_PORT = 4317


@dataclass(frozen=True, repr=False)
class Destination:
    grpc: bool
    endpoint: str | None
    """`None` leaves it to the exporter, which reads the standard variables."""


def destination(setting: str | None) -> Destination | None:
    """Our own setting comes first. Else findings go where the standard variables send logs, if anywhere."""
    if setting:
        grpc = urlsplit(setting).port == _GRPC_PORT
        return Destination(grpc, setting if grpc else f"{setting.removesuffix('/v1/logs')}/v1/logs")
    endpoint = _standard("ENDPOINT")
    if not endpoint or "otlp" not in (os.environ.get("OTEL_LOGS_EXPORTER") or "otlp"):
        return None
    protocol = _standard("PROTOCOL")
    return Destination(protocol == "grpc" if protocol else endpoint.rstrip("/").endswith(f":{_GRPC_PORT}"), None)


class OtlpLogs:
    """Imports all that it needs when it is made, since a fork during an import can hang the child."""

    def __init__(self, to: Destination) -> None:
        self._to = to
        self._api, self._sdk = logs_module("opentelemetry.{}logs"), logs_module("opentelemetry.sdk.{}logs")
        self._exporters = logs_module(
            f"opentelemetry.exporter.otlp.proto.{'grpc' if to.grpc else 'http'}.{{}}log_exporter"
        )
        self._exporter: Any = None

    def send(self, findings: Sequence[Finding]) -> None:
        if self._exporter is None:
            self._exporter = self._exporters.OTLPLogExporter(endpoint=self._to.endpoint)
        if self._exporter.export([self._log(finding) for finding in findings]).name != "SUCCESS":
            raise ConnectionError

    def _log(self, finding: Finding) -> Any:
        fields = {key: _unicode(value) for key, value in json.loads(finding.to_json()).items()}
        service = {"service.name": fields["service_name"], "service.instance.id": fields.get("instance")}
        resource = Resource({key: value for key, value in service.items() if value})
        scope, severity = InstrumentationScope(OWN_SCOPE), _severity(finding)
        parts: dict[str, Any] = {
            "timestamp": int(datetime.fromisoformat(finding.time.replace("Z", "+00:00")).timestamp() * 1e9),
            "observed_timestamp": time.time_ns(),
            "severity_text": severity,
            "severity_number": self._api.SeverityNumber[severity],
            "body": finding.to_json(),
            "attributes": {f"kbench.finding.{key}": value for key, value in fields.items()},
        }
        if hasattr(self._sdk, "ReadableLogRecord"):
            log = self._sdk.ReadableLogRecord(self._api.LogRecord(**parts), resource, scope)
        else:  # Before SDK 1.39.
            log = self._sdk.LogData(self._sdk.LogRecord(resource=resource, **parts), scope)
        log.log_record.trace_id = int(finding.trace_id or "0", 16)
        log.log_record.span_id = int(finding.span_id or "0", 16)
        log.log_record.trace_flags = TraceFlags(TraceFlags.SAMPLED if finding.sampled else TraceFlags.DEFAULT)
        return log


def _severity(finding: Finding) -> str:
    """As with the alerts: what would page is an error, and what would alert nobody is information."""
    if not finding.counts or finding.source == "user":
        return "INFO"
    return "ERROR" if finding.channel in OUTWARD_CHANNELS else "WARN"


def _standard(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_LOGS_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")


def logs_module(pattern: str) -> Any:
    """Before SDK 1.46 the modules for logs had an underscore in front, which goes in place of the `{}`."""
    try:
        return import_module(pattern.format(""))
    except ModuleNotFoundError:
        return import_module(pattern.format("_"))


def _unicode(value: object) -> Any:
    """Protobuf refuses a lone surrogate, and with it the whole batch."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
