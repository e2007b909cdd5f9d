"""Matches to findings: what each trace has shown so far, whose each value is, and where it came from."""

from kbench_otel.verdicts.counts import Count
from kbench_otel.verdicts.engine import Engine, drill_tracestate

__all__ = ["Count", "Engine", "drill_tracestate"]
