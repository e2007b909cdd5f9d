import threading
import time
from concurrent.futures import ThreadPoolExecutor

from kbench_otel.monitor.jobs import Job
from tests.parts import eventually


def test_whoever_waits_for_a_round_is_let_go_when_the_job_stops():
    busy, free = threading.Event(), threading.Event()
    job = Job("test", lambda: (busy.set(), free.wait()), 0.01, print)
    job.start()
    assert busy.wait(60)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(job.complete, time.monotonic() + 30)
        eventually(lambda: not job._requests.empty())
        job.stop()
        free.set()
        assert waiting.result() is True
