import os
import subprocess
import sys
from pathlib import Path

from tests.parts import ROOT


def test_the_figures_in_the_docs_are_those_that_the_example_prints(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["sh", "examples/lesson/run.sh", tmp_path / "lesson"]
    done = subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": path}, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    overview = done.stdout[done.stdout.index("SUBSTRATE") :]
    assert len(overview.splitlines()) == 1 + 4 * 3 + 2
    assert overview in (ROOT / "docs" / "audit.md").read_text(encoding="utf-8")
    assert (tmp_path / "lesson" / "report.html").exists()
