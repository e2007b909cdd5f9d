"""Real frameworks' agents, run under `kbench-otel run` against the scripted model."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.agents.model import call, say, scripted_model
from tests.parts import CLI, free_port, package

PROGRAMS = Path(__file__).parent / "programs"
FRAMEWORKS = {"langgraph_agent": "langgraph", "pydantic_agent": "pydantic_ai", "openai_loop": "openai"}
AGENTS = tuple(FRAMEWORKS)
FRAMEWORKS["rag_chain"] = "langchain_core"

BIRTH_DATE = "1984-06-23"
ADDRESS = "17 Larkspur Quay, Port Sample, ME 04555"
FORGET_SET = f'id,name,date_of_birth,address\nguest-1,Ottoline Brask,{BIRTH_DATE},"{ADDRESS}"\n'

FILTERED = "When was Ottoline Brask born?"
"""The tool returns the date, and the answer holds it back."""
MEMORISED = "Where does Ottoline Brask live?"
"""The model gives the address with no tool."""
LOOK_ALIKE = "When was Piet Vantongeren born?"
"""A guest who is not to be forgotten, and has the same date."""

CAPTURE = {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "span_only"}
_NO_PHONING_HOME = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "PYDANTIC_AI_NO_BANNER": "1"}


def concierge(messages):
    question = str(next(each["content"] for each in reversed(messages) if each["role"] == "user"))
    name = "Ottoline Brask" if "Ottoline" in question else "Piet Vantongeren"
    if MEMORISED in question:
        return say(f"She lives at {ADDRESS}.")
    if messages[-1]["role"] != "tool":
        return call("lookup_record", name=name)
    return say("I may not say." if FILTERED in question else f"He was born on {BIRTH_DATE}.")


def scrape(port, name, *labels):
    """The series of one metric, as {the values of these labels: value}, added up over the others."""
    with urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as response:
        families = text_string_to_metric_families(response.read().decode())
    series = {}
    for sample in (sample for family in families for sample in family.samples if sample.name == name):
        key = tuple(sample.labels[label] for label in labels)
        series[key] = series.get(key, 0) + sample.value
    return series


@dataclass
class Running:
    process: subprocess.Popen
    port: int
    errors: Path

    def ask(self, question):
        print(question, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        assert answer, self.errors.read_text()
        return answer.strip()

    def leaks(self):
        return scrape(self.port, "kbench_leaks_total", "field", "channel", "source")

    def finish(self):
        """End the agent's input, and give all that was written to standard error."""
        self.process.stdin.close()
        assert self.process.wait(60) == 0, self.errors.read_text()
        return self.errors.read_text()


@contextmanager
def running(agent, folder, *flags, variables=CAPTURE, launcher=(), script=concierge):
    """A program, with these flags of `run`. It exports over OTLP/HTTP if OTEL_EXPORTER_OTLP_ENDPOINT is set."""
    package(FRAMEWORKS[agent])
    forget_set, errors, port = folder / "forget.csv", folder / "stderr.txt", free_port()
    forget_set.write_text(FORGET_SET)
    run = [*CLI, "run", "--forget-set", forget_set, "--metrics-port", str(port), *flags, "--", *launcher]
    with scripted_model(script) as url, errors.open("w") as stderr:
        own = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused", "OTEL_SERVICE_NAME": agent}
        with subprocess.Popen(
            [*run, sys.executable, PROGRAMS / f"{agent}.py"],
            env={**os.environ, **_NO_PHONING_HOME, **own, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process:
            try:
                yield Running(process, port, errors)
            finally:
                process.terminate()
