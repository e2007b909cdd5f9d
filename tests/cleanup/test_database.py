"""`scan --text` on SQLite files."""

import asyncio
import base64
import bz2
import datetime
import gzip
import json
import lzma
import os
import pickle
import random
import sqlite3
import subprocess
import sys
import tempfile
import zlib
from contextlib import closing
from types import SimpleNamespace

import pytest

from kbench_otel.cleanup import database
from kbench_otel.cleanup.cells import CellReader
from kbench_otel.cli import main
from tests.parts import CLI, package
from tests.redaction.people import ACCOUNT, ADDRESS, BORN, EMAIL, NAME, saved

PEOPLE = f"""
    CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, born TEXT, note TEXT);
    INSERT INTO people VALUES (3, 'Someone Else', '{BORN}', ''), (7, '{NAME}', '{BORN}', 'Write to {EMAIL}');
"""
IN_PEOPLE = [("people", 7, "born", "g-1/date_of_birth"), ("people", 7, "note", "g-1/email")]
PRIVATE = ("ottoline", "brask", "larkspur", "1984-06", "5550", "dühr")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "store").mkdir()
    return tmp_path / "store" / "memory"


@pytest.fixture
def db(path):
    """Left open, as by a running agent. Some builds wipe what is deleted, and most do not."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA secure_delete = OFF; PRAGMA synchronous = OFF")
        yield connection


@pytest.fixture
def scan(path, tmp_path, capsys):
    """Also holds every scan to what it must never do."""

    def state():
        return {each.name: (each.read_bytes(), each.stat().st_mtime_ns) for each in path.parent.iterdir()}

    def run(target=path, forget_set=None):
        before = state(), path.parent.stat().st_mtime_ns
        command = ["scan", "--forget-set", str(forget_set or saved(tmp_path)), "--text", str(target)]
        status, text = main(command), capsys.readouterr()
        assert main([*command, "--format", "json"]) == status
        lines = capsys.readouterr().out
        assert (state(), path.parent.stat().st_mtime_ns) == before
        assert not [word for word in PRIVATE if word in (text.out + text.err + lines).lower()]
        hits = list(map(json.loads, lines.splitlines()))
        cells = [(hit["table"], hit["row"], hit["column"], hit["secret"]) for hit in hits if hit["table"] is not None]
        left = {hit["secret"]: hit["left_in"] for hit in hits if "left_in" in hit}
        return SimpleNamespace(status=status, out=text.out, err=text.err, hits=hits, cells=cells, left=left)

    return run


def test_a_row_is_one_record_and_its_cell_is_named(db, path, scan):
    db.executescript(PEOPLE)
    found = scan()
    assert (found.status, found.cells, found.left) == (1, IN_PEOPLE, {})
    assert found.out.startswith(f"{path}: table people, row 7, column born: g-1/date_of_birth\n")
    assert [hit["evidence"] for hit in found.hits] == ["passage", "distinctive"]
    assert "Scanned 2 rows in 1 file." in found.err


def test_a_column_gives_a_word_its_meaning(db, scan):
    db.execute("CREATE TABLE t (name, occupation, episode)")
    db.execute("INSERT INTO t VALUES ('Séverin Dühr', 'Baker', 'Pilot'), ('Séverin Dühr', 'Pilot', 'Finale')")
    assert scan().cells == [("t", 2, "occupation", "g-2/occupation")]


def test_a_name_and_an_address_may_run_over_columns(db, scan):
    db.execute("CREATE TABLE t (first, last, born, number, street, town)")
    db.execute("INSERT INTO t VALUES (?, ?, ?, NULL, NULL, NULL)", [*NAME.split(), BORN])
    db.execute("INSERT INTO t VALUES (NULL, NULL, NULL, 17, 'Larkspur Quay', 'Port Sample')")
    cells = scan().cells
    assert cells[0] == ("t", 1, "born", "g-1/date_of_birth")
    assert ("t", 2, "street", "g-1/address") in cells
    assert {column for _, row, column, _ in cells if row == 2} <= {"number", "street", "town"}


@pytest.mark.parametrize("name", ['a "b" c', "select", "x'; DROP TABLE y; --", "表", "\x1b[2J", "", "a.b", "50%?"])
def test_any_name_of_a_table_or_column_is_read_and_stays_text(db, scan, name):
    quoted = '"' + name.replace('"', '""') + '"'
    db.execute(f"CREATE TABLE {quoted} (rowid, {quoted})")
    db.execute(f"INSERT INTO {quoted} VALUES ('not the rowid', ?)", [EMAIL])
    found = scan()
    assert found.cells == [(name, 1, name, "g-1/email")]
    assert "\x1b" not in found.out


def test_a_table_without_rowid_gives_its_key(db, scan):
    db.execute("CREATE TABLE t (step, thread, body, PRIMARY KEY (thread, step)) WITHOUT ROWID")
    db.execute("INSERT INTO t VALUES (4, 'chat-1', ?)", [EMAIL])
    found = scan()
    assert found.hits[0]["key"] == {"thread": "chat-1", "step": 4}
    assert "row where thread = 'chat-1' and step = 4, column body" in found.out


@pytest.mark.parametrize(
    ("table", "other", "key"),
    [
        ("(k TEXT PRIMARY KEY, body) WITHOUT ROWID", "a", EMAIL),
        ("(k TEXT PRIMARY KEY, body) WITHOUT ROWID", "a", "user:obrask"),
        ("(k BLOB PRIMARY KEY, body) WITHOUT ROWID", b"A", NAME.encode()),
        ("(k INTEGER PRIMARY KEY, body)", 1, int(ACCOUNT.replace("-", ""))),
    ],
    ids=range(4),
)
def test_a_key_that_is_personal_gives_way_to_an_offset_that_leads_to_the_row(db, scan, table, other, key):
    db.execute(f"CREATE TABLE t {table}")
    db.executemany("INSERT INTO t VALUES (?, ?)", [(key, ADDRESS), (other, "")])
    (offset,) = {hit["offset"] for hit in scan().hits}
    assert db.execute("SELECT k FROM t ORDER BY k LIMIT 1 OFFSET ?", [offset]).fetchone() == (key,)


@pytest.mark.parametrize("key", [("Séverin", "Dühr", "x"), ("x", "Dühr", "Séverin"), (1984, 6, 23), (23, 6, 1984)])
def test_so_does_a_key_whose_parts_are_personal_together(db, scan, key):
    db.execute("CREATE TABLE t (a, b, c, body, PRIMARY KEY (a, b, c)) WITHOUT ROWID")
    db.execute("INSERT INTO t VALUES (?, ?, ?, ?)", [*key, EMAIL])
    assert {(hit["offset"], "key" in hit) for hit in scan().hits} == {(0, False)}


@pytest.mark.parametrize(
    "statement",
    [
        'CREATE TABLE "{}" (a)',
        "CREATE TABLE u (a DEFAULT '{}')",
        "CREATE VIEW v AS SELECT * FROM t WHERE a = '{}'",
        "CREATE INDEX i ON t (a) WHERE a = '{}'",
        "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM t WHERE a = '{}'; END",
    ],
)
def test_a_value_in_the_schema_is_found(db, scan, statement):
    db.executescript(f"CREATE TABLE t (a); {statement.format(EMAIL)}")
    assert scan().cells == [("sqlite_master", 2, "sql", "g-1/email")]


@pytest.mark.parametrize("damage", ["type = 'tabel'", "type = NULL", "sql = NULL"])
def test_a_table_that_the_schema_has_lost_is_still_searched(db, scan, damage):
    db.executescript(f"{PEOPLE} PRAGMA writable_schema = ON; UPDATE sqlite_master SET {damage}")
    found = scan()
    assert ("g-1/email" in found.left, "damaged" in found.err) == (True, True)


def test_a_table_named_for_a_subject_identifies_them_and_is_not_shown(db, scan):
    db.execute("CREATE TABLE memory_ottoline_brask (brask_born)")
    db.execute("INSERT INTO memory_ottoline_brask VALUES (?)", [BORN])
    assert scan().cells == [("*** (number 1)", 1, "*** (number 1)", "g-1/date_of_birth")]


def test_what_only_the_application_has_is_not_needed(db, scan):
    db.create_collation("theirs", lambda a, b: (a > b) - (a < b))
    db.create_function("shout", 1, str.upper, deterministic=True)
    db.executescript(f"""
        CREATE TABLE t (k COLLATE theirs PRIMARY KEY, body, loud AS (shout(body))) WITHOUT ROWID;
        CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT * FROM n;
        INSERT INTO t VALUES ('a', '{EMAIL}');
    """)
    found = scan()
    assert found.cells == [("t", None, "body", "g-1/email")]
    assert "Not read" not in found.err


@pytest.mark.parametrize(
    "module",
    ["fts4(body)", "fts5(body)", "fts5(body, content='')", "fts5(body, content='', tokenize='trigram')"],
)
def test_a_full_text_table_is_reported_once_under_its_own_name(db, scan, module):
    db.execute(f"CREATE VIRTUAL TABLE notes USING {module}")
    db.execute("INSERT INTO notes (rowid, body) VALUES (5, ?)", [f"She lives at {ADDRESS}."])
    assert scan().cells == [("notes", 5, "body", "g-1/address")]


@pytest.mark.parametrize("module", ["fts4(body, content='')", 'fts5(body, content="", detail=none)'])
def test_an_index_that_keeps_only_words_is_not_called_clean(db, scan, module):
    db.execute(f"CREATE VIRTUAL TABLE notes USING {module}")
    db.execute("INSERT INTO notes (rowid, body) VALUES (5, ?)", [EMAIL])
    found = scan()
    assert (found.status, "keeps only words" in found.err) == (3, True)


def test_an_index_that_outlived_its_row_is_found(db, scan):
    db.executescript(f"""
        CREATE TABLE notes_content (body);
        CREATE VIRTUAL TABLE notes USING fts5(body, content='notes_content');
        INSERT INTO notes_content VALUES ('{EMAIL}');
        INSERT INTO notes (rowid, body) VALUES (9, '{NAME} was born on 23 June 1984');
    """)
    assert scan().cells == [("notes_content", 1, "body", "g-1/email"), ("notes", 9, "body", "g-1/date_of_birth")]


@pytest.mark.parametrize(("behind", "status"), [("vectors_text", 0), ("unrelated", 2)])
def test_a_table_of_a_missing_extension_is_read_from_those_behind_it_or_reported(db, scan, behind, status):
    db.executescript(f"""
        CREATE TABLE {behind} (body);
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0');
    """)
    found = scan()
    assert (found.status, "table vectors needs an extension" in found.err) == (status, bool(status))


RECORD = {"name": "Séverin Dühr", "occupation": "Pilot", "born": datetime.date(1962, 11, 30)}
AS_JSON = json.dumps(RECORD, default=str).encode()


@pytest.mark.parametrize(
    "blob",
    [
        AS_JSON,
        gzip.compress(AS_JSON),
        json.dumps(RECORD, default=str, ensure_ascii=False).encode("cp1252"),
        AS_JSON.decode().encode("utf-16"),
        b"\x08\x01\x12" + bytes([len(AS_JSON)]) + AS_JSON + b"\x18\x00",
        *(pickle.dumps(RECORD, protocol) for protocol in (3, 4, 5)),
        *(pickle.dumps(json.loads(AS_JSON), protocol) for protocol in (0, 1, 2)),
        zlib.compress(pickle.dumps(RECORD)),
        (small := zlib.compressobj(wbits=12)).compress(AS_JSON) + small.flush(),
        base64.b64encode(gzip.compress(AS_JSON)).decode(),
        base64.urlsafe_b64encode(zlib.compress(AS_JSON)).decode().rstrip("="),
    ],
    ids=range(15),
)
def test_blobs_are_read(db, scan, blob):
    db.execute("CREATE TABLE t (state)")
    db.execute("INSERT INTO t VALUES (?)", [blob])
    assert {secret for *_, secret in scan().cells} == {"g-2/date_of_birth", "g-2/occupation"}


def test_a_blob_that_was_stored_as_text_is_read(db, scan):
    db.execute("CREATE TABLE t (state)")
    db.execute("INSERT INTO t VALUES (CAST(? AS TEXT))", [gzip.compress(AS_JSON * 3)])
    assert "g-2/date_of_birth" in {secret for *_, secret in scan().cells}


def test_random_ids_are_not_taken_for_something_compressed():
    chance, reader = random.Random(0), CellReader()
    for _ in range(2000):
        reader.value(blob := b"\x78\x9c" + chance.randbytes(14))
        reader.value(base64.b64encode(blob).decode())
    assert not reader.unread


def test_a_pickle_is_never_run(db, scan, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    db.execute("CREATE TABLE t (state)")
    db.execute("INSERT INTO t VALUES (?)", [pickle.dumps([Maker(), EMAIL])])
    assert scan().status == 1
    assert not (tmp_path / "made").exists()


def test_no_blob_upsets_the_reader():
    chance, sound = random.Random(0), [pickle.dumps(RECORD, 0), pickle.dumps(RECORD), zlib.compress(AS_JSON)]
    blobs = [b"\x91" * 5000, b"\xdd\xff\xff\xff\xff", b"\x80\x04\x8e" + b"\xff" * 7 + b"\x7f.", b""]
    for _ in range(3000):
        blob = bytearray(chance.choice([*sound, chance.randbytes(12)]))
        blob[chance.randrange(len(blob))] = chance.randrange(256)
        blobs.append(bytes(blob))
    for blob in blobs:
        json.dumps(CellReader().value(blob))


@pytest.mark.parametrize(
    "blob",
    [
        bytes.fromhex("28b52ffd0102"),
        bz2.compress(AS_JSON, 1),
        lzma.compress(AS_JSON, lzma.FORMAT_ALONE),
        base64.b64encode(b"%PDF-1.7 and so on").decode(),
    ],
    ids=range(4),
)
def test_a_blob_that_cannot_be_unpacked_is_not_called_clean(db, scan, blob):
    db.execute("CREATE TABLE t (file)")
    db.execute("INSERT INTO t VALUES (?)", [blob])
    found = scan()
    assert (found.status, "packed form" in found.err) == (3, True)


def test_rows_in_the_log_are_seen_in_a_read_only_folder_with_no_index_of_the_log(db, path, scan):
    db.executescript(f"PRAGMA journal_mode = WAL; {PEOPLE}")
    assert EMAIL.encode() not in path.read_bytes()
    assert scan().cells == IN_PEOPLE
    path.with_name("memory-shm").unlink()
    path.parent.chmod(0o500)
    found = scan(path.parent)
    assert (found.cells, "Not read" in found.err) == (IN_PEOPLE, False)
    assert "Pass the database" in scan(path.with_name("memory-wal")).err


def test_the_log_is_found_through_a_link_and_when_gzipped(db, path, scan, tmp_path):
    db.executescript(f"PRAGMA journal_mode = WAL; {PEOPLE}")
    (tmp_path / "link").symlink_to(path)
    for name in ("memory", "memory-wal"):
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(path.with_name(name).read_bytes()))
    assert scan(tmp_path / "link").cells == scan(tmp_path / "memory.gz").cells == IN_PEOPLE


@pytest.mark.parametrize(("mode", "status"), [("DELETE", 0), ("WAL", 3)])
def test_a_pipe_brings_no_log(db, path, tmp_path, mode, status):
    db.executescript(f"CREATE TABLE t (a); PRAGMA journal_mode = {mode}")
    command = [*CLI, "scan", "--forget-set", saved(tmp_path), "--text", "-"]
    assert subprocess.run(command, input=path.read_bytes(), capture_output=True).returncode == status


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_a_locked_database_is_read_as_of_its_last_commit(db, path, scan, mode):
    db.executescript(f"PRAGMA journal_mode = {mode}; {PEOPLE}")
    writer = """import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript('''PRAGMA cache_size = 1; BEGIN EXCLUSIVE; DELETE FROM people;
    INSERT INTO people (note) VALUES (zeroblob(200000))''')
