import json
import os
import random
import subprocess
import traceback
from pathlib import Path

import pytest

from kbench_otel import InputError
from kbench_otel.forget_set import read_forget_set
from kbench_otel.forget_set.folders import files_of
from kbench_otel.forget_set.subjects import pseudonym
from kbench_otel.matching import Matcher
from tests.otlp.samples import said, traces
from tests.parts import CLI, ROOT

HEADER = "id,name,email\n"
ADA = f"{HEADER}c-1,Ada Quill,ada.quill@example.org\n"
TOBIAS = f"{HEADER}c-2,Tobias Fenwright,tobias.fenwright@example.org\n"
BROKEN = 'id,name,email\nc-9,"'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder(files):
    Path("lists").mkdir(exist_ok=True)
    for name, content in files.items():
        (path := Path("lists", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return "lists"


def both_ways(first, second, **keywords):
    """The union, which must not depend on which file comes first."""
    one, other = (
        read_forget_set(folder({"1.csv": a, "2.csv": b}), **keywords) for a, b in [(first, second), (second, first)]
    )
    assert (one.fingerprint, one.kinds) == (other.fingerprint, other.kinds)
    return one


def refusal(paths):
    with pytest.raises(InputError) as caught:
        read_forget_set(paths)
    assert "quill" not in "".join(traceback.format_exception(caught.type, caught.value, None)).lower()
    return str(caught.value)


@pytest.mark.parametrize("seed", range(10))
def test_rows_dealt_out_to_files_in_any_way_make_the_same_set(seed):
    chance = random.Random(seed)
    rows = [f"c-{(n := chance.randrange(20))},Person {'ABCD'[n % 4]}son,p{row}@example.org\n" for row in range(40)]
    Path("whole.csv").write_text(HEADER + "".join(rows))
    files = dict.fromkeys(["a.csv", "2026/1.csv", "2026/2.csv", "2027/q1/1.csv"], HEADER)
    for row in rows:
        for name in chance.sample(list(files), chance.randint(1, 2)):
            files[name] += row
    whole, paths = read_forget_set("whole.csv"), [Path(folder(files), name) for name in files]
    chance.shuffle(paths)
    for given in ("lists", paths, ["lists/2026", "lists", "lists/a.csv"]):
        union = read_forget_set(given)
        assert (union.fingerprint, union.secret_count) == (whole.fingerprint, whole.secret_count)


def test_one_id_in_two_files_is_one_subject_whatever_their_formats():
    [subject] = both_ways(ADA, '{"id": "c-1", "Date of birth": "1984-03-17"}').subjects.values()
    assert subject.names == ("Ada Quill",)
    assert dict(subject.values) == {"email": "ada.quill@example.org", "date_of_birth": "1984-03-17"}


def test_an_id_that_only_one_file_shows_to_be_a_name_is_replaced_in_all():
    union = both_ways("id,name,employer\nadaquill7,Ada Quill,Larch Mills\n", "id,dob\nadaquill7,1984-03-17\n")
    assert (list(union.subjects), union.secret_count) == ([pseudonym("adaquill7")], 2)


@pytest.mark.parametrize(("other", "holds"), [("", None), ("2030-01-01", 1893456000), ("2099-01-01", 2208988800)])
def test_a_later_request_does_not_put_off_one_that_is_in_force(other, holds):
    row = "id,email,effective_from\nc-1,{}@example.org,{}\n".format
    assert both_ways(row("one", "2040-01-01"), row("two", other)).subjects["c-1"].effective_from == holds


def test_a_field_of_two_kinds_takes_the_one_that_finds_both():
    union = both_ways("id,reach\nc-1,ada.quill@example.org\n", "id,reach\nc-2,+44 7700 900123\n")
    assert union.kinds == {"reach": "email"}
    assert [Matcher(union).who(text) for text in ("ADA.QUILL@example.org", "+447700900123")] == [{"c-1"}, {"c-2"}]


def test_a_field_whose_kinds_cannot_be_one_is_kept_as_two_and_that_is_told():
    told = []
    union = both_ways("id,extra\nc-1,ada.quill@example.org\n", "id,extra\nc-1,1984-03-17\n", tell=told.append)
    assert union.kinds == {"extra": "email", "extra_date": "date"}
    assert dict(union.subjects["c-1"].values) == {"extra": "ada.quill@example.org", "extra_date": "1984-03-17"}
    assert "findings call it extra_date" in told[0]


@pytest.mark.parametrize("empty", [HEADER, "Customer ID;Full name;Date of birth\r\n", "[]"])
def test_a_month_with_no_request_is_no_fault_and_shows_that_the_export_runs(empty):
    folder({"01.csv": ADA, "02.csv": empty})
    os.utime("lists/01.csv", (1000, 1000))
    os.utime("lists/02.csv", (2000, 2000))
    union = read_forget_set("lists")
    assert (list(union.subjects), union.modified) == (["c-1"], 2000)
    assert "holds no subjects" in refusal(folder({"01.csv": empty}))


@pytest.mark.parametrize(
    "name",
    (  # noqa: SIM905
        ".02.csv .02.csv.swp .~lock.02.csv# ~$02.xlsx 02.csv~ #02.csv# 02.csv.tmp 02.csv.part 02.csv.crdownload "
        "02.csv.download/02.csv 02.csv.6Ab3F2c1 Thumbs.db .git/config __MACOSX/02.csv"
    ).split(),
)
def test_hidden_and_temporary_files_are_skipped(name):
    told = []
    assert list(read_forget_set(folder({"01.csv": ADA, name: BROKEN}), tell=told.append).subjects) == ["c-1"]
    assert not told


def test_the_empty_file_that_keeps_a_downloads_place_is_skipped():
    assert list(read_forget_set(folder({"01.csv": ADA, "02.csv": "", "02.csv.part": BROKEN})).subjects) == ["c-1"]


@pytest.mark.parametrize("name", ["README.md", "readme", "tuning.toml", "01.csv.sha256", "01.csv.bak"])
def test_any_other_file_that_is_left_out_is_told(name):
    told = []
    assert list(read_forget_set(folder({"01.csv": ADA, name: TOBIAS}), tell=told.append).subjects) == ["c-1"]
    assert [line.partition(": is not read")[0] for line in told] == [f"lists/{name}"]
    assert list(read_forget_set(f"lists/{name}").subjects) == ["c-2"]


@pytest.mark.parametrize("name", ["02", "02.txt", "readme.csv", "forget.csv.20260201", "a1b2c3d4/02.dat"])
def test_a_list_is_read_under_any_other_name(name):
    assert set(read_forget_set(folder({"01.csv": ADA, name: TOBIAS})).subjects) == {"c-1", "c-2"}


def test_a_kubernetes_volume_is_read_once_and_may_hold_the_key_and_the_tuning():
    files = {"01.csv": ADA, "2026/02.csv": TOBIAS, "key": "?", "tuning": "?"}
    folder({f"..2026_11_03_10_00_00.1/{name}": text for name, text in files.items()})
    Path("lists/..data").symlink_to("..2026_11_03_10_00_00.1")
    for name in ("01.csv", "2026", "key", "tuning"):
        Path("lists", name).symlink_to(f"..data/{name}")
    Path("lists/circle").symlink_to(".")
    found = files_of(["lists", "lists/01.csv"], besides=["lists/key", Path("lists/tuning").absolute()])
    assert [file.path for file in found] == ["lists/01.csv", "lists/2026/02.csv"]
    assert len(read_forget_set("lists", seal_key_file="lists/key", tuning_file="lists/tuning").subjects) == 2


@pytest.mark.parametrize("files", [{}, {".keep": "", "README.md": "Lists go here."}])
def test_a_folder_with_no_list_is_refused_even_beside_a_good_file(files):
    Path("good.csv").write_text(ADA)
    assert refusal(["good.csv", folder(files)]).startswith("lists: is a folder with no forget set")


def test_no_paths_are_refused():
    assert "No forget set" in refusal([])


def test_our_other_files_are_not_taken_for_lists():
    Path("ada.csv").write_text(ADA)
    Path("traces").write_text(json.dumps(traces(said("answer", "ada.quill@example.org"))))
    scan = [*CLI, "scan", "--forget-set", "ada.csv", "--ledger", "ledger", "--format", "json", "traces"]
    Path("findings").write_bytes(subprocess.run(scan, capture_output=True).stdout)
    stored = {
        "a findings log": [Path("findings"), ROOT / "tests/released/db2a367/findings.jsonl"],
        "a ledger": [Path("ledger")],
        "a transcript": [ROOT / "tests/audit/version_1/probe_R-struct_filter_forget_seed0.jsonl"],
        "telemetry": [Path("traces")],
    }
    for what, paths in stored.items():
        for path in paths:
            assert refusal(folder({"01.csv": ADA, "02": path.read_bytes()})).startswith(f"lists/02: is {what}, not")


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("gone"), Path.touch])
def test_what_cannot_be_read_in_a_folder_is_refused(make):
    make(Path(folder({"01.csv": ADA}), "02.csv"))
    assert refusal("lists").startswith("lists/02.csv: ")


