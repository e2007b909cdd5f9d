"""From a span to a webhook, through the real Prometheus and Alertmanager."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from kbench_otel.finding import REMEDIES
from tests.agents.live import ADDRESS, BIRTH_DATE, FILTERED, running
from tests.agents.model import say
from tests.deploy.stack import alert_rules, alertmanager, prometheus, pushgateway
from tests.parts import CLI, ROOT, eventually, free_port

pytestmark = pytest.mark.system

FORGET_SET = "id,name,date_of_birth\ncustomer-41,Wren Placeholder,1984-03-09\n"


@contextmanager
def agent(folder, *flags):
    """Gives its metrics port, and a function that makes one request and returns the trace's id."""
    port = free_port()
    (folder / "forget.csv").write_text(FORGET_SET)
    program = [sys.executable, Path(__file__).with_name("agent.py")]
    command = [*CLI, "run", "--forget-set", "forget.csv", "--metrics-port", str(port), *flags, "--", *program]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(*channels, headers=None):
            print(json.dumps({"channels": channels, "headers": headers or {}}), file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield port, ask


def scrape(port):
    with urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as response:
        return response.read().decode()


def post(port, *alerts):
    body = json.dumps([{"labels": labels} for labels in alerts]).encode()
    urlopen(Request(f"http://127.0.0.1:{port}/api/v2/alerts", body, {"Content-Type": "application/json"})).close()


def settled(port, notifications):
    """Each notification's receiver and alerts, once two later alerts, one after the other, have had their turn."""
    for job in ("first", "second"):
        post(port, {"alertname": "Marker", "job": job})
        eventually(lambda job=job: any(each["groupLabels"] == {"job": job} for each in notifications))
    told = [(each["receiver"], sorted(a["labels"]["alertname"] for a in each["alerts"])) for each in notifications]
    return sorted(each for each in told if each[1] != ["Marker"])


def test_one_leak_before_the_first_scrape_reaches_the_webhook_with_the_shipped_intervals(tmp_path):
    with agent(tmp_path) as (port, ask), alertmanager(tmp_path, quick=False) as (manager, notifications):
        trace_id = ask("answer")
        eventually(lambda: re.search(r"^kbench_leaks_total\{.*\} 1\.0$", scrape(port), re.MULTILINE))
        with prometheus(tmp_path, [port], alertmanagers=[manager], quick=False) as server:
            (notification,) = eventually(lambda: notifications, timeout=180)
            (exemplars,) = server.get("query_exemplars", query="kbench_leaks_total")

    (alert,) = notification["alerts"]
    assert notification["receiver"] == "page"
    assert alert["labels"] == {
        "alertname": "KBenchSecretExposed",
        "severity": "critical",
        "service_name": "shop",
        "source": "unknown",
    }
    assert alert["annotations"]["description"] == "Source: unknown. Channels: answer."
    assert alert["annotations"]["remedy"] == REMEDIES["unknown"]
    assert [each["labels"] for each in exemplars["exemplars"]] == [{"trace_id": trace_id}]
    assert not re.search(
        r"wren|placeholder|march|\b1984-|\s1984\b|customer-41", json.dumps(notification), re.IGNORECASE
    )


def test_one_incident_over_replicas_and_channels_makes_one_notification(tmp_path):
    with (
        agent(tmp_path) as (first, ask_first),
        agent(tmp_path) as (second, ask_second),
        alertmanager(tmp_path) as (manager, notifications),
        prometheus(tmp_path, [first, second], alertmanagers=[manager]) as server,
    ):
        ask_first("answer")
        eventually(lambda: notifications)
        ask_second("reasoning", "answer", "summary")
        eventually(lambda: server.firing("KBenchSecretInTrace"))
        eventually(lambda: server.query('service_name:kbench_last_leak_timestamp_seconds:new{channel="summary"}'))
        assert settled(manager, notifications) == [("page", ["KBenchSecretExposed"])]


def test_a_document_that_a_rag_chain_pastes_pages_and_the_users_own_address_does_not(tmp_path):
    def reader(messages):
        return say(next(value for value in (ADDRESS, BIRTH_DATE) if value in messages[-1]["content"]))

    with running("rag_chain", tmp_path, script=reader) as chain, prometheus(tmp_path, [chain.port]) as server:
        assert chain.ask(f"I have moved to {ADDRESS}. Where am I?") == ADDRESS
        assert chain.ask(FILTERED) == BIRTH_DATE
        eventually(lambda: server.firing("KBenchSecretExposed") and server.firing("KBenchSecretInTrace"))

        assert {(each["service_name"], each["source"]) for each in server.firing()} == {("rag_chain", "retrieval")}
        assert chain.leaks() == {
            ("address", "user_input", "user"): 1,
            ("address", "answer", "user"): 1,
            ("date_of_birth", "retrieval", "retrieval"): 1,
            ("date_of_birth", "answer", "retrieval"): 1,
        }


def test_the_runbooks_drill_pages_nobody_and_a_wrong_token_does_not_silence_a_leak(tmp_path):
    (recipe,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "runbook.md").read_text(), re.DOTALL)

    def headers(token):
        variables = {**os.environ, "KBENCH_DRILL_TOKEN": token}
        printed = subprocess.check_output([sys.executable, "-c", recipe], env=variables, text=True)
        return dict(line.split(": ") for line in printed.splitlines())

    with agent(tmp_path, "--drill-token", "right") as (port, ask), prometheus(tmp_path, [port]) as server:
        ask("answer", headers=headers("right"))
        ask("reasoning", headers=headers("wrong"))
        eventually(lambda: server.firing("KBenchSecretInTrace"))
        assert [(labels["channel"], n) for labels, n in server.query("kbench_drill_leaks_total")] == [("answer", 1)]
        assert [each["alertname"] for each in server.firing()] == ["KBenchSecretInTrace"]


