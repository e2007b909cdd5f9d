"""A program written against a release keeps working: each line of its `surface.json` still holds. Additions pass.

Nothing here imports an internal module. A release's file is never edited. For a new release, make a sibling folder
with the same inputs, and run this from outside both checkouts:

    PYTHONPATH=RELEASE python CHECKOUT/tests/released/test_surface.py FOLDER > FOLDER/surface.json
"""

import argparse
import dataclasses
import inspect
import io
import json
import os
import subprocess
import sys
from contextlib import closing, contextmanager, redirect_stderr, suppress
from http.client import HTTPConnection
from pathlib import Path
from unittest.mock import patch

import grpc
import pytest
import yaml
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

import kbench_otel
from kbench_otel import InputError, LeakLogProcessor, LeakMonitor, LeakSpanProcessor
from kbench_otel.cli import main
from tests.parts import CLI, ROOT, eventually, free_port

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
TAKERS = (LeakMonitor, LeakSpanProcessor, LeakLogProcessor)
JSON, PROTOBUF = "application/json", "application/x-protobuf"


def environment(**variables):
    others = {name: value for name, value in os.environ.items() if not name.startswith(("KBENCH_", "OTEL_"))}
    return patch.dict(os.environ, others | variables, clear=True)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    with environment():
        yield request.param


def assert_kept(release, section, today):
    promised = json.loads((release / "surface.json").read_text())[section]
    assert promised
    assert {key: today.get(key, "(gone)") for key in promised} == promised


@contextmanager
def started(taker, release, **keywords):
    made = taker(**{"forget_set": release / "forget.csv", "registry": CollectorRegistry(), **keywords})
    try:
        yield made
    finally:
        made.shutdown()


def signature(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    needed = [each.name for each in parameters if each.default is each.empty and not str(each).startswith("*")]
    yield name, f"requires ({', '.join(needed)})"
    for place, each in enumerate(parameters):
        kind = each.kind.description + (f" {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else "")
        label = "**" if each.kind is each.VAR_KEYWORD else each.name
        yield f"{name}({label})", kind + ("" if each.default is each.empty else f" = {each.default!r}")


def members(name, cls):
    """Without what the SDK's and Python's base classes bring, which goes by their versions."""
    for base in (each for each in cls.__mro__ if each.__name__ not in ("ABC", "BaseException", "Exception", "object")):
        if not base.__module__.startswith("kbench_otel"):
            yield f"{name} is a {base.__name__}", "yes"
            continue
        for member in (each for each in vars(base) if not each.startswith("_")):
            value = getattr(cls, member)
            yield from signature(f"{name}.{member}", value) if callable(value) else [(f"{name}.{member}", "attribute")]
    if dataclasses.is_dataclass(cls):
        yield from ((f"{name}.{field.name}", "field") for field in dataclasses.fields(cls))


def python(release):
    found = {}
    for name in kbench_otel.__all__:
        value = getattr(kbench_otel, name)
        if value is not InputError:
            found.update(signature(name, value))
        if inspect.isclass(value):
            found.update(members(name, value))
    for taker in TAKERS:
        with started(taker, release) as made:
            found |= {f"{taker.__name__}.{name}": "attribute" for name in vars(made) if not name.startswith("_")}
    return found


def defaults(release):
    with started(LeakMonitor, release) as monitor:
        settings = dataclasses.asdict(monitor.settings)
    return {name: repr(None if name == "forget_set" else value) for name, value in settings.items()}


def outcome(taker, release, name, keywords):
    if name in ("forget_set", "forget_set_command"):
        keywords = {"forget_set": None, **keywords}
    try:
        with started(taker, release, **keywords) as made:
            return repr(getattr(getattr(made, "monitor", made).settings, name))
    except InputError as error:
        return "validated" if str(error).startswith(name) and "must be" in str(error) else str(error)


def settings(release):
    """A blank is refused under the setting's name, so no output is ever opened. Only patterns may be blank."""
    found = {}
    for name in defaults(release):
        value, variable = "a.*, b" if name == "keep_attributes" else " ", f"KBENCH_{name.upper()}"
        for taker in TAKERS:
            found.setdefault(f"{name}=", set()).add(outcome(taker, release, name, {name: value}))
            with environment(**{variable: value}):
                found.setdefault(variable, set()).add(outcome(taker, release, name, {}))
    return {key: " or ".join(sorted(outcomes)) for key, outcomes in found.items()}


def complaint(*arguments, **variables):
    with environment(**variables), redirect_stderr(io.StringIO()) as said, suppress(SystemExit):
        main(arguments)
    return said.getvalue()


def parsers(*arguments):
    """The parser of each command, as `main` builds it for these arguments."""
    with (
        patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=SystemExit) as parse,
        suppress(SystemExit),
    ):
        main(arguments)
    top = parse.call_args.args[0]
    return top, next(action.choices for action in top._actions if action.nargs == argparse.PARSER)


def commands(_):
    top, names = parsers("--help")
    found = {flag: "switch" for action in top._actions for flag in action.option_strings}
    for name in names:
        actions = parsers(name)[1][name]._actions
        positionals = [action for action in actions if not action.option_strings]
        needed = [
            (a.option_strings or ["positional"])[0] for a in actions if a.required and a.nargs not in ("*", "...")
        ]
        found[name] = f"requires ({', '.join(needed)})"
        for action in actions:
            takes = {0: "switch", None: "value"}.get(action.nargs, f"values {action.nargs}")
            takes += ", repeatable" * isinstance(action, argparse._AppendAction)
            takes += "" if action.default in (None, argparse.SUPPRESS) else f" = {action.default}"
            for flag in action.option_strings or [f"positional {positionals.index(action)}"]:
                found[f"{name} {flag}"] = takes
                found |= {f"{name} {flag} {choice}": "choice" for choice in action.choices or ()}
    return found


def command_variables(_):
    """With no forget set, a command that takes no notice of the variable stops before it opens or sends anything."""
    flags = [flag for action in parsers("serve")[1]["serve"]._actions for flag in action.option_strings]
    variables = {flag: f"KBENCH_{flag[2:].upper().replace('-', '_')}" for flag in flags}
    found = {
        f"serve {variable}": "validated"
        for flag, variable in variables.items()
        if flag in (last := complaint("serve", **{variable: " "}).splitlines()[-1]) and "must be" in last
    }
    if "header" in complaint("probe", "--url", f"http://127.0.0.1:{free_port()}", KBENCH_API_KEY="a\tb"):
        found["probe KBENCH_API_KEY"] = "validated"
    with environment(KBENCH_RECEIVER_TOKEN="made-up"):
        if "made-up" in vars(parsers("probe")[1]["probe"].parse_args([])).values():
            found["probe KBENCH_RECEIVER_TOKEN"] = "read"
    return found


def ask(port, method, path, content_type=None, body=None):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, {"Content-Type": content_type} if content_type else {})
        response = connection.getresponse()
        return f"{response.status} {response.headers.get_content_type()}", response.read()


