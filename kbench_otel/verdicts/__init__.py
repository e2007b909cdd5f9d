"""Matches to findings: what each trace has shown so far, and rules 3 to 5."""

from kbench_otel.verdicts.engine import Count, Engine, drill_tracestate
from kbench_otel.verdicts.sightings import labeller

__all__ = ["Count", "Engine", "drill_tracestate", "labeller"]
