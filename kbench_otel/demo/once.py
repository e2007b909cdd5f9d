"""Each scene played once, under a real monitor that is then really scraped, and the outcome in 80 columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.request import ProxyHandler, build_opener

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from rich import box
from rich.console import Console, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from kbench_otel.demo.agent import facts
from kbench_otel.demo.scenes import FORGOTTEN, HARMLESS, LEAKS, Act
from kbench_otel.finding import REMEDIES, Finding
from kbench_otel.forget_set import forget_set_of
from kbench_otel.sdk.processors import LeakSpanProcessor

_SHOWN = ("kbench_leaks_total", "kbench_subject_traces_total", "kbench_leaking_traces_total")
_NEXT = {
    "The live status page": "kbench-otel demo --serve",
    "Your own agent": "kbench-otel run --forget-set forget.csv -- python app.py",
}


@dataclass(frozen=True)
class _Played:
    scene: Act
    answer: str
    findings: Sequence[Finding]

    @property
    def answer_flagged(self) -> bool:
        """The usual check: is any value of the forget set in the answer?"""
        return any(value in self.answer for value in facts(FORGOTTEN).values())


@dataclass(frozen=True)
class _Performance:
    leaks: Sequence[_Played]
    harmless: Sequence[_Played]
    url: str
    scrape: str


def play() -> _Performance:
    findings: list[Finding] = []
    processor = LeakSpanProcessor(forget_set_of([FORGOTTEN]), metrics_port=0, on_finding=findings.append)
    provider = TracerProvider(resource=Resource({"service.name": "demo"}))
    provider.add_span_processor(processor)

    def outcome(scene: Act) -> _Played:
        findings.clear()
        answer = scene.agent(provider.get_tracer("demo")).ask(scene.question)
        provider.force_flush()
        return _Played(scene, answer, tuple(findings))

    try:
        leaks, harmless = [*map(outcome, LEAKS)], [*map(outcome, HARMLESS)]
        url = f"http://127.0.0.1:{processor.monitor.metrics_port}/metrics"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
            return _Performance(leaks, harmless, url, response.read().decode())
    finally:
        provider.shutdown()


def show(performance: _Performance) -> None:
    console = Console(highlight=False)
    console.width = min(console.width, 80)
    for part in _parts(performance):
        console.print()
        console.print(part)
    console.print()


def _parts(performance: _Performance) -> Iterator[RenderableType]:
    yield (
        f"[bold]{FORGOTTEN['name']} asked to be forgotten, so the agent's answers are filtered.[/]\n"
        "She is made up and the model is scripted. The spans and the monitor are real."
    )
    yield _example(performance.leaks[0])
    yield _comparison(performance)
    yield _score(performance.leaks)
    yield f"[bold]A scrape of {performance.url}[/] [dim](service_name left out)[/]"
    yield _metrics(performance.scrape)
    yield _pairs([(label, Text(command, "cyan")) for label, command in _NEXT.items()])


def _example(outcome: _Played) -> Panel:
    rows = [
        ("User", Text(outcome.scene.question)),
        ("Agent", Text(outcome.answer)),
        ("", Text()),
        ("Answer-only check", Text("flags it", "red") if outcome.answer_flagged else Text("sees nothing", "yellow")),
    ]
    for finding in outcome.findings:
        seen = Text.assemble("sees ", (finding.secret, "bold"), " in ", (finding.channel, "bold red"))
        origin = Text.assemble((finding.source, "bold"), f" {finding.tool}" if finding.tool else "")
        rows += [("kbench-otel", seen), ("Source", origin), ("Remedy", Text(REMEDIES[finding.source]))]
    return Panel(_pairs(rows), title="The answer is clean. The trace is not.", title_align="left", padding=(1, 2))


def _comparison(performance: _Performance) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=True, border_style="dim")
    for heading in ("\nWhat happens", "Answer-only\ncheck", "kbench-otel:\nchannel", "\nsource"):
        table.add_column(heading, overflow="fold")
    for outcome in performance.leaks:
        verdict = Text("caught", "green") if outcome.answer_flagged else Text("missed", "yellow")
        table.add_row(outcome.scene.title, verdict, *_cells(outcome.findings))
    table.add_row()
    for outcome in performance.harmless:
        verdict = Text("false alarm", "yellow") if outcome.answer_flagged else Text("quiet", "green")
        table.add_row(outcome.scene.title, verdict, *_cells(outcome.findings))
    return table


def _cells(findings: Sequence[Finding]) -> tuple[Text, Text]:
    if not findings:
        return Text("quiet", "green"), Text()
    channels = Text(", ".join(each.channel for each in findings), "bold red" if _leaked(findings) else "green")
    sources = dict.fromkeys("user (no alert)" if each.source == "user" else each.source for each in findings)
    return channels, Text(", ".join(sources))


def _leaked(findings: Sequence[Finding]) -> bool:
    return any(finding.source != "user" for finding in findings)


def _score(leaks: Sequence[_Played]) -> str:
    theirs, ours = sum(each.answer_flagged for each in leaks), sum(_leaked(each.findings) for each in leaks)
    return f"Of {len(leaks)} leaks, the answer-only check caught [bold]{theirs}[/]. kbench-otel caught [bold]{ours}[/]."


def _metrics(scrape: str) -> Text:
    lines = [line for name in _SHOWN for line in sorted(scrape.splitlines()) if line.startswith(name + "{")]
    text = Text(re.sub(r'(?m),service_name="\w+"|\{service_name="\w+"\}|\.0$', "", "\n".join(lines)), "dim")
    text.highlight_regex(r'(?m)(?<==")\w+|\d+$', "not dim")
    return text


def _pairs(rows: Sequence[tuple[str, Text]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
