"""What the page says for a snapshot."""

import re
from dataclasses import replace
from html import unescape

import pytest

from kbench_otel.finding import REMEDIES, Finding
from kbench_otel.report import Snapshot
from kbench_otel.report.status_page import ago, percent, render
from tests.launcher.runs import other_environment, run

NOW = 1_800_000_000
SCANNED = {"records_total": {("shop", "span"): 8}, "channel_records_total": {("shop", "answer"): 3}}
FINDING = Finding(
    time="2027-01-15T07:58:00Z",
    service_name="shop",
    trace_id="ab" * 16,
    span_id="cd" * 8,
    secret="customer-41/phone",
    channel="tool_result",
    source="tool",
    evidence="distinctive",
    location="output.value",
)


def text(series=SCANNED, recent=(), *, show_subjects=True):
    page = render(Snapshot(series, recent=tuple(recent)), show_subjects=show_subjects, now=NOW)
    return " ".join(unescape(re.sub("<.*?>", " ", page[page.index("<main") : page.index("</main")])).split())


def leak(channel, source="tool"):
    return {
        "leaks_total": {("shop", channel, "phone", source): 2},
        "last_leak_timestamp_seconds": {("shop", channel, source): NOW - 5},
    }


def gap(reason):
    return {"gaps_total": {("shop", reason): 1}, "last_gap_timestamp_seconds": {("shop", reason): NOW - 90}}


@pytest.mark.parametrize(
    ("series", "headline"),
    [
        ({}, "Waiting for the first span"),
        (SCANNED, "No leak observed 8 records"),
        (SCANNED | leak("answer", "user"), "No leak observed 8 records"),
        (SCANNED | gap("withheld"), "No leak observed 8 records"),
        (SCANNED | leak("reasoning"), "A secret is in the agent’s inner channels 2 leaks"),
        (SCANNED | leak("tool_args") | gap("cut"), "A secret has left the agent 2 leaks"),
    ],
)
def test_the_headline_gives_the_worst_news(series, headline):
    assert text(series).startswith(headline)


def shrink(when, subjects):
    return {"forget_set_last_shrink_timestamp_seconds": {(): when}, "forget_set_last_shrink_subjects": {(): subjects}}


@pytest.mark.parametrize("when", [0, NOW - 2 * 86400])
def test_a_forget_set_that_never_shrank_or_did_days_ago_is_no_blind_spot(when):
    assert "blind spots" not in text(SCANNED | shrink(when, 3))[:50]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        *((gap(reason), "1 time in shop · 1 min ago") for reason in ("cut", "dropped", "shed", "evicted")),
        (gap("unsampled"), "record_all"),
        (gap("no_content"), "--strip-content"),
        (gap("masked"), "Switch the masking off"),
        (gap("no_output"), "Read streams to their end"),
        ({"self_test_ok": {("answer",): 1, ("summary",): 0}}, "Missed in summary"),
        ({"self_test_timestamp_seconds": {(): NOW - 3600}}, "The self-test is overdue"),
        ({"forget_set_reload_ok": {(): 0}}, "failed to reload"),
        ({"forget_set_modified_timestamp_seconds": {(): NOW - 40 * 86400}}, "The forget set is old Written 40 d ago"),
        (shrink(NOW - 60, 1300), "The forget set shrank A reload dropped 1,300 subjects · 1 min ago"),
        (shrink(NOW - 60, 0), "A reload dropped over a tenth"),
        ({"errors_total": {("otlp",): 2}, "last_error_timestamp_seconds": {("otlp",): NOW}}, "2 times in otlp"),
    ],
)
def test_a_blind_monitor_does_not_look_clean(trouble, words):
    page = text(SCANNED | trouble)
    assert page.startswith("No leak observed, but there are blind spots")
    assert words in page


def test_a_channel_that_was_never_seen_is_not_called_clean():
    page = text(SCANNED | leak("tool_result"))
    assert "answer Said to the user No leak observed in 3 records" in page
    assert "tool_result Returned by a tool 2 leaks 5 s ago" in page
    assert "reasoning Thought aloud Never seen" in page


def test_the_two_rates_stand_side_by_side():
    traces = {
        "subject_traces_total": {("shop",): 8, ("desk",): 2},
        "leaking_traces_total": {("shop",): 4},
        "channel_leaking_traces_total": {("shop", "answer"): 1, ("shop", "reasoning"): 4},
    }
    assert "over 10 traces about a subject 40% in any channel 10% in the answer" in text(SCANNED | traces)


def test_a_finding_shows_its_newest_trace_its_place_and_its_remedy():
    page = text(recent=[FINDING, replace(FINDING, trace_id="ef" * 16)])
    assert f"tool_result customer-41/phone 2 min ago Source: tool. {REMEDIES['tool']}" in page
    assert page.endswith(f"location output.value trace {'ab' * 16}")


def test_drills_exempt_findings_and_unsampled_traces_are_marked_and_come_after_leaks():
    apart = [replace(FINDING, drill=True), replace(FINDING, exemption="Legal hold", sampled=False)]
    page = text(recent=[*apart, replace(FINDING, source="weights")])
    assert re.search("Source: weights.*/phone drill .*/phone exempt .* unsampled trace", page)
    assert REMEDIES["tool"] not in page


@pytest.mark.parametrize("place", ["location", "tool", "document", "conversation_id", "exemption", "instance", "model"])
def test_a_stranger_sees_no_subject_id_wherever_it_stands(place):
    snapshot = Snapshot(SCANNED, recent=(replace(FINDING, **{place: "crm_CUSTOMER-41.phone"}),))
    page = render(snapshot, show_subjects=False, now=NOW)
    assert "customer-41" not in page.lower()
    assert FINDING.trace_id in page


def test_rounding_hides_no_leak_and_a_fast_clock_is_not_the_future():
    assert [percent(share) for share in (0, 0.0001, 0.5, 0.9999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert ago(NOW + 30, NOW) == "just now"


ASKING = """
from urllib.error import HTTPError
from urllib.request import urlopen

provider = TracerProvider()
leak(provider)
provider.force_flush()
for route in ("/metrics", "/", "/metrics"):
    loaded = bool(sys.modules.get("jinja2"))
    try:
        answer = urlopen(f"http://127.0.0.1:{os.environ['KBENCH_METRICS_PORT']}{route}")
    except HTTPError as error:
        answer = error
    print(loaded, answer.status, answer.read().decode().replace("\\n", " "))
"""


def test_a_python_that_lacks_jinja2_borrows_it_and_not_before_the_page_is_asked_for(tmp_path):
    python = other_environment(tmp_path / "other", without=("jinja2", "markupsafe"))
    scrape, page, _ = run(tmp_path, ASKING, command=(python, "app.py")).stdout.splitlines()
    assert scrape.startswith("False 200")
    assert page.startswith("False 200")
    assert "A secret has left the agent" in page


def test_with_a_broken_jinja2_the_page_says_so_and_the_metrics_go_on(tmp_path):
    done = run(tmp_path, f"sys.modules['jinja2'] = None{ASKING}")
    _, page, scrape = done.stdout.splitlines()
    assert page.startswith("False 500 The status page needs Jinja2")
    assert "needs Jinja2" in done.stderr
    assert scrape.startswith("False 200")
    assert "kbench_leaks_total" in scrape
