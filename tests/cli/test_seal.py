"""`seal`, and each command with what it wrote."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry

from kbench_otel import InputError, LeakMonitor
from kbench_otel.cli import main, terminal
from kbench_otel.monitor import Settings
from kbench_otel.monitor.loading import Loader
from tests.launcher import runs
from tests.monitor import kit
from tests.otlp.samples import ADDRESS, BIRTH_DATE, FORGET_SET, NAME, leak, lines, traces
from tests.parts import CLI
from tests.sealing import KEY


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KBENCH_SEAL_KEY", KEY)
    Path("forget.csv").write_text(FORGET_SET)
    Path("traces.jsonl").write_text(lines(traces(leak())))


@pytest.fixture
def run(capsys):
    def command(line):
        status, (output, errors) = main(line.split()), capsys.readouterr()
        assert not [each for each in (NAME, ADDRESS, BIRTH_DATE, KEY) if each in output + errors]
        return status, output, errors

    return command


def test_a_scan_with_the_sealed_set_gives_what_the_list_gives(run):
    assert run("seal forget.csv --out forget.sealed")[0] == 0
    plain, sealed = (run(f"scan --forget-set forget.{each} --format json traces.jsonl") for each in ("csv", "sealed"))
    assert plain == sealed
    assert sealed[0] == 1
    assert Path("forget.sealed").stat().st_mode & 0o777 == 0o600


def test_redaction_and_the_ledger_work_with_it(run):
    run("seal forget.csv --out forget.sealed")
    found = run(
        "scan --forget-set forget.sealed --redact-to clean --redact-names --ledger ledger --format json traces.jsonl"
    )
    (copy,) = Path("clean").rglob("*.jsonl")
    assert not [each for each in (NAME, ADDRESS, BIRTH_DATE) if each in copy.read_text()]
    assert "REDACTED" in copy.read_text()
    subject = json.loads(found[1].splitlines()[0])["secret"].rpartition("/")[0]
    assert json.loads(run(f"statement --subject {subject} --format json ledger")[1])["outcome"] == "exposed"


def test_check_says_what_a_sealed_set_holds_and_sums_up_several_files(run):
    run("seal forget.csv --out forget.sealed")
    status, output, _ = run("check forget.sealed")
    assert (status, output.splitlines()[0]) == (0, "forget.sealed: a sealed set")
    assert "date_of_birth" in output
    Path("more.csv").write_text(kit.LONGER_SET)
    known = len(run("check --ids forget.sealed")[1].splitlines())
    assert f"Together: {known + 2} subjects" in run("check forget.sealed more.csv")[1]


def test_the_key_is_the_same_in_a_file_as_an_editor_saves_it(run, monkeypatch):
    run("seal forget.csv --out forget.sealed")
    monkeypatch.setenv("KBENCH_SEAL_KEY", "the file comes first")
    Path("key").write_text(f"{KEY}\r\n", encoding="utf-8-sig")
    assert run("check forget.sealed --seal-key-file key")[0] == 0


def test_it_shows_progress_and_warns_of_a_weak_key(run, monkeypatch):
    monkeypatch.setattr(terminal, "_FIRST_AFTER", 0)
    monkeypatch.setenv("KBENCH_SEAL_KEY", "1234")
    status, output, errors = run("seal forget.csv --out forget.sealed")
    assert (status, output) == (0, "")
    assert "Sealing: 1/" in errors
    assert "short enough to be guessed" in errors


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("seal forget.csv --out traces.jsonl", "is no sealed set"),
        ("seal forget.csv --out forget.csv", "is no sealed set"),
        ("seal . --out new.sealed", "among the lists"),
        ("seal forget.csv --out nowhere/new.sealed", "cannot be written"),
        ("seal forget.csv --out new.sealed --seal-key-file nowhere", "--seal-key-file: No such file"),
        ("seal forget.sealed --out new.sealed", "a sealed set has none"),
        ("probe --forget-set forget.sealed --callable builtins:str --out asked", "a sealed set has none"),
    ],
)
def test_what_would_lose_a_file_or_cannot_work_is_refused(run, line, cause):
    run("seal forget.csv --out forget.sealed")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, errors = run(line)
    assert (status, cause in errors) == (2, True), errors
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_list_can_come_through_a_pipe_and_a_sealed_set_from_a_command():
    subprocess.run([*CLI, "seal", "-", "--out", "forget.sealed"], input=kit.FORGET_SET, text=True, check=True)
    monitor = LeakMonitor(forget_set_command="cat forget.sealed", registry=CollectorRegistry())
    try:
        assert kit.scan(monitor, kit.span()).value("leaks_total") == 1
    finally:
        monitor.shutdown()


def test_an_unchanged_program_is_watched_with_the_key_in_a_file(tmp_path, run):
    launcher = runs.prepare(tmp_path, "os.chdir('/'); leak(TracerProvider())", "--seal-key-file", "key")
    Path("key").write_text(os.environ.pop("KBENCH_SEAL_KEY"))
    run("seal forget.csv --out forget.sealed --seal-key-file key")
    Path("forget.sealed").replace("forget.csv")
    assert runs.LEAK in subprocess.run([*launcher, *runs.APP], capture_output=True, text=True, timeout=120).stderr


def test_a_reload_keeps_the_old_set_until_the_file_is_whole_and_its_key_has_come(run):
    def seal(text, key):
        Path("forget.csv").write_text(text)
        Path("sealing-key").write_text(key)
        run("seal forget.csv --out forget.sealed --seal-key-file sealing-key")

    def reloaded():
        loader.poll()
        loader.poll()
        return list(loader.loaded.matcher.forget_set.subjects)

    seal(kit.FORGET_SET, KEY)
    Path("key").write_text(KEY)
    loader = Loader(Settings.resolve(forget_set="forget.sealed", seal_key_file="key"), None)
    os.truncate("forget.sealed", 500)
    with pytest.raises(InputError, match="cut short"):
        reloaded()
    seal(kit.LONGER_SET, "the next key")
    with pytest.raises(InputError, match="another key"):
        reloaded()
    assert loader.loaded.matcher.who(kit.EMAIL) == {"s-1"}
    Path("key").write_text("the next key")
    assert reloaded() == ["s-1", "s-2"]
    assert loader.loaded.matcher.who(kit.LATER_EMAIL) == {"s-2"}