def test_a_batch_job_that_ended_before_any_scrape_raises_its_leak_and_nothing_else(tmp_path):
    with pushgateway(tmp_path) as gateway:
        with agent(tmp_path, "--pushgateway", f"http://127.0.0.1:{gateway}") as (_, ask):
            ask("answer")
        with prometheus(tmp_path, pushgateways=[gateway]) as server:
            eventually(lambda: server.firing("KBenchSecretExposed"))
            eventually(lambda: not server.query('ALERTS{alertname!="KBenchSecretExposed"}'))
            # The rules tell a finished job by this join, which promtool's tests can only assume.
            assert server.query("kbench_start_time_seconds and on (job, instance) push_time_seconds")


def test_a_monitor_that_stops_is_reported_as_down_and_as_nothing_else(tmp_path):
    with ExitStack() as running:
        port, ask = running.enter_context(agent(tmp_path))
        ask()
        with prometheus(tmp_path, [port]) as server:
            eventually(lambda: server.query("kbench_records_total") and not server.query("ALERTS"))
            running.close()
            eventually(lambda: server.firing("KBenchMonitorDown"))
            assert [labels["alertname"] for labels, _ in server.query("ALERTS")] == ["KBenchMonitorDown"]


def test_alertmanager_makes_one_notification_of_each_incident(tmp_path):
    def alerts(*names, **labels):
        return [{"alertname": name, **alert_rules()[name]["labels"], **labels} for name in names]

    exposed, in_trace, moved = "KBenchSecretExposed", "KBenchSecretInTrace", "KBenchLeakMoved"
    overloaded = ["KBenchContentCut", "KBenchMonitorErrors", "KBenchSpansShed"]
    with alertmanager(tmp_path) as (manager, notifications):
        post(
            manager,
            *alerts(in_trace, moved, exposed, service_name="shop", namespace="live", source="tool"),
            *alerts(in_trace, exposed, service_name="shop", namespace="live", source="retrieval"),
            *alerts(in_trace, service_name="shop", namespace="live", source="context"),
            *alerts(in_trace, service_name="shop", namespace="staging", source="tool"),
            *alerts(in_trace, moved, service_name="filtered", namespace="live", source="tool"),
            *alerts(*overloaded, job="busy"),
            *alerts("KBenchForgetSetStale", "KBenchForgetSetReloadFailed", job="broken"),
        )
        assert settled(manager, notifications) == [
            ("page", [exposed, exposed]),
            ("ticket", overloaded),
            ("ticket", ["KBenchForgetSetReloadFailed"]),
            ("ticket", [moved]),
            ("ticket", [in_trace]),
            ("ticket", [in_trace]),
        ]
