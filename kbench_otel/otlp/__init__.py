"""OTLP to records, in two steps: a file gives whole requests, and a request gives records."""

from kbench_otel.otlp.saved import STDIN, files_in, read_records, read_requests
from kbench_otel.otlp.walk import Problem, Request

__all__ = ["STDIN", "Problem", "Request", "files_in", "read_records", "read_requests"]
