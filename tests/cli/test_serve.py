import argparse
import json
import random
import re
import shlex
import signal
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from urllib.request import urlopen

import pytest

from kbench_otel.cli import serve
from tests.otlp.samples import (
    ADDRESS,
    BIRTH_DATE,
    FORGET_SET,
    NAME,
    leak,
    log,
    logs,
    protobuf,
    said,
    span,
    traces,
)
from tests.otlp.senders import http, rpc, send
from tests.otlp.serving import serving
from tests.parts import CLI, eventually, free_port, shared

WAYS = ("protobuf", "json", "grpc")
QUICKLY = ("--settle-after", "0.3")


def parse(*flags):
    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    return parser.parse_args(flags)


def test_the_standard_ports_are_used_on_loopback_unless_one_is_named():
    assert (serve.ports(parse()), parse().receiver_host) == ((4318, 4317), "127.0.0.1")
    assert serve.ports(parse("--http-port", "0")) == (0, None)


def test_each_flag_has_a_variable_and_comes_before_it(monkeypatch):
    monkeypatch.setenv("KBENCH_HTTP_PORT", "1")
    monkeypatch.setenv("KBENCH_GRPC_PORT", "2")
    assert serve.ports(parse("--grpc-port", "3")) == (1, 3)


def test_a_bad_value_is_refused_without_being_repeated(monkeypatch, capsys):
    monkeypatch.setenv("KBENCH_HTTP_PORT", "open-sesame")
    with pytest.raises(SystemExit):
        parse()
    error = capsys.readouterr().err
    assert "--http-port: must be a port" in error
    assert "sesame" not in error


def test_an_empty_token_does_not_open_the_door():
    with pytest.raises(SystemExit):
        parse("--receiver-token", "")


def test_a_leak_reaches_the_metrics_the_log_and_the_page_and_its_value_none_of_them(tmp_path):
    with serving(tmp_path, *QUICKLY) as server:
        assert send(server, traces(leak()))
        assert eventually(lambda: server.metric("leaks_total", "service_name", "channel")) == {
            ("concierge", "answer"): 1
        }
        (finding,) = eventually(server.findings)
        with urlopen(f"http://127.0.0.1:{server.metrics_port}/") as response:
            page = response.read().decode()
        server.stop(signal.SIGINT)
    assert finding["trace_id"] in page
    assert "Larkspur" not in f"{finding}{page}{server.said()}"


def test_sigterm_stops_it_though_it_was_started_with_sigint_ignored(tmp_path):
    with serving(tmp_path, shell="trap '' INT HUP") as server:
        assert send(server, traces(leak()))
        assert len(server.stop()) == 1


