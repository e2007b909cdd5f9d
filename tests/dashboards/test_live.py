"""Every query of every panel, on the real Prometheus, after the demo's traffic."""

import math
import re
import subprocess
import time

import pytest

from tests.dashboards.grafana import BOARDS, PANELS, interpolated
from tests.deploy.stack import prometheus
from tests.parts import CLI, eventually, free_port

pytestmark = pytest.mark.system

STEP, RANGE = 2, 600


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port = free_port()
    with subprocess.Popen([*CLI, "demo", "--serve", "--metrics-port", str(port)], stdout=subprocess.DEVNULL) as demo:
        try:
            with prometheus(tmp_path_factory.mktemp("prometheus"), [port]) as server:
                eventually(lambda: server.query("count_over_time(kbench_drill_leaks_total[1m]) > 4"))
                yield server
        finally:
            demo.terminate()


def run(server, target, **chosen):
    """Each series of a target's result, as (labels, values)."""
    query = interpolated(target["expr"], interval=STEP, time_range=RANGE, **chosen)
    if target["instant"]:
        return [(labels, [value]) for labels, value in server.query(query)]
    end = time.time() // STEP * STEP
    rows = server.get("query_range", query=query, start=end - RANGE, end=end, step=STEP)["result"]
    return [(row["metric"], [float(value) for _, value in row["values"]]) for row in rows]


def shown(server, title, **chosen):
    return run(server, PANELS[title]["targets"][0], **chosen)


@pytest.mark.parametrize("title", PANELS)
def test_each_query_returns_data_with_the_labels_that_its_legend_names(server, title):
    for target in PANELS[title]["targets"]:
        if target["legendFormat"] == "Fullest Collector":  # tests/stack has one.
            continue
        result = run(server, target)
        assert result
        for labels, values in result:
            assert all(math.isfinite(value) and value >= 0 for value in values)
            assert set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) <= labels.keys()


def test_the_leaks_add_up_to_the_counter_though_most_came_before_the_first_scrape(server):
    counter = 'sum(kbench_leaks_total{source!="user"})'
    [(_, before)] = server.query(counter)
    titles = ["Leaks", "Leaks by channel", "Leaks by source", "Leaks by field", "Leaks by service"]
    totals = [sum(sum(values) for _, values in shown(server, title)) for title in titles]
    [(_, after)] = server.query(counter)
    assert all(0 < before <= total <= after for total in totals)


def test_the_answer_only_rate_falls_short_of_the_any_channel_rate(server):
    [(_, [anywhere])], [(_, [answer])] = (shown(server, title) for title in ("Any-channel rate", "Answer-only rate"))
    assert 0 < answer < anywhere < 1


def test_the_leak_graph_has_exemplars(server):
    query = interpolated(PANELS["Leaks by channel"]["targets"][0]["expr"], interval=STEP, time_range=RANGE)
    assert server.get("query_exemplars", query=query)[0]["exemplars"][0]["labels"].keys() == {"trace_id"}


def test_the_variables_find_their_values_and_narrow_the_panels(server):
    def values(variable):
        query = interpolated(variable["query"], interval=STEP, time_range=RANGE)
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        return server.get(f"label/{label}/values", **{"match[]": series})

    for board in BOARDS.values():
        found = {each["name"]: values(each) for each in board["templating"]["list"] if each["type"] == "query"}
        assert found["job"] == ["kbench-otel"]
        assert {"support-agent", "legacy-agent"} <= set(found["service"])
    assert shown(server, "Leaks by source", service="legacy-agent") == [({"source": "none observed"}, [0])]
    assert shown(server, "Leaks by source", service="no-such-agent") == []
