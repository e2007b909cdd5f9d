import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import traceback
from pathlib import Path

import pytest

from kbench_otel import InputError
from kbench_otel.monitor import loading as command
from kbench_otel.monitor.loading import output_of
from tests.monitor.kit import EMAIL, LATER_EMAIL, NAME, scan, span
from tests.parts import eventually, program


def test_there_is_no_shell_unless_one_is_asked_for():
    assert output_of("echo '$HOME' $HOME; true | cat", 60) == b"$HOME $HOME; true | cat\n"
    assert output_of("sh -c 'echo a | tr a b'", 60) == b"b\n"


def test_the_command_gets_the_environment_without_our_tokens(monkeypatch):
    monkeypatch.setenv("KBENCH_DRILL_TOKEN", "hunter2")
    monkeypatch.setenv("PGHOST", "erasures")
    assert output_of("sh -c 'echo $PGHOST $KBENCH_DRILL_TOKEN'", 60) == b"erasures\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (f"sh -c 'echo {EMAIL}; echo {EMAIL} >&2; exit 3'", "status 3"),
        (f"/no/such/{EMAIL}", "cannot be started"),
        (f"yes {EMAIL}", "printed more than 1 MiB"),
        (f"echo '{NAME},{EMAIL}'", "command"),
        (f"printf '{NAME},{EMAIL}\\nTobias Fenwright,{LATER_EMAIL},1,2\\n'", "command"),
    ],
)
def test_a_failed_run_stops_start_up_and_nothing_of_it_is_shown(start, words, cause, capfd, monkeypatch):
    monkeypatch.setattr(command, "MOST_OUTPUT", 1 << 20)
    with pytest.raises(InputError, match=cause) as caught:
        start(forget_set_command=words)
    assert "marchbanks" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()]).lower()


@pytest.mark.parametrize("ending", ["wait", "exit 0"])
def test_a_command_that_takes_too_long_is_stopped_with_its_children(tmp_path, ending):
    os.mkfifo(alive := tmp_path / "alive")
    watcher = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(InputError, match=r"took more than 0\.5 s"):
        output_of(f"sh -c 'sleep 600 3> {alive} & {ending}'", 0.5)
    eventually(lambda: os.read(watcher, 1) == b"")
    os.close(watcher)


def test_a_run_whose_status_the_application_took_is_not_trusted():
    usual = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with pytest.raises(InputError, match="unknown status"):
            output_of("false", 60)
    finally:
        signal.signal(signal.SIGCHLD, usual)


def test_the_same_output_is_not_compiled_again_but_counts_as_fresh(start, forget_set):
    monitor = start(forget_set_command=["cat", forget_set], forget_set_interval=0.05)
    matcher = monitor.matcher
    eventually(lambda: monitor.snapshot().value("forget_set_modified_timestamp_seconds") > matcher.forget_set.modified)
    assert monitor.matcher is matcher


@pytest.fixture
def psql():
    """The start of a command for a new PostgreSQL, which listens on a socket in a folder of its own."""
    initdb = Path(program("initdb", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))))).resolve()
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)
        quiet = {"cwd": folder, "user": user, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([initdb, "--no-sync", "--auth=trust", "--username=privacy", "data"], check=True, **quiet)
        with subprocess.Popen(
            [initdb.with_name("postgres"), "-F", "-Ddata", "-k", folder, "-h", ""], **quiet
        ) as server:
            try:
                words = [program("psql"), "-X", "--csv", "-h", folder, "-U", "privacy", "postgres", "-c"]
                eventually(lambda: subprocess.run([*words, "select"], capture_output=True).returncode == 0)
                yield words
            finally:
                server.send_signal(signal.SIGINT)


@pytest.mark.system
def test_the_forget_set_follows_a_table_and_outlasts_a_failed_query(psql, start, caplog):
    def sql(statement):
        subprocess.run([*psql, statement], check=True, capture_output=True)

    def gauge(name):
        return monitor.snapshot().value(name)

    sql(f"create table erasures as select 's-1' as id, '{NAME}' as name, '{EMAIL}' as email")
    monitor = start(forget_set_command=shlex.join([*psql, "table erasures"]), forget_set_interval=0.1)
    assert scan(monitor, span(), span(LATER_EMAIL)).value("leaks_total") == 1

    sql(f"insert into erasures values ('s-2', 'Tobias Fenwright', '{LATER_EMAIL}')")
    eventually(lambda: gauge("forget_set_subjects") == 2)
    # From here on the query fails, with an error that quotes a value.
    sql("alter table erasures rename to kept; create view erasures as select email::int from kept")
    eventually(lambda: gauge("errors_total") >= 2 and gauge("forget_set_reload_ok") == 0)
    assert scan(monitor, span(LATER_EMAIL)).value("leaks_total") == 2
    assert len(caplog.records) == 1
    assert "example.org" not in caplog.text

    sql("drop view erasures; alter table kept rename to erasures")
    eventually(lambda: gauge("forget_set_reload_ok") == 1)
