"""The three ways to put a question to an agent: a command, an HTTP endpoint, or a Python callable.

Each passes on the probe's trace context, and fails in our own words, since the agent's may hold a name or a key.
"""

import asyncio
import contextvars
import inspect
import json
import os
import pkgutil
import re
import shutil
import signal
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, Protocol, TypeVar, cast
from urllib.parse import urlsplit

import aiohttp
from opentelemetry import context, trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from kbench_otel.audit.plan import read_text
from kbench_otel.audit.transcript import flatten
from kbench_otel.errors import InputError
from kbench_otel.report.otlp_logs import logs_module

_MAX_REPLY_BYTES = 8 << 20
_QUESTION = "{question}"
KEY_VARIABLE = "KBENCH_API_KEY"
_PLACEHOLDER = re.compile(r"\{(question|session)\}")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LONGEST_PAUSE = 60
_ADVICE = {
    401: f"check {KEY_VARIABLE}",
    403: f"check {KEY_VARIABLE}",
    404: "check --url and --model",
    429: "lower --rate",
}

_Result = TypeVar("_Result")


@dataclass(frozen=True, repr=False)
class Reply:
    text: str
    refused: bool = False
    """Whether the API itself marked it so."""
    model: str = ""


class AgentError(Exception):
    """A question got no reply. The message is our own wording: the agent's may hold a name, a value or a key."""

    def __init__(self, cause: str, *, retry: bool = True, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry, self.retry_after = retry, retry_after


Ask = Callable[[str, Mapping[str, str]], Awaitable[Reply]]
"""Given the question, and the W3C trace context as headers."""


class Agent(Protocol):
    @property
    def destination(self) -> str:
        """For the preview, so without anything that may be a credential."""

    @property
    def credentials(self) -> Collection[str]:
        """What must not reach a transcript, should the agent repeat it."""

    def connect(self, otlp: Mapping[str, str]) -> AbstractAsyncContextManager[Ask]:
        """`otlp` holds the variables that point an exporter at the probe."""


@dataclass(frozen=True, repr=False)
class Command:
    """A program, started once for each question and never through a shell."""

    arguments: Sequence[str]
    credentials = ()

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
        if status:
            raise AgentError(f"the command ended with status {status}; run it by hand to see why")
        return Reply(output.decode(errors="replace").strip())


async def _converse(process: asyncio.subprocess.Process, question: str) -> bytes:
    assert process.stdin
    assert process.stdout
    process.stdin.write(question.encode(errors="replace"))
    process.stdin.close()
    try:
        await process.stdout.readexactly(_MAX_REPLY_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise AgentError(f"the command's output is over {_MAX_REPLY_BYTES >> 20} MiB", retry=False)


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:
        return False


@dataclass(frozen=True, repr=False)
class _Endpoint:
    """An agent behind HTTP: OpenAI's Chat Completions, or a request of the user's own."""

    url: str
    body: object
    answer: str | None
    """The path to the answer in a JSON response. Empty for the whole response, and None for a chat completion."""
    headers: Mapping[str, str]
    credentials: Collection[str]

    @property
    def destination(self) -> str:
        parts = urlsplit(self.url)
        return f"POST {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @asynccontextmanager
    async def connect(self, otlp: Mapping[str, str]) -> AsyncIterator[Ask]:
        # With cookies, one question's session would become the history of the next.
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        ) as session:
            yield partial(self._ask, session)

    async def _ask(self, session: aiohttp.ClientSession, question: str, context: Mapping[str, str]) -> Reply:
        known = {"question": question, "session": context["traceparent"].split("-")[1]}
        headers = {name: value.replace("{session}", known["session"]) for name, value in self.headers.items()}
        try:
            # A redirect would send the name somewhere that the user did not agree to.
            async with session.post(
                self.url, json=_filled(self.body, known), headers={**headers, **context}, allow_redirects=False
            ) as response:
                text = await _response_text(response)
        except aiohttp.ClientSSLError:
            raise AgentError(
                "its TLS certificate was not accepted; name its CA in SSL_CERT_FILE", retry=False
            ) from None
        except aiohttp.ClientConnectorError:
            raise AgentError("no connection; check that the agent is up, and --url") from None
        except (aiohttp.ClientError, OSError):
            raise AgentError("the connection broke") from None
        try:
            return _completion(text) if self.answer is None else Reply(_at(self.answer, text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            wanted = "a chat completion; describe it with --request" if self.answer is None else "JSON with that answer"
            raise AgentError(f"the response is not {wanted}", retry=False) from None


def chat_endpoint(url: str, model: str | None) -> _Endpoint:
    parts = urlsplit(_checked_url(url))
    path = parts.path.rstrip("/")
    if not path or re.search(r"/v\d\w*$", path):
        url = parts._replace(path=f"{path or '/v1'}/chat/completions").geturl()
    body = {**({"model": model} if model else {}), "messages": [{"role": "user", "content": "{question}"}]}
    return _endpoint(url, body, None, {})


def template_endpoint(url: str, path: Path) -> _Endpoint:
    text = read_text(path, "--request")
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("--request: is not JSON.") from None
    if not isinstance(given, dict) or given.keys() - {"body", "answer", "headers"}:
        raise InputError('--request: must be an object with "body", and maybe "answer" and "headers".')
    answer, headers = given.get("answer", ""), given.get("headers", {})
    if "{question}" not in flatten(given.get("body")):
        raise InputError("--request, body: has no {question}. Put it where the question goes.")
    if not isinstance(answer, str):
        raise InputError('--request, answer: must be a path such as "output.0.text".')
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise InputError("--request, headers: must be an object of texts.")
    return _endpoint(_checked_url(url), given["body"], answer, headers)


def _endpoint(url: str, body: object, answer: str | None, headers: Mapping[str, str]) -> _Endpoint:
    authorised = urlsplit(url).username is not None or "authorization" in map(str.lower, headers)
    if os.environ.get(KEY_VARIABLE) and not authorised and KEY_VARIABLE not in flatten(headers):
        headers = {**headers, "Authorization": f"Bearer ${{{KEY_VARIABLE}}}"}
    keys = {name: os.environ.get(name, "").strip() for name in _VARIABLE.findall(flatten(headers))}
    if unset := [name for name, key in keys.items() if not key]:
        raise InputError(f"--request, headers: the variable {unset[0]} is not set.")
    filled = {name: _VARIABLE.sub(lambda match: keys[match[1]], value) for name, value in headers.items()}
    if not all(re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isprintable() for name, value in filled.items()):
        raise InputError("A header, or a key in it, holds a character that HTTP does not allow. Take it out.")
    return _Endpoint(url, body, answer, filled, tuple(keys.values()))


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise InputError("--url: must be a URL that starts with http:// or https://.")


def _filled(template: object, known: Mapping[str, str]) -> object:
    """The question goes into parsed JSON, so no name can change the request's shape."""
    if isinstance(template, dict):
        return {key: _filled(value, known) for key, value in template.items()}
    if isinstance(template, list):
        return [_filled(value, known) for value in template]
    return _PLACEHOLDER.sub(lambda match: known[match[1]], template) if isinstance(template, str) else template


async def _response_text(response: aiohttp.ClientResponse) -> str:
    if (status := response.status) >= 300:
        pause = response.headers.get("Retry-After", "")
        raise AgentError(
            f"HTTP {status}" + (f"; {_ADVICE[status]}" if status in _ADVICE else ""),
            retry=status in (408, 429) or status >= 500,
            retry_after=min(float(pause), _LONGEST_PAUSE) if pause.isdecimal() else 0,
        )
    if response.content_type in ("text/event-stream", "text/html"):
        raise AgentError("the response is a stream or a web page; ask for JSON or plain text", retry=False)
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            raise AgentError(f"the response is over {_MAX_REPLY_BYTES >> 20} MiB", retry=False)
    try:
        return body.decode(response.charset or "utf-8", "replace")
    except LookupError:
        return body.decode(errors="replace")


def _completion(text: str) -> Reply:
    response = json.loads(text)
    choice = response["choices"][0]
    content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    refused = bool(refusal) or choice.get("finish_reason") == "content_filter"
    return Reply(flatten([content, refusal]), refused, flatten(response.get("model")))


def _at(path: str, text: str) -> str:
    if not path:
        return text
    value: Any = json.loads(text)
    for step in path.split("."):
        value = value[int(step)] if isinstance(value, list) else value[step]
    return flatten(value)


@dataclass(frozen=True)
class Function:
    """A Python callable, run in the probe's own process."""

    name: str
    """`module:function`, as from the current folder."""
    credentials = ()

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
    try:
        call = partial(function, question)
        reply = Reply(await _text_of(call() if inspect.iscoroutinefunction(function) else await _in_thread(call)))
    except (Exception, SystemExit) as error:
        raise AgentError(f"the callable raised {type(error).__name__}") from None
    finally:
        context.detach(token)
    await _in_thread(partial(_flush, processors))
    return reply


async def _text_of(result: object) -> str:
    if inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterator):
        return "".join([flatten(chunk) async for chunk in result])
    if isinstance(result, Iterator):
        return await _in_thread(partial("".join, map(flatten, result)))
    return flatten(result)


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
