"""What the probe needs of an agent, and the two that it runs itself: a command, and a Python callable.

Each passes on the probe's trace context, and fails in our own words, since the agent's may hold a name or a key.
"""

import asyncio
import contextvars
import inspect
import os
import pkgutil
import re
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, Protocol, TypeVar, cast

from opentelemetry import context, trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from kbench_otel.audit.replies import MAX_REPLY_BYTES, AgentError, Reply, decoded, is_filtered, returned
from kbench_otel.errors import InputError
from kbench_otel.record import Value
from kbench_otel.report.otlp_logs import logs_module

_QUESTION = "{question}"
_OPAQUE = re.compile(r"(?:<[\w.<>]+ object at 0x[0-9a-fA-F]+> ?)+")

_Result = TypeVar("_Result")


Ask = Callable[[str, Mapping[str, str]], Awaitable[Reply]]
"""Given the question, and the W3C trace context as headers."""


class Agent(Protocol):
    @property
    def destination(self) -> str:
        """For the preview, so without anything that may be a credential."""

    @property
    def credentials(self) -> Collection[str]:
        """What must not reach a transcript, should the agent repeat it."""

    @property
    def preamble(self) -> str:
        """What is sent with every question, as a user might send it."""

    def connect(self, otlp: Mapping[str, str]) -> AbstractAsyncContextManager[Ask]:
        """`otlp` holds the variables that point an exporter at the probe."""


@dataclass(frozen=True, repr=False)
class Command:
    """A program, started once for each question and never through a shell."""

    arguments: Sequence[str]
    credentials = ()
    preamble = ""

    def __post_init__(self) -> None:
        if not shutil.which(self.arguments[0]):
            raise InputError("The command after -- was not found, or is not executable. Give each word separately.")
        # Inside a longer argument, as for `sh -c`, a name would become code.
        if any(_QUESTION in word and not re.fullmatch(r"(-[\w-]+=)?\{question\}", word) for word in self.arguments):
            raise InputError("{question} must be an argument by itself, or the value in --flag={question}.")

    @property
    def destination(self) -> str:
        """Of the arguments only files are shown, since any other may be a key."""
        program, *rest = self.arguments
        shown = [word if word == _QUESTION or _is_file(word) else "..." for word in rest]
        return f"the command {' '.join([program, *shown])}"

    @asynccontextmanager
    async def connect(self, otlp: Mapping[str, str]) -> AsyncIterator[Ask]:
        yield partial(self._ask, otlp)

    async def _ask(self, otlp: Mapping[str, str], question: str, context: Mapping[str, str]) -> Reply:
        arguments = [word.replace(_QUESTION, question) for word in self.arguments]
        variables = {**os.environ, **otlp, "TRACESTATE": "", **{name.upper(): value for name, value in context.items()}}
        try:
            process = await asyncio.create_subprocess_exec(
                *arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=variables, start_new_session=True
            )
        except OSError as error:
            raise AgentError(f"the command could not be started ({error.strerror})", retry=False) from None
        try:
            output = await _converse(process, f"{question}\n" if arguments == list(self.arguments) else "")
            status = await process.wait()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()
            raise
        text = decoded(output).strip()
        if status:
            raise AgentError(f"the command ended with status {status}; run it by hand to see why", body=text)
        return returned(text)


async def _converse(process: asyncio.subprocess.Process, question: str) -> bytes:
    assert process.stdin
    assert process.stdout
    process.stdin.write(question.encode(errors="replace"))
    process.stdin.close()
    try:
        await process.stdout.readexactly(MAX_REPLY_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise AgentError(f"the command's output is over {MAX_REPLY_BYTES >> 20} MiB", retry=False)


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:
        return False


@dataclass(frozen=True)
class Function:
    """A Python callable, run in the probe's own process."""

    name: str
    """`module:function`, as from the current folder."""
    credentials = ()
    preamble = ""

    @property
    def destination(self) -> str:
        return f"the Python callable {self.name}"

    @asynccontextmanager
    async def connect(self, otlp: Mapping[str, str]) -> AsyncIterator[Ask]:
        os.environ.update(otlp)
        # In a thread, since a module may run an event loop of its own as it loads.
        function = await _in_thread(partial(_load, self.name))
        processors = _export_to_probe()
        try:
            yield partial(_call, function, processors)
        finally:
            _flush(processors)  # The spans of failed calls, which would otherwise meet a closed port at exit.


def _load(name: str) -> Callable[[str], object]:
    sys.path.insert(0, str(Path.cwd()))
    try:
        function: Callable[[str], object] = pkgutil.resolve_name(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"--callable: loading it raised {type(error).__name__}. Give it as module:function.") from None
    if not callable(function):
        raise InputError("--callable: is not callable. Give it as module:function.")
    return function


def _export_to_probe() -> list[Any]:
    """Add exporters to the global providers, which are made here if the agent's module made none."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    logs = logs_module("opentelemetry.{}logs")
    if not hasattr(trace.get_tracer_provider(), "add_span_processor"):
        trace.set_tracer_provider(TracerProvider())
    if not hasattr(logs.get_logger_provider(), "add_log_record_processor"):
        logs.set_logger_provider(logs_module("opentelemetry.sdk.{}logs").LoggerProvider())
    log_exporter = logs_module("opentelemetry.exporter.otlp.proto.http.{}log_exporter").OTLPLogExporter()
    for_logs = logs_module("opentelemetry.sdk.{}logs.export").BatchLogRecordProcessor(log_exporter)
    for_spans = BatchSpanProcessor(OTLPSpanExporter())
    cast(TracerProvider, trace.get_tracer_provider()).add_span_processor(for_spans)
    logs.get_logger_provider().add_log_record_processor(for_logs)
    return [for_spans, for_logs]


async def _call(
    function: Callable[[str], object], processors: list[Any], question: str, headers: Mapping[str, str]
) -> Reply:
    token = context.attach(TraceContextTextMapPropagator().extract(headers))
    chunks: list[object] = []
    try:
        call = partial(function, question)
        await _collect(call() if inspect.iscoroutinefunction(function) else await _in_thread(call), chunks)
        reply = returned(*chunks)
    except (Exception, SystemExit) as error:
        said: list[Value] = [*traceback.format_exception_only(error), returned(*chunks).text]
        if not is_filtered(said):
            raise AgentError(f"the callable raised {type(error).__name__}", body=said) from None
        reply = Reply("", refused=True, body=said)
    finally:
        context.detach(token)
    await _in_thread(partial(_flush, processors))
    if _OPAQUE.fullmatch(reply.text):
        raise AgentError("the callable returned an object that shows no text; return its answer", retry=False)
    return reply


async def _collect(result: object, chunks: list[object]) -> None:
    """Into the caller's list, since a stream that breaks off has still said something."""
    if inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterable):
        async for chunk in result:
            chunks.append(chunk)
    elif isinstance(result, Iterator):
        await _in_thread(partial(chunks.extend, result))
    else:
        chunks.append(result)


def _flush(processors: list[Any]) -> None:
    for processor in processors:
        processor.force_flush()


def _in_thread(call: Callable[[], _Result]) -> "asyncio.Future[_Result]":
    """A daemon thread, unlike an executor's, lets the probe end while a call that timed out still hangs."""
    future = Future[_Result]()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return asyncio.wrap_future(future)
