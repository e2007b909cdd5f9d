"""Every measure, by the name that chooses it, in the table that it belongs to."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from benchmarks.accuracy import false_alarms, recall, unrelated
from benchmarks.speed import (
    big_set,
    blocking,
    crowd,
    date_rows,
    growth,
    ledger,
    pauses,
    processor,
    profile,
    prose,
    receiver,
    release,
    reloads,
    sealed,
    soak,
)
from benchmarks.table import HEADER, Row


class Table(NamedTuple):
    header: Row
    measures: Mapping[str, Callable[[float], Iterable[Row]]]


TABLES = {
    "speed": Table(
        HEADER,
        {
            "on-end": processor.on_end,
            "cpu": processor.all_cpu,
            "tau-airline": release.against_release,
            "redaction": processor.redaction,
            "redaction-pause": blocking.large_spans,
            "prose": prose.against_rivals,
            "date-rows": date_rows.against_prose,
            "many-names": crowd.thousand_names,
            "big-set": big_set.million_secrets,
            "sealed": sealed.against_plain,
            "sealed-big-set": sealed.quarter_million,
            "growth": growth.tenfold,
            "scan": growth.tenfold_file,
            "span-pause": pauses.during_large_span,
            "reload-pause": reloads.pause,
            "reload-latency": reloads.latency,
            "reload-memory": reloads.workers,
            "ledger": ledger.one_day,
            "import": pauses.importing,
            "receiver": receiver.cpu_per_span,
            "overload": receiver.overload,
        },
    ),
    "soak": Table(HEADER, {"soak": soak.soak}),
    "recall": Table(recall.HEADER, {"recall": recall.recall}),
    "false-alarms": Table(false_alarms.HEADER, {"false-alarms": false_alarms.false_alarms}),
    "unrelated": Table(HEADER, {"unrelated": unrelated.unrelated}),
    "profile": Table(profile.HEADER, {"profile": profile.profile}),
}
ON_REQUEST = ("profile", "soak")


def rows(title: str, name: str, scale: float) -> list[Row]:
    return list(TABLES[title].measures[name](scale))
