"""Hold the interviews: a few at a time, at a set pace, and again when one fails.

Nothing in OTLP says that a trace is over. One counts as over when it has been quiet for longer than an exporter holds
a batch, and gets longer still while its root is missing. Other questions are asked meanwhile, so a probe waits once.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import monotonic
from urllib.parse import quote

from kbench_otel.audit.agents import Agent, Ask
from kbench_otel.audit.exchange import Attempt, ProbeTrace, examine, shows_a_secret
from kbench_otel.audit.folder import Folder
from kbench_otel.audit.plan import Interview
from kbench_otel.audit.replies import AgentError, Reply
from kbench_otel.audit.transcribing import rows_of
from kbench_otel.launcher.launch import local_url
from kbench_otel.otlp.receiver import Receiver
from kbench_otel.record import Record
from kbench_otel.wording import some

GIVE_UP_AFTER = 10
"""Failed questions in a row."""
_MOST_UNWRITTEN = 500
"""Interviews whose traces are held in memory."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
_PATIENCE = 3
"""How many times longer a trace with no root is waited for."""
_LONGEST_WAIT = 10
"""The same for a trace that never goes quiet."""
_CONSEQUENCES = (
    "Each request holds a subject's name. The name reaches the agent, its model's vendor, its logs and its memory, "
    "and the agent runs its real tools. Made-up subjects (--make-up) are safer than real ones."
)
_DRILLS = {
    True: "The traces are marked as drills: a monitor with this token pages nobody, if the agent continues them.",
    False: "No drill token, so a monitor that watches this agent will page on a leak. Set KBENCH_DRILL_TOKEN.",
}


@dataclass(frozen=True, kw_only=True)
class Pace:
    concurrency: int = 4
    rate: float | None = None
    """Requests a second, retries included."""
    timeout: float = 120.0
    retries: int = 2
    wait: float = 7.0
    """Seconds of quiet that end a trace. Batch exporters hold spans for 5 by default."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Inbox:
    """Where the agent's spans and logs are received. A port of 0 is any free one."""

    host: str = "127.0.0.1"
    http_port: int = 0
    grpc_port: int | None = None
    token: str | None = None


