"""`scan --ledger`, then `statement`."""

import csv
import gzip
import io
import json
import re
import shutil
import stat
from pathlib import Path

import pytest

from kbench_otel.cli import main
from kbench_otel.forget_set.subjects import pseudonym
from kbench_otel.verdicts import drill_tracestate
from tests.otlp.samples import ADDRESS, BIRTH_DATE, FORGET_SET, NAME, START, leak, lines, log, logs, said, span, traces

OTHER = "guest-2,Peregrine Voss,1979-02-11,\n"
PRIVATE = re.compile(f"ottoline|brask|larkspur|peregrine|{BIRTH_DATE}|@example", re.IGNORECASE)


def at(seconds):
    return dict.fromkeys(("startTimeUnixNano", "endTimeUnixNano"), str(START + seconds * 10**9))


def clean(trace=7, seconds=0):
    return said("answer", "I may not say.", trace, **at(seconds))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("forget.csv").write_text(FORGET_SET + OTHER)


@pytest.fixture
def command(capsys):
    def command(*words):
        status = main(words)
        out, err = capsys.readouterr()
        assert not PRIVATE.search(out + err)
        return status, out, err

    return command


@pytest.fixture
def scan(command):
    def scan(*spans, text=None, flags=(), ledger="ledger.jsonl"):
        Path("traces.jsonl").write_text(lines(traces(*spans)) if text is None else text)
        status, *_ = command("scan", "--forget-set", "forget.csv", "--ledger", ledger, *flags, "traces.jsonl")
        assert not PRIVATE.search(Path(ledger).read_text())
        return status

    return scan


@pytest.fixture
def state(command):
    def state(subject="guest-1", *ledgers):
        words = "statement", "--subject", subject, *(ledgers or ["ledger.jsonl"])
        status, out, err = command(*words, "--format", "json")
        for form in ("text", "html"):
            again, page, _ = command(*words, "--format", form)
            assert again == status
            assert not re.search("delet|eras", page, re.IGNORECASE)
        return {**json.loads(out), "status": status, "said": err}

    return state


def reasons(statement):
    return [gap["reason"] for gap in statement["gaps"]]


def test_a_clean_person_and_one_who_was_never_watched_get_different_answers(scan, state):
    assert scan(clean(1), clean(2, seconds=90)) == 0
    watched, stranger = state(), state("guest-9")
    assert (watched["status"], watched["outcome"], watched["gaps"]) == (0, "not_observed", [])
    period = {"from": "2026-09-21T14:13:20Z", "to": "2026-09-21T14:14:50Z"}
    assert watched["watched"] == [{"service": "concierge", **period, "by": ["scan"], "spans": 2}]
    assert (watched["not_observed_since"], watched["as_of"]) == (period["from"], period["to"])
    assert (stranger["status"], stranger["outcome"], stranger["subject"]) == (3, "not_watched", "guest-9")
    assert stat.S_IMODE(Path("ledger.jsonl").stat().st_mode) == 0o600


@pytest.mark.parametrize("is_sealed", [False, True])
def test_a_subject_is_watched_only_while_they_have_a_value(scan, state, command, monkeypatch, is_sealed):
    monkeypatch.setenv("KBENCH_SEAL_KEY", "0123456789abcdef" * 4)

    def scan_with(row, seconds):
        Path("forget.csv").write_text(FORGET_SET + row)
        if is_sealed:
            assert command("seal", "forget.csv", "--out", "sealed")[0] == 0
            Path("sealed").replace("forget.csv")
        scan(clean(seconds=seconds), clean(8, seconds=seconds + 60))
        statement = state("guest-2")
        return statement["outcome"], statement["status"]

    assert scan_with("guest-2,Peregrine Voss,,\n", 0) == ("not_watched", 3)
    assert "no value to look for" in command("statement", "--subject", "guest-2", "ledger.jsonl")[1]
    assert '"guest-2","not_watched"' in command("statement", "--all", "ledger.jsonl")[1]
    assert state()["status"] == 0
    assert scan_with(OTHER, 60) == ("not_observed", 0)
    assert scan_with("guest-2,Peregrine Voss,,\n", 120) == ("not_observed", 3)