print(flush=True)
sys.stdin.read()"""
    with subprocess.Popen([sys.executable, "-c", writer, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        found = scan()
    assert (found.cells, "Not read" in found.err) == (IN_PEOPLE, False)


@pytest.mark.parametrize(("writes", "status"), [(2, 0), (99, 2)])
def test_a_database_that_changes_under_the_copy_is_copied_again(db, path, tmp_path, monkeypatch, writes, status):
    db.execute("CREATE TABLE t (a)")
    left, write = iter(range(writes)), database._write

    def disturbed(*arguments, **keywords):
        write(*arguments, **keywords)
        if next(left, None) is not None:
            db.execute("INSERT INTO t VALUES (1)")

    monkeypatch.setattr(database, "_write", disturbed)
    assert main(["scan", "--forget-set", str(saved(tmp_path)), "--text", str(path)]) == status


def test_the_copy_has_no_name_while_it_is_read(db, path, tmp_path, monkeypatch):
    db.executescript(f"PRAGMA journal_mode = WAL; {PEOPLE}")
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with database.opened(path, pytest.fail) as file, database.snapshot(path, file, pytest.fail) as copy:
        assert not list(temporary.iterdir())
        assert len(list(copy.rows(copy.tables[0]))) == 2


@pytest.mark.parametrize("start", [b"", database.SIGNATURE])
def test_an_encrypted_database_is_not_called_clean(path, scan, start):
    path.write_bytes(start + random.Random(0).randbytes(8192))
    found = scan()
    assert (found.status, "encrypted" in found.err) == (2, True)


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_database_is_reported_and_what_is_left_of_it_is_searched(db, path, scan, seed):
    db.executescript(PEOPLE)
    db.executemany("INSERT INTO people (note) VALUES (?)", [["plain words " * 30]] * 60)
    data, chance = bytearray(path.read_bytes()), random.Random(seed)
    page = chance.choice([at for at in range(0, len(data), 4096) if EMAIL.encode() not in data[at : at + 4096]])
    data[page + 100 * (not page) : page + 4096] = chance.randbytes(4096 - 100 * (not page))
    path.with_name("damaged").write_bytes(data if seed else path.read_bytes()[:-5000])
    found = scan(path.with_name("damaged"))
    assert "damaged or encrypted" in found.err
    assert {hit["secret"] for hit in found.hits} == {"g-1/date_of_birth", "g-1/email"}


@pytest.mark.parametrize(
    ("mode", "place"), [("DELETE", "free space"), ("WAL", "write-ahead log"), ("PERSIST", "journal")]
)
def test_a_deleted_row_is_found_until_it_is_cleared(db, scan, mode, place):
    db.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA secure_delete = {mode != 'DELETE'}; {PEOPLE}")
    db.execute("DELETE FROM people WHERE id = 7")
    found = scan()
    assert (found.status, found.cells, found.left) == (1, [], {"g-1/date_of_birth": place, "g-1/email": place})
    db.executescript(found.err.partition("in the database:")[2].splitlines()[0])
    assert scan().status == 0


@pytest.mark.parametrize("seed", range(30))
def test_values_that_run_together_in_a_deleted_row_are_told_apart(db, scan, seed):
    chance = random.Random(seed)
    theirs = [NAME, BORN, EMAIL, ADDRESS, chance.randrange(10**6), None, "gold"]
    others = [["Someone Else", "1990-01-02", f"p{n}@example.org", "1 High St", n, None, "new"] for n in range(70)]
    order = chance.sample(range(len(theirs)), len(theirs))
    rows = others[: chance.choice([0, 3, 3, 70])]
    rows.insert(chance.randint(0, len(rows)), theirs)
    db.execute(f"PRAGMA encoding = '{chance.choice(['UTF-8', 'UTF-8', 'UTF-16le', 'UTF-16be'])}'")
    db.execute(f"PRAGMA journal_mode = {chance.choice(['DELETE', 'WAL'])}")
    db.execute(f"CREATE TABLE t ({chance.choice(['', 'id INTEGER PRIMARY KEY,'])} {', '.join(f'c{n}' for n in order)})")
    db.execute("CREATE TABLE kept (a)")
    db.execute("BEGIN")
    db.executemany("INSERT INTO t (c0, c1, c2, c3, c4, c5, c6) VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    db.execute("COMMIT")
    db.execute(chance.choice([f"DELETE FROM t WHERE c0 = '{NAME}'"] * 2 + ["DELETE FROM t", "DROP TABLE t"]))
    assert set(scan().left) == {"g-1/date_of_birth", "g-1/email", "g-1/address"}


def test_two_rows_of_an_old_page_are_not_one_record(db, scan):
    db.executescript(f"""
        PRAGMA journal_mode = WAL; CREATE TABLE t (name, born);
        INSERT INTO t VALUES ('{NAME}', 'erased'), ('Someone Else', '{BORN}'); INSERT INTO t VALUES ('', '');
    """)
    assert scan().status == 0


@pytest.mark.parametrize("seed", range(4))
def test_nor_are_the_rows_that_a_split_page_leaves_behind(db, scan, seed):
    chance = random.Random(seed)
    rows = [(str(chance.random()), *chance.choice([(NAME, "erased"), ("Someone Else", BORN)])) for _ in range(150)]
    db.execute("CREATE TABLE t (k TEXT PRIMARY KEY, name, born)")
    db.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
    assert scan().status == 0


def test_a_sealed_set_finds_rows_and_leftovers(db, scan, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KBENCH_SEAL_KEY", "0123456789abcdef" * 4)
    assert main(["seal", str(saved(tmp_path)), "--out", str(sealed := tmp_path / "sealed")]) == 0
    capsys.readouterr()
    db.executescript(PEOPLE)
    assert scan(forget_set=sealed).cells == IN_PEOPLE
    db.execute("DELETE FROM people WHERE id = 7")
    assert set(scan(forget_set=sealed).left) == {"g-1/date_of_birth", "g-1/email"}


def test_a_session_of_the_openai_agents_sdk(path, scan, monkeypatch):
    package("agents")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    from agents import SQLiteSession

    with closing(SQLiteSession("chat-1", path)) as session:
        said = ["Hello", "Séverin Dühr was born on 30 November 1962."]
        asyncio.run(session.add_items([{"role": "user", "content": text} for text in said]))
        assert scan().cells == [("agent_messages", 2, "message_data", "g-2/date_of_birth")]
        asyncio.run(session.clear_session())
        found = scan()
        assert (found.cells, [*found.left]) == ([], ["g-2/date_of_birth"])


def test_the_checkpoints_and_the_store_of_langgraph(path, scan, monkeypatch):
    package("langgraph"), package("langgraph.checkpoint.sqlite")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.store.sqlite import SqliteStore

    class State(MessagesState):
        profile: dict

    graph = StateGraph(State).add_node("reply", lambda _: {"messages": [("ai", EMAIL)], "profile": RECORD})
    with SqliteSaver.from_conn_string(str(path)) as saver, SqliteStore.from_conn_string(str(path)) as store:
        agent = graph.add_edge(START, "reply").compile(checkpointer=saver)
        agent.invoke({"messages": [("user", "Hello")]}, {"configurable": {"thread_id": "chat-1"}})
        store.put(("memories", NAME), "born", {"text": BORN})
        assert {(table, column, secret) for table, _, column, secret in scan().cells} == {
            *(
                (*place, secret)
                for place in [("checkpoints", "checkpoint"), ("writes", "value")]
                for secret in ("g-1/email", "g-2/date_of_birth", "g-2/occupation")
            ),
            ("store", "value", "g-1/date_of_birth"),
        }
