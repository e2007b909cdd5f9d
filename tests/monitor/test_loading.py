import os
import sys
import threading
from itertools import count

import pytest

from kbench_otel import InputError
from kbench_otel.monitor import Settings, loading
from kbench_otel.monitor.loading import Loader
from tests.monitor.kit import FORGET_SET, LATER_EMAIL, LONGER_SET, lines, scraped, started
from tests.parts import eventually, free_port


def loader(**settings):
    return Loader(Settings.resolve(**settings), None)


def subjects(loader):
    return list(loader.loaded.matcher.forget_set.subjects)


def settle(loader):
    loader.poll()
    loader.poll()


def test_a_file_is_read_only_once_it_has_stopped_changing(forget_set):
    loads = loader()
    for size in (20, 40, len(LONGER_SET)):
        forget_set.write_text(LONGER_SET[:size])
        loads.poll()
        assert (subjects(loads), loads.ok) == (["s-1"], True)
    loads.poll()
    assert subjects(loads) == ["s-1", "s-2"]
    loaded = loads.loaded
    settle(loads)
    assert loads.loaded is loaded


def test_a_reload_keeps_the_subjects_that_it_had_so_that_forked_workers_go_on_sharing_them(forget_set):
    loads = loader()
    before = loads.loaded.matcher
    forget_set.write_text(LONGER_SET)
    settle(loads)
    after = loads.loaded.matcher
    assert after.forget_set.subjects._packed["s-1"] is before.forget_set.subjects._packed["s-1"]
    assert after._reader._vocabulary.screen.words is before._reader._vocabulary.screen.words
    assert after.who(LATER_EMAIL) == {"s-2"}


def test_a_reload_takes_short_turns_with_the_agent(forget_set, monkeypatch):
    loads, usual, turns, read = loader(), sys.getswitchinterval(), [], loading.read_forget_set
    monkeypatch.setattr(
        loading, "read_forget_set", lambda *given, **kw: turns.append(sys.getswitchinterval()) or read(*given)
    )
    forget_set.write_text(LONGER_SET)
    settle(loads)
    assert turns[0] < usual == sys.getswitchinterval()


def test_a_file_that_changes_while_it_is_read_is_left_for_later(forget_set, monkeypatch):
    loads, read = loader(), loading.read_forget_set

    def read_during_a_write(*arguments, **kw):
        monkeypatch.setattr(loading, "read_forget_set", read)
        half = read(*arguments)
        forget_set.write_text(LONGER_SET)
        return half

    monkeypatch.setattr(loading, "read_forget_set", read_during_a_write)
    forget_set.write_text(FORGET_SET.replace("s-1", "half"))
    settle(loads)
    assert (subjects(loads), loads.ok) == (["s-1"], True)
    settle(loads)
    assert subjects(loads) == ["s-1", "s-2"]


@pytest.mark.parametrize(
    "broken",
    [None, "", "id,name,email\n", FORGET_SET[:-3], LONGER_SET[:-8], 'id,name,email\ns-1,"Odile\n', "\0\1\2"],
    ids=["deleted", "empty", "header", "cut in a value", "cut in the last row", "open quote", "binary"],
)
def test_a_bad_file_leaves_the_last_good_set_and_fails_once(forget_set, broken):
    forget_set.write_text(LONGER_SET)
    loads = loader()
    forget_set.unlink() if broken is None else forget_set.write_text(broken)
    with pytest.raises(InputError, match=r"forget\.csv"):
        settle(loads)
    settle(loads)
    assert (subjects(loads), loads.ok) == (["s-1", "s-2"], False)
    forget_set.write_text(FORGET_SET)
    settle(loads)
    assert (subjects(loads), loads.ok) == (["s-1"], True)


def test_a_change_that_keeps_the_size_and_the_time_is_seen(forget_set):
    loads, before = loader(), forget_set.stat()

    def rewrite():
        forget_set.write_text(FORGET_SET.replace("s-1", "s-9"))
        os.utime(forget_set, ns=(before.st_atime_ns, before.st_mtime_ns))
        return forget_set.stat().st_ctime_ns != before.st_ctime_ns

    eventually(rewrite)
    settle(loads)
    assert subjects(loads) == ["s-9"]


def test_the_tuning_file_reloads_and_a_broken_one_changes_nothing(tmp_path, monkeypatch):
    tuning = tmp_path / "tuning.toml"
    tuning.write_text("# Nothing yet.")
    monkeypatch.chdir(tmp_path)
    loads = loader(tuning="tuning.toml")
    monkeypatch.chdir("/")
    tuning.write_text('[channels.spans]\nsummarise = "summary"\n')
    settle(loads)
    tuning.write_text("[channels")
    with pytest.raises(InputError, match=r"tuning\.toml"):
        settle(loads)
    assert (dict(loads.loaded.tuning.span_channels), loads.ok) == ({"summarise": "summary"}, False)


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[LONGER_SET], daemon=True).start()
    loads = loader(forget_set=pipe)
    settle(loads)
    assert (subjects(loads), loads.ok) == (["s-1", "s-2"], True)


def test_a_running_agent_follows_a_kubernetes_secret_and_misses_no_span(tmp_path, findings):
    versions, port = count(), free_port()

    def publish(text):
        """As the kubelet does: a new folder, then a new link in place of the old."""
        folder = tmp_path / f"..{next(versions)}"
        folder.mkdir()
        (folder / "forget.csv").write_text(text)
        (tmp_path / "..new").symlink_to(folder.name)
        (tmp_path / "..new").replace(tmp_path / "..data")

    publish(FORGET_SET)
    (tmp_path / "mounted.csv").symlink_to("..data/forget.csv")
    program = f"""
from agent import *
import select, sys
sent = 0
while not select.select([sys.stdin], [], [], 0.01)[0]:
    answer(EMAIL + " and {LATER_EMAIL}")
    sent += 1
print(sent)
"""
    with started("-c", program, KBENCH_FORGET_SET=tmp_path / "mounted.csv", KBENCH_METRICS_PORT=port) as agent:
        eventually(lambda: scraped(port))
        publish(LONGER_SET)
        eventually(lambda: scraped(port, "forget_set_subjects") == 2)
        publish("")
        eventually(lambda: scraped(port, "forget_set_reload_ok") == 0)
        assert scraped(port, "errors_total", part="reload") == 1
        sent, errors = agent.communicate("\n", timeout=60)
    secrets = [line["secret"] for line in lines(findings)]
    assert secrets.count("s-1/email") == int(sent)
    assert "s-2/email" in secrets[-2:]
    assert errors.count("last good forget set") == 1
