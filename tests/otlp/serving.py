"""`kbench-otel serve` as a real process, on free ports."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.agents.live import scrape
from tests.otlp.samples import FORGET_SET
from tests.parts import CLI, eventually


@dataclass
class Server:
    process: subprocess.Popen
    folder: Path
    http_port: int
    grpc_port: int
    metrics_port: int

    def metric(self, name, *labels):
        return scrape(self.metrics_port, f"kbench_{name}", *labels)

    def total(self, name):
        return self.metric(name).get((), 0)

    def findings(self):
        *whole, _being_written = (self.folder / "findings.jsonl").read_text().split("\n")
        return [json.loads(line) for line in whole]

    def said(self):
        return (self.folder / "output.txt").read_text()

    def stop(self, number=signal.SIGTERM):
        """The findings, once the process has ended."""
        self.process.send_signal(number)
        assert self.process.wait(120) == 0, self.said()
        return self.findings()


@contextmanager
def serving(folder, *flags, forget_set=None, shell=None):
    """`shell` is a command that first sets the process up, such as `ulimit`."""
    folder.mkdir(exist_ok=True)
    output = folder / "output.txt"
    if not forget_set:
        forget_set = folder / "forget.csv"
        forget_set.write_text(FORGET_SET)
    ports = ["--http-port", "0", "--grpc-port", "0", "--metrics-port", "0"]
    origin = [] if "--forget-set-command" in flags else ["--forget-set", forget_set]
    command = [*CLI, "serve", *origin, "--findings", folder / "findings.jsonl", *ports, *flags]
    if shell:
        command = ["sh", "-c", f'{shell} && exec "$@"', "sh", *command]
    with (
        output.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out) as process,
    ):
        try:
            eventually(lambda: "Ready" in output.read_text() or process.poll() is not None)
            assert process.poll() is None, output.read_text()
            yield Server(process, folder, *map(int, re.findall(r"//127\.0\.0\.1:(\d+)", output.read_text())))
        finally:
            process.kill()