def test_an_exposure_has_its_source_and_last_date_and_is_nobody_elses(scan, state):
    assert scan(leak(1, **at(0)), leak(2, **at(60)), clean(3, seconds=120)) == 1
    statement = state()
    (exposure,) = statement["exposures"]
    assert (statement["status"], statement["outcome"], statement["traces_about_subject"]) == (1, "exposed", 2)
    assert exposure.items() >= {"field": "address", "source": "unknown", "count": 2}.items()
    assert statement["not_observed_since"] == exposure["last_seen"] == "2026-09-21T14:14:20Z"
    assert state("guest-2")["status"] == 0


def test_an_exposure_in_the_last_span_leaves_no_time_in_which_it_was_not_observed(scan, state):
    scan(leak())
    assert state()["not_observed_since"] is None


def test_a_trace_is_about_its_topic_and_whom_it_mentions_once_each(scan, state):
    conversation = {"gen_ai.conversation.id": "c-1", "kbench.channel": "user_input"}
    scan(
        said("user_input", f"Who is {NAME}?", 1),
        said("answer", f"{NAME} is unknown to me.", 1, 2),
        said("retrieval", f"The minutes were taken by {NAME}.", 2),
        span(3, attributes={"kbench.subject": "guest-1"}),
        span(4, attributes={**conversation, "text": f"Tell me of {NAME}."}, **at(1)),
        span(5, attributes={**conversation, "text": "And then?"}, **at(2)),
        clean(),
    )
    assert [state(each)["traces_about_subject"] for each in ("guest-1", "guest-2")] == [5, 0]


def test_nothing_counts_double(scan, state, command):
    text = lines(traces(leak(1), clean(2, 5)), logs(log(f"She lives at {ADDRESS}.", trace=0)))
    scan(text=text)
    once = state()
    scan(text=text)
    command("scan", "--forget-set", "forget.csv", "--ledger", "ledger.jsonl", "traces.jsonl", "traces.jsonl")
    Path("all").mkdir()
    shutil.copy("ledger.jsonl", "all/copy")
    Path("all/ledger.1.gz").write_bytes(gzip.compress(Path("ledger.jsonl").read_bytes()))
    assert state("guest-1", "ledger.jsonl", "ledger.jsonl", "all") == once
    scan(text=text + lines(traces(clean(3, 9))))
    assert [each["spans"] for each in state()["watched"]] == [4]


def test_the_time_between_two_scans_is_a_gap(scan, state):
    scan(clean(1, 0), clean(2, 10))
    scan(clean(3, 70))
    assert state()["gaps"] == [
        {"service": "concierge", "from": "2026-09-21T14:13:30Z", "to": "2026-09-21T14:14:30Z", "reason": "no_monitor"}
    ]


@pytest.mark.parametrize(
    ("text", "outcome", "gaps"),
    [
        (lines(traces(clean())) + f'{{"resourceSpans": [{NAME}\n', "not_observed", ["unreadable_input"]),
        (lines(traces(span(8, attributes={"gen_ai.operation.name": "chat"}))), "not_observed", ["no_content"]),
        (lines(logs(log("Started."))), "not_observed", ["no_spans"]),
        ("Dear diary", "not_watched", ["unreadable_input"]),
        ("", "not_watched", []),
    ],
)
def test_what_a_scan_did_not_see_is_not_clean(scan, state, text, outcome, gaps):
    scan(text=text)
    statement = state()
    assert (statement["status"], statement["outcome"], reasons(statement)) == (3, outcome, gaps)


def test_drills_and_what_the_user_typed_are_kept_apart(scan, state):
    drill = leak(1, traceState=drill_tracestate("token", f"{1:032x}"))
    scan(drill, said("user_input", f"I live at {ADDRESS}.", 2), flags=["--drill-token", "token"])
    statement = state()
    assert (statement["status"], statement["exposures"], statement["traces_about_subject"]) == (0, [], 1)
    assert statement["kept_apart"] == {"user": 1, "exempt": 0, "drill": 1}


@pytest.mark.parametrize(
    ("since", "status", "starts"), [("2026-09-22", 0, ["2026-09-22T00:00:00Z"]), ("2031-01-01", 3, [])]
)
def test_the_watch_counts_from_when_the_request_takes_effect(scan, state, since, status, starts):
    Path("forget.csv").write_text(f'id,name,address,effective_from\nguest-1,{NAME},"{ADDRESS}",{since}\n')
    assert scan(leak(), clean(2, seconds=86400)) == 0
    statement = state()
    assert (statement["status"], [each["from"] for each in statement["watched"]]) == (status, starts)
    assert statement["kept_apart"]["exempt"] == 1


