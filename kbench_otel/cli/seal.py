"""`kbench-otel seal`: run it where the list is kept, and give the agents only what it writes."""

import argparse
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.cli.terminal import progress, say
from kbench_otel.errors import InputError
from kbench_otel.forget_set import ForgetSet, parse_forget_set, read_forget_set, read_tuning
from kbench_otel.forget_set.sealed_file import KEY_VARIABLE, is_sealed, seal_key
from kbench_otel.matching.sealing import seal
from kbench_otel.monitor.settings import Settings
from kbench_otel.wording import some

_SHORTEST_GOOD_KEY = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "lists", nargs="+", metavar="LIST", help="A forget set, a folder of them, or - for standard input."
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="It is replaced only by a whole file.")
    add_settings(parser, "seal_key_file", "tuning", "date_order")
    parser.epilog = (
        f"The key is in {KEY_VARIABLE} or --seal-key-file. Make one with `openssl rand -hex 32`. "
        "Whoever has the file and the key can test guesses."
    )


def main(args: argparse.Namespace) -> int:
    settings, out = settings_from(args), args.out.resolve()
    if len(key := seal_key(settings.seal_key_file)) < _SHORTEST_GOOD_KEY:
        say("warning: the key is short enough to be guessed. Make one with `openssl rand -hex 32`.")
    if out.exists() and not (is_sealed(str(out)) or (out.is_file() and not out.stat().st_size)):
        raise InputError("--out: is there already, and is no sealed set. Give the sealed set a file of its own.")
    if any(out.is_relative_to(Path(each).resolve()) for each in args.lists):
        raise InputError("--out: is among the lists. Put it outside their folder.")
    forget_set = _read(args.lists, settings)
    _write(forget_set, key, out)
    counts = f"{some(forget_set.secret_count, 'secret')} of {some(len(forget_set.subjects), 'subject')}"
    say(f"Sealed {counts} in {out.stat().st_size:,} bytes. Keep the key apart: with both, guesses can be tested.")
    return 0


def _read(lists: list[str], settings: Settings) -> ForgetSet:
    tuning, key_file = read_tuning(settings.tuning, date_order=settings.date_order), settings.seal_key_file
    if lists == ["-"]:
        data = sys.stdin.buffer.read()
        forget_set = parse_forget_set(data, "standard input", tuning, modified=time.time(), seal_key_file=key_file)
    else:
        forget_set = read_forget_set(lists, tuning, seal_key_file=key_file, tuning_file=settings.tuning, tell=say)
    forget_set.require_values("`seal`")
    return forget_set


def _write(forget_set: ForgetSet, key: bytes, out: Path) -> None:
    """A monitor may be watching that folder, and passes over a hidden file."""
    try:
        with NamedTemporaryFile(dir=out.parent, prefix=".kbench-", delete=False) as draft:
            try:
                with progress(len(forget_set.subjects), "Sealing", in_bytes=False) as advance:
                    seal(forget_set, key, draft.file, advance)
                draft.close()
                with suppress(FileNotFoundError):  # Whoever could read the last one has to read this one.
                    Path(draft.name).chmod(out.stat().st_mode)
                Path(draft.name).replace(out)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"--out: cannot be written: {error.strerror}.") from None
