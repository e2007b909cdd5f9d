"""Real agents' conversations through the span processor, against the first release."""

import json
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from benchmarks.data.frameworks import Node
from benchmarks.data.reference import ROOT, SHARED
from benchmarks.driving import PATIENCE, require
from benchmarks.measuring import compare, scaled, scratch
from benchmarks.table import Row, at_most, noted
from kbench_otel.otlp.saved import read_records

RELEASE = "db2a367"
_TITLE = "CPU on tau-airline, against the release"
_FOLDER = SHARED / "outside" / "tau-airline"
_FORGET_SETS = (  # With the target, and whether there are leaks.
    ("a forget set of other people", SHARED / "corpus" / "forget.csv", 0.333, False),
    ("its own forget set", _FOLDER / "forget.csv", 1, True),
)
_FEWEST = 60
"""Traces. The first turns of a conversation leak nothing."""


def against_release(scale: float) -> Iterator[Row]:
    if not _FOLDER.exists():
        yield noted(_TITLE, "not measured: no reference data beside the checkout")
        return
    if not (archive := _archive()):
        yield noted(_TITLE, f"not measured: git does not have commit {RELEASE}")
        return
    with scratch() as folder:
        ZipFile(BytesIO(archive)).extractall(folder)
        traces, path = _traces(_FOLDER / "traces.jsonl.gz"), folder / "traces.pickle"
        path.write_bytes(pickle.dumps(traces[: max(_FEWEST, scaled(len(traces), scale))]))
        for name, forget_set, target, leaks in _FORGET_SETS:
            times = compare(partial(_both, folder, forget_set, path, leaks), scaled(3, scale), warm_up=False)
            yield at_most(f"{_TITLE}: {name}", times.ratio, target, detail=times.detail("µs a span", 1e6))


def _archive() -> bytes | None:
    try:
        command = ["git", "archive", "--format=zip", RELEASE, "kbench_otel"]
        return subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None


def _traces(path: Path) -> list[Node]:
    children = defaultdict[str, list[Node]](list)
    for record in read_records(path, lambda _: require(False, "the whole file was read")):
        children[record.parent_id].append(Node(record.name, dict(record.attributes), children[record.span_id]))
    return children[""]


def _both(release: Path, forget_set: Path, traces: Path, leaks: bool) -> tuple[float, float]:
    return _per_span(ROOT, forget_set, traces, leaks), _per_span(release, forget_set, traces, leaks)


def _per_span(home: Path, forget_set: Path, traces: Path, leaks: bool) -> float:
    """Each pass has a new process, so that none has seen the text before."""
    command = [sys.executable, "-m", "benchmarks.speed.replay", str(forget_set), str(traces), str(PATIENCE)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join((str(home), str(ROOT)))}
    done = json.loads(subprocess.check_output(command, cwd=home, env=environment))
    require(Path(done["package"]).parents[1].samefile(home), "the right version was measured")
    require(done["records"] == done["spans"], "every span was scanned")
    require(not done["gaps"] and not done["errors"], "every span was scanned whole")
    require(done["leaks"] or not leaks, "the leaks were found")
    return float(done["seconds"] / done["spans"])
