import json
import os
import sys

import pytest

from kbench_otel import InputError, LeakLogProcessor, LeakSpanProcessor
from kbench_otel.cli import main
from kbench_otel.monitor import Settings, loading
from tests.monitor.kit import EMAIL, FORGET_SET, LATER_EMAIL, LONGER_SET, get, lines, scraped, started
from tests.monitor.test_loading import loader, settle, subjects
from tests.parts import CLI, eventually, free_port

LATER_SET = f"id,email\ns-2,{LATER_EMAIL}\n"


def people(numbers):
    return "id,email\n" + "".join(f"p-{number},person{number}@example.org\n" for number in numbers)


@pytest.fixture
def lists(tmp_path):
    (folder := tmp_path / "lists").mkdir()
    (folder / "01.csv").write_text(FORGET_SET)
    return folder


@pytest.mark.parametrize("path", ["a.csv", "a:b,c;d.csv", "[2026] a.csv", "[2026]"])
def test_one_path_is_the_same_text_however_it_is_given(path, monkeypatch):
    monkeypatch.setenv("KBENCH_FORGET_SET", path)
    assert {Settings.resolve(forget_set=given).forget_set for given in (None, path, [path], (path, path))} == {path}


def test_several_paths_reach_another_process_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ['a:"b",.csv', os.fsdecode(b"\xff"), "März"]
    monkeypatch.setenv("KBENCH_FORGET_SET", Settings.resolve(forget_set=names).to_environment()["KBENCH_FORGET_SET"])
    assert Settings.resolve().forget_set == tuple(str(tmp_path / name) for name in names)


@pytest.mark.parametrize("given", [[], "[]", ["a.csv", ""], ["a.csv", None], [{"id": "1"}]])
def test_a_list_with_anything_but_paths_is_refused(given):
    with pytest.raises(InputError, match="--forget-set"):
        Settings.resolve(forget_set=given)


def test_processors_share_a_monitor_for_the_same_paths_in_any_order(lists, forget_set):
    spans, logs = LeakSpanProcessor([lists, forget_set]), LeakLogProcessor([str(forget_set), lists])
    spans.shutdown()
    logs.shutdown()
    assert spans.monitor is logs.monitor


@pytest.mark.parametrize("output", ["findings", "ledger"])
def test_an_output_in_a_watched_folder_is_refused_before_it_is_made(start, lists, tmp_path, output):
    (tmp_path / "link").symlink_to(lists)
    for folder in (lists, lists / "logs", tmp_path / "link"):
        with pytest.raises(InputError, match=f"in a folder of forget sets. Give --{output}"):
            start(lists, **{output: folder / "out.jsonl"})
    assert [path.name for path in lists.iterdir()] == ["01.csv"]


def test_files_come_and_go_and_the_last_good_set_outlasts_an_empty_folder(lists):
    loads = loader(forget_set=lists)
    (lists / "2026").mkdir()
    (lists / "2026" / "02.csv").write_text(LATER_SET)
    settle(loads)
    assert subjects(loads) == ["s-1", "s-2"]
    (lists / "01.csv").unlink()
    settle(loads)
    assert subjects(loads) == ["s-2"]
    (lists / "2026" / "02.csv").unlink()
    with pytest.raises(InputError, match="no forget set in it"):
        settle(loads)
    assert (subjects(loads), loads.ok) == (["s-2"], False)
    (lists / "01.csv").write_text(FORGET_SET)
    settle(loads)
    assert (subjects(loads), loads.ok) == (["s-1"], True)


def test_a_temporary_file_starts_no_reload_and_a_note_is_told_once(lists):
    (lists / "README.md").write_text("Lists go here.")
    loads = loader(forget_set=lists)
    loaded = loads.loaded
    (lists / "02.csv.part").write_text(LATER_SET)
    settle(loads)
    assert loads.loaded is loaded
    (lists / "02.csv.part").rename(lists / "02.csv")
    settle(loads)
    assert (subjects(loads), len(loads.take_news())) == (["s-1", "s-2"], 1)


def test_a_large_folder_is_looked_at_less_often_unless_someone_waits(lists):
    for number in range(400):
        (lists / f"p{number}.csv").write_text(people([number]))
    loads = loader(forget_set=lists)
    loads.poll()
    (lists / "02.csv").write_text(LATER_SET)
    settle(loads)
    assert "s-2" not in subjects(loads)
    settle(loads)
    assert "s-2" in subjects(loads)
    (lists / "02.csv").unlink()
    assert not loads.is_current()
    settle(loads)
    assert loads.is_current()


def test_each_file_is_guarded_against_being_cut(lists):
    (lists / "02.csv").write_text(LATER_SET)
    loads = loader(forget_set=lists)
    (lists / "02.csv").write_text(LATER_SET[:-2])
    with pytest.raises(InputError, match=r"02\.csv: stops in the middle"):
        settle(loads)


