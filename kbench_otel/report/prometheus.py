"""Snapshots as Prometheus metrics: in an application's registry, as the answer to a scrape, or on a Pushgateway."""

import json
from base64 import b64encode
from collections.abc import Callable, Hashable, Iterator
from typing import Any, cast
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen
from weakref import WeakKeyDictionary

from prometheus_client import CollectorRegistry, Metric, delete_from_gateway, push_to_gateway
from prometheus_client.exposition import choose_encoder, default_handler
from prometheus_client.samples import Exemplar

from kbench_otel.report.snapshot import FAMILIES, PREFIX, Snapshot

KEPT_SECONDS = 86400
"""How long a run's group stays on the Pushgateway after its last push."""
_JOB = "kbench-otel"
_TIMEOUT = 5

_collectors: "WeakKeyDictionary[CollectorRegistry, _Collector]" = WeakKeyDictionary()


def show_in(registry: CollectorRegistry, key: Hashable, source: Callable[[], Snapshot]) -> None:
    """Add a source to a registry, for good: its counts outlive the monitor. Sources with one key count once."""
    if registry not in _collectors:
        _collectors[registry] = _Collector({})
        registry.register(_collectors[registry])
    _collectors[registry].sources[key] = source


def exposition(snapshot: Snapshot, accept: str) -> tuple[str, bytes]:
    """The content type and the body for a scrape with this Accept header."""
    encoder, content_type = choose_encoder(accept)
    return content_type, encoder(_registry_of(snapshot))


class Pushgateway:
    """For a job that ends before it is scraped.

    Each run has a group of its own, or a clean run could overwrite a leak that Prometheus has not seen yet.
    """

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()  # An error may quote it.
        self._login = {}
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._login["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"

    def push(self, instance: str, snapshot: Snapshot) -> None:
        push_to_gateway(self._url, _JOB, _registry_of(snapshot), {"instance": instance}, _TIMEOUT, self._with_login)

    def sweep(self, now: float) -> None:
        """Delete the groups of our runs that ended long ago, since a Pushgateway keeps them for ever."""
        with urlopen(Request(f"{self._url}/api/v1/metrics", headers=self._login), timeout=_TIMEOUT) as response:
            groups = json.load(response)["data"]
        for group in groups:
            labels, pushed = group["labels"], float(group["push_time_seconds"]["metrics"][0]["value"])
            ours = labels.keys() == {"job", "instance"} and labels["job"] == _JOB
            if ours and now - pushed > KEPT_SECONDS:
                delete_from_gateway(self._url, _JOB, {"instance": labels["instance"]}, _TIMEOUT, self._with_login)

    def _with_login(self, headers: list[tuple[str, str]], **request: Any) -> Callable[[], None]:
        return default_handler(headers=[*headers, *self._login.items()], **request)


class _Collector:
    """Shows the sum of its sources, so that any number of monitors can share a registry."""

    def __init__(self, sources: dict[Hashable, Callable[[], Snapshot]]) -> None:
        self.sources = sources

    def describe(self) -> Iterator[Metric]:
        return (_metric(name, Snapshot()) for name in FAMILIES)

    def collect(self) -> Iterator[Metric]:
        total = sum((source() for source in list(self.sources.values())), Snapshot())
        return (_metric(name, total) for name in FAMILIES if total.series.get(name))


def _registry_of(snapshot: Snapshot) -> CollectorRegistry:
    return cast(CollectorRegistry, _Collector({None: lambda: snapshot}))  # An encoder only calls `collect`.


def _metric(name: str, snapshot: Snapshot) -> Metric:
    family = FAMILIES[name]
    kind = "counter" if name.endswith("_total") else "gauge"
    metric = Metric(PREFIX + name.removesuffix("_total"), family.meaning, kind)
    exemplars = snapshot.exemplars if name == "leaks_total" else {}
    for labels, value in sorted(snapshot.series.get(name, {}).items()):
        latest = exemplars.get(labels)
        exemplar = Exemplar({"trace_id": latest.trace_id}, 1, latest.time) if latest else None
        metric.add_sample(PREFIX + name, dict(zip(family.labels, labels, strict=True)), value, exemplar=exemplar)
    return metric
