import json
import os
import re
import runpy
import shutil
import subprocess

import pytest
import yaml

from kbench_otel.monitor import Settings
from tests.deploy.stack import alert_rules, shipped
from tests.parts import CLI, ROOT, program

pytestmark = pytest.mark.system

KUBERNETES = ROOT / "deploy" / "kubernetes"


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def built(folder):
    return list(yaml.safe_load_all(output(program("kustomize"), "build", folder)))


def spec_of(kind, name="kbench-otel"):
    (spec,) = [each["spec"] for each in built(KUBERNETES) if (each["kind"], each["metadata"]["name"]) == (kind, name)]
    return spec


def monitored_pod(folder, by="kbench-otel"):
    wanted = spec_of("PodMonitor", by)["selector"]["matchLabels"]
    pods = [each["spec"]["template"] for each in built(folder) if "template" in each.get("spec", {})]
    (pod,) = [pod["spec"] for pod in pods if wanted.items() <= pod["metadata"]["labels"].items()]
    return pod


@pytest.fixture(scope="module")
def services():
    compose = [program("docker-compose"), "-f", ROOT / "deploy" / "compose.yml"]
    return json.loads(output(*compose, "config", "--format", "json"))["services"]


def test_compose_publishes_on_loopback_only_and_holds_no_password(services):
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}
    assert not re.search("password", json.dumps(services), re.IGNORECASE)
    assert services["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"


def test_all_that_compose_mounts_exists_and_is_read_only(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", ())]
    assert len(mounts) == 6
    assert all(mount["read_only"] and os.access(mount["source"], os.R_OK) for mount in mounts)


def test_the_configurations_name_services_and_ports_that_compose_has(services):
    config = shipped("prometheus.yml")
    sections = [*config["scrape_configs"], *config["alerting"]["alertmanagers"]]
    named = {target for section in sections for target in section["static_configs"][0]["targets"]}
    (source,) = yaml.safe_load((ROOT / "deploy" / "grafana" / "datasource.yml").read_text())["datasources"]
    offered = {f"{name}:{port['target']}" for name, service in services.items() for port in service["ports"]}
    assert {*named, source["url"].removeprefix("http://")} == offered - {"grafana:3000"}
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]


def test_the_demo_has_the_flags_that_compose_gives_it(services):
    command = services["demo"]["command"]
    usage = output(*CLI, command[0], "--help")
    assert all(flag in usage for flag in command if flag.startswith("--"))


def test_the_image_is_made_of_files_that_exist_and_does_not_run_as_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = [name for line in re.findall(r"^COPY (?!--)(.*)", dockerfile, re.MULTILINE) for name in line.split()[:-1]]
    assert copied == re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert all((ROOT / name).exists() for name in copied)
    assert int(re.findall(r"^USER (.*)", dockerfile, re.MULTILINE)[-1]) > 0


def test_the_prometheus_rule_is_what_the_generator_makes_of_the_rules():
    made = runpy.run_path(str(KUBERNETES / "monitoring" / "generate.py"))["prometheus_rule"]()
    assert (KUBERNETES / "monitoring" / "prometheus-rule.yaml").read_text() == made
    assert spec_of("PrometheusRule") == shipped("alerts.yml")


@pytest.mark.parametrize("folder", ["agent", "receiver"])
def test_the_pod_monitor_finds_the_port_that_the_monitor_serves(folder):
    (container,) = monitored_pod(KUBERNETES / folder)["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports[spec_of("PodMonitor")["podMetricsEndpoints"][0]["port"]] == 9464


def test_the_collectors_own_metrics_are_scraped_under_the_job_that_the_rules_know():
    (container,) = monitored_pod(KUBERNETES / "receiver", by="kbench-collector")["containers"]
    (endpoint,) = spec_of("PodMonitor", "kbench-collector")["podMetricsEndpoints"]
    assert {"name": endpoint["port"], "containerPort": 8888} in container["ports"]
    job = endpoint["relabelings"][0]["replacement"]
    assert job == shipped("prometheus.yml")["scrape_configs"][-1]["job_name"]
    assert f'job="{job}"' in alert_rules()["KBenchCollectorDown"]["expr"]


@pytest.mark.parametrize("folder", ["agent", "receiver"])
def test_a_pod_gets_a_sealed_set_and_its_key_from_two_secrets_that_the_docs_make(folder):
    pod = monitored_pod(KUBERNETES / folder)
    (container,) = pod["containers"]
    variables = {each["name"]: each.get("value") for each in container["env"]}
    secrets = {each["name"]: each["secret"]["secretName"] for each in pod["volumes"] if "secret" in each}
    mounts = {secrets.get(each["name"]): each["mountPath"] for each in container["volumeMounts"]}
    made = re.findall(r"create secret generic (\S+) --from-file=([^\s=]+)", (ROOT / "docs" / "deploy.md").read_text())
    files = {f"{mounts[secret]}/{file}" for secret, file in made}
    assert files == {variables["KBENCH_FORGET_SET"], variables["KBENCH_SEAL_KEY_FILE"]}
    assert variables["KBENCH_FORGET_SET"].endswith(".sealed")


def test_the_agents_variables_are_settings_that_point_at_its_mounts(monkeypatch):
    (container,) = monitored_pod(KUBERNETES)["containers"]
    variables = {each["name"]: each.get("value", "token") for each in container["env"]}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = Settings.resolve()
    assert variables.items() <= settings.to_environment().items()
    assert (settings.metrics_host, settings.metrics_port) == ("0.0.0.0", container["ports"][0]["containerPort"])
    assert settings.forget_set == container["volumeMounts"][0]["mountPath"] + "/forget.sealed"


@pytest.mark.parametrize("folder", ["agent", "receiver"])
def test_the_forget_set_comes_from_a_secret_or_from_a_volume(tmp_path, folder):
    def forget_set_volume(components):
        overlay = {"resources": [f"deploy/kubernetes/{folder}"], "components": components}
        (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
        (volume,) = [volume for volume in monitored_pod(tmp_path)["volumes"] if volume["name"] == "forget-set"]
        return volume

    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    assert forget_set_volume([])["secret"]["secretName"] == "kbench-forget-set"
    assert forget_set_volume(["deploy/kubernetes/from-volume"]) == {
        "name": "forget-set",
        "persistentVolumeClaim": {"claimName": "kbench-forget-set", "readOnly": True},
    }