def test_with_no_output_set_findings_are_printed(tmp_path):
    (tmp_path / "forget.csv").write_text(FORGET_SET)
    command = [*CLI, "serve", "--forget-set", tmp_path / "forget.csv", "--http-port", str(port := free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: http(port, protobuf(traces(leak()))).status == 200)
        finally:
            process.terminate()
        assert json.loads(process.stdout.read())["secret"] == "guest-1/address"


def test_a_finding_names_the_service_that_exposed_the_secret_though_another_named_the_subject(tmp_path):
    lookup = traces(said("tool_result", f"Born {BIRTH_DATE}", number=2, parentSpanId=f"{1:016x}"), service="records")
    with serving(tmp_path) as server:
        assert send(server, lookup, "grpc")
        assert send(server, traces(said("user_input", f"Who is {NAME}?"), service="front"))
        assert [(each["service_name"], each["channel"]) for each in server.stop()] == [("records", "tool_result")]


def test_a_batch_that_comes_again_or_a_span_that_comes_late_counts_once(tmp_path):
    late = traces(said("summary", ADDRESS, number=2))
    with serving(tmp_path, *QUICKLY) as server:
        assert send(server, traces(leak()))
        eventually(lambda: server.total("leaking_traces_total"))
        for request in (traces(leak()), late, late):
            assert send(server, request, "json")
        eventually(lambda: server.metric("channel_leaking_traces_total", "channel").get(("summary",)))
        totals = [server.total(name) for name in ("records_total", "leaks_total", "leaking_traces_total")]
        assert totals == [2, 2, 1]


def test_refused_data_is_counted(tmp_path):
    with serving(tmp_path) as server:
        assert http(server.http_port, ADDRESS).status == 400
        assert eventually(lambda: server.metric("errors_total", "part")) == {("request_malformed",): 1}
    assert "Larkspur" not in server.said()


@pytest.mark.parametrize("origin", ["file", "command"])
def test_a_changed_forget_set_is_taken_up(tmp_path, origin):
    path = tmp_path / "forget.csv"
    flags = ["--forget-set-command", shlex.join(["cat", str(path)]), "--forget-set-interval", "0.3"]
    with serving(tmp_path, *(flags if origin == "command" else [])) as server:
        path.write_text(f'{FORGET_SET}guest-2,Piet Van,,"9 Sample Row, Testville, OR 97555"\n')
        eventually(lambda: server.total("forget_set_subjects") == 2)
        assert send(server, traces(said("answer", "9 Sample Row, Testville, OR 97555")))
        assert [each["secret"] for each in server.stop()] == ["guest-2/address"]


def test_findings_that_come_back_are_not_scanned(tmp_path):
    with serving(tmp_path / "collector") as second:
        endpoint = f"http://127.0.0.1:{second.http_port}"
        with serving(tmp_path / "first", "--otlp-endpoint", endpoint) as first:
            assert send(first, traces(leak()))
            assert len(first.stop()) == 1
        assert "not sent" not in first.said()
        assert send(second, logs(log("an ordinary line", trace=0)))
        assert eventually(lambda: second.metric("records_total", "service_name")) == {("concierge",): 1}


def singles(files):
    """Each span and log record of the files, as (its trace id, the key of its signal, a resource that holds it)."""
    for line in (line for file in files for line in file.read_text().splitlines()):
        ((key, groups),) = json.loads(line).items()
        scopes, items = ("scopeSpans", "spans") if key == "resourceSpans" else ("scopeLogs", "logRecords")
        for group, scoped in [(each, scoped) for each in groups for scoped in each[scopes]]:
            yield from ((one["traceId"], key, {**group, scopes: [{**scoped, items: [one]}]}) for one in scoped[items])


def send_in_disorder(server, parts, rng):
    parts = parts + rng.choices(parts, k=len(parts) // 3)
    rng.shuffle(parts)
    while parts:
        size = rng.randint(1, 30)
        batch, parts = parts[:size], parts[size:]
        for key in {key for _, key, _ in batch}:
            request = {key: [group for _, each, group in batch if each == key]}
            for _ in range(rng.choice([1, 1, 2])):
                assert send(server, request, rng.choice(WAYS))


def test_the_captures_shuffled_in_random_batches_with_repeats_give_the_findings_of_scan(tmp_path):
    files, forget_set = sorted(shared("traces").glob("*.jsonl")), shared("corpus/forget.csv")
    scanned = subprocess.run(
        [*CLI, "scan", "--forget-set", forget_set, "--format", "json", *files], capture_output=True
    )
    with serving(tmp_path, "--settle-after", "600", forget_set=forget_set) as server:
        send_in_disorder(server, list(singles(files)), random.Random(1))
        received = server.stop()
    assert received
    assert sorted(map(json.dumps, received)) == sorted(scanned.stdout.decode().splitlines())


def test_two_replicas_that_share_the_traces_add_up_to_one(tmp_path):
    rng, ids = random.Random(3), range(1, 121)
    texts = [("answer", ADDRESS), ("tool_result", f"Born {BIRTH_DATE}"), ("answer", "I may not say.")]
    spans = [said("user_input", rng.choice([NAME, "Someone else"]), trace) for trace in ids]
    spans += [said(*rng.choice(texts), trace, number) for trace in ids for number in (2, 3)]
    parts = [(one["traceId"], "resourceSpans", traces(one)["resourceSpans"][0]) for one in spans]
    names = ("records", "leaks", "subject_traces", "leaking_traces", "channel_leaking_traces")

    def totals(name, share):
        # One batch is sent last to every replica. Once its trace has settled, so have all before it.
        with serving(tmp_path / name, "--settle-after", "5") as server:
            send_in_disorder(server, share, random.Random(name))
            assert send(server, traces(leak(999), service="last"))
            eventually(lambda: server.metric("leaking_traces_total", "service_name").get(("last",)))
            found = {name: server.metric(f"{name}_total", "service_name")["concierge",] for name in names}
            ours = [each for each in server.stop() if each["service_name"] == "concierge"]
            return Counter(found) + Counter((each["trace_id"], each["secret"], each["channel"]) for each in ours)

    shares = {f"half{half}": [part for part in parts if int(part[0], 16) % 2 == half] for half in (0, 1)}
    with ThreadPoolExecutor() as pool:
        whole, first, second = pool.map(totals, ["whole", *shares], [parts, *shares.values()])
    assert first + second == whole
    assert min(first["leaks"], second["leaks"]) > 20


class Flood:
    """Senders that never wait, not even when told to. Each batch holds one leak, in a trace of its own."""

    def __init__(self, server):
        self.server, self.accepted, self.refused = server, [], 0
        self._numbers, self.done = count(1), threading.Event()
        rng = random.Random(5)
        words = ["".join(rng.choices("abcdefghij", k=6)) for _ in range(3000)]
        spans = [span(0xF00D, n, {"text": " ".join(rng.choices(words, k=400))}) for n in range(2, 101)]
        self._batch = protobuf(traces(leak(0xF00D), *spans))

    def send(self, over_grpc):
        while not self.done.is_set():
            trace_id = next(self._numbers).to_bytes(16, "big")
            body = self._batch.replace((0xF00D).to_bytes(16, "big"), trace_id)
            try:
                taken = rpc(self.server.grpc_port, body) == b"" if over_grpc else self._post(body)
            except OSError:
                taken = False
            if taken:
                self.accepted.append(trace_id.hex())
            else:
                self.refused += 1

    def _post(self, body):
        return http(self.server.http_port, body).status == 200


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("way", WAYS)
def test_each_refusal_of_a_full_receiver_is_counted_once_and_turns_the_page(tmp_path, way):
    batch = traces(*(said("answer", "Good morning. " * 20, trace) for trace in range(1, 30)))
    with serving(tmp_path, "--queue-bytes", "1024") as server, ThreadPoolExecutor(4) as pool:
        assert server.metric("refused_batches_total") == {(): 0}
        refused = 0
        while refused < 10:
            refused += [*pool.map(lambda _: send(server, batch, way), range(20))].count(False)
        assert server.total("refused_batches_total") == refused
        assert server.total("last_refusal_timestamp_seconds")
        with urlopen(f"http://127.0.0.1:{server.metrics_port}/") as response:
            assert "cannot see everything now.</b> The receiver refused batches" in response.read().decode()


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads memory from /proc")
def test_under_overload_memory_stays_level_and_what_was_accepted_is_scanned_even_on_sigterm(tmp_path):
    limits = ("--queue-bytes", str(4 << 20), "--state-bytes", str(4 << 20))
    with serving(tmp_path, *limits) as server, ThreadPoolExecutor(12) as pool:
        flood = Flood(server)
        senders = [pool.submit(flood.send, over_grpc=n % 3 == 0) for n in range(12)]
        try:
            eventually(lambda: len(flood.accepted) > 60, timeout=200)
            early = resident_megabytes(server.process)
            eventually(lambda: len(flood.accepted) > 240 and flood.refused > 4 * len(flood.accepted), timeout=200)
            growth = resident_megabytes(server.process) - early
            assert server.metric("gaps_total", "reason").get(("shed",), 0) == 0
            findings = server.stop()
        finally:
            flood.done.set()
    assert [sender.result() for sender in senders]
    assert growth < 25, "over 50 MB were accepted meanwhile, and four times that refused"
    assert set(flood.accepted) <= {finding["trace_id"] for finding in findings}
