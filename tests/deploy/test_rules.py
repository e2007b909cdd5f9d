import json
import re
import subprocess
from urllib.request import Request, urlopen

import pytest

from kbench_otel.finding import OUTWARD_CHANNELS, REMEDIES
from kbench_otel.report.snapshot import FAMILIES, PREFIX
from tests.deploy.stack import SHIPPED, alert_rules, alertmanager, shipped
from tests.parts import ROOT, eventually, program

RULES = alert_rules()
RUNBOOK = ROOT / "docs" / "runbook.md"


def passes(*command):
    done = subprocess.run(command, capture_output=True, text=True, cwd=SHIPPED)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.system
def test_promtool_passes_the_rules_tests():
    passes(program("promtool"), "test", "rules", "alerts.test.yml")


@pytest.mark.system
def test_the_configurations_are_valid_as_shipped():
    passes(program("promtool"), "check", "config", "prometheus.yml")
    passes(program("amtool"), "check-config", "alertmanager.yml")


@pytest.mark.system
def test_a_jobs_reasons_for_no_content_make_one_ticket_and_can_be_silenced_singly_or_all(tmp_path):
    with alertmanager(tmp_path) as (port, notifications):
        amtool = program("amtool"), f"--alertmanager.url=http://127.0.0.1:{port}"
        for matcher in ("service_name=old", "reason=no_output"):
            passes(*amtool, "silence", "add", "--author=test", "--comment=test", "KBenchNoContent", matcher)
        labels = {"alertname": "KBenchNoContent", "severity": "warning", "job": "a"}
        alerts = [
            {"labels": {**labels, "service_name": service, "reason": reason}}
            for service in ("old", "shop")
            for reason in ("no_content", "masked", "no_output")
        ]
        url, headers = f"http://127.0.0.1:{port}/api/v2/alerts", {"Content-Type": "application/json"}
        urlopen(Request(url, json.dumps(alerts).encode(), headers), timeout=30).close()
        eventually(lambda: notifications)
    [ticket] = notifications
    told = {(each["labels"]["service_name"], each["labels"]["reason"]) for each in ticket["alerts"]}
    assert (ticket["receiver"], told) == ("ticket", {("shop", "no_content"), ("shop", "masked")})


@pytest.mark.parametrize("name", RULES)
def test_each_alert_is_shown_quiet_and_then_firing_with_a_restart(name):
    def shows_all_three(test):
        checks = [check for check in test.get("alert_rule_test", ()) if check["alertname"] == name]
        firing = ["exp_alerts" in check for check in checks]
        restarts = any("stale" in str(series["values"]) for series in test["input_series"])
        return restarts and any(firing) and not firing[0]

    assert any(map(shows_all_three, shipped("alerts.test.yml")["tests"]))


@pytest.mark.parametrize("name", RULES)
def test_each_alert_leads_to_its_runbook_entry_and_to_a_dashboard(name):
    annotations = RULES[name]["annotations"]
    uids = {json.loads(path.read_text())["uid"] for path in (ROOT / "dashboards").glob("*.json")}
    assert RULES[name]["labels"]["severity"] in ("critical", "warning")
    assert annotations["summary"]
    assert annotations["runbook_url"].endswith(f"docs/runbook.md#{name.lower()}")
    assert f"\n### {name}\n" in RUNBOOK.read_text()
    assert re.search(r"/d/([\w-]+)", annotations["dashboard_url"])[1] in uids


@pytest.mark.parametrize("source", REMEDIES)
def test_the_runbook_and_the_notification_give_each_sources_remedy(source):
    assert f"| `{source}` | {REMEDIES[source]} |" in RUNBOOK.read_text()
    branch = {"unknown": "else"}.get(source, f'eq $labels.source "{source}"')
    in_notification = f"{branch} }}}}{REMEDIES[source]}" in RULES["KBenchSecretExposed"]["annotations"]["remedy"]
    assert in_notification == (source != "user")


def test_the_rules_use_only_metrics_that_the_monitor_publishes():
    assert set(re.findall(rf"\b{PREFIX}(\w+)", (SHIPPED / "alerts.yml").read_text())) <= FAMILIES.keys()


def test_the_rules_and_the_engine_agree_on_which_channels_leave_the_agent():
    lists = re.findall(r'channel[=!]~"(.*?)"', (SHIPPED / "alerts.yml").read_text())
    assert set(lists) == {"|".join(OUTWARD_CHANNELS)}


def test_the_shipped_intervals_add_up_to_less_than_a_minute():
    route = shipped("alertmanager.yml")["route"]
    scrape = shipped("prometheus.yml")["global"]["scrape_interval"]
    evaluation = shipped("alerts.yml")["groups"][0]["interval"]
    for each in route["routes"]:
        waits = [scrape, evaluation, each.get("group_wait", route["group_wait"])]
        assert sum(int(wait.removesuffix("s")) for wait in waits) < 60
    assert "for" not in RULES["KBenchSecretExposed"]
    assert "for" not in RULES["KBenchSecretInTrace"]
