import hashlib
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from kbench_otel.cleanup.fixes import Selection, plan, read_findings
from kbench_otel.forget_set import Tuning, forget_set_of
from kbench_otel.forget_set.tuning import Exemption
from kbench_otel.matching import Matcher, labels
from kbench_otel.verdicts import Engine
from tests.verdicts.traces import ROOT, findings, span, tagged, trace

ADA = {
    "id": "c-1",
    "name": "Ada Quill",
    "email": "ada.q77@example.org",
    "date_of_birth": "1984-03-27",
    "address": "418 Heron Cove, Marrowby, MT 59012",
    "phone": "+1 406 555 0177",
    "account": "5105-2210-7743-9018",
    "employer": "Tarn and Daughters",
}
NAMES = ["Юлия Хохлова", "Zoë Brück", "Mei Wu", "Jan van der Berg", "王小明", "Ai Call", "Search", "Page", "Eva Page"]
OTHERS = [{"id": f"o-{at}", "name": name, "email": f"box{at}@example.net"} for at, name in enumerate(NAMES)]
EMAILS = {row["name"]: row["email"] for row in (ADA, *OTHERS)}
MATCHER = Matcher(forget_set_of([ADA, *OTHERS]))
is_tagged = re.compile(r"\[withheld:[0-9a-f]{8}\]").fullmatch


def retrieved(document, text=ADA["email"]):
    prefix = "retrieval.documents.0.document"
    return span({"openinference.span.kind": "RETRIEVER", f"{prefix}.id": document, f"{prefix}.content": text})


def shown(document, about="Ada Quill", matcher=MATCHER, **settings):
    found = findings(trace(retrieved(document, EMAILS[about]), ROOT), Engine(matcher, **settings))
    return next(each.document for each in found if each.channel == "retrieval" and each.field == "email")


@pytest.mark.parametrize(
    "document",
    """
    AQuill_CV.pdf aquillcv.pdf QuillA.docx quill QUILL.PDF Quills-notes a.quill ada_notes.txt AdaQ.png adaq adacv.pdf
    A%51uill A%20Quill%2Fcv Ада_Квилл.pdf ada.q77.json ADAQ77 inbox/ada_q77/1.eml 555-0177.wav 5550177 card_9018
    840327.pdf scan-270384 27mar84 3-27-84 418-heron.jpg heron_cove HeronCove marrowby-59012 tarn_payroll.xlsx
    """.split(),  # noqa: SIM905
)
def test_any_telling_part_is_withheld_in_a_trace_about_its_subject(document):
    assert is_tagged(shown(document))


@pytest.mark.parametrize(
    "document",
    """
    ada.q77_example_org.json ada.q77-at-example.org ada_q77_at_example_dot_org adaq77exampleorg ada.q77%40example.org
    ada.q77_40example.org ada-quill QuillAda.pdf adaquillnotes Ada%2520Quill Ada+Quill 1_406_555_0177.wav tel4065550177
    418_heron_cove.jpg 418HeronCove 418heroncove acct_5105_2210_7743_9018 yuliya_khokhlova.pdf Chochlova-Julija
    zoe_brueck meiwu.pdf
    """.split(),  # noqa: SIM905
)
def test_a_whole_name_or_a_distinctive_value_is_withheld_in_any_trace(document):
    assert is_tagged(shown(document, about="Ai Call"))


@pytest.mark.parametrize(
    ("about", "document"),
    [
        *(("Юлия Хохлова", each) for each in ("khokhlova.pdf", "YHohlova_CV", "iuliia-1", "дело_Хохловой")),
        *(("Zoë Brück", each) for each in ("zbrueck", "BRUCK_Z", "Br%C3%BCck")),
        *(("Mei Wu", each) for each in ("wu.pdf", "mwu-cv", "WuM")),
        *(("Jan van der Berg", each) for each in ("vanderberg", "jvdberg", "berg_j")),
        ("王小明", "小明的简历.pdf"),
        ("Page", "page_cv.pdf"),
        ("Eva Page", "epage.pdf"),
    ],
)
def test_a_part_of_a_name_is_withheld_however_it_is_written(about, document):
    assert is_tagged(shown(document, about))


@pytest.mark.parametrize(
    "document",
    """
    web_search fetchPage page-12.html search c-1.txt canada.md adapter.py wu.pdf berg_j van-rental report-2024-03-27.pdf
    example.org/about 0d1f2c3e-9018-4ada-8b1c-5f6a7b8c9d0e 3ada9f0c5d7e41b2a6c8
    """.split(),  # noqa: SIM905
)
def test_a_harmless_label_stays_whoever_else_is_on_the_list(document):
    assert shown(document) == document


def test_a_conventional_key_stays_whatever_the_subject_is_called():
    [finding] = findings(trace(span({"gen_ai.tool.call.result": EMAILS["Ai Call"]})), Engine(MATCHER))
    assert finding.location == "gen_ai.tool.call.result"


