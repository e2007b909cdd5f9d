import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.launcher.runs import APP, ONE_LEAK, prepare, run
from tests.parts import eventually, program

COUNTER = """
    import signal, time
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(number, lambda number, _: os.write(1, f"{signal.Signals(number).name}\\n".encode()))
    signal.signal(signal.SIGUSR2, lambda *_: os._exit(7))
    print(os.getpid(), flush=True)
    while True:
        time.sleep(0.02)
"""


@contextmanager
def started(folder, program, before=(), **options):
    """The launcher, in a group of its own, and the id of its child, which prints it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*before, *prepare(folder, program), *APP]
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes, **options) as launcher:
        try:
            yield launcher, int(launcher.stdout.readline())
        finally:
            launcher.kill()


def heard_after(launcher):
    """What else the child has heard by the time that a later signal has gone through the launcher."""
    launcher.send_signal(signal.SIGUSR2)
    rest = launcher.stdout.read()
    assert launcher.wait() == 7
    return rest


def test_input_output_and_exit_status_are_the_programs_own(tmp_path):
    result = run(
        tmp_path, "print(input().upper(), sys.argv[1:]); sys.exit(5)", command=(*APP, "--help", "--"), input="a"
    )
    assert (result.returncode, result.stdout) == (5, "A ['--help', '--']\n")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_the_launcher_dies_of_the_signal_that_the_program_died_of(tmp_path, number):
    assert run(tmp_path, f"os.kill(os.getpid(), {number.value})").returncode == -number


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_program_once(tmp_path, send):
    with started(tmp_path, COUNTER) as (launcher, _):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
            eventually(lambda: witness_of(launcher))
            send(launcher.pid, number)
            assert launcher.stdout.readline() == f"{number.name}\n"
        assert heard_after(launcher) == ""


def witness_of(launcher):
    listing = subprocess.run([program("ps"), "-A", "-o", "ppid=,stat=,comm="], capture_output=True, text=True).stdout
    rows = map(str.split, listing.splitlines())
    return any(row[0] == str(launcher.pid) and row[1].startswith("S") and row[2].endswith("cat") for row in rows)


def test_ctrl_c_at_a_terminal_reaches_the_program_once(tmp_path):
    keyboard, terminal = pty.openpty()
    take_terminal = (
        "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY); os.execv(sys.argv[1], sys.argv[1:])"
    )
    with started(tmp_path, COUNTER, (sys.executable, "-c", take_terminal), stdin=terminal) as (launcher, _):
        eventually(lambda: witness_of(launcher))
        os.write(keyboard, b"\x03")
        assert launcher.stdout.readline() == "SIGINT\n"
        assert heard_after(launcher) == ""
    os.close(keyboard)
    os.close(terminal)


def test_sigterm_ends_a_program_with_no_handler_after_its_last_span_is_scanned(tmp_path):
    program = "import time; leak(TracerProvider()); print(os.getpid(), flush=True); time.sleep(600)"
    with started(tmp_path, program) as (launcher, _):
        launcher.terminate()
        assert ONE_LEAK in launcher.stderr.read()
        assert launcher.wait() == -signal.SIGTERM


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="only Linux can do this")
def test_a_killed_launcher_leaves_no_orphan(tmp_path):
    with started(tmp_path, COUNTER) as (launcher, _):
        launcher.kill()
        assert launcher.communicate(timeout=60)[0] == ""


def test_a_signal_that_was_ignored_stays_ignored(tmp_path):
    program = "import signal; assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN"
    command = ["nohup", *prepare(tmp_path, program), *APP]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_command_that_does_not_exist_ends_as_in_a_shell(tmp_path):
    result = run(tmp_path, command=["./no-such\x1b[2J"])
    assert result.returncode == 127
    assert "./no-such\\x1b[2J: No such file or directory" in result.stderr
