import json
import os
import subprocess
import sys

import pytest

from tests.parts import CLI, free_port
from tests.redaction.people import EMAIL, saved

GENAI = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
OFF = {"TRACELOOP_TRACE_CONTENT": "false", "OPENINFERENCE_HIDE_INPUTS": "true"}
PROGRAM = f"""
import json, os, subprocess
from opentelemetry.sdk.trace import TracerProvider

def switches():
    return [os.getenv(name) for name in {[GENAI, *OFF]}]

def child(**options):
    echo = 'echo "${GENAI},$TRACELOOP_TRACE_CONTENT,$OPENINFERENCE_HIDE_INPUTS"'
    return subprocess.check_output(echo, shell=True, text=True, **options).strip()

before = switches()
TracerProvider()
print(json.dumps([before, switches(), child(), child(env=os.environ.copy()), child(env={{**os.environ}})]))
"""
AS_GIVEN = [None, "false", "true"]


def run(folder, flag, program, **variables):
    flags = ["--forget-set", saved(folder), "--metrics-port", str(free_port()), flag]
    command = [*CLI, "run", *flags, "--", sys.executable, "-c"]
    environment = {name: value for name, value in os.environ.items() if name != GENAI} | OFF | variables
    return subprocess.run([*command, program], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("flag", "variables", "switches"),
    [
        ("--strip-content", {}, ["true", "true", "false"]),
        ("--strip-content", {"OPENINFERENCE_BLOB_UPLOADER": "bucket"}, ["true", "true", "true"]),
        ("--redact", {}, AS_GIVEN),
    ],
)
def test_capture_is_switched_on_once_stripping_holds_and_no_child_inherits_it(tmp_path, flag, variables, switches):
    done = run(tmp_path, flag, PROGRAM, **variables)
    assert json.loads(done.stdout) == [AS_GIVEN, switches, *[",false,true"] * 3]


def test_capture_stays_off_where_spans_go_to_a_provider_that_is_not_the_sdks(tmp_path):
    vendor = "from opentelemetry import trace; trace.set_tracer_provider(trace.NoOpTracerProvider())"
    assert json.loads(run(tmp_path, "--strip-content", vendor + PROGRAM).stdout)[1] == AS_GIVEN


def test_a_provider_whose_processors_were_replaced_is_still_cleaned(tmp_path):
    program = f"""
from opentelemetry.sdk.trace import SynchronousMultiSpanProcessor, TracerProvider, export
provider = TracerProvider()
provider._active_span_processor = SynchronousMultiSpanProcessor()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
provider.get_tracer("test").start_span("to {EMAIL}").end()
"""
    assert json.loads(run(tmp_path, "--redact", program).stdout)["name"] == "to [REDACTED:email]"


@pytest.mark.parametrize("flag", ["--redact", "--redact-names", "--strip-content"])
def test_a_program_is_stopped_where_cleaning_would_not_hold(tmp_path, flag):
    program = "from opentelemetry.sdk import trace; del trace.Span._readable_span; trace.TracerProvider(); print('on')"
    done = run(tmp_path, flag, program)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot be made to hold" in done.stderr


def test_a_program_that_redacts_by_itself_still_does_under_a_run_that_does_not(tmp_path):
    program = f"""
from opentelemetry.sdk.trace import TracerProvider, export
from kbench_otel import LeakSpanProcessor
provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
provider.add_span_processor(LeakSpanProcessor(redact=True))
provider.get_tracer("test").start_span("to {EMAIL}").end()
"""
    done = run(tmp_path, "--no-redact", program)
    assert json.loads(done.stdout)["name"] == "to [REDACTED:email]"
    assert "1 leak in 1 span" in done.stderr
