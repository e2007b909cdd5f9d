import gzip
import io
import subprocess
import sys

import pytest

from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, TextFile, encoding_of, opened

WIDE = [(mark, f"utf-{bits}-{order}") for mark in ("\ufeff", "") for bits in (16, 32) for order in ("le", "be")]
TEXTS = {
    "one row": "name,town\nZoë Brandt,Köln",
    "Cyrillic from its first letter": "имя,работа\nВера Примерова,Врач\n",
    "Chinese": "姓名,生日\n王小明,1984-03-27\n",
    "keys, which read like no language": "name\tkey\n" + "Zoë\t$#xQ@9^&*zK!%+_(pW)$#@7\n" * 40,
    "emoji across the end of the start": "name,x\n" + "Zoë Brandt,a 😀\n" * 100 + "😀" * 3000,
    "emoji, a character further": "name,x \n" + "Zoë Brandt,a 😀\n" * 100 + "😀" * 3000,
}


def text_of(data):
    return "".join(TextFile(data, "list").lines())


@pytest.mark.parametrize(("mark", "encoding"), [*WIDE, ("", "utf-8"), ("\ufeff", "utf-8")])
@pytest.mark.parametrize("text", TEXTS)
def test_unicode_is_read_with_or_without_its_mark(text, mark, encoding):
    assert text_of((mark + TEXTS[text]).encode(encoding)) == TEXTS[text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_far_from_the_start(encoding):
    text = "Ada Quill,Pilot\n" * 10_000 + "Zoë Brandt,Pilot\n"
    assert text_of(text.encode(encoding)) == text


@pytest.mark.parametrize("name", ["Þórður Ægisson", "ÿves", "José Muñoz", "Åsa Öst", "Zoë Brandt"])
def test_a_short_windows_file_is_not_taken_for_wide_text(name):
    assert text_of(name.encode("cp1252")) == name


@pytest.mark.parametrize(("mark", "encoding"), WIDE)
def test_wide_text_that_ends_within_a_character_is_refused(mark, encoding):
    with pytest.raises(InputError, match="list: is not whole UTF"):
        text_of((mark + TEXTS["one row"]).encode(encoding)[:-1])


@pytest.mark.parametrize("zeros", [1000, 5000])
def test_a_log_that_was_truncated_under_its_writer_is_not_taken_for_wide_text(zeros):
    assert encoding_of(bytes(zeros) + b'{"resourceSpans": []}\n' * 9) == "UTF-8"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("piped", [False, True])
def test_a_file_or_standard_input_is_read_whole_whether_gzipped_or_not(tmp_path, monkeypatch, pack, piped):
    content, problems, sizes = b"0123456789" * 20_000, [], []
    (path := tmp_path / "file").write_bytes(data := pack(content))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    with opened(STDIN if piped else path, problems.append, sizes.append) as file:
        assert (file.head, file.stream.read(), file.gzipped) == (content[:4096], content, pack is not bytes)
    assert (problems, sum(sizes), sys.stdin.closed) == ([], len(data), False)


def test_a_forget_set_in_utf8_loads_neither_the_detector_nor_the_workbook_reader(tmp_path):
    (path := tmp_path / "forget.csv").write_bytes("name,email\nZoë Brandt,zoe@example.org\n".encode())
    program = "import sys; from kbench_otel.forget_set import read_forget_set as r; r(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True).stdout
    assert not {"charset_normalizer", "openpyxl"} & set(loaded.split())
