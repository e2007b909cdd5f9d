"""What the page says for a snapshot."""

import re
from dataclasses import replace
from html import unescape

import pytest

from kbench_otel.finding import REMEDIES, Finding
from kbench_otel.report import Snapshot
from kbench_otel.report.piles import ROOM
from kbench_otel.report.snapshot import Tally
from kbench_otel.report.status_page import ago, percent, render
from kbench_otel.verdicts import Count
from tests.launcher.runs import other_environment, run
from tests.report.test_snapshot import tallied

NOW = 1_800_000_000
SCANNED = {
    "records_total": {("shop", "span"): 8},
    "channel_records_total": {("shop", "answer"): 3},
    "last_record_timestamp_seconds": {("shop",): NOW - 3},
}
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


def html(series=SCANNED, findings=(), *, show_subjects=True, **options):
    noted = tallied((NOW - 100 + number / 1000, each) for number, each in enumerate(findings))
    return render(Snapshot(series) + noted, show_subjects=show_subjects, now=NOW, **options)


def text(*arguments, **options):
    page = html(*arguments, **options)
    return " ".join(unescape(re.sub("<.*?>", " ", page[page.index("<main") : page.index("</main")])).split())


def leak(channel, source="tool"):
    return {
        "leaks_total": {("shop", channel, "phone", source): 2},
        "last_leak_timestamp_seconds": {("shop", channel, source): NOW - 5},
    }


def gap(reason, age=90, service="shop"):
    return {"gaps_total": {(service, reason): 1}, "last_gap_timestamp_seconds": {(service, reason): NOW - age}}


def error(part, age=0):
    return {"errors_total": {(part,): 2}, "last_error_timestamp_seconds": {(part,): NOW - age}}


def refusal(age):
    return {"refused_batches_total": {(): 9}, "last_refusal_timestamp_seconds": {(): NOW - age}}


def last_span(**ages):
    return {"last_record_timestamp_seconds": {(service,): NOW - age for service, age in ages.items()}}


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


def test_warnings_do_not_make_an_old_critical_leak_look_new_or_large():
    noted = [(NOW - 7200, replace(FINDING, channel="answer")), *((NOW - 1, each) for each in repeats(50))]
    page = render(tallied(noted), show_subjects=True, now=NOW)
    assert re.search("left the agent</h1><p>1 leak since .* was 2 h ago. Inner channels had 50 more.", page)


def shrink(when, subjects):
    return {"forget_set_last_shrink_timestamp_seconds": {(): when}, "forget_set_last_shrink_subjects": {(): subjects}}


@pytest.mark.parametrize("when", [0, NOW - 2 * 86400])
def test_a_forget_set_that_never_shrank_or_did_days_ago_is_no_blind_spot(when):
    assert "blind spots" not in text(SCANNED | shrink(when, 3))[:50]


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        *((gap(reason), "1 time in shop, most recently 1 min ago") for reason in ("cut", "dropped", "shed", "evicted")),
        (gap("unsampled"), "record_all"),
        (gap("no_content"), "--strip-content"),
        (gap("masked"), "Switch the masking off"),
        (gap("no_output"), "Read streams to their end"),
        ({"self_test_ok": {("answer",): 1, ("summary",): 0}}, "Missed in summary"),
        ({"self_test_timestamp_seconds": {(): NOW - 3600}}, "The self-test is overdue"),
        ({"forget_set_reload_ok": {(): 0}}, "failed to reload"),
        ({"forget_set_modified_timestamp_seconds": {(): NOW - 40 * 86400}}, "The forget set is old Written 40 d ago"),
        (shrink(NOW - 60, 1300), "The forget set shrank A reload dropped 1,300 subjects 1 min ago"),
        (shrink(NOW - 60, 0), "A reload dropped over a tenth"),
        (error("otlp"), "The monitor had errors 2 times in otlp"),
        (error("request_unauthenticated"), "The receiver rejects requests 2 times"),
        (refusal(5), "The receiver refused batches 9 times, most recently 5 s ago"),
        (last_span(shop=700), "No spans are coming in The last was 11 min ago"),
        ({"channel_records_total": {("shop", "other"): 8}}, "No content has been seen"),
        (gap("no_content", 1000, "desk") | last_span(shop=0, desk=1001), "1 time in desk"),
    ],
)
def test_a_blind_monitor_does_not_look_clean(trouble, words):
    page = text(SCANNED | trouble)
    assert page.startswith("No leak observed, but there are blind spots")
    assert words in page
    assert "Earlier" not in page
    assert "The monitor cannot see everything now" in text(SCANNED | trouble | leak("answer"))[:200]


@pytest.mark.parametrize(
    "past", [refusal(61), gap("cut", 400), gap("cut", 4000, "retired"), error("reload", 400), shrink(NOW - 4000, 3)]
)
def test_a_blind_spot_that_has_ended_leaves_the_headline_and_stays_on_record(past):
    page = text(SCANNED | past)
    assert page.startswith("No leak observed 8 records")
    assert "The monitor can see now. The last span came 3 s ago. It had 1 blind spot earlier." in page
    assert "Blind spots now None known. Earlier blind spots" in page


def test_a_gap_that_goes_on_in_one_service_does_not_blame_another_that_was_fixed():
    page = text((Snapshot(SCANNED | gap("cut", 400)) + Snapshot(gap("cut", 5, "desk"))).series)
    assert re.search("Blind spots now .* 1 time in desk, .* Earlier blind spots .* 1 time in shop, ", page)


