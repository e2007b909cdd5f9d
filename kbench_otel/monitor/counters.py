"""What any thread may have to note: a count, a shed span, or trouble of our own, which is also logged once."""

import logging
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kbench_otel.errors import InputError
from kbench_otel.finding import WITHHELD
from kbench_otel.record import Record
from kbench_otel.report.findings_log import has_room
from kbench_otel.report.snapshot import Snapshot, Tally
from kbench_otel.verdicts import Count

log = logging.getLogger("kbench_otel")

_MOST_UNPOSTED = 10_000
_MOST_MESSAGES = 200
_CONSEQUENCES = {
    "scan": "A span or log record could not be scanned, and is counted as shed",
    "callback": "The on_finding callback failed or fell behind",
    "findings_log": "Findings did not reach the findings log",
    "ledger": "The ledger could not be written, which statements will show as a gap",
    "otlp": "Findings were not sent as OTLP logs. If that endpoint takes no logs, set OTEL_LOGS_EXPORTER=none",
    "pushgateway": "The metrics did not reach the Pushgateway",
    "port": "The metrics port cannot be opened. It will be tried again",
    "reload": "The reload failed, so the last good forget set, if any, stays in use",
    "workers": "The counts of this process cannot be shared with other workers through a file in TMPDIR",
    "exit": "The time for the last scan ran out. See --exit-timeout",
    "request_malformed": "A sender's data was refused, wholly or in part, as not valid OTLP",
    "request_too_large": "A request was refused for its size. Send smaller batches, or raise --max-request-bytes",
    "request_unauthenticated": "A request was refused for a missing or wrong token",
    "request_unsupported": "A request was refused for its form. Send protobuf or JSON, plain or with gzip",
    "request_unread": (
        "A gRPC request could not be read. It was compressed with zstd or snappy (send it plain or with gzip),"
        " or was over --max-request-bytes, or its sender went away"
    ),
    "request_fault": "The receiver failed on a request, and asked its sender to try again",
}


class OverdueError(Exception):
    """An output that takes too long. The text is our own, so it may be shown."""


class Counters:
    def __init__(self, reveals: Callable[[str], bool]) -> None:
        self.tally = Tally()
        self._reveals = reveals
        self._unposted: deque[tuple[Count, int]] = deque()
        self._messages: set[str] = set()
        self._unlogged: deque[str] = deque(maxlen=2 * _MOST_MESSAGES)

    def count(self, count: Count, amount: int = 1) -> None:
        """Cheap enough for the agent's threads: the count is posted later, with the others like it."""
        self._unposted.append((count, amount))
        if len(self._unposted) > _MOST_UNPOSTED:
            self._post()

    def shed(self, item: object) -> None:
        self.count(Count("gaps", service_name_of(item), "shed"))

    def trouble(self, part: str, error: BaseException | None = None, times: int = 1) -> None:
        self.tally.error(part, time.time(), times)
        message = _CONSEQUENCES.get(part, f"The monitor had trouble in its part {part!r}") + _cause(error)
        if message not in self._messages and len(self._messages) < _MOST_MESSAGES:
            self._messages.add(message)
            self.tell([f"{message} Repeats are only counted, in kbench_errors_total."])

    def tell(self, messages: Iterable[str]) -> None:
        """Log these, after any that still wait."""
        self._unlogged.extend(messages)
        self.log_trouble()

    def log_trouble(self, patience: float = 0) -> None:
        """Standard error may be the very pipe that is stuck. Then the messages wait, so that no thread has to."""
        while self._unlogged and has_room(2, patience):
            with suppress(Exception):  # The application's handlers may raise.
                log.warning("kbench-otel: %s", self._unlogged.popleft())

    @contextmanager
    def guard(self, part: str) -> Iterator[None]:
        """An exception in this block is trouble of that part, and goes no further."""
        try:
            yield
        except Exception as error:
            self.trouble(part, error)

    def snapshot(self) -> Snapshot:
        self._post()
        return self.tally.snapshot()

    def _post(self) -> None:
        counts: Counter[Count] = Counter()
        with suppress(IndexError):
            for _ in range(len(self._unposted)):
                count, amount = self._unposted.popleft()
                counts[count] += amount
        for count, amount in counts.items():
            name = WITHHELD if self._reveals(count.service_name) else count.service_name
            self.tally.count(count._replace(service_name=name), amount, time.time())


def _cause(error: BaseException | None) -> str:
    """An exception's text may quote a span. Only that of our own is written to be shown."""
    if error is None:
        return "."
    if isinstance(error, InputError | OverdueError):
        return f". {error}"
    cause = getattr(error, "reason", error)  # As in a URLError.
    if isinstance(cause, OSError) and isinstance(cause.errno, int) and cause.errno > 0:
        return f" ({os.strerror(cause.errno)})."
    return f" ({type(error).__name__})."


def service_name_of(item: Any) -> str:
    if isinstance(item, Record):
        return item.service_name
    with suppress(Exception):
        # Before SDK 1.39, a log's resource is on its record.
        resource = item.resource if hasattr(item, "resource") else item.log_record.resource
        return str(resource.attributes["service.name"] or "unknown_service")
    return "unknown_service"
