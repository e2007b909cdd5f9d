"""The SDK processors. They run on the agent's threads, so they only hand over."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from opentelemetry.context import get_current
from opentelemetry.sdk.trace import SpanProcessor
from opentelemetry.trace import Span

from kbench_otel.forget_set import ForgetSet, Paths
from kbench_otel.monitor.counters import log, service_name_of
from kbench_otel.monitor.leak_monitor import LeakMonitor
from kbench_otel.record import Record
from kbench_otel.sdk.patches import processors_in
from kbench_otel.sdk.sampling import Drop, drop_catcher
from kbench_otel.sdk.spans import Scale, SdkLog, log_record, log_weight, span_record, span_weight
from kbench_otel.verdicts import Count

if TYPE_CHECKING:
    from kbench_otel.sdk.cleaning import Cleaner

try:
    from opentelemetry.sdk.logs import LogRecordProcessor
except ImportError:  # Before SDK 1.46.
    from opentelemetry.sdk._logs import LogRecordProcessor


class _Processor:
    """What the two processors share."""

    _signal: ClassVar[str]
    _convert: ClassVar[Callable[[Any], Record | None]]
    _weigh: ClassVar[Callable[[Any, Callable[[str], int]], int]]
    cleaner: "Cleaner | None" = None

    def __init__(self, forget_set: Paths | ForgetSet | LeakMonitor | None = None, **settings: Any) -> None:
        if not isinstance(forget_set, LeakMonitor):
            forget_set = LeakMonitor.shared(forget_set, signal=self._signal, **settings)
        elif settings:
            raise TypeError(f"Give {', '.join(settings)} to the LeakMonitor, since it is already running.")
        self.monitor = forget_set
        self._release = self.monitor.hold()
        self._scale = Scale(type(self)._weigh)
        if self.monitor.settings.cleans:
            from kbench_otel.sdk.cleaning import guard

            guard(self)

    def _hand_over(self, item: Any) -> None:
        try:
            self.monitor.submit(item, self._take, self._scale.estimate(item))
        except Exception as error:
            self.monitor.trouble("processor", error)
            self.monitor.count(Count("gaps", service_name_of(item), "shed"))

    def _take(self, item: Any) -> Record | None:
        self._scale.weigh(item)
        return type(self)._convert(item)

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        """Scan what is queued, and settle the traces whose local root has ended."""
        return self.monitor.force_flush(timeout_millis)

    def shutdown(self, timeout_millis: float = 30000, **_: object) -> None:
        """Scan what is queued, and settle every trace. A monitor that they started stops with its last processor."""
        self._release()


class LeakSpanProcessor(_Processor, SpanProcessor):
    """Scans each span that ends. Takes a running `LeakMonitor`, or the arguments to start one."""

    _signal = "span"
    _convert = span_record
    _weigh = span_weight
    on_end: Callable[..., None] = _Processor._hand_over

    def __init__(self, forget_set: Paths | ForgetSet | LeakMonitor | None = None, **settings: Any) -> None:
        super().__init__(forget_set, **settings)
        self._warned = False
        _DROP_CATCHER.keep_for(self)

    def _dropped(self, drop: Drop) -> Span:
        self.monitor.count(Count("gaps", service_name_of(drop.tracer), "unsampled"))
        if not self._warned:
            self._warned = True
            log.warning("kbench-otel: The sampler drops spans, which go unscanned. Wrap it in record_all().")
        return drop.span


class LeakLogProcessor(_Processor, LogRecordProcessor):
    """Scans each log record. Given the same forget set as a `LeakSpanProcessor`, it shares that one's monitor."""

    _signal = "log"
    _convert = log_record
    _weigh = log_weight
    on_emit: Callable[..., None] = _Processor._hand_over

    def emit(self, log_data: SdkLog) -> None:
        """The name of `on_emit` before SDK 1.35, when a record did not keep its context either."""
        vars(log_data.log_record).setdefault("context", get_current())
        self._hand_over(log_data)


def _on_drop(drop: Drop) -> Span:
    """The first processor decides. Under `kbench-otel run` that is the launcher's, which has the span recorded."""
    for processor in processors_in(drop.tracer.span_processor):
        if isinstance(processor, LeakSpanProcessor):
            return processor._dropped(drop)
    return drop.span


_DROP_CATCHER = drop_catcher(_on_drop)
