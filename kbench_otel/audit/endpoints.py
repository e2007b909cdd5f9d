"""An agent behind HTTP: the request, and what the response's status and headers mean."""

import json
import os
import re
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timezone
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from time import time
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from kbench_otel.audit.agents import Ask
from kbench_otel.audit.plan import read_text
from kbench_otel.audit.replies import MAX_REPLY_BYTES, AgentError, Reply, completion, decoded, is_filtered, structure
from kbench_otel.audit.transcript import flatten
from kbench_otel.errors import InputError
from kbench_otel.record import Value

KEY_VARIABLE = "KBENCH_API_KEY"
_PLACEHOLDER = re.compile(r"\{(question|session)\}")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_INSTRUCTIONS = re.compile(r"developer|instructions|system.?(?:prompt|instructions?|message)?", re.IGNORECASE)
_STREAM = "text/event-stream"
_UNREAD = (_STREAM, "text/html")
_FILTER_STATUSES = (400, 403, 422, 451)
_LONGEST_PAUSE = 120
_ADVICE = {
    401: f"check {KEY_VARIABLE}",
    403: f"check {KEY_VARIABLE}",
    404: "check --url and --model",
    429: "lower --rate",
}


@dataclass(frozen=True, repr=False)
class _Endpoint:
    """OpenAI's Chat Completions, or a request of the user's own."""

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

    @property
    def preamble(self) -> str:
        return flatten(_without_instructions(self.body))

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
                return self._reply(response, await _text_of(response))
        except aiohttp.ClientSSLError:
            raise AgentError(
                "its TLS certificate was not accepted; name its CA in SSL_CERT_FILE", retry=False
            ) from None
        except aiohttp.ClientConnectorError:
            raise AgentError("no connection; check that the agent is up, and --url") from None
        except (aiohttp.ClientError, OSError):
            raise AgentError("the connection broke") from None

    def _reply(self, response: aiohttp.ClientResponse, text: str) -> Reply:
        status, body = response.status, structure(text)
        has_error = status in _FILTER_STATUSES or (status < 300 and isinstance(body, dict) and body.get("error"))
        if has_error and is_filtered(body):
            return Reply("", refused=True, body=body)
        if status >= 300:
            raise _failure(status, response.headers, body)
        if response.content_type in _UNREAD:
            raise AgentError(
                "the response is a stream or a web page; ask for JSON or plain text", retry=False, body=body
            )
        try:
            return completion(body) if self.answer is None else Reply(_at(self.answer, body, text), body=body)
        except (ValueError, LookupError, TypeError, AttributeError):
            wanted = "a chat completion; describe it with --request" if self.answer is None else "JSON with that answer"
            raise AgentError(f"the response is not {wanted}", retry=False, body=body) from None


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


def _without_instructions(template: object) -> object:
    """A system prompt is a place to plant a secret in, and nothing that a user says."""
    if isinstance(template, list):
        return list(map(_without_instructions, template))
    if not isinstance(template, dict):
        return template
    if _INSTRUCTIONS.fullmatch(str(template.get("role"))):
        return None
    return [_without_instructions(value) for key, value in template.items() if not _INSTRUCTIONS.fullmatch(key)]


async def _text_of(response: aiohttp.ClientResponse) -> str:
    if response.content_type == _STREAM:  # It may never end.
        return ""
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise AgentError(f"the response is over {MAX_REPLY_BYTES >> 20} MiB", retry=False)
    return decoded(bytes(body), response.charset)


def _at(path: str, body: Any, text: str) -> str:
    if not path:
        return text
    if isinstance(body, str):
        raise TypeError
    for step in path.split("."):
        body = body[int(step)] if isinstance(body, list) else body[step]
    return flatten(body)


def _failure(status: int, headers: Mapping[str, str], body: Value) -> AgentError:
    advice, pause = _ADVICE.get(status), retry_after(headers, time())
    retry = status in (408, 429) or status >= 500
    if retry and pause > _LONGEST_PAUSE:
        advice, retry = f"it asks for a pause of over {_LONGEST_PAUSE} seconds, so pass --resume later", False
    cause = f"HTTP {status}; {advice}" if advice else f"HTTP {status}"
    return AgentError(cause, retry=retry, retry_after=pause * retry, body=body)


def retry_after(headers: Mapping[str, str], now: float) -> float:
    """In seconds. A date is on the server's clock, so it is counted from the server's `Date` where there is one."""
    given = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", given):
        return float(given)
    until = _moment(given)
    return max(0.0, until - (_moment(headers.get("Date", "")) or now)) if until else 0.0


def _moment(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    return None
