import os
import re
import signal
import subprocess
from typing import get_args

from kbench_otel.demo.agent import facts
from kbench_otel.demo.once import play
from kbench_otel.demo.scenes import FORGOTTEN
from kbench_otel.finding import CHANNELS, Source
from tests.agents.live import scrape
from tests.parts import CLI, IN_THE_BACKGROUND, eventually, free_port


def seen(outcomes):
    return [[(finding.channel, finding.source) for finding in outcome.findings] for outcome in outcomes]


def test_each_scene_leaks_where_it_is_meant_to_and_the_look_alike_stays_quiet():
    performance = play()
    assert seen(performance.leaks) == [
        [("tool_result", "tool")],
        [("reasoning", "weights")],
        [("tool_args", "weights")],
        [("retrieval", "retrieval")],
        [("context", "context")],
        [("other", "unknown")],
        [("combined", "weights")],
        [("summary", "weights")],
        [("tool_result", "tool"), ("answer", "tool")],
    ]
    assert seen(performance.harmless) == [[("user_input", "user")], [], []]
    assert [outcome.answer_flagged for outcome in performance.harmless] == [False, True, False]


def test_the_demo_fits_80_columns_shows_no_value_and_ignores_a_real_agents_settings(tmp_path):
    real = {"KBENCH_FINDINGS": str(tmp_path / "real.jsonl"), "OTEL_SDK_DISABLED": "true", "COLUMNS": "80"}
    result = subprocess.run([*CLI, "demo"], env={**os.environ, **real}, capture_output=True, text=True)

    assert (result.returncode, result.stderr) == (0, "")
    assert "Of 9 leaks, the answer-only check caught 2. kbench-otel caught 9." in result.stdout
    assert 'kbench_leaks_total{channel="tool_result",field="date_of_birth",source="tool"} 1\n' in result.stdout
    assert re.search(r"She types her own address +quiet +user_input +user \(no alert\)", result.stdout)
    assert not any(value in result.stdout for value in facts(FORGOTTEN).values())
    assert not list(tmp_path.iterdir())


def test_the_demo_runs_in_a_narrow_terminal_that_has_only_ascii():
    plain = {"COLUMNS": "40", "PYTHONIOENCODING": "ascii"}
    assert subprocess.run([*CLI, "demo"], env={**os.environ, **plain}, capture_output=True).returncode == 0


def test_serve_shows_every_channel_and_source_until_it_is_stopped():
    port = free_port()
    with subprocess.Popen(
        [*IN_THE_BACKGROUND, *CLI, "demo", "--serve", f"--metrics-port={port}"], stdout=subprocess.PIPE, text=True
    ) as demo:

        def labels(name, label):
            return {key for (key,), value in scrape(port, f"kbench_{name}_total", label).items() if value}

        try:
            assert f"http://127.0.0.1:{port}/" in demo.stdout.readline()
            eventually(lambda: labels("leaks", "channel") == set(CHANNELS) and "no_content" in labels("gaps", "reason"))
            assert labels("leaks", "source") == set(get_args(Source))
            assert len(labels("leaks", "service_name")) == 3
            assert labels("drill_leaks", "channel") == {"tool_result"}
            assert labels("exempt_leaks", "channel") == {"tool_result", "answer"}
            demo.send_signal(signal.SIGTERM)
            assert demo.wait(60) == -signal.SIGTERM
        finally:
            demo.kill()
