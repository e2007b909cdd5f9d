"""The real Collector, started from the shipped files, with `serve` replicas and a back end behind it.

    with running_fleet(tmp_path) as fleet:
        assert fleet.collector.takes(traces(leak()))

The files are changed only through their variables. As in Kubernetes, each process has an address of its own, here on
loopback, and the Collector finds the replicas by their one name. For that it is given its own /etc/hosts.
"""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import grpc
from prometheus_client.parser import text_string_to_metric_families

from kbench_otel.otlp.receiver import GRPC_PORT, HTTP_PORT
from tests.otlp.samples import FORGET_SET, protobuf
from tests.otlp.senders import PROTOBUF, certificate
from tests.otlp.serving import Server
from tests.parts import CLI, ROOT, eventually, free_port, program

SHIPPED = ROOT / "deploy" / "collector"
OTELCOL = ROOT / ".tools" / "collector" / "otelcol"
TOKEN = "token-for-tests"
QUICKLY = ("--settle-after", "1")
TO_REPLICAS, TO_BACK_END = "load_balancing/kbench", "otlp_grpc/backend"

_METRICS_PORT, _HEALTH_PORT = 8888, 13133
_WITH_OWN_NAMES = 'mount --bind hosts /etc/hosts && mount --bind nsswitch.conf /etc/nsswitch.conf && exec "$@"'


def free_address():
    """One of loopback that no other test has, since it is made of a port that none has."""
    return "127.1.{}.{}".format(*divmod(free_port(), 256))


@dataclass
class Collector:
    process: subprocess.Popen
    folder: Path
    host: str

    @property
    def url(self):
        return f"http://{self.host}:{HTTP_PORT}"

    @property
    def metrics_address(self):
        return f"{self.host}:{_METRICS_PORT}"

    def ask(self, port, path, body=None):
        with closing(HTTPConnection(self.host, port, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body, {"Content-Type": PROTOBUF})
            response = connection.getresponse()
            return response.status, response.read()

    def takes(self, request):
        signal = "logs" if "resourceLogs" in request else "traces"
        return self.ask(HTTP_PORT, f"/v1/{signal}", protobuf(request))[0] == 200

    def total(self, name, **labels):
        families = text_string_to_metric_families(self.ask(_METRICS_PORT, "/metrics")[1].decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name.removesuffix("_total") == f"otelcol_{name}" and labels.items() <= sample.labels.items()
        )

    def said(self):
        return (self.folder / "output.txt").read_text()


class BackEnd(grpc.GenericRpcHandler):
    """Keeps each request's bytes, by signal. While `awake` is clear it answers none."""

    def __init__(self):
        self.requests = {"trace": [], "logs": [], "metrics": []}
        self.awake = threading.Event()
        self.awake.set()

    def service(self, call):
        def export(request, _):
            self.awake.wait()
            self.requests[call.method.split(".")[3]].append(request)
            return b""

        return grpc.unary_unary_rpc_method_handler(export)

    def has(self, signal, text):
        return any(text.encode() in request for request in self.requests[signal].copy())


@dataclass
class Fleet:
    collector: Collector
    replicas: dict[str, Server]
    """By address."""
    back_end: BackEnd

    @property
    def metrics_ports(self):
        return [replica.metrics_port for replica in self.replicas.values()]

    def total(self, name):
        return sum(replica.total(name) for replica in self.replicas.values())

    def findings(self):
        return [finding for replica in self.replicas.values() for finding in replica.findings()]

    def withdraw(self, address):
        """Take a replica out of the name that they share, as Kubernetes does with a pod that is ending."""
        _name(self.collector.folder, self.replicas.keys() - {address})


@contextmanager
def running_fleet(folder, *flags, replicas=2, overlays=(), forget_set=None, **variables):
    """The flags are the replicas', and the variables the Collector's. Findings go to the Collector, as in a pod."""
    if not forget_set:
        forget_set = folder / "forget.csv"
        forget_set.write_text(FORGET_SET)
    host, addresses = free_address(), [free_address() for _ in range(replicas)]
    flags = ["--forget-set", forget_set, "--otlp-endpoint", f"http://{host}:{HTTP_PORT}", *flags]
    with ExitStack() as parts:
        servers = {each: parts.enter_context(_replica(folder / each, each, flags)) for each in addresses}
        back_end, its_variables = parts.enter_context(_back_end(folder))
        for server in servers.values():
            eventually(lambda server=server: _is_alive(server) and "Ready" in server.said())
        collector = parts.enter_context(_collector(folder, host, addresses, overlays, its_variables | variables))
        yield Fleet(collector, servers, back_end)


@contextmanager
def _collector(folder, host, replicas, overlays, variables):
    assert OTELCOL.exists(), "The Collector is not built. Run `make test-stack`."
    _name(folder, replicas)
    (folder / "nsswitch.conf").write_text("hosts: files\n")  # No look-up leaves the machine.
    alone = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", _WITH_OWN_NAMES, "sh"]
    configs = [f"--config={SHIPPED / name}" for name in ("fleet.yml", *overlays)]
    variables = {"PATH": "/usr/bin:/bin", "POD_IP": host, "KBENCH_RECEIVER_TOKEN": TOKEN} | variables
    with running(folder, [*alone, OTELCOL, *configs], variables) as process:
        collector = Collector(process, folder, host)
        eventually(lambda: _is_alive(collector) and collector.ask(_HEALTH_PORT, "/")[0] == 200)
        yield collector


@contextmanager
def _replica(folder, host, flags):
    folder.mkdir()
    port = free_port()
    listen = ["--receiver-host", host, "--grpc-port", str(GRPC_PORT), "--metrics-port", str(port)]
    command = [*CLI, "serve", *listen, "--receiver-token", TOKEN, "--findings", "findings.jsonl", *flags]
    with running(folder, command, {"PYTHONPATH": str(ROOT)}) as process:
        yield Server(process, folder, None, GRPC_PORT, port)


@contextmanager
def _back_end(folder):
    """Gives the variables that lead to it as well. It speaks TLS, as the shipped exporter expects."""
    back_end, (cert, key) = BackEnd(), certificate(folder)
    credentials = grpc.ssl_server_credentials([(Path(key).read_bytes(), Path(cert).read_bytes())])
    server = grpc.server(ThreadPoolExecutor(4), [back_end], options=[("grpc.max_receive_message_length", -1)])
    port = server.add_secure_port("127.0.0.1:0", credentials)
    server.start()
    try:
        yield back_end, {"BACKEND_ENDPOINT": f"127.0.0.1:{port}", "SSL_CERT_FILE": cert}
    finally:
        back_end.awake.set()
        server.stop(0).wait()


@contextmanager
def running(folder, command, variables):
    """It has only these variables, so that no proxy or exporter of the machine's gets a part."""
    with (
        (folder / "output.txt").open("w") as output,
        subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=output) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def _is_alive(part):
    assert part.process.poll() is None, part.said()
    return True


def _name(folder, addresses):
    lines = ["127.0.0.1 localhost\n", *(f"{address} kbench-receiver\n" for address in addresses)]
    (folder / "hosts").write_text("".join(lines))