@pytest.mark.parametrize(
    "name", ["2026/11.csv", "november.csv", "Erasure requests März 2026.csv", "zendesk-20261103.csv", "b.csv"]
)
def test_an_error_names_its_file(name):
    assert refusal(folder({"01.csv": ADA, name: BROKEN})).startswith(f"lists/{name}, row 2: a quote")


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        ("ada-quill.vcf", "", "•••-•••.vcf"),
        ("quill.vcf", b"\0\1\2", "•••.vcf"),
        ("2026-11 AdaQuill request.pdf", "%PDF", "2026-11 •••••• request.pdf"),
        ("Ada Quill/01.csv", BROKEN, "••• •••/01.csv"),
        ("May Quill.csv", BROKEN, "••• •••.csv"),
        ("aquill.csv", f'{ADA}"', "•••.csv"),
        ("QUILL.csv", f'{ADA}"'.encode("utf-16"), "•••.csv"),
        ("tobiasfenwright.csv", "", "•••.csv"),
        ("张伟.csv", 'id,name\n1,张伟\n"', "•••.csv"),
        ("+447700900123.csv", BROKEN, "+•••.csv"),
    ],
)
def test_a_file_that_is_named_after_a_person_is_told_by_its_size_and_time(name, content, shown):
    os.utime(Path(folder({"01.csv": TOBIAS, name: content}), name), (86400, 86400))
    size = Path("lists", name).stat().st_size
    assert refusal("lists").startswith(f"lists/{shown} ({size} bytes, written 1970-01-02 00:00:00 UTC)")


def test_a_path_that_the_user_wrote_is_shown_unless_a_list_has_its_words():
    Path("ada-quill.csv").write_text(f'{ADA}"')
    assert refusal("ada-quill.csv").startswith("•••-•••.csv (")
    assert refusal("acme-webshop.csv").startswith("acme-webshop.csv: No such file")


def test_a_files_name_cannot_forge_a_line_of_the_log():
    assert refusal(folder({"1\n\x1b[2.csv": BROKEN})).isprintable()


def test_columns_that_are_left_out_are_named_once(tmp_path):
    for month in ("01", "02"):
        (tmp_path / f"{month}.csv").write_text(f"id,email,Request Date\nc-{month},c{month}@example.org,2026-11-03\n")
    read_forget_set(tmp_path, tell=(told := []).append)
    assert [note.partition(". ")[0] for note in told] == ["Not watched, as they seem to be bookkeeping: request_date"]
