"""Put pickled traces through the span processor of the `kbench_otel` in the current folder, and print what it took.

That may be an earlier release, so this module keeps to the public API, and does without `benchmarks.driving`.
"""

import json
import pickle
import sys
from pathlib import Path

from prometheus_client import CollectorRegistry

import kbench_otel
from benchmarks.data.spans import ended
from benchmarks.measuring import cpu


def main(forget_set: Path, traces: Path, patience: int) -> None:
    spans = ended(pickle.loads(traces.read_bytes()))
    monitor = kbench_otel.LeakMonitor(forget_set, registry=CollectorRegistry())
    processor = kbench_otel.LeakSpanProcessor(monitor)

    def watch() -> None:
        for span in spans:
            processor.on_end(span)
        processor.force_flush(patience * 1000)

    seconds = cpu(watch)
    monitor.shutdown()
    counts = {name: monitor.snapshot().value(f"{name}_total") for name in ("records", "gaps", "errors", "leaks")}
    print(json.dumps({"package": kbench_otel.__file__, "seconds": seconds, "spans": len(spans), **counts}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