@contextmanager
def serving(release):
    ports = {name: free_port() for name in ("http", "grpc", "metrics")}
    flags = [f"--{name}-port={port}" for name, port in ports.items()]
    flags += ["--forget-set=people.xlsx", "--tuning=tuning.toml", "--drill-token=made-up", "--settle-after=0.2"]
    with subprocess.Popen([*CLI, "serve", *flags], cwd=release) as process:
        try:
            eventually(lambda: process.poll() is not None or ask(ports["http"], "GET", "/"))
            yield ports
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def ports(release):
    with serving(release) as ports:
        yield ports


def routes(ports):
    requests = [("metrics", method, path) for method in ("GET", "HEAD") for path in ("/", "/metrics")]
    requests += [("http", "GET", path) for path in ("/healthz", "/readyz")]
    for path in ("/v1/traces", "/v1/logs"):
        requests += [("http", "POST", path, JSON, "{}"), ("http", "POST", path, PROTOBUF, "")]
    found = {" ".join(request[:4]): ask(ports[request[0]], *request[1:])[0] for request in requests}
    with grpc.insecure_channel(f"127.0.0.1:{ports['grpc']}", [("grpc.enable_http_proxy", 0)]) as channel:
        for service in ("trace.v1.TraceService", "logs.v1.LogsService"):
            method = f"/opentelemetry.proto.collector.{service}/Export"
            call = channel.unary_unary(method).future(b"", timeout=60, wait_for_ready=True)
            found[f"grpc {method}"] = call.code().name
    return found


def scrape(port):
    return {
        sample.name: f"{family.type} ({', '.join(sorted(sample.labels))})"
        for family in text_string_to_metric_families(ask(port, "GET", "/metrics")[1].decode())
        for sample in family.samples
    }


def metrics(release, ports, awaited):
    """A metric shows once it has a series, so this sends leaks, an exempt one, a drill, a gap and a bad request."""
    ask(ports["http"], "POST", "/v1/traces", JSON, (release / "traces.json").read_bytes())
    ask(ports["http"], "POST", "/v1/traces", JSON, "{")
    with suppress(AssertionError):  # The comparison says which are missing.
        eventually(lambda: scrape(ports["metrics"]).keys() >= set(awaited), timeout=30)
    return scrape(ports["metrics"])


def rules():
    groups = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
    return {
        rule.get("alert") or rule["record"]: rule["labels"]["severity"] if "alert" in rule else "recorded"
        for group in groups
        for rule in group["rules"]
    }


def test_public_names_keep_their_arguments_and_members(release):
    assert_kept(release, "python", python(release))


def test_settings_keep_their_defaults(release):
    assert_kept(release, "defaults", defaults(release))


def test_each_setting_is_still_a_keyword_and_a_variable(release):
    assert_kept(release, "settings", settings(release))


@pytest.mark.parametrize("processor", [LeakSpanProcessor, LeakLogProcessor])
def test_a_processor_hands_the_monitors_own_keywords_on(release, processor):
    registry = CollectorRegistry()
    with started(processor, release, registry=registry, on_finding=print, patient=True):
        assert registry.get_sample_value("kbench_start_time_seconds")


def test_commands_keep_their_flags_and_positionals(release):
    today = commands(release)
    # A second --forget-set once replaced the first, and now adds to it. Given once, it is as it was.
    once = {key: takes.removesuffix(", repeatable") for key, takes in today.items() if key.endswith(" --forget-set")}
    assert_kept(release, "commands", today | once)


def test_commands_still_read_their_variables(release):
    assert_kept(release, "command_variables", command_variables(release))


def test_serve_answers_on_every_route_and_grpc_service(release, ports):
    assert_kept(release, "routes", routes(ports))


def test_metrics_keep_their_types_and_labels(release, ports):
    promised = json.loads((release / "surface.json").read_text())["metrics"]
    assert_kept(release, "metrics", metrics(release, ports, promised))


def test_alerts_and_recording_rules_keep_their_names_and_severity(release):
    assert_kept(release, "rules", rules())


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    with environment(), serving(folder) as opened:
        surface = {part.__name__: part(folder) for part in (python, defaults, settings, commands, command_variables)}
        surface["routes"] = routes(opened)
        surface["metrics"] = metrics(folder, opened, ["whatever shows within the wait"])
        surface["rules"] = rules()
    print(json.dumps(surface, indent=1))