def test_a_monitor_that_never_got_a_span_stops_merely_waiting():
    assert "No spans are coming in" not in text({"start_time_seconds": {(): NOW - 60}})
    assert "No spans are coming in None since the start 1 h ago" in text({"start_time_seconds": {(): NOW - 3600}})


def test_one_silent_service_among_others_is_named():
    page = text(SCANNED | last_span(shop=1, desk=700))
    assert "The last span came 1 s ago. Gone silent: desk." in page
    assert "Gone silent desk Records" in page


def with_health_checks(trouble, *ages_of_calls):
    """Each model call is another worker's."""
    total = Snapshot(SCANNED | trouble)
    for age in ages_of_calls:
        (tally := Tally()).count(Count("model_calls", "shop", ""), 1, NOW - age)
        total += Snapshot.from_json(tally.snapshot().to_json()).lasting()
    return render(total, show_subjects=True, now=NOW)


@pytest.mark.parametrize("reason", ["no_content", "masked", "no_output", "cut", "dropped"])
def test_a_gap_in_content_is_ended_by_a_whole_model_call_and_not_by_health_checks(reason):
    assert "cannot see everything now" in with_health_checks(gap(reason, 400), 400)
    assert "can see now" in with_health_checks(gap(reason, 400), 10, 400)


def test_any_span_shows_that_shedding_has_ended():
    assert "can see now" in with_health_checks(gap("shed", 400), 400)


def test_the_headline_says_when_spans_go_on_and_model_calls_have_stopped():
    assert ["No model call has come" in with_health_checks({}, age) for age in (30, 700)] == [False, True]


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


def repeats(number, **fields):
    return [replace(FINDING, trace_id=f"{each:032x}", **fields) for each in range(number)]


def test_repeats_make_one_thing_to_fix_with_a_count_and_the_critical_trace_before_the_latest():
    sent = replace(FINDING, channel="tool_args", tool="mail", source_tool="crm")
    page = text(findings=[sent, *repeats(60, tool="crm")])
    title = f"critical Tool crm in shop 61 findings · 1 min ago {REMEDIES['tool']} tool_args 1 tool_result 60"
    assert f"{title} customer-41/phone {sent.trace_id} Copy 2 min ago" in page
    assert "in tool_args sent to mail at output.value" in page
    assert re.findall(r"\b0{30}(..)", page) == ["3b", "3a", "39"]
    assert "Not counted" not in page


def test_the_worst_comes_first_however_many_or_new_the_others_are():
    kinds = [{"channel": "answer"}, {}, {"source": "user"}, {"exemption": "Legal hold"}, {"drill": True}]
    findings = [each for at, kind in enumerate(kinds) for each in repeats(at + 1, tool=f"t{at}", **kind)]
    page = text(findings=findings)
    assert re.findall("critical|warning|no alert|exempt|drill", page) == [
        "critical",
        "warning",
        "no alert",
        *[*ROOM][3:],
    ]
    assert page.count(REMEDIES["tool"]) == 2


def test_what_still_leaks_comes_before_a_larger_leak_that_has_stopped():
    noted = [(NOW - 3600, each) for each in repeats(5, tool="stopped")] + [(NOW, replace(FINDING, tool="going"))]
    page = render(tallied(noted), show_subjects=True, now=NOW)
    assert page.index("going") < page.index("stopped</code>")


def test_the_page_says_what_it_had_no_room_for():
    findings = [replace(FINDING, tool=f"t{each}") for each in range(ROOM["warning"] + 4)]
    assert "for lack of room: 4 older findings" in text(findings=findings)


def test_a_link_is_made_only_for_a_trace_that_a_back_end_has_and_no_id_can_bend_it():
    findings = [
        replace(FINDING, trace_id='../"{span_id}'),
        replace(FINDING, sampled=False),
        replace(FINDING, trace_id=""),
    ]
    page = html(findings=findings, trace_url='https://traces.test/?q={"id":"{trace_id}"}&s={span_id}')
    links = [*map(unescape, re.findall('href="(http.*?)"', page))]
    assert links == [f'https://traces.test/?q={{"id":"..%2F%22%7Bspan_id%7D"}}&s={FINDING.span_id}']
    assert "unsampled" in page
    assert "outside any trace" in page


PLACES = ["location", "tool", "source_tool", "document", "conversation_id", "exemption", "instance", "model"]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("source", REMEDIES)
def test_a_stranger_sees_no_subject_id_wherever_it_stands(place, source):
    named = {place: "crm_CUSTOMER-41.phone", "source": source}
    findings = [replace(FINDING, channel=channel, **named) for channel in ("tool_args", "answer")]
    page = html(findings=findings, show_subjects=False)
    assert "customer-41" not in page.lower()
    assert FINDING.trace_id in page


def test_a_tool_that_is_named_after_a_subject_stays_hidden_after_many_others_have_leaked_through_it():
    findings = [
        replace(it, secret=f"customer-{41 + at}/phone") for at, it in enumerate(repeats(30, tool="customer-41"))
    ]
    assert "customer-" not in html(findings=findings, show_subjects=False)
    assert "and more" in text(findings=findings)


def test_a_stranger_sees_two_documents_as_two_and_the_name_of_neither():
    findings = [replace(FINDING, source="retrieval", document=name) for name in ("memo-7", "memo-8")]
    page = html(findings=findings, show_subjects=False)
    assert (page.count(REMEDIES["retrieval"]), page.count("memo-")) == (2, 0)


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
