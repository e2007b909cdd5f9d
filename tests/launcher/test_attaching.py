import json
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.agents.live import scrape
from tests.launcher.runs import APP, LEAK, ONE_LEAK, other_environment, prepare, run
from tests.parts import eventually, free_port
from tests.sdk.emitting import EMAIL

PYTHON = shlex.quote(sys.executable)
INSTRUMENT = Path(sys.executable).with_name("opentelemetry-instrument")
AUTOMATIC = "from opentelemetry import trace; leak(trace.get_tracer_provider())"
CONSOLE_ONLY = {"OTEL_TRACES_EXPORTER": "console", "OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "none"}


@pytest.fixture(scope="module")
def other_python(tmp_path_factory):
    lacking = ("ahocorasick", "prometheus_client", "nicknames", "snowballstemmer", "charset_normalizer")
    return other_environment(tmp_path_factory.mktemp("other"), without=lacking)


def caught_once(result):
    assert (result.returncode, result.stderr.count(LEAK), ONE_LEAK in result.stderr) == (0, 1, True), result.stderr
    return True


@pytest.mark.parametrize(
    "command",
    [
        APP,
        (sys.executable, "-m", "app"),
        (sys.executable, "-I", "app.py"),
        ("sh", "-c", f"cd / && PYTHONPATH=elsewhere {PYTHON} $OLDPWD/app.py; true"),
        (sys.executable, "-c", f"import subprocess; subprocess.run({APP})"),
    ],
    ids=["script", "module", "isolated", "shell wrapper", "subprocess"],
)
def test_it_attaches_however_python_is_started(tmp_path, command):
    assert caught_once(run(tmp_path, command=command))


def test_a_subclass_keeps_its_exporter(tmp_path):
    program = """
        from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

        class Vendor(TracerProvider):
            def __init__(self):
                super().__init__()
                super().add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))

            def add_span_processor(self, processor):
                raise AssertionError("This would replace the default exporter.")

        leak(Vendor())
    """
    assert caught_once(result := run(tmp_path, program))
    assert json.loads(result.stdout)["name"] == "reply"


@pytest.mark.parametrize(
    "program",
    [
        "provider = TracerProvider(); provider._active_span_processor._span_processors = (); leak(provider)",
        "leak(TracerProvider(active_span_processor=SpanProcessor()))",
        "leak(TracerProvider(active_span_processor=TracerProvider()._active_span_processor))",
    ],
    ids=["emptied", "a single processor", "shared by two providers"],
)
def test_it_attaches_once_whatever_is_done_with_the_list_of_processors(tmp_path, program):
    assert caught_once(run(tmp_path, program))


def test_every_provider_of_every_process_counts_towards_one_total(tmp_path):
    program = """
        import subprocess
        leak(first := TracerProvider())
        first.shutdown()
        leak(TracerProvider())
        if not sys.argv[1:]:
            subprocess.run([sys.executable, "app.py", "again"])
    """
    assert "4 leaks in 4 spans" in run(tmp_path, program).stderr


@pytest.mark.parametrize("arguments", ["'forget.csv'", "on_finding=id", "'./forget.csv', settle_after=5"])
def test_a_program_that_adds_the_processor_itself_is_not_counted_twice(tmp_path, arguments):
    program = f"""
        from kbench_otel import LeakSpanProcessor
        provider = TracerProvider()
        provider.add_span_processor(LeakSpanProcessor({arguments}))
        leak(provider)
    """
    result = run(tmp_path, program, "--findings", "found.jsonl")
    assert ONE_LEAK in result.stderr
    assert len((tmp_path / "found.jsonl").read_text().splitlines()) == 1
    assert LEAK not in result.stderr


def test_the_same_log_by_another_path_is_no_other_setting(tmp_path):
    program = """
        from kbench_otel import LeakSpanProcessor
        TracerProvider().add_span_processor(LeakSpanProcessor("forget.csv", findings="found.jsonl"))
    """
    assert "different settings" not in run(tmp_path, program, "--findings", "found.jsonl").stderr


def test_the_forget_sets_command_runs_in_the_launchers_folder(tmp_path):
    launcher = prepare(tmp_path, "os.chdir('/'); leak(TracerProvider())")
    launcher[launcher.index("--forget-set") : launcher.index("forget.csv") + 1] = [
        "--forget-set-command=cat forget.csv"
    ]
    assert ONE_LEAK in subprocess.run([*launcher, *APP], cwd=tmp_path, capture_output=True, text=True).stderr


def test_the_programs_own_sitecustomize_still_runs_and_its_path_is_as_it_was(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("OWN = True")
    program = "import sitecustomize; assert sitecustomize.OWN and 'boot' not in str(sys.path); leak(TracerProvider())"
    assert caught_once(run(tmp_path, program, variables={"PYTHONPATH": str(tmp_path / "site")}))


def test_the_sdk_is_not_loaded_into_a_process_that_does_not_use_it(tmp_path):
    probe = "import sys; print([name for name in sys.modules if name.startswith(('opentelemetry', 'prometheus'))])"
    assert run(tmp_path, command=(sys.executable, "-c", probe)).stdout == "[]\n"


def test_dropped_spans_are_scanned_and_no_other_processor_sees_them(tmp_path):
    program = """
        from opentelemetry import propagate

        class Careless(SpanProcessor):
            def on_end(self, span):
                print("exported")

        provider = TracerProvider()
        provider.add_span_processor(Careless())
        with provider.get_tracer("app").start_as_current_span("turn") as span:
            leak(provider)
            propagate.inject(headers := {})
        assert int(headers["traceparent"][-2:], 16) & 1 == 0
    """
    result = run(tmp_path, program, "--findings", "found.jsonl", variables={"OTEL_TRACES_SAMPLER": "always_off"})
    assert (result.returncode, result.stdout) == (0, "")
    assert "kbench-otel: 1 leak in 2 spans.\n" in result.stderr
    assert json.loads((tmp_path / "found.jsonl").read_text())["sampled"] is False


def test_log_records_are_scanned_though_the_program_sets_no_logger_provider(tmp_path):
    program = """
        from opentelemetry import _logs
        logger = _logs.get_logger("instrumentation")
        with TracerProvider().get_tracer("app").start_as_current_span("chat"):
            logger.emit(sys.modules[_logs.Logger.__module__].LogRecord(body="Write to wren.halloway@example.org."))
        assert "Proxy" in type(_logs.get_logger_provider()).__name__
    """
    result = run(tmp_path, program)
    assert (result.returncode, "1 leak in 1 span and 1 log record" in result.stderr) == (0, True), result.stderr


@pytest.mark.skipif(not find_spec("opentelemetry._events"), reason="this SDK has no events apart from logs")
def test_events_are_scanned_though_the_program_sets_no_event_logger_provider(tmp_path):
    program = """
        from opentelemetry._events import Event, get_event_logger
        logger = get_event_logger("instrumentation")
        with TracerProvider().get_tracer("app").start_as_current_span("chat"):
            logger.emit(Event("gen_ai.choice", body={"message": {"content": "Write to wren.halloway@example.org."}}))
    """
    assert LEAK in run(tmp_path, program).stderr


@pytest.mark.skipif(not INSTRUMENT.exists(), reason="opentelemetry-distro is not installed")
@pytest.mark.parametrize("elsewhere", [False, True])
def test_it_attaches_under_opentelemetry_instrument(tmp_path, other_python, elsewhere):
    python = other_python if elsewhere else sys.executable
    result = run(tmp_path, AUTOMATIC, command=(python, INSTRUMENT, python, "app.py"), variables=CONSOLE_ONLY)
    assert caught_once(result)
    assert json.loads(result.stdout)["name"] == "reply"


def test_another_environment_borrows_the_monitor_and_its_libraries(tmp_path, other_python):
    program = f"""
        from urllib.request import urlopen
        leak(provider := TracerProvider())
        provider.force_flush()
        assert b"c-1/email" in urlopen("http://127.0.0.1:{(port := free_port())}/").read()
    """
    assert caught_once(run(tmp_path, program, "--metrics-port", str(port), command=(other_python, "app.py")))


@pytest.mark.parametrize(("flags", "status", "output"), [((), 0, "ran\n"), (("--redact",), 2, "")])
def test_an_sdk_that_is_too_old_is_named_and_stops_only_a_program_that_was_to_be_cleaned(
    tmp_path, flags, status, output
):
    program = """
        import opentelemetry.sdk.version
        opentelemetry.sdk.version.__version__ = "1.29.0"
        leak(TracerProvider())
        print("ran")
    """
    result = run(tmp_path, program, *flags)
    assert (result.returncode, result.stdout) == (status, output)
    assert f"NOT WATCHING {sys.executable}. Its OpenTelemetry SDK is 1.29.0. Upgrade" in result.stderr


def test_an_environment_that_the_compiled_matcher_does_not_fit_is_named(tmp_path):
    result = run(tmp_path, "sys.modules['ahocorasick'] = None; leak(TracerProvider())")
    assert result.returncode == 0
    assert "It cannot import ahocorasick. Install kbench-otel in that environment." in result.stderr


@pytest.mark.skipif(not find_spec("gunicorn"), reason="gunicorn is not installed")
@pytest.mark.parametrize("flags", [(), ("--preload",)], ids=["loaded by each worker", "preloaded"])
def test_the_workers_of_a_server_show_one_total(tmp_path, flags):
    program = """
        provider = TracerProvider()

        def app(environ, respond):
            leak(provider)
            respond("200 OK", [])
            return [str(os.getpid()).encode()]
    """
    port, metrics_port = free_port(), free_port()
    server = [sys.executable, "-m", "gunicorn", "-w2", "--max-requests=2", f"-b127.0.0.1:{port}", *flags, "app:app"]
    command = [*prepare(tmp_path, program, "--metrics-port", str(metrics_port)), *server]
    home = {**os.environ, "HOME": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=home, stderr=subprocess.PIPE, text=True) as launcher:
        try:
            workers = {eventually(lambda: urlopen(f"http://127.0.0.1:{port}/").read()) for _ in range(6)}
            assert len(workers) > 2
            eventually(lambda: scrape(metrics_port, "kbench_leaks_total") == {(): 6})
        finally:
            launcher.terminate()
        assert "6 leaks in 6 spans" in launcher.stderr.read()


def test_another_python_is_lent_what_reads_a_forget_set_in_utf_16(tmp_path, other_python):
    (tmp_path / "wide.csv").write_text(f"id,name,email\nc-1,Wren Halloway,{EMAIL}\n", encoding="utf-16")
    command = (other_python, "-W", "error::UserWarning", "app.py")
    assert caught_once(run(tmp_path, "leak(TracerProvider())", "--forget-set", "wide.csv", command=command))
