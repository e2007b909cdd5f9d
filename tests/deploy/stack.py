"""The real Prometheus, Alertmanager and Pushgateway on loopback, started from the shipped configurations.

    with prometheus(tmp_path, targets=[metrics_port]) as server:
        eventually(lambda: server.firing("KBenchSecretExposed"))

`quick` shortens the intervals and the rules' `for`, and changes nothing else.
"""

import json
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlencode
from urllib.request import urlopen

import yaml

from tests.parts import ROOT, eventually, free_port, program

SHIPPED = ROOT / "deploy" / "prometheus"


def shipped(name):
    return yaml.safe_load((SHIPPED / name).read_text())


def alert_rules():
    return {
        rule["alert"]: rule for group in shipped("alerts.yml")["groups"] for rule in group["rules"] if "alert" in rule
    }


@dataclass(frozen=True)
class Prometheus:
    port: int

    def get(self, route, **parameters):
        with urlopen(f"http://127.0.0.1:{self.port}/api/v1/{route}?{urlencode(parameters)}", timeout=30) as response:
            return json.load(response)["data"]

    def query(self, expression):
        """Each series as (labels, value)."""
        return [(row["metric"], float(row["value"][1])) for row in self.get("query", query=expression)["result"]]

    def firing(self, name=None):
        """The labels of the alerts that fire now: all, or those of one name."""
        labels = [alert["labels"] for alert in self.get("alerts")["alerts"] if alert["state"] == "firing"]
        return [each for each in labels if name in (None, each["alertname"])]


@contextmanager
def prometheus(folder, targets=(), *, pushgateways=(), collectors=(), alertmanagers=(), quick=True):
    """Each is given as a port of 127.0.0.1, or as a whole address. The first scrape comes after about 5 s."""
    config, rules = shipped("prometheus.yml"), shipped("alerts.yml")
    sections = [*config["scrape_configs"], *config["alerting"]["alertmanagers"]]
    for section, places in zip(sections, (targets, pushgateways, collectors, alertmanagers), strict=True):
        addresses = [f"127.0.0.1:{place}" if isinstance(place, int) else place for place in places]
        section["static_configs"] = [{"targets": addresses}]
    if quick:
        config["global"]["scrape_interval"] = "1s"
        for group in rules["groups"]:
            group["interval"] = "1s"
            for rule in group["rules"]:
                # Until Prometheus has found its targets, every monitor is absent.
                if "for" in rule and rule["alert"] != "KBenchMonitorAbsent":
                    rule["for"] = "3s"
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (folder / "alerts.yml").write_text(yaml.safe_dump(rules))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--enable-feature=exemplar-storage"]
    with _serving(folder, "prometheus", program("prometheus"), *flags) as port:
        yield Prometheus(port)


@contextmanager
def alertmanager(folder, *, quick=True):
    """Gives its port, and the growing list of the notifications that its webhooks have received."""
    with _webhook() as (hook, notifications):
        config = shipped("alertmanager.yml")
        for receiver in config["receivers"]:
            receiver["webhook_configs"][0]["url"] = f"http://127.0.0.1:{hook}/"
        if quick:
            for route in (config["route"], *config["route"]["routes"]):
                route.update({"group_wait": "2s", "group_interval": "1s"})
        (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
        flags = ["--config.file=alertmanager.yml", "--storage.path=silences", "--cluster.listen-address="]
        with _serving(folder, "alertmanager", program("prometheus-alertmanager", "alertmanager"), *flags) as port:
            yield port, notifications


def pushgateway(folder):
    """Gives its port."""
    return _serving(folder, "pushgateway", program("prometheus-pushgateway", "pushgateway"), "--persistence.file=")


@contextmanager
def _serving(folder, name, *command):
    port = free_port()
    log = folder / f"{name}.log"

    def ready():
        assert process.poll() is None, log.read_text()
        with urlopen(f"http://127.0.0.1:{port}/-/ready", timeout=10):
            return True

    with log.open("w") as output:
        listen = f"--web.listen-address=127.0.0.1:{port}"
        process = subprocess.Popen([*command, listen], cwd=folder, stdout=output, stderr=output)
    try:
        eventually(ready)
        yield port
    finally:
        process.kill()
        process.wait()


@contextmanager
def _webhook():
    notifications = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            notifications.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, notifications
        finally:
            server.shutdown()
