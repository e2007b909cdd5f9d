import json
import socket
import subprocess
import time

import pytest

from kbench_otel.launcher import launch
from kbench_otel.launcher.launch import page_url, with_port
from kbench_otel.monitor import Settings
from kbench_otel.report.snapshot import Snapshot
from tests.launcher.runs import APP, LEAK, ONE_LEAK, prepare, run
from tests.sdk.emitting import EMAIL


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--forget-set", "absent.csv"), "absent.csv"),
        (("--forget-set", "bad.csv"), "bad.csv, row 3"),
        (("--forget-set", "/dev/stdin"), "give a file or --forget-set-command"),
        (("--findings", "."), "--findings"),
        (("--findings", "./forget.csv"), "is a file that the monitor reads"),
    ],
)
def test_bad_settings_stop_the_run_before_the_command_starts(tmp_path, flags, cause):
    (tmp_path / "bad.csv").write_text("id,name,date_of_birth\nc-1,Wren Halloway,1990-01-02\nc-2,Al Test,1990-13-45\n")
    result = run(tmp_path, "print('ran')", *flags, input="")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_missing_command_is_bad_usage(tmp_path):
    result = run(tmp_path, command=())
    assert (result.returncode, "No command is given" in result.stderr) == (2, True)


def test_it_says_where_it_serves_and_never_the_value_or_the_name(tmp_path):
    stderr = run(tmp_path).stderr
    assert "Watching for 1 secret of 1 subject. Status page: http://127.0.0.1:" in stderr
    assert not any(word in stderr for word in (EMAIL, "Wren", "Halloway", "NOT WATCHING", "SEEN", launch.SEEING))


def test_the_default_port_is_9464():
    assert page_url(with_port(Settings(metrics_host="::"))) == "http://[::1]:9464/"


def test_port_zero_is_settled_before_the_program_starts():
    assert with_port(Settings(metrics_port=0)).metrics_port not in (0, 9464)


def test_a_taken_port_is_named_and_the_program_is_still_watched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(tmp_path, "leak(TracerProvider())", "--metrics-port", port := str(taken.getsockname()[1]))
    assert result.returncode == 0
    assert f"Port {port} of 127.0.0.1 cannot be opened" in result.stderr
    assert ONE_LEAK in result.stderr


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("pass", launch.NO_PROVIDER),
        ("TracerProvider()", launch.NO_RECORDS),
        ("TracerProvider().get_tracer('web').start_span('GET /').end()", launch.NO_MODEL_CALLS),
    ],
    ids=["no provider", "no span", "no model call"],
)
def test_a_run_that_sees_nothing_says_what_to_switch_on(tmp_path, program, expected):
    assert expected in run(tmp_path, program).stderr


def test_a_server_is_given_time_to_start_before_it_is_called_unwatched():
    assert launch.outlook(Snapshot(), waited=False) is None
    assert launch.outlook(Snapshot(), waited=True) == launch.NO_PROVIDER


def test_it_says_when_content_begins_to_come_after_all(tmp_path):
    program = """
        provider = TracerProvider()
        provider.get_tracer("app").start_span("chat", attributes={"gen_ai.operation.name": "chat"}).end()
        input()
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.prompt": "Hello", "gen_ai.completion": "Hi"}
        provider.get_tracer("app").start_span("chat", attributes=attributes).end()
    """
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*prepare(tmp_path, program), *APP], cwd=tmp_path, **pipes) as launcher:
        assert any(launch.NO_CONTENT in line for line in launcher.stderr)
        assert launch.SEEING in launcher.communicate("\n")[1]


SEEN = {"records_total": {("a", "span"): 1200}, "channel_records_total": {("a", "answer"): 1}}
NOT_CLEAN = "The result is not clean: a leak may have been missed, though 1,200 spans showed none."


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ({"gaps_total": {("a", "shed"): 0}}, "No leak observed in 1,200 spans."),
        ({"gaps_total": {("a", "cut"): 2, ("a", "shed"): 0}}, f"{NOT_CLEAN} Not seen in full: cut 2."),
        ({"channel_records_total": {}}, f"{NOT_CLEAN} No content was seen."),
        ({"errors_total": {("reload",): 1}}, f"{NOT_CLEAN} Errors: reload 1."),
        ({"errors_total": {("port",): 1}}, "No leak observed in 1,200 spans. Errors: port 1."),
        (
            {"leaks_total": {("a", "answer", "email", "tool"): 1}, "gaps_total": {("a", "cut"): 2}},
            "1 leak in 1,200 spans. The result is not clean, and there may be more. Not seen in full: cut 2.",
        ),
    ],
)
def test_the_last_line_sounds_clean_only_if_everything_was_seen(series, expected):
    assert launch.summary(Snapshot(SEEN | series)) == expected


DUMPS_A_TABLE = """
tracer = TracerProvider().get_tracer("app")
tracer.start_span("reply", attributes={"kbench.channel": "answer", "text": "Hello."}).end()
rows = "".join(f"{row},Wren Halloway,1990-01-02,Baker\\n" for row in range(300_000))
tracer.start_span("dump", attributes={"kbench.channel": "tool_result", "rows": rows}).end()
"""


