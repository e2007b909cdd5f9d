"""Both dashboards in four states, from the real Prometheus, drawn by Grafana's own components in Chromium."""

import json
import re
import subprocess
from datetime import datetime, timezone

import pytest

from tests.dashboards.grafana import BOARDS, PANELS
from tests.deploy.stack import prometheus
from tests.parts import ROOT, free_port, program
from tests.stack.histories import store

pytestmark = pytest.mark.system

PREVIEW = ROOT / "dashboards" / "preview"
STATES = ["healthy", "leaking", "blind", "no-data"]
VERDICTS = ["Is anything leaking?", "Can we see?", "What keeps it from seeing?"]
NUMBER = r"^[1-9]"
SHOWN = {
    "healthy": {
        "Monitors": "^1$",
        "Targets down": "^0$",
        "Self-test": "Passing",
        "Subject traces": NUMBER,
        "Coverage by channel": r"^([a-z_]+ [1-9][\d.]*( K)? ?){8}$",
        "Records scanned": "billing-agent research-agent support-agent",
        "Queue": "Fullest instance",
        "Scan time": "Busiest instance Average",
        "State": "Largest instance",
        "Subjects": "^40$",
        "Secrets": "^44$",
        "Age of the forget set": "6 hours",
    },
    "leaking": {
        "Since the last leak": r"^\d minutes?$",
        "Leaks": NUMBER,
        "Any-channel rate": r"^[1-9].*%",
        "Answer-only rate": r"^[1-9].*%",
        "Leaks by channel": "answer .* reasoning retrieval summary tool_args tool_result",
        "Leak rate: any channel against answer only": "Any channel Answer only",
        "Leaks by source": "^tool [1-9]",
        "Leaks by field": "^address [1-9]",
        "Leaks by service": "billing-agent [1-9]",
        "Latest leaks": r"^Service Channel Source Time since \w+-agent \w+ \w+ \d minute",
        "Near matches among the leaks": r"^card [1-9]\d*$",
        "Typed by users": NUMBER,
        "Exempt": NUMBER,
        "Exempt by field": "^date_of_birth [1-9]",
        "Exempt by service": "^billing-agent [1-9]",
        "Drills": "^1$",
    },
    "blind": {
        "Blind spots": NUMBER,
        "Model calls without content": r"^[1-9].*%",
        "Content missing or cut": "cut no_content",
        "Shed spans and evicted traces": "shed",
        "Refused batches": "kbench-otel",
        "The monitor's own errors": "reload",
        "Subjects dropped by a reload": "^28$",
        "Subjects over time": "Smallest forget set",
        "Latest reload": "Failed",
    },
}
"""The state that each panel exists for, and what is then read in it."""


