"""Clean records one by one as they end, while the agent waits."""

from collections.abc import Callable, Iterable
from time import thread_time

from kbench_otel.monitor import LeakMonitor
from kbench_otel.record import Record
from kbench_otel.redaction.metadata import AllowList
from kbench_otel.redaction.records import Cleaned, cleaned, emptied, marked
from kbench_otel.redaction.subjects import Identified, subjects_in
from kbench_otel.redaction.values import WITHHELD, Redaction
from kbench_otel.verdicts import Count

TIME_LIMIT = 1.0
"""Seconds of CPU for one record. It is checked between steps, so `LARGEST` is what bounds a single step."""
LARGEST = 4 << 20

OpenSpans = Callable[[Record], Iterable[Record]]


class Cleaner:
    """Safe from any thread. `open_spans` gives the spans around a record that have not ended yet."""

    def __init__(self, monitor: LeakMonitor, open_spans: OpenSpans) -> None:
        settings = monitor.settings
        self._monitor, self._open_spans, self._names = monitor, open_spans, settings.redact_names
        self._metadata = AllowList(settings.keep_attributes)
        self._allow_list = self._metadata if settings.strip_content else None
        self._identified = Identified()

    def clean(self, record: Record, size: int) -> Record:
        """Never raises: what cannot be cleaned is withheld, and counted."""
        result = (self._attempt(record) if size <= LARGEST else None) or self._metadata_only(record)
        if result.withheld:
            self._count_withheld(record)
        return result.record

    def unreadable(self, error: Exception) -> Record:
        """What takes the place of a span or a log record that could not even be made into a record."""
        self._monitor.trouble("redaction", error)
        self._count_withheld(nothing := Record(name=WITHHELD))
        return emptied(nothing)

    def _metadata_only(self, record: Record) -> Cleaned:
        if not (result := self._attempt(self._metadata.stripped(record))):
            return Cleaned(emptied(record), withheld=True)
        return result if self._allow_list else Cleaned(marked(result.record, [], withheld=True), withheld=True)

    def _attempt(self, record: Record) -> Cleaned | None:
        if not self._monitor.matcher.forget_set.subjects:  # It is still waiting for its forget set.
            return None
        try:
            return self._cleaned(record)
        except TimeoutError:
            return None
        except Exception as error:
            self._monitor.trouble("redaction", error)
            return None

    def _cleaned(self, record: Record) -> Cleaned:
        deadline = thread_time() + TIME_LIMIT
        matcher, tuning = self._monitor.matcher, self._monitor.tuning
        matches = matcher.find(record.content)
        subjects = subjects_in(record, matches, matcher, tuning)
        self._identified.learn(record, subjects)
        # The question that names the subject is often on a parent, which ends after the tool that answers it.
        for span in self._open_spans(record):
            if thread_time() > deadline:
                raise TimeoutError
            self._identified.learn(span, subjects_in(span, matcher.find(span.content), matcher, tuning))
        redaction = Redaction(matcher, frozenset(subjects | self._identified.recall(record)), self._names, deadline)
        if redaction.subjects:
            matches = matcher.find(record.content, redaction.subjects)
        return cleaned(record, matches, redaction, tuning, self._allow_list)

    def _count_withheld(self, record: Record) -> None:
        self._monitor.count(Count("gaps", record.service_name, "withheld"))
