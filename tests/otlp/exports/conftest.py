import json
from pathlib import Path
from typing import NamedTuple

import pytest

from kbench_otel.cli import main
from tests.otlp.samples import FORGET_SET


class Scanned(NamedTuple):
    status: int
    findings: list
    summary: str

    @property
    def leaks(self):
        return {(each["secret"], each["channel"], each["source"], each.get("tool")) for each in self.findings}


@pytest.fixture
def scan(tmp_path, capsys, monkeypatch):
    """Scans these texts as files, and checks that nothing printed holds a name or a value."""
    monkeypatch.chdir(tmp_path)
    Path("forget.csv").write_text(FORGET_SET)

    def scan(*texts, flags=()):
        names = [f"{number}.json" for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            Path(name).write_text(text)
        status = main(["scan", "--forget-set", "forget.csv", "--format", "json", *flags, *names])
        out, err = capsys.readouterr()
        assert not [word for word in ("ottoline", "brask", "larkspur") if word in (out + err).lower()]
        return Scanned(status, list(map(json.loads, out.splitlines())), err)

    return scan
