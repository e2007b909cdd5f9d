"""The walkthrough and the recipes, run as they are written. Only the ports differ."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.parts import ROOT, free_port, program

STEP = re.compile(r"^\$ (.*\n(?: {4}\S.*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)
"""A command, which goes on in lines that are indented by four, and what it prints."""
DONE = "-- done --"
VARIABLES = {name: value for name, value in os.environ.items() if not name.startswith(("KBENCH_", "OTEL_"))}
VARIABLES["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
LISTED = "id,name,date_of_birth\nc-1041,Ada Quill,1984-03-27\n"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def fits(shown, printed):
    """`…` stands for any part of a line, and alone on its line for any lines. The width of a gap does not matter."""
    lines = [" ".join(line.split()) for line in shown.splitlines() if line.strip()]
    pattern = "".join("(?:.*\n)*" if line == "…" else re.escape(line).replace("…", ".*") + "\n" for line in lines)
    return re.fullmatch(
        pattern, "".join(f"{' '.join(line.split())}\n" for line in printed.splitlines() if line.strip())
    )


@pytest.fixture
def shop(tmp_path):
    made = shutil.ignore_patterns("*.db", "*.jsonl", "transcripts", "data")
    for folder in ("examples/shop", "deploy/prometheus"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=made)
    return tmp_path / "examples" / "shop"


def follow(page, shop):
    ports = {port: str(free_port()) for port in ("8000", "9090", "9464")}

    def moved(text):
        return re.sub(rf"\b({'|'.join(ports)})\b", lambda match: ports[match[0]], text)

    (shop / "prometheus.yml").write_text(moved((shop / "prometheus.yml").read_text()))
    steps = [step for block in blocks(page, "console") for step in STEP.findall(block)]
    script = "".join(f"{moved(command)}(status=$?; echo '{DONE}'; exit $status)\n" for command, _ in steps)
    with (log := shop.parent / "printed").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=shop.parent.parent,
            env=VARIABLES,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(400)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    *printed, rest = log.read_text().split(f"{DONE}\n")
    assert len(printed) == len(steps), f"{steps[len(printed)][0]} did not end: {rest}"
    wrong = [
        f"$ {command}{text}" for (command, shown), text in zip(steps, printed, strict=True) if not fits(shown, text)
    ]
    assert not wrong, "\n".join(wrong)


@pytest.mark.system
def test_the_walkthrough_prints_what_it_says(shop):
    program("prometheus"), program("curl")
    follow("walkthrough.md", shop)
    assert "c-1041" in (shop / "c-1041.html").read_text()
    for name in ("forget.sealed", "older.jsonl", "findings.jsonl", "ledger.jsonl", "alerts.json", "c-1041.html"):
        assert not re.search(rb"(?i)quill|1984-03", (shop / name).read_bytes()), name


def test_the_false_alarm_goes_and_the_leak_stays(shop):
    follow("recipes.md", shop)


@pytest.mark.parametrize(
    ("deleted", "listed", "variables", "said"),
    [
        (1041, LISTED, {}, "1 passed"),
        (1040, LISTED, {}, "c-1041/date_of_birth"),
        (1040, LISTED, {"OTEL_SDK_DISABLED": "true"}, "AssertionError: No model call was traced."),
        (1040, LISTED, {"OTEL_TRACES_SAMPLER": "always_off"}, "AssertionError: No model call was traced."),
        (1041, LISTED, {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "90"}, "AssertionError: Not everything could be seen."),
        (1041, LISTED.replace("Ada Quill", "Una Sked"), {}, "AssertionError: No trace was about a listed person."),
    ],
    ids=["fixed", "leaks", "untraced", "unsampled", "cut", "not asked"],
)
def test_the_build_passes_only_if_it_saw_that_nothing_leaked(shop, deleted, listed, variables, said):
    (recipe,) = blocks("recipes.md", "python")
    (shop / "test_leaks.py").write_text(recipe)
    (shop / "forget.csv").write_text(listed)
    prepare = f"import agent; agent.sql(agent.TABLES + 'DELETE FROM customers WHERE id = {deleted}')"
    subprocess.run([sys.executable, "-c", prepare], cwd=shop, env=VARIABLES, check=True)
    variables = VARIABLES | variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=shop, env=variables, capture_output=True, text=True)
    assert (done.returncode, said in done.stdout) == (said != "1 passed", True), done.stdout
