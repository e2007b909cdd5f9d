"""LangSmith's runs: whole, as its API, SDK and command line give them, or in the halves that its SDK sends."""

from collections.abc import Iterator

from kbench_otel.otlp.exports.taking import (
    SPAN_DIGITS,
    TRACE_DIGITS,
    as_text,
    given,
    has,
    joined,
    key_of,
    merged,
    opened_part,
    part,
    parts,
    take,
    take_id,
    take_metadata,
    take_rest,
    take_time,
    unquoted,
)
from kbench_otel.otlp.fields import Object
from kbench_otel.record import Event, Record

_MOST_WAITING = 10_000
_UUID_LENGTH = 36


def is_run(item: Object) -> bool:
    is_marked = has(item, "runType") or has(item, "dottedOrder") or item.get("operation") in ("post", "patch")
    return (is_marked or has(item, "end_time", "outputs")) and ("id" in item or "run_id" in item)


class Halves:
    """A `post` has a run's type and its input, and a `patch` its output. Either waits here for the other."""

    def __init__(self) -> None:
        self._waiting: dict[str, Object] = {}

    def read(self, half: Object) -> Iterator[Record]:
        name = str(half.get(key_of(half, "id", "run_id")))
        is_post = half.get("operation") == "post"
        run = merged(self._waiting.pop(name, {}), half)
        has_ended = run.get("outputs") or run.get("error") or (has(run, "endTime") and not is_post)
        if has(run, "runType") and has_ended:
            yield from _read_run(run)
            return
        self._waiting[name] = run
        if len(self._waiting) > _MOST_WAITING:
            yield from _read_run(self._waiting.pop(next(iter(self._waiting))))

    def unmatched(self) -> Iterator[Record]:
        while self._waiting:
            yield from _read_run(self._waiting.popitem()[1])


def _read_run(run: Object, above: Record | None = None) -> Iterator[Record]:
    children = [merged({}, child) for child in parts(run, "childRuns")]
    trace_id, parent_id = _place(run, above)
    start, error = take_time(run, "startTime"), take(run, str, "error")
    metadata = part(opened_part(run, "extra"), "metadata") or opened_part(
        run, key_of(run, "metadata", "customMetadata")
    )
    known = {
        "langsmith.span.kind": take(run, str, "runType"),
        "langsmith.inputs": as_text(unquoted(run.pop("inputs", None))),
        "langsmith.outputs": as_text(unquoted(run.pop("outputs", None))),
        "gen_ai.response.model": metadata.get("ls_model_name"),
        "gen_ai.usage.output_tokens": run.get("completion_tokens") or None,
        "session.id": take(run, str, "thread_id"),  # A run's own `session_id` is that of its project.
    }
    said = take_metadata(metadata)
    project = take(run, str, "sessionName", "projectName")
    record = Record(
        trace_id=trace_id,
        span_id=take_id(run, SPAN_DIGITS, "id", "run_id"),
        parent_id=parent_id,
        local_root=not parent_id,
        name=take(run, str, "name"),
        start=start,
        end=take_time(run, "endTime") or start,
        events=list(map(_event, parts(run, "events"))),
        status=error,
        failed=bool(error),
        resource=given({"service.name": project}),
        attributes=joined(take_rest(run, "langsmith."), said, given(known)),
    )
    for child in children:
        yield from _read_run(child, record)
    yield record


def _place(run: Object, above: Record | None) -> tuple[str, str]:
    """The ids of its trace and its parent. A trace has the id of its root, and a run may list those above it."""
    order = run.get(key_of(run, "dottedOrder"))
    line = [step[-_UUID_LENGTH:] for step in order.split(".")[:-1]] if isinstance(order, str) else []
    if not line and isinstance(listed := run.get("parent_run_ids"), list):
        line = listed
    told = {"root": line[0], "parent": line[-1]} if line else {"root": run.get(key_of(run, "id", "run_id"))}
    parent_id = take_id(run, SPAN_DIGITS, "parentRunId") or take_id(told, SPAN_DIGITS, "parent")
    trace_id = take_id(run, TRACE_DIGITS, "traceId") or (above.trace_id if above else "")
    if not trace_id and (line or not parent_id):
        trace_id = take_id(told, TRACE_DIGITS, "root")
    return trace_id, parent_id or (above.span_id if above else "")


def _event(event: Object) -> Event:
    take_time(event, "time")
    return Event(take(event, str, "name"), take(event, dict, "kwargs"))
