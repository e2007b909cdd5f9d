"""What the engine counts apart from findings: what it saw, what it could not see, and the traces about a subject."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kbench_otel.channels import Coverage
from kbench_otel.record import Record
from kbench_otel.verdicts.rules import Sighting
from kbench_otel.verdicts.sessions import is_untraced_call
from kbench_otel.verdicts.trace import Trace


class Count(NamedTuple):
    name: str
    service_name: str
    detail: str = ""


class Counting:
    def __init__(self) -> None:
        self._counts: defaultdict[tuple[str, str, str], int] = defaultdict(int)
        """No Counter, in which each step takes twice as long."""

    def take(self) -> Counter[Count]:
        counts, self._counts = self._counts, defaultdict(int)
        return Counter({Count(*key): amount for key, amount in counts.items()})

    def record(self, record: Record, service_name: str, coverage: Coverage) -> None:
        counts = self._counts
        counts["records", service_name, record.signal] += 1
        for channel in coverage.channels:
            counts["channel_records", service_name, channel] += 1
        if coverage.is_model if record.signal == "span" else is_untraced_call(record):
            counts["model_calls", service_name, ""] += 1
        if coverage.cut:
            self.gap(service_name, "cut")
        if coverage.masked and coverage.role in ("tool", "retriever"):
            self.gap(service_name, "masked")
        if record.dropped:
            self.gap(service_name, "dropped")

    def sighted(self, service_name: str, coverage: Coverage, sightings: Sequence[Sighting]) -> None:
        """Coverage goes by telltale words and can overlook a channel. One in which we found something was seen."""
        for channel in {each.channel for each in sightings} - coverage.channels - {"other"}:
            coverage.channels.add(channel)
            self._counts["channel_records", service_name, channel] += 1

    def gap(self, service_name: str, reason: str) -> None:
        self._counts["gaps", service_name, reason] += 1

    def trace(self, trace: Trace) -> None:
        """Count a trace that has settled. A straggler can settle it again, and then only what is new counts.

        A trace that crosses services counts once: for the first, by name, that leaked, or else that named a subject.
        """
        for service_name, reason in trace.blindness.take():
            self.gap(service_name, reason)
        if trace.drill or not (trace.subject_services or trace.leaks or trace.evidence.followed):
            return
        service_name = trace.counted_for or min(
            {service for service, _ in trace.leaks} or trace.subject_services or {trace.service_name}
        )
        due = {("subject_traces", "")}
        due |= {("leaking_traces", "") for _ in trace.leaks}
        due |= {("channel_leaking_traces", channel) for _, channel in trace.leaks}
        for name, detail in due - trace.counted:
            self._counts[name, service_name, detail] += 1
        trace.counted |= due
        trace.counted_for = service_name