def test_the_common_values_of_other_subjects_are_withheld_only_while_they_are_few(monkeypatch):
    assert is_tagged(shown("minutes-1984-03-27", about="Mei Wu"))
    monkeypatch.setattr(labels, "_MOST_COMMON_VALUES", 1)
    assert shown("minutes-1984-03-27", about="Mei Wu") == "minutes-1984-03-27"
    assert is_tagged(shown("minutes-1984-03-27"))
    assert Matcher(forget_set_of([*OTHERS, ADA])).reveals("tarn-and-daughters-agent")


@pytest.mark.parametrize("document", ["acct5105221077439018", "tel_0014065550177001", "19840327120000000.pdf"])
def test_a_value_is_withheld_inside_what_looks_like_a_random_id(document, monkeypatch):
    monkeypatch.setattr(labels, "_MOST_COMMON_VALUES", 0)
    assert is_tagged(shown(document))


@pytest.mark.parametrize(("tool", "stays"), [("fetch_page", True), ("getPage", True), ("mail_eva_page", False)])
def test_a_tool_of_everyday_words_keeps_its_name_though_one_is_the_subjects(tool, stays):
    record = span({"gen_ai.tool.name": tool, "gen_ai.tool.call.result": EMAILS["Eva Page"]})
    [finding] = findings(trace(record), Engine(MATCHER))
    assert (finding.tool == tool) is stays


def test_every_label_is_withheld_even_where_its_subject_turns_up_later_and_the_service_has_no_tag():
    resource = {"service.name": "ada-quill-bot", "service.instance.id": "aquill-laptop"}
    attributes = {"gen_ai.tool.name": "mailAQuill", "quill.note": EMAILS["Mei Wu"], "gen_ai.request.model": "ft:quill"}
    root = replace(ROOT, attributes={"kbench.subject": "c-1"})
    records = trace(span({**attributes, "session.id": "quill-1"}, resource=resource), root)
    engine = Engine(MATCHER, live=False)
    [finding] = findings(records, engine)
    assert "quill" not in f"{finding.to_json()} {engine.take_counts()}".lower()
    assert all(map(is_tagged, (finding.location, finding.model, finding.instance, finding.conversation_id)))
    assert finding.service_name == "[withheld]"


def test_an_exemption_goes_by_the_name_of_a_tool_that_is_withheld():
    tuning = Tuning(exemptions=(Exemption("erasure", 100, {"tool": ("erase*",)}),))
    record = span({"gen_ai.tool.name": "erase_epage", "gen_ai.tool.call.result": EMAILS["Eva Page"]})
    [finding] = findings(trace(record), Engine(MATCHER, tuning))
    assert (bool(is_tagged(finding.tool)), finding.exemption) == (True, "erasure")


def test_a_label_is_withheld_if_its_subject_has_left_the_list_since():
    engine = Engine(MATCHER, live=False)
    engine.add(trace(retrieved("AQuill_CV.pdf"))[0], 0)
    engine.matcher = Matcher(forget_set_of(OTHERS))
    assert [bool(is_tagged(each.document)) for each in engine.settle_all(0)] == [True]


def test_a_tag_is_the_same_in_another_process_in_a_scan_in_another_trace_and_once_others_are_added():
    program = f"from {__name__} import shown; print(shown('AQuill_CV.pdf'))"
    elsewhere = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.strip()
    alone = shown("AQuill_CV.pdf", matcher=Matcher(forget_set_of([ADA])))
    assert shown("AQuill_CV.pdf") == shown("AQuill_CV.pdf", live=False) == alone == elsewhere
    assert shown("ada_quill.pdf") == shown("ada_quill.pdf", about="Mei Wu")


def test_a_tag_cannot_be_worked_out_without_values_that_are_hard_to_guess():
    def tag(*rows):
        return shown("AQuill_CV.pdf", matcher=Matcher(forget_set_of(rows)))

    assert hashlib.sha256(b"AQuill_CV.pdf").hexdigest()[:8] not in tag(ADA)
    assert tag(ADA) != tag({**ADA, "phone": "+1 406 555 0178"})
    bare = {key: ADA[key] for key in ("id", "name", "email")}
    assert tag(bare, OTHERS[0]) == tag(OTHERS[0], bare) != tag(bare, OTHERS[1])


def test_two_withheld_documents_are_two_things_to_fix_beside_those_of_an_old_log(tmp_path):
    documents = ["AQuill_CV.pdf", "ada.q77_example_org.json", "AQuill_CV.pdf"]
    records = [trace(retrieved(each), tagged("answer", "No."), trace_id=f"t{at}") for at, each in enumerate(documents)]
    found = [finding for each in records for finding in findings(each, Engine(MATCHER))]
    log = tmp_path / "findings.jsonl"
    log.write_text("\n".join(each.to_json() for each in [*found, replace(found[0], document="[withheld]")]))
    fixes = plan(read_findings(log, pytest.fail), Selection()).fixes
    assert [len(fix.findings) for fix in fixes] == [2, 1, 1]