def test_a_file_that_is_gone_is_not_named_after_its_subject(tmp_path, forget_set):
    path = forget_set.rename(tmp_path / "odile-marchbanks.csv")
    loads = loader(forget_set=path)
    path.unlink()
    with pytest.raises(InputError, match=r"/•••-•••\.csv: No such file"):
        settle(loads)


@pytest.mark.parametrize("by_command", [False, True])
def test_a_new_key_file_has_the_set_read_again(tmp_path, forget_set, by_command):
    (key := tmp_path / "key").write_text("one")
    loads = loader(seal_key_file=key, **{"forget_set_command": ["cat", forget_set]} if by_command else {})
    before = loads.loaded
    key.write_text("another")
    settle(loads)
    assert loads.loaded is not before


@pytest.mark.parametrize(
    ("left", "gone"), [(range(18), 0), (range(17), 3), (range(3, 500), 3), (range(20, 40), 20), (range(99), 0)]
)
def test_a_reload_that_drops_over_a_tenth_is_loaded_and_told(forget_set, left, gone):
    forget_set.write_text(people(range(20)))
    loads = loader()
    forget_set.write_text(people(left))
    settle(loads)
    gauges = loads.gauges()
    assert (gauges["forget_set_subjects"], gauges["forget_set_last_shrink_subjects"]) == (len(left), gone)
    assert bool(gauges["forget_set_last_shrink_timestamp_seconds"]) == bool(gone)
    assert [f"dropped {gone} of 20 subjects" in line for line in loads.take_news()] == [True] * bool(gone)


def test_a_commands_shorter_output_is_told_too(forget_set, monkeypatch):
    forget_set.write_text(LONGER_SET)
    loads = loader(forget_set_command=["cat", forget_set])
    forget_set.write_text(FORGET_SET)
    monkeypatch.setattr(loading.Loader, "_due", lambda _: True)
    settle(loads)
    assert loads.gauges()["forget_set_last_shrink_subjects"] == 1


def test_a_subject_whose_id_becomes_a_pseudonym_has_not_gone(lists):
    (lists / "01.csv").write_text("id,dob\nadaquill7,1984-03-17\n")
    loads = loader(forget_set=lists)
    (lists / "02.csv").write_text("id,name,employer\nadaquill7,Ada Quill,Larch Mills\n")
    settle(loads)
    assert (len(subjects(loads)), subjects(loads)[0][:2], loads.take_news()) == (1, "s-", [])


def test_scan_takes_the_flag_twice_and_says_what_it_left_out(lists, tmp_path, capsys):
    (lists / "README").touch()
    (later := tmp_path / "later.csv").write_text(LATER_SET)
    (notes := tmp_path / "notes.txt").write_text(f"{EMAIL}\n{LATER_EMAIL}\n")
    status = main(["scan", "--text", "--format=json", f"--forget-set={lists}", f"--forget-set={later}", str(notes)])
    output, errors = capsys.readouterr()
    assert (status, [json.loads(line)["secret"] for line in output.splitlines()]) == (1, ["s-1/email", "s-2/email"])
    assert "README: is not read" in errors


def test_the_workers_of_a_run_watch_every_list_and_show_one_shrink(lists, tmp_path, findings):
    (later := tmp_path / "later.csv").write_text(LATER_SET)
    (lists / "02.csv").write_text(people(range(300)))
    program = f"""
import os, sys
from opentelemetry.sdk.trace import TracerProvider
os.chdir("/")
tracer = TracerProvider().get_tracer("test")
child = os.fork()
tracer.start_span("s", attributes={{"output.value": "{EMAIL}" if child else "{LATER_EMAIL}"}}).end()
sys.stdin.read()
child and os.wait()
"""
    port = free_port()
    flags = f"--forget-set={lists}", f"--forget-set={later}", f"--metrics-port={port}", "--settle-after=0.1"
    with started(*CLI[1:], "run", *flags, "--", sys.executable, "-c", program) as run:
        eventually(lambda: scraped(port) == 2)
        assert scraped(port, "forget_set_last_shrink_timestamp_seconds") == 0
        (lists / "02.csv").unlink()
        eventually(lambda: scraped(port, "forget_set_last_shrink_subjects") == 300)
        assert scraped(port, "forget_set_subjects") == 2
        assert "A reload dropped 300 subjects" in get(port, "/")
        _, errors = run.communicate("", timeout=60)
    assert sorted(line["secret"] for line in lines(findings)) == ["s-1/email", "s-2/email"]
    assert "a reload dropped 300 of 302 subjects, and 2 are watched now" in errors