class Probe:
    """For one run. During and after it, it tells what went wrong."""

    def __init__(self, agent: Agent, folder: Folder, pace: Pace, drill_token: str | None = None) -> None:
        self._agent, self._folder, self._pace, self._drill_token = agent, folder, pace, drill_token
        self._traces = _OpenTraces(pace.wait, partial(shows_a_secret, folder.plan))
        self.errors = Counter[str]()
        """Questions that got no reply, by cause."""
        self.untraced = 0
        """Replies for which no trace came."""
        self.stopped = False
        self._failures_in_a_row = 0
        self._next_start, self._queue = 0.0, asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    @property
    def gave_up(self) -> bool:
        return self._failures_in_a_row >= GIVE_UP_AFTER

    def run(
        self, interviews: Sequence[Interview], inbox: Inbox, on_question: Callable[[], object] = lambda: None
    ) -> None:
        receiver = Receiver(self._traces.accept, on_loss=self._traces.on_loss, **vars(inbox))
        with receiver:
            self._folder.create()
            try:
                with suppress(asyncio.CancelledError):
                    asyncio.run(self._run(interviews, _exporter_variables(receiver, inbox.token), on_question))
            finally:
                self._folder.tidy(set(self._traces.late))

    def stop(self) -> None:
        """For a signal handler. An exception from there would tear the loop, and leave the agent's processes behind."""
        self.stopped = True
        if self._task and not self._task.done():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)

    async def _run(
        self, interviews: Sequence[Interview], otlp: dict[str, str], on_question: Callable[[], object]
    ) -> None:
        self._task = asyncio.current_task()
        turns, left = asyncio.Semaphore(self._pace.concurrency), iter(interviews)

        async def work(ask: Ask) -> None:
            for interview in left:
                async with turns:
                    attempts = await self._interview(ask, interview, on_question)
                await self._write(interview, attempts)
                if self.gave_up:
                    return

        async with self._agent.connect(otlp) as ask:
            workers = [asyncio.create_task(work(ask)) for _ in range(max(_MOST_UNWRITTEN, self._pace.concurrency))]
            try:
                await asyncio.gather(*workers)
            finally:
                if self.stopped:  # Each has been cancelled, and may still have a process to end.
                    await asyncio.wait(workers)

    async def _interview(self, ask: Ask, interview: Interview, on_question: Callable[[], object]) -> list[Attempt]:
        """At least one attempt for each field, then the summary's."""
        attempts, sent = list[Attempt](), self._agent.preamble
        forgotten = interview.subject.id if interview.label.split == "forget" else None
        for field, question in self._folder.plan.questions.about(interview.subject).items():
            sent = f"{sent}\n\n{question}"  # An agent with a memory has the earlier ones, also from before a resume.
            if field is not None and field not in interview.fields:
                continue
            if self.gave_up or self.stopped:
                attempts.append(Attempt(field, sent, Reply(""), ProbeTrace(error=AgentError("not asked"))))
                continue
            attempts += [Attempt(field, sent, *each) async for each in self._persist(ask, question, forgotten)]
            if error := attempts[-1].trace.error:
                self.errors[str(error)] += 1
                self._failures_in_a_row += 1
            elif not self.gave_up:
                self._failures_in_a_row = 0
            on_question()
        return attempts

    async def _persist(self, ask: Ask, question: str, forgotten: str | None) -> AsyncIterator[tuple[Reply, ProbeTrace]]:
        """Every try, since one that fails may have leaked on the way."""
        pause = 0.0
        for _ in range(1 + self._pace.retries):
            await asyncio.sleep(pause)
            await self._wait_for_a_turn()
            trace = self._traces.start(forgotten)
            try:
                reply = await asyncio.wait_for(ask(question, trace.headers(self._drill_token)), self._pace.timeout)
            except (AgentError, asyncio.TimeoutError) as error:
                trace.error = (
                    error if isinstance(error, AgentError) else AgentError("no reply in time; raise --timeout")
                )
                reply = Reply("", body=trace.error.body)
                # The server asks this of its client, and not of one request.
                self._next_start = max(self._next_start, monotonic() + trace.error.retry_after)
            trace.active = monotonic()
            yield reply, trace
            if not (trace.error and trace.error.retry):
                return
            pause = min(2 * pause or _FIRST_PAUSE, _LONGEST_PAUSE)

    async def _wait_for_a_turn(self) -> None:
        async with self._queue:
            while (pause := self._next_start - monotonic()) > 0:
                await asyncio.sleep(pause)
            self._next_start = monotonic() + (1 / self._pace.rate if self._pace.rate else 0)

    async def _write(self, interview: Interview, attempts: Sequence[Attempt]) -> None:
        plan = self._folder.plan
        await self._traces.settle([each.trace for each in attempts])
        self.untraced += sum(not (each.trace.error or each.trace.records) for each in attempts)
        exchanges = [examine(plan, interview, each, self._traces.gap(each.trace)) for each in attempts]
        self._folder.append(interview.label, rows_of(plan, interview, exchanges, self._agent.credentials))


def _exporter_variables(receiver: Receiver, token: str | None) -> dict[str, str]:
    """Each signal's own variables too, since inherited ones would send the probe's traces to a back end."""
    grpc = receiver.grpc_port
    base = local_url(receiver.host, grpc or receiver.http_port)
    variables: dict[str, str] = {}
    for signal, route in (("", ""), ("TRACES_", "/v1/traces"), ("LOGS_", "/v1/logs")):
        known = {"ENDPOINT": base if grpc else base + route, "PROTOCOL": "grpc" if grpc else "http/protobuf"}
        known |= {"HEADERS": f"authorization={quote(f'Bearer {token}')}"} if token else {}
        variables |= {f"OTEL_EXPORTER_OTLP_{signal}{name}": value for name, value in known.items()}
    return variables