def test_a_job_that_ends_before_its_scan_is_not_called_clean(tmp_path):
    last = run(tmp_path, DUMPS_A_TABLE, "--exit-timeout", "0.01").stderr.splitlines()[-1]
    assert "The result is not clean" in last
    assert "Not seen in full: shed" in last


def test_a_job_that_is_killed_is_not_called_clean(tmp_path):
    last = run(tmp_path, DUMPS_A_TABLE + "os.kill(os.getpid(), 9)").stderr.splitlines()[-1]
    assert "The result is not clean" in last
    assert "No last scan in 1 monitor." in last


def test_findings_on_standard_error_wait_for_a_slow_reader_too(tmp_path):
    command = prepare(
        tmp_path, "provider = TracerProvider()\nfor _ in range(900): leak(provider)", "--exit-timeout", "1"
    )
    with subprocess.Popen([*command, *APP], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as launcher:
        *said, last = (time.sleep(0.015 * (place < 250)) or line for place, line in enumerate(launcher.stderr))
    assert last.startswith(f"kbench-otel: {sum(LEAK in line for line in said)} leaks in")


@pytest.mark.parametrize(("command", "mend"), [("app.py", "-- python app.py"), ("python app.py", "separate words")])
def test_a_command_that_cannot_start_gets_the_mend_for_its_mistake(tmp_path, command, mend):
    assert mend in run(tmp_path, command=[command]).stderr


def test_keeping_attributes_without_stripping_is_refused_since_everything_would_be_exported(tmp_path):
    result = run(tmp_path, "", "--keep-attributes", "app.*")
    assert (result.returncode, "Add --strip-content" in result.stderr) == (2, True)


STARTS_WITHOUT_THE_SET = """
import time
from urllib.request import urlopen
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

def reload_ok():
    metrics = urlopen(f"http://127.0.0.1:{os.environ['KBENCH_METRICS_PORT']}/metrics").read()
    return b"\\nkbench_forget_set_reload_ok 1" in metrics

os.rename("forget.csv", "away.csv")
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
leak(provider)
assert not reload_ok()
"""
MENDS_IT = """
os.rename("away.csv", "forget.csv")
while not reload_ok():
    time.sleep(0.1)
"""


@pytest.mark.parametrize("flags", [(), ("--redact",), ("--strip-content",)])
def test_a_process_that_starts_without_the_forget_set_holds_its_spans_until_it_is_back(tmp_path, flags):
    result = run(tmp_path, STARTS_WITHOUT_THE_SET + MENDS_IT, *flags)
    assert result.returncode == 0
    assert "NOT WATCHING YET" in result.stderr
    assert LEAK in result.stderr
    assert "trace_id" in result.stdout
    assert (EMAIL in result.stdout) == (not flags)


def test_spans_that_are_still_held_at_the_exit_are_counted_as_shed(tmp_path):
    *_, before, last = run(tmp_path, STARTS_WITHOUT_THE_SET).stderr.splitlines()
    assert last.endswith("Not seen in full: shed 1.")
    assert "forget" in before


def test_a_span_is_scanned_though_it_ends_in_an_exit_handler_older_than_the_provider(tmp_path):
    program = "import atexit; atexit.register(lambda: leak(provider)); provider = TracerProvider()"
    assert run(tmp_path, program).stderr.splitlines()[-1] == "kbench-otel: 1 leak in 1 span."


def test_a_killed_worker_leaves_a_gap_though_another_takes_its_place(tmp_path):
    program = """
    import time
    from kbench_otel import LeakMonitor
    provider = TracerProvider()
    for is_killed in (True, False):
        if not os.fork():
            with provider.get_tracer("app").start_as_current_span("request"):
                provider.get_tracer("app").start_span("reply", attributes={"kbench.channel": "answer", "a": "b"}).end()
                while is_killed and not LeakMonitor.shared().snapshot().value("state_bytes"):
                    time.sleep(0.05)
                if is_killed:
                    os.kill(os.getpid(), 9)
            os._exit(0)
        os.wait()
    """
    last = run(tmp_path, program).stderr.splitlines()[-1]
    assert "The result is not clean" in last
    assert "shed 1" in last


@pytest.mark.parametrize("kind", ["file", "socket"])
def test_findings_share_standard_output_with_the_program_whatever_it_is(tmp_path, kind):
    program = "leak(provider := TracerProvider()); provider.force_flush(); print('after')"
    command = [*prepare(tmp_path, program, "--findings", "/dev/stdout"), *APP]
    (path := tmp_path / "out").touch()
    path.chmod(0o644)
    ours, theirs = socket.socketpair()
    with ours, theirs, path.open("w") as file:
        subprocess.run(command, cwd=tmp_path, stdout=file if kind == "file" else theirs, timeout=120, check=True)
        finding, printed = (path.read_text() if kind == "file" else ours.recv(4096).decode()).splitlines()
    assert (json.loads(finding)["secret"], printed, path.stat().st_mode & 0o777) == ("c-1/email", "after", 0o644)
