"""These hold the Collector's configuration, the manifests and `serve` to each other. tests/stack runs them."""

import argparse
import re
import subprocess

import pytest
import yaml

from kbench_otel.cli import serve
from kbench_otel.otlp.receiver import GRPC_PORT, HTTP_PORT, MAX_REQUEST_BYTES
from tests.deploy.stack import prometheus
from tests.otlp.samples import leak, traces
from tests.otlp.senders import send
from tests.otlp.serving import serving
from tests.parts import ROOT, eventually, program

TEXT = (ROOT / "deploy" / "collector" / "fleet.yml").read_text()
CONFIG = yaml.safe_load(TEXT)
BALANCER = CONFIG["exporters"]["load_balancing/kbench"]
PIPELINES = CONFIG["service"]["pipelines"]


@pytest.fixture(scope="module")
def built():
    text = subprocess.check_output([program("kustomize"), "build", ROOT / "deploy" / "kubernetes" / "receiver"])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def container(built, name):
    (only,) = built["Deployment", name]["spec"]["template"]["spec"]["containers"]
    return only, {variable["name"]: variable.get("valueFrom") for variable in only["env"]}


def test_the_pipelines_use_exactly_the_components_that_are_defined():
    for kind in ("receivers", "processors", "exporters"):
        assert {name for pipeline in PIPELINES.values() for name in pipeline[kind]} == CONFIG[kind].keys()


def test_spans_and_logs_reach_the_replicas_unsampled_in_batches_that_they_take():
    ours = {
        name: each["processors"] for name, each in PIPELINES.items() if "load_balancing/kbench" in each["exporters"]
    }
    assert ours == {name: ["memory_limiter", "transform/route"] for name in ("traces/kbench", "logs/kbench")}
    assert BALANCER["sending_queue"]["batch"]["max_size"] <= MAX_REQUEST_BYTES


def test_the_collector_that_the_tests_build_is_the_images_release_with_the_components_in_use():
    manifest = yaml.safe_load((ROOT / "tests" / "stack" / "builder.yml").read_text())
    configs = [yaml.safe_load(path.read_text()) for path in (ROOT / "deploy" / "collector").glob("*.yml")]
    (release,) = re.findall(r"image: .*:(.*)", (ROOT / "deploy" / "collector" / "collector.yaml").read_text())
    for kind in ("receivers", "processors", "exporters", "extensions"):
        used = {re.sub("/.*|_grpc|_", "", name) for config in configs for name in config.get(kind, ())}
        built = {each["gomod"].rpartition("/")[2] for each in manifest[kind]}
        assert built == {f"{name}{kind[:-1]} v{release}" for name in used}


@pytest.mark.system
def test_the_collector_finds_every_replica_and_has_their_token(built):
    dns = BALANCER["resolver"]["dns"]
    service = built["Service", re.fullmatch(r"\$\{env:\w+:-(.+)\}", dns["hostname"])[1]]["spec"]
    assert (service["clusterIP"], service["ports"][0]["port"], int(dns["port"])) == ("None", GRPC_PORT, GRPC_PORT)
    pod = built["Deployment", "kbench-receiver"]["spec"]["template"]["metadata"]
    assert service["selector"].items() <= pod["labels"].items()
    (_, collector), (_, receiver) = container(built, "kbench-collector"), container(built, "kbench-receiver")
    assert re.findall(r"\$\{env:(\w+)\}", TEXT) == ["KBENCH_RECEIVER_TOKEN"]
    assert collector["KBENCH_RECEIVER_TOKEN"] == receiver["KBENCH_RECEIVER_TOKEN"]


@pytest.mark.system
def test_the_replicas_are_given_only_variables_and_ports_that_serve_has(built):
    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    replica, variables = container(built, "kbench-receiver")
    assert variables.keys() <= set(re.findall(r"KBENCH_\w+", parser.format_help()))
    ports = {port["name"]: port["containerPort"] for port in replica["ports"]}
    assert {ports[replica[f"{kind}Probe"]["httpGet"]["port"]] for kind in ("startup", "readiness", "liveness")} == {
        HTTP_PORT
    }


@pytest.mark.system
def test_one_service_that_leaks_to_two_replicas_fires_one_alert(tmp_path):
    quickly = ("--settle-after", "0.3")
    with (
        serving(tmp_path / "first", *quickly) as first,
        serving(tmp_path / "second", *quickly) as second,
        prometheus(tmp_path, targets=[first.metrics_port, second.metrics_port]) as server,
    ):
        assert send(first, traces(leak(1)), "grpc")
        assert send(second, traces(leak(2)), "grpc")
        eventually(lambda: server.query("sum(kbench_leaking_traces_total) == 2"))
        alerts = eventually(lambda: server.firing("KBenchSecretExposed"))
        assert [alert["service_name"] for alert in alerts] == ["concierge"]
