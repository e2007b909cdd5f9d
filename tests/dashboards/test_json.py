import json
import re
from itertools import product

import promql_parser
import pytest

from kbench_otel.report.snapshot import FAMILIES, PREFIX
from tests.dashboards.grafana import BOARDS, PANELS, interpolated
from tests.deploy.stack import alert_rules
from tests.parts import ROOT, package

GRAFANA_UNITS = {"none", "short", "percentunit", "dtdurations", "bytes", "cps"}


@pytest.fixture
def generators():
    package("grafana_foundation_sdk")
    from dashboards.__main__ import FILES

    return FILES


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Only the newest Grafana can load that format.
def test_the_committed_json_is_what_the_generator_makes(generators):
    from dashboards.frame import to_json

    made = {name: to_json(dashboard()) for name, dashboard in generators.items()}
    assert made == {name: (ROOT / "dashboards" / name).read_text() for name in BOARDS}, "run: python -m dashboards"


@pytest.mark.parametrize("name", BOARDS)
def test_the_panels_fill_the_grid_without_overlapping(name):
    panels = BOARDS[name]["panels"]
    boxes = [panel["gridPos"] for panel in panels]
    cells = [
        cell
        for box in boxes
        for cell in product(range(box["x"], box["x"] + box["w"]), range(box["y"], box["y"] + box["h"]))
    ]
    assert sorted(cells) == list(product(range(24), range(boxes[-1]["y"] + boxes[-1]["h"])))
    assert len({panel["id"] for panel in panels}) == len(panels)


def test_no_two_panels_share_a_title():
    assert len(PANELS) == sum(panel["type"] != "row" for board in BOARDS.values() for panel in board["panels"])


@pytest.mark.parametrize("title", PANELS)
def test_each_panel_is_described_and_can_be_imported_anywhere(title):
    panel = PANELS[title]
    assert panel["description"]
    assert panel["fieldConfig"]["defaults"]["unit"] in GRAFANA_UNITS
    assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {"${datasource}"}
    assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])


@pytest.mark.parametrize("title", PANELS)
def test_each_query_suits_its_panel_and_obeys_the_variables(title):
    is_graph = PANELS[title]["type"] == "timeseries"
    for target in PANELS[title]["targets"]:
        query = target["expr"]
        promql_parser.parse(interpolated(query, interval=10, time_range=3600))
        assert (target["range"], target["instant"]) == (is_graph, not is_graph)
        assert query.count("rate(") == query.count("[$__rate_interval]")
        for name, matchers in re.findall(rf"{PREFIX}(\w+)(\{{.*?\}})?", query):
            assert 'job=~"$job"' in matchers
            assert bool(re.search(r'service_name=~"(\$service|\.\*)"', matchers)) == (
                "service_name" in FAMILIES[name].labels
            )


def test_no_data_is_never_painted_green():
    defaults = [panel["fieldConfig"]["defaults"] for panel in PANELS.values()]
    assert {each["thresholds"]["steps"][0]["color"] for each in defaults if "thresholds" in each} == {"text"}


def test_only_the_two_verdicts_can_say_in_green_that_nothing_leaks():
    panels = BOARDS["leaks.json"]["panels"]
    green = [panel["title"] for panel in panels if "green" in json.dumps(panel.get("fieldConfig"))]
    assert green == ["Is anything leaking?", "Can we see?"]


@pytest.mark.parametrize("name", BOARDS)
def test_each_variable_has_a_value_before_anyone_chooses(name):
    chosen = {each["name"]: each["current"]["value"] for each in BOARDS[name]["templating"]["list"]}
    assert chosen == {"datasource": "default", "namespace": ["$__all"], "job": ["$__all"], "service": ["$__all"]}


def test_the_alerts_that_a_query_reads_exist():
    queries = " ".join(target["expr"] for panel in PANELS.values() for target in panel["targets"])
    assert set() < set(re.findall(r"KBench\w+", queries)) <= alert_rules().keys()


def test_every_mention_of_capture_names_strip_content():
    mentions = [panel["description"] for panel in PANELS.values() if "capture" in json.dumps(panel)]
    assert mentions
    assert all("--strip-content" in mention for mention in mentions)
