"""A verdict as the finding that we report."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timezone

from kbench_otel.finding import Evidence, Finding
from kbench_otel.forget_set import ForgetSet, Tuning
from kbench_otel.verdicts.sighting import Sighting
from kbench_otel.verdicts.trace import Trace, Verdict

NOT_YET_EFFECTIVE = "before the subject's effective_from"
ANOTHER_PERSON = "belongs to another person"
_LATEST = 2**63 / 1e9


def finding_of(
    verdict: Verdict, trace: Trace, forget_set: ForgetSet, tuning: Tuning, label: Callable[[str], str], now: float
) -> Finding:
    sighting, source = verdict
    time = sighting.end / 1e9 if 0 < sighting.end / 1e9 < _LATEST else now
    finding = Finding(
        time=datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        service_name=sighting.service_name,
        trace_id=trace.id,
        span_id=sighting.span_id,
        secret=sighting.shown.secret,
        channel=sighting.channel,
        source=source,
        evidence=_evidence(sighting),
        location=sighting.location,
        tool=sighting.tool,
        document=sighting.document,
        model=sighting.model and label(sighting.model),
        conversation_id=label(trace.conversations[0]) if trace.conversations else None,
        instance=sighting.instance,
        sampled=sighting.sampled,
        drill=trace.drill,
        match="near" if sighting.shown.near else "exact",
    )
    if sighting.disowned:
        return replace(finding, exemption=ANOTHER_PERSON)
    # By the span's time and not the clock, so that scanning an old file gives what the monitor gave then.
    subject = forget_set.subjects.get(finding.subject)
    is_early = subject is not None and subject.effective_from is not None and time < subject.effective_from
    reason = NOT_YET_EFFECTIVE if is_early else tuning.exemption(finding, time)
    return replace(finding, exemption=label(reason)) if reason else finding


def _evidence(sighting: Sighting) -> Evidence:
    if sighting.shown.distinctive:
        return "distinctive"
    return "passage" if sighting.named_here and sighting.channel != "combined" else "trace"