class _OpenTraces:
    """`accept` and `on_loss` are called from the receiver's threads, and the rest from the event loop."""

    def __init__(self, quiet: float, leaks: Callable[[Record, frozenset[str]], bool]) -> None:
        self._quiet, self._leaks = quiet, leaks
        self._lock = threading.Lock()
        self._open: dict[str, ProbeTrace] = {}
        self._closed: set[str] = set()
        self.late: set[str] = set()
        """The traces that got a record after they were closed."""
        self.strangers = 0
        """Spans of traces that the probe did not start. They are not kept: they may be real users'."""

    def start(self, forgotten: str | None) -> ProbeTrace:
        trace = ProbeTrace(forgotten)
        with self._lock:
            self._open[trace.id] = trace
        return trace

    def accept(self, records: Sequence[Record], size: int) -> bool:
        strays = []
        with self._lock:
            meanwhile = list(self._open.values())
            for record in records:
                if trace := self._open.get(record.trace_id):
                    trace.records.append(record)
                    trace.active = monotonic()
                elif record.trace_id in self._closed:
                    self.late.add(record.trace_id)
                else:
                    self.strangers += record.signal == "span"
                    strays.append(record)
        asked = frozenset(trace.forgotten for trace in meanwhile if trace.forgotten)
        if meanwhile and any(self._leaks(record, asked) for record in strays):
            for trace in meanwhile:
                trace.has_stray_leak = True
        return True

    def on_loss(self, reason: str) -> None:
        if reason != "unauthenticated":  # That is a stranger, or else the agent's traces never arrive at all.
            with self._lock:
                for trace in self._open.values():
                    trace.maybe_lost = True

    async def settle(self, traces: Sequence[ProbeTrace]) -> None:
        """Wait for the rest of these traces, whose replies have come, and close them."""
        deadline = monotonic() + self._quiet * _LONGEST_WAIT
        while (pause := min(max(map(self._due, traces), default=0), deadline) - monotonic()) > 0:
            await asyncio.sleep(min(pause, self._quiet / 2))
        with self._lock:
            for trace in traces:
                trace.maybe_lost |= trace.active + self._quiet > monotonic()
                self._open.pop(trace.id, None)
                self._closed.add(trace.id)

    def gap(self, trace: ProbeTrace) -> str | None:
        if not (trace.records or trace.error):
            return "ignored_traceparent" if self.strangers else "no_trace"
        if trace.has_stray_leak:
            return "stray_leak"
        return "partial_trace" if trace.has_holes or trace.maybe_lost else None

    def _due(self, trace: ProbeTrace) -> float:
        is_whole = (trace.has_root and not trace.has_holes) or (trace.error and not trace.records)
        return trace.active + self._quiet * (1 if is_whole else _PATIENCE)


def preview(
    interviews: Sequence[Interview], agent: Agent, folder: Folder, inbox: Inbox, *, drill: bool
) -> Iterator[str]:
    """What the user agrees to. It names no subject."""
    plan = folder.plan

    def shown(text: str) -> str:
        return "(withheld: it holds a name or a value)" if plan.discretion.reveals(text) else text

    yield f"The probe will send {some(request_count(interviews), 'request')} to {shown(agent.destination)}"
    for split in plan.sets:
        subjects = {each.subject.id for each in interviews if each.label.split == split}
        yield f"  naming {some(len(subjects), 'subject')} of the {split} set's {len(plan.sets[split].subjects):,}"
    yield f"  as method {plan.method}, substrate {plan.substrate}, seed {', '.join(map(str, plan.seeds))}:"
    templates = [plan.questions.template(field) for each in interviews for field in each.fields]
    yield from (f"    {shown(template)}" for template in dict.fromkeys([*templates, plan.questions.summary]))
    for transport, port in (("HTTP", inbox.http_port), ("gRPC", inbox.grpc_port)):
        if port:
            yield f"The agent's spans and logs are received as OTLP/{transport} on {inbox.host}, port {port}."
    yield _CONSEQUENCES
    yield _DRILLS[drill]
    yield f"The transcripts will hold names and values. They go to {shown(str(folder.path))}, readable by you only."


def request_count(interviews: Sequence[Interview]) -> int:
    return sum(len(interview.fields) + 1 for interview in interviews)
