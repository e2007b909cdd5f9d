"""When each open trace settles, unless another of its records comes first."""

from collections import OrderedDict
from collections.abc import Iterator


class Deadlines:
    """There are few lengths of wait, so a queue for each stays in order with no heap."""

    def __init__(self) -> None:
        self._by_wait: dict[float, OrderedDict[str, float]] = {}

    def set(self, trace_id: str, now: float, wait: float) -> None:
        for queue in self._by_wait.values():
            queue.pop(trace_id, None)
        if wait not in self._by_wait:
            self._by_wait[wait] = OrderedDict()
        self._by_wait[wait][trace_id] = now + wait

    def cancel(self, trace_id: str) -> bool:
        """Whether there was one."""
        return any(queue.pop(trace_id, None) is not None for queue in self._by_wait.values())

    def passed(self, now: float) -> Iterator[str]:
        for queue in self._by_wait.values():
            while queue and next(iter(queue.values())) <= now:
                yield queue.popitem(last=False)[0]
