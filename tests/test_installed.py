"""The package as a user gets it, outside the checkout. Its dependencies are borrowed from this environment."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.launcher.runs import ONE_LEAK, other_environment, run
from tests.parts import ROOT


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def wheel(folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_and_run_work_from_an_install(tmp_path, source):
    python = other_environment(tmp_path / "environment")
    pip("--python", python, "install", "--no-deps", source(tmp_path))
    cli = [Path(python).with_name("kbench-otel")]

    demo = subprocess.run([*cli, "demo"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "kbench-otel caught 9" in demo.stdout
    # With PYTHONPATH gone, only the installed .pth file can attach.
    wrapper = ("sh", "-c", f"PYTHONPATH= {shlex.quote(python)} app.py")
    assert ONE_LEAK in run(tmp_path, command=wrapper, cli=cli).stderr
