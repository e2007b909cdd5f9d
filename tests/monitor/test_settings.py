import traceback
from dataclasses import fields

import pytest

from kbench_otel import InputError
from kbench_otel.monitor import Settings
from kbench_otel.monitor.settings import flag
from tests.parts import ROOT


def test_an_argument_comes_before_its_variable_and_that_before_the_default(monkeypatch):
    monkeypatch.setenv("KBENCH_METRICS_PORT", "9464")
    monkeypatch.setenv("KBENCH_REDACT", "Yes")
    monkeypatch.setenv("KBENCH_METRICS_HOST", "")
    chosen = [Settings.resolve(metrics_port=None), Settings.resolve(metrics_port=0, redact=False)]
    assert [(each.metrics_port, each.redact, each.metrics_host) for each in chosen] == [
        (9464, True, "127.0.0.1"),
        (0, False, "127.0.0.1"),
    ]


def test_a_command_given_as_an_argument_replaces_the_file_s_variable():
    settings = Settings.resolve(forget_set_command=["psql", "-c", "select 1"])
    assert (settings.forget_set, settings.forget_set_command) == (None, "psql -c 'select 1'")
    with pytest.raises(InputError, match="both"):
        Settings.resolve(forget_set="forget.csv", forget_set_command="true")


def test_settings_come_through_the_environment_whole_to_another_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KBENCH_REDACT", "1")
    given = {"metrics_port": 0, "redact": False, "keep_attributes": ["a.*", "b"], "self_test_interval": 0}
    for name, value in Settings.resolve(forget_set="forget.csv", **given).to_environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir("/")
    given["keep_attributes"] = ("a.*", "b")
    assert Settings.resolve() == Settings(forget_set=str(tmp_path / "forget.csv"), **given)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metrics_port", "hunter2"),
        ("metrics_port", 65536),
        ("metrics_port", True),
        ("queue_bytes", 0),
        ("settle_after", "nan"),
        ("exit_timeout", "inf"),
        ("redact", "hunter2"),
        ("status_token", " "),
        ("drill_token", "hunter2\0"),
        ("pushgateway", "user:hunter2@gateway:9091"),
        ("otlp_endpoint", "http://user:hunter2@collector:port"),
        ("forget_set_command", "psql 'password=hunter2"),
        ("findings", 7),
        ("no_such_setting", "hunter2"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_not_repeated(name, value):
    with pytest.raises(InputError, match=name) as caught:
        Settings.resolve(**{name: value})
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_no_repr_shows_a_token_or_a_password():
    url = "http://user:hunter2@localhost"
    secrets = {"status_token": "hunter2", "drill_token": "hunter2", "pushgateway": url, "otlp_endpoint": url}
    assert "hunter2" not in repr(Settings.resolve(forget_set_command=f"curl {url}", **secrets))


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "reference.md").read_text()
    assert [each.name for each in fields(Settings) if f"`{flag(each.name)}" not in manual] == []


@pytest.mark.parametrize(
    "template",
    [
        "javascript:alert('{trace_id}')",
        "javascript://traces.test/%0Aalert('{trace_id}')",
        "//traces.test/{trace_id}",
        "https://traces.test/trace/",
        "https://{trace_id}.traces.test/",
        "https://me:sesame@traces.test/{trace_id}",
        "ht\ntps://traces.test/{trace_id}",
        "https://traces.test/{trace_id}?find={spanid}",
    ],
)
def test_a_trace_url_that_is_no_plain_web_address_is_refused_without_being_repeated(template):
    with pytest.raises(InputError, match=r"KBENCH_TRACE_URL\): must be an http") as refusal:
        Settings.resolve(trace_url=template)
    assert "traces.test" not in str(refusal.value)


@pytest.mark.parametrize("field", ["${trace_id}", "%7Btrace_id%7D", "%7btrace_id%7d"])
def test_a_trace_url_may_be_pasted_from_a_browser_or_a_dashboard(field):
    assert Settings.resolve(trace_url=f"https://traces.test/{field}").trace_url == "https://traces.test/{trace_id}"


def test_a_trace_url_may_hold_json_and_is_kept_as_it_was_written():
    template = 'https://grafana.test/explore?left={"queries":[{"query":"{trace_id}"}]}#/'
    assert Settings.resolve(trace_url=template).trace_url == template