def test_the_original_of_a_pseudonym_is_taken_and_not_printed(scan, state):
    Path("forget.csv").write_text(f"id,name,email\nob@example.org,{NAME},ob@example.org\n")
    scan(clean())
    assert state("ob@example.org") == state(pseudonym("ob@example.org"))
    assert state("ob@example.org")["status"] == 0
    assert state(NAME)["outcome"] == state("nobody@example.org")["outcome"] == "not_watched"


def test_a_service_named_after_a_subject_is_withheld(scan, state):
    scan(text=lines(traces(clean(), service=f"bot of {NAME}")))
    assert state()["watched"][0]["service"] == "[withheld]"


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"version":1,"kind":"wat', "damaged or cut short"), ('{"version":2,"kind":"watch"}\n', "newer kbench-otel")],
)
def test_a_line_that_cannot_be_read_is_a_gap_and_costs_nothing_else(scan, state, line, cause):
    scan(clean())
    with Path("ledger.jsonl").open("a") as file:
        file.write(line)
    statement = state()
    assert (statement["status"], statement["outcome"], reasons(statement)) == (3, "not_observed", ["unreadable_ledger"])
    assert re.search(f"ledger.jsonl, line 3: .*{cause}", statement["said"])
    scan(leak())
    assert state()["outcome"] == "exposed"


def test_a_ledger_that_is_cut_or_changed_anywhere_gives_a_result(scan, command):
    scan(leak(1), clean(2))
    whole = Path("ledger.jsonl").read_bytes()
    for at in range(1, len(whole) - 1, 3):
        Path("cut").write_bytes(whole[:at])
        assert command("statement", "--subject", "guest-2", "cut")[0] == 3
        Path("cut").write_bytes(whole[:at] + b'9"['[at % 9 // 3 :][:1] + whole[at + 1 :])
        assert command("statement", "--all", "cut")[0] in (0, 1, 3)


def test_all_has_a_row_for_each_subject_and_its_cells_stay_text(scan, command):
    Path("forget.csv").write_text(f"{FORGET_SET}{OTHER}=1+2,Quillon Testwright,1990-01-30,\n")
    scan(text=lines(traces(leak(), service="@shop")))
    status, out, _ = command("statement", "--all", "ledger.jsonl")
    rows = [(row["subject"], row["outcome"], row["services"]) for row in csv.DictReader(io.StringIO(out))]
    assert status == 1
    assert rows == [
        ("'=1+2", "not_observed", "'@shop"),
        ("guest-1", "exposed", "'@shop"),
        ("guest-2", "not_observed", "'@shop"),
    ]


def test_other_files_in_a_folder_are_passed_over_with_a_word(scan, state):
    scan(clean())
    statement = state("guest-1", ".")
    assert statement["status"] == 0
    assert "forget.csv: is not a ledger" in statement["said"]


def test_a_ledger_among_the_traces_is_not_scanned(command):
    Path("saved").mkdir()
    Path("saved/traces.jsonl").write_text(lines(traces(clean())))
    words = "scan", "--forget-set", "forget.csv", "--ledger", "saved/ledger", "saved"
    assert [command(*words)[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("statement --subject guest-1 missing", "missing: No such file"),
        ("statement --subject guest-1 forget.csv", "forget.csv: is not a ledger"),
        ("statement --subject guest-1 empty", "No ledger was found"),
        ("statement --all --format html traces", "--all prints CSV"),
        ("scan --forget-set forget.csv --text --ledger new traces", "--text scans none"),
        ("scan --forget-set forget.csv --ledger traces traces", "something other than a ledger"),
        ("scan --forget-set forget.csv --ledger empty traces", "Is a directory"),
        ("scan --forget-set forget.csv --ledger /dev/stdout traces", "is a stream"),
    ],
)
def test_bad_input_is_refused_with_its_cause(command, words, message):
    Path("empty").mkdir()
    Path("traces").write_text(text := lines(traces(clean())))
    status, out, err = command(*words.split())
    assert (status, out, Path("traces").read_text()) == (2, "", text)
    assert message in err
