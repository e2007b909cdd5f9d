from dataclasses import replace
from datetime import datetime, timezone

import pytest

from kbench_otel.finding import Finding
from kbench_otel.forget_set import Tuning, forget_set_of, read_tuning
from tests.forget_set.people import NOW, refusal
from tests.parts import ROOT

FINDING = Finding(
    time="2026-12-23T04:26:40Z",
    service_name="billing",
    trace_id="1" * 32,
    span_id="2" * 16,
    secret="s-1/account",
    channel="tool_result",
    source="tool",
    evidence="distinctive",
    location="output.value",
    tool="get_invoice",
)
EXEMPTION = '[[exemptions]]\nreason = "Kept for tax"\nuntil = 2027-03-31\n'


@pytest.fixture
def tuned(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "tuning.toml").write_text(text, encoding=encoding)
        return read_tuning(tmp_path / "tuning.toml", **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_setting_is_read(tuned, encoding):
    text = """
        date_order = "dmy"
        sheet = 2
        phone_region = "gb"
        subject_attributes = ["enduser.id"]
        [columns]
        Notes = "ignore"
        "Case ref" = "identifier"
        [channels.spans]
        "summari[sz]e*" = "summary"
        [channels.attributes]
        app.scratchpad = "Z_CoT"
    """
    assert tuned(text, encoding) == Tuning(
        date_order="dmy",
        sheet=2,
        phone_region="GB",
        subject_attributes=("enduser.id",),
        columns={"Notes": "ignore", "Case ref": "identifier"},
        span_channels={"summari[sz]e*": "summary"},
        attribute_channels={"app.scratchpad": "reasoning"},
    )


def test_the_date_order_argument_overrides_the_file(tuned):
    assert tuned('date_order = "dmy"', date_order="MDY").date_order == "mdy"
    assert read_tuning(None, date_order="dmy") == Tuning(date_order="dmy")
    assert "--date-order: must be one of dmy, mdy, ymd" in refusal(read_tuning, None, date_order="european")


def test_the_digest_key_comes_from_a_variable_or_a_file_beside_the_tuning(tuned, tmp_path, monkeypatch):
    monkeypatch.setenv("SUPPRESSION_KEY", "pepper")
    (tmp_path / "key").write_bytes(b"pepper\n")
    assert tuned('digest_key_variable = "SUPPRESSION_KEY"').digest_key == b"pepper"
    assert tuned('digest_key_file = "key"').digest_key == b"pepper"


@pytest.mark.parametrize(
    ("condition", "other"),
    [
        ('service = "bill*"', {"service_name": "support"}),
        ('channel = ["tool_args", "tool_result"]', {"channel": "answer"}),
        ('tool = "get_invoice"', {"tool": None}),
        ('source = "tool"', {"source": "weights"}),
        ('subject = "s-1"', {"secret": "s-10/account"}),
        ('secret = "*/account"', {"secret": "s-1/address"}),
        ('service = "billing"\ntool = "get_*"', {"tool": "search"}),
    ],
)
def test_an_exemption_covers_only_the_findings_that_fit_all_of_it(tuned, condition, other):
    tuning = tuned(EXEMPTION + condition)
    assert tuning.exemption(FINDING, NOW) == "Kept for tax"
    assert tuning.exemption(replace(FINDING, **other), NOW) is None


def test_an_exemption_lasts_to_the_end_of_its_last_day(tuned):
    tuning, end = tuned(EXEMPTION + 'source = "tool"'), datetime(2027, 4, 1, tzinfo=timezone.utc).timestamp()
    assert (tuning.exemption(FINDING, end - 1), tuning.exemption(FINDING, end)) == ("Kept for tax", None)


@pytest.mark.parametrize("condition", ['subject = "ada@example.org"', 'secret = "ada@example.org/account"'])
def test_an_exemption_may_use_an_id_that_was_replaced(tuned, condition):
    (ours,) = forget_set_of([{"id": "ada@example.org", "account": "12345678"}]).subjects
    assert tuned(EXEMPTION + condition).exemption(replace(FINDING, secret=f"{ours}/account"), NOW)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "tuning.toml: is empty"),
        ("# For now\nsubject = Ada Quill", "line 2: is not valid TOML"),
        ('[[exemptions]]\nreason = "Ada Quill', "is not valid TOML"),
        ('dateorder = "dmy"', "'dateorder' is not a setting here. Use date_order, "),
        ('"ada@example.org" = 1', "a key is not a setting"),
        ('columns = "ignore"', "columns: must be a table"),
        ('[columns]\nnotes = "skip"', "columns, 'notes': must be one of text, date"),
        ('[channels.spans]\nplan = "combined"', "channels.spans, 'plan': must be one of reasoning"),
        ("subject_attributes = [1]", "subject_attributes: must be a text"),
        ("sheet = true", "sheet: must be"),
        ('phone_region = "UK"', "phone_region: must be the two-letter code"),
        ('digest_key_variable = "Larch"', "digest_key_variable: what it names is empty or not set"),
        ('digest_key_file = "Larch"', "digest_key_file: No such file"),
        ('digest_key_file = "a"\ndigest_key_variable = "B"', "give one of"),
        ('[exemptions]\ntool = "x"', "in double brackets"),
        (EXEMPTION, "exemption 1: must say what it exempts"),
        (EXEMPTION + "tool = []", "exemption 1: must say what it exempts"),
        (EXEMPTION + 'tools = "x"', "exemption 1: 'tools' is not a setting"),
        (EXEMPTION + 'source = "database"', "exemption 1, source: must be one of"),
        (EXEMPTION + 'secret = "Ada Quill"', 'secret: must be "<id>/<field>"'),
        ('[[exemptions]]\ntool = "x"\nuntil = 2027-03-31', "exemption 1: needs a reason"),
        ('[[exemptions]]\ntool = "x"\nreason = "y"', "exemption 1, until: every exemption needs an end date"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_mend(tuned, text, message):
    assert message in refusal(tuned, text)


def test_the_example_in_the_docs_is_valid(tuned):
    example = (ROOT / "docs" / "forget-set.md").read_text(encoding="utf-8").split("```toml")[1].split("```")[0]
    assert tuned(example).exemption(FINDING, NOW).startswith("Invoices are kept")