def draw(out, port, *arguments):
    if not (PREVIEW / "node_modules").exists():
        pytest.fail("The preview is not installed. Run make test-stack, or npm ci in dashboards/preview.")
    browser = program("chromium", "chromium-browser", "google-chrome")
    flags = ["--prometheus", f"http://127.0.0.1:{port}", "--out", out, "--chromium", browser, "--scrape-interval", "1m"]
    return subprocess.run([program("node"), PREVIEW / "draw.js", *flags, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The port of a Prometheus that holds every state, and the `--to` of each."""
    folder = tmp_path_factory.mktemp("prometheus")
    ends = {state: datetime.fromtimestamp(end, timezone.utc).isoformat() for state, end in store(folder).items()}
    with prometheus(folder, quick=False) as server:
        yield server.port, {state: f"--to={state}={end}" for state, end in ends.items()}


@pytest.fixture(scope="module")
def drawn(stored):
    """Each panel by its state and title. The pictures are left in dashboards/preview/dist, to be looked at."""
    port, ends = stored
    out = PREVIEW / "dist"
    done = draw(out, port, *ends.values())
    assert (done.returncode, done.stderr) == (0, "")
    return {
        state: {
            title: {**panel, "text": " ".join(panel["text"].split())}
            for name in BOARDS
            for title, panel in json.loads((out / name.replace(".", f"-{state}.")).read_text())["panels"].items()
        }
        for state in STATES
    }


def is_green(value):
    red, green, blue = bytes.fromhex(value["colour"].lstrip("#")[:6])
    return green > 1.2 * max(red, blue)


def test_each_panel_has_a_state_that_it_exists_for():
    assert sorted([*VERDICTS, *(title for panels in SHOWN.values() for title in panels)]) == sorted(PANELS)


@pytest.mark.parametrize(("state", "title"), [(state, title) for state in SHOWN for title in SHOWN[state]])
def test_a_panel_shows_what_it_exists_for(drawn, state, title):
    assert re.search(SHOWN[state][title], drawn[state][title]["text"])


@pytest.mark.parametrize("state", STATES)
def test_a_panel_says_no_data_only_when_no_monitor_reports(drawn, state):
    assert [title for title, panel in drawn[state].items() if not panel["text"]] == []
    empty = {title for title, panel in drawn[state].items() if panel["text"] == "No data"}
    assert empty == (PANELS.keys() - VERDICTS if state == "no-data" else set())


@pytest.mark.parametrize(
    ("state", "answers"),
    [
        ("healthy", [("None observed", True), ("Yes", True)]),
        ("leaking", [("Leaking now", False), ("Yes", True)]),
        ("blind", [("Cannot tell", False), ("No: content is missing", False)]),
        ("no-data", [("Cannot tell", False), ("No: nothing reports", False)]),
    ],
)
def test_the_top_row_answers_both_questions(drawn, state, answers):
    top = [drawn[state][panel["title"]] for panel in BOARDS["leaks.json"]["panels"] if panel["gridPos"]["y"] == 1]
    assert [(panel["text"], is_green(panel["values"][0])) for panel in top] == answers


def test_every_cause_of_blindness_is_listed_worst_first(drawn):
    assert [value["text"] for value in drawn["blind"]["What keeps it from seeing?"]["values"]] == [
        *("Content is missing", "The forget set shrank", "A reload failed"),
        *("Spans were dropped", "Batches were refused", "Content is cut"),
    ]


@pytest.mark.parametrize("state", ["blind", "no-data"])
def test_nothing_about_leaks_is_green_while_blind(drawn, state):
    titles = [panel["title"] for panel in BOARDS["leaks.json"]["panels"] if panel["type"] in ("stat", "bargauge")]
    assert [title for title in titles if any(map(is_green, drawn[state][title]["values"]))] == []


def test_an_axis_over_a_flat_zero_has_a_sensible_top(drawn):
    tops = {title: panel["axis"][-1] for title, panel in drawn["healthy"].items() if "axis" in panel}
    assert tops["Leak rate: any channel against answer only"] == "10%"
    assert tops["Queue"] == "100%"
    assert tops["Leaks by channel"] == tops["Refused batches"] == "4"


@pytest.mark.parametrize("state", STATES)
def test_no_title_or_name_is_cut_short(drawn, state):
    assert [text for panel in drawn[state].values() for text in panel["cut"]] == []


def test_a_bad_query_or_a_request_to_another_address_fails_the_drawing(stored, tmp_path):
    port, ends = stored
    elsewhere = f"http://127.0.0.1:{free_port()}/picture.png"
    broken = {**PANELS["Leaks"], "targets": [{**PANELS["Leaks"]["targets"][0], "expr": "sum("}]}
    table = json.loads(json.dumps(PANELS["Latest leaks"]))
    table["fieldConfig"]["defaults"]["custom"]["cellOptions"] = {"type": "image"}
    table["targets"][0]["expr"] = f'label_replace(vector(1), "channel", "{elsewhere}", "", "")'
    (tmp_path / "board.json").write_text(json.dumps({**BOARDS["leaks.json"], "panels": [broken, table]}))
    done = draw(tmp_path / "out", port, ends["healthy"], tmp_path / "board.json")
    assert done.returncode == 1
    assert re.search("Leaks: .*parse error", done.stderr)
    assert f"Refused a request for {elsewhere}" in done.stderr
