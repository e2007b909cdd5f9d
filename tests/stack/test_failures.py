"""With a part stopped, full or stuck, each span that the Collector accepted is scanned, or an alert says otherwise."""

import signal
from itertools import count

from tests.dashboards.grafana import PANELS
from tests.deploy.stack import prometheus
from tests.otlp.samples import leak, span, traces
from tests.parts import eventually
from tests.stack.fleet import QUICKLY, TO_BACK_END, TO_REPLICAS, running_fleet

MIB = 1 << 20


class Traffic:
    """Every trace leaks once, so the findings show which were scanned."""

    def __init__(self, fleet):
        self.fleet, self.accepted, self._ids = fleet, set(), count(1)

    def send(self, many=20, ballast=0):
        ids = [next(self._ids) for _ in range(many)]
        heavy = [span(each, 2, {"image": bytes(ballast // many)}) for each in ids if ballast]
        if taken := self.fleet.collector.takes(traces(*map(leak, ids), *heavy)):
            self.accepted.update(ids)
        return taken

    def found(self):
        return sorted(int(each["trace_id"], 16) for each in self.fleet.findings())

    def is_all_found(self):
        return set(self.found()) == self.accepted


def test_a_replica_that_stops_in_mid_traffic_loses_nothing(tmp_path):
    with running_fleet(tmp_path, *QUICKLY) as fleet:
        traffic, (address, leaving) = Traffic(fleet), next(iter(fleet.replicas.items()))
        eventually(lambda: traffic.send() and leaving.total("records_total"))
        leaving.process.terminate()
        # Unlike a pod, it is gone before its name is, so that the Collector has batches to route anew.
        eventually(lambda: traffic.send() and leaving.process.poll() == 0)
        eventually(lambda: traffic.send(1) and "Will retry" in fleet.collector.said())
        fleet.withdraw(address)
        eventually(traffic.is_all_found)
        assert not fleet.collector.total("exporter_send_failed_spans")


def test_a_replica_that_is_full_is_sent_the_rest_later(tmp_path):
    with running_fleet(tmp_path, *QUICKLY, "--queue-bytes", str(MIB)) as fleet:
        traffic, slow = Traffic(fleet), next(iter(fleet.replicas.values()))
        while not slow.total("refused_batches_total"):
            assert len(traffic.accepted) < 5000
            slow.process.send_signal(signal.SIGSTOP)  # The batches that pile up meanwhile all come at once.
            assert all(traffic.send(100, ballast=4 * MIB) for _ in range(6))
            slow.process.send_signal(signal.SIGCONT)
            eventually(traffic.is_all_found)
        assert traffic.found() == sorted(traffic.accepted)
        assert not fleet.total("gaps_total")


def test_a_full_collector_refuses_and_alerts_and_delivers_what_it_accepted(tmp_path):
    with (
        running_fleet(tmp_path, *QUICKLY, replicas=1, KBENCH_RECEIVERS_QUEUE_BYTES=str(8 * MIB)) as fleet,
        prometheus(tmp_path, collectors=[fleet.collector.metrics_address]) as server,
    ):
        traffic, (stuck,) = Traffic(fleet), fleet.replicas.values()
        eventually(lambda: server.query("instance:otelcol_undelivered_records:sum == 0"))
        assert not server.firing()
        stuck.process.send_signal(signal.SIGSTOP)
        eventually(lambda: not traffic.send(ballast=MIB))
        stuck.process.send_signal(signal.SIGCONT)
        eventually(lambda: server.firing("KBenchCollectorDropping"))
        eventually(traffic.is_all_found)

        fleet.collector.process.kill()
        eventually(lambda: server.firing("KBenchCollectorDown"))


def test_a_replica_that_is_named_but_away_holds_up_the_queue_and_that_alerts(tmp_path):
    with running_fleet(tmp_path, *QUICKLY) as fleet:
        traffic, (address, away) = Traffic(fleet), next(iter(fleet.replicas.items()))
        away.process.kill()
        away.process.wait()
        with prometheus(tmp_path, collectors=[fleet.collector.metrics_address]) as server:
            assert traffic.send(100)
            eventually(lambda: server.firing("KBenchCollectorStuck"))
            (fill,) = (each["expr"] for each in PANELS["Queue"]["targets"] if "Collector" in each["legendFormat"])
            assert server.query(f"0 < {fill} < 1")
            fleet.withdraw(address)
            eventually(lambda: traffic.is_all_found() and not server.firing())


def test_what_the_collector_drops_before_its_first_scrape_alerts(tmp_path):
    with running_fleet(tmp_path, replicas=1, KBENCH_RECEIVER_TOKEN="wrong") as fleet:
        assert Traffic(fleet).send()
        eventually(lambda: fleet.collector.total("exporter_send_failed_spans", exporter=TO_REPLICAS) == 20)
        with prometheus(tmp_path, collectors=[fleet.collector.metrics_address]) as server:
            eventually(lambda: server.firing("KBenchCollectorDropping"))


def test_a_stuck_back_end_fills_only_its_own_queue_and_no_agent_is_told(tmp_path):
    variables = {"BACKEND_SAMPLING_PERCENTAGE": "100", "BACKEND_QUEUE_BYTES": str(4 * MIB)}
    with running_fleet(tmp_path, *QUICKLY, replicas=1, **variables) as fleet:
        fleet.back_end.awake.clear()
        traffic = Traffic(fleet)
        assert all(traffic.send(ballast=MIB) for _ in range(12))
        eventually(traffic.is_all_found)
        assert fleet.collector.total("exporter_enqueue_failed_spans", exporter=TO_BACK_END)
        assert MIB < fleet.collector.total("exporter_queue_size", exporter=TO_BACK_END, data_type="traces") <= 4 * MIB


def test_what_is_accepted_after_a_replica_was_killed_goes_to_the_other(tmp_path):
    with running_fleet(tmp_path, *QUICKLY) as fleet:
        traffic, (address, killed) = Traffic(fleet), next(iter(fleet.replicas.items()))
        eventually(lambda: traffic.send() and killed.findings())
        killed.process.kill()
        killed.process.wait()
        earlier = traffic.accepted.copy()
        assert traffic.send(100)
        fleet.withdraw(address)
        eventually(lambda: traffic.accepted - earlier <= set(traffic.found()))


def test_a_collector_that_is_stopped_first_sends_what_it_holds(tmp_path):
    with running_fleet(tmp_path, *QUICKLY, replicas=1) as fleet:
        traffic = Traffic(fleet)
        assert traffic.send()
        fleet.collector.process.terminate()
        assert fleet.collector.process.wait(60) == 0
        eventually(traffic.is_all_found)
