"""A shop's support agent, with its customers and chats in SQLite. Its model is a script, so it needs no key.

Like your agent, it knows OpenTelemetry and nothing of kbench-otel. docs/walkthrough.md uses it.

    python agent.py setup           Make shop.db, and archive.pb with the traces of two earlier chats.
    python agent.py serve PORT      Answer what is posted to /CHAT.
    python agent.py ask QUESTION    Answer once.
    python agent.py sql STATEMENTS  Change shop.db.
"""

import json
import os
import sqlite3
import sys
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TABLES = """
    DROP TABLE IF EXISTS customers;
    DROP TABLE IF EXISTS messages;
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, born TEXT, email TEXT);
    CREATE TABLE messages (chat TEXT, question TEXT, answer TEXT);
    INSERT INTO customers VALUES
        (1040, 'Ben Sample', '1979-11-02', 'ben@example.org'),
        (1041, 'Ada Quill', '1984-03-27', 'ada.quill@example.org');
"""

provider = TracerProvider(resource=Resource({"service.name": "shop"}))
if "OTEL_EXPORTER_OTLP_ENDPOINT" in os.environ:
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("shop")


def ask(question, chat=None, headers=None):
    chat = chat or uuid.uuid4().hex
    # On every span, since a finding is reported before the outermost one has ended.
    conversation = {"gen_ai.conversation.id": chat}
    turn = {**conversation, "gen_ai.operation.name": "invoke_agent"}
    with tracer.start_as_current_span("invoke_agent", propagate.extract(headers or {}), attributes=turn):
        answer = model(question, find_customer(question, conversation), conversation)
    with closing(sqlite3.connect("shop.db")) as db, db:
        db.execute("INSERT INTO messages VALUES (?, ?, ?)", [chat, question, answer])
    return answer


def find_customer(text, conversation):
    tool = {**conversation, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find_customer"}
    with tracer.start_as_current_span("execute_tool", attributes=tool) as span:
        with closing(sqlite3.connect("shop.db")) as db:
            db.row_factory = sqlite3.Row
            found = dict(db.execute("SELECT name, born FROM customers WHERE instr(?, name)", [text]).fetchone() or {})
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps({"text": text}))
        span.set_attribute("gen_ai.tool.call.result", json.dumps(found))
    return found


def model(question, customer, conversation):
    call = {**conversation, "gen_ai.operation.name": "chat", "gen_ai.request.model": "scripted"}
    with tracer.start_as_current_span("chat", attributes=call) as span:
        answer = "Please ask at our shop: 4 Mill Lane, Northfield, VT 05663."
        if customer:
            answer = "{name} was born on {born}.".format(**customer)
        span.set_attribute("gen_ai.input.messages", messages(user=question, tool=json.dumps(customer)))
        span.set_attribute("gen_ai.output.messages", messages(assistant=answer))
    return answer


def messages(**said):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in said.items()])


def sql(statements):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(statements)


def setup():
    sql(TABLES)
    provider.add_span_processor(SimpleSpanProcessor(archive := InMemorySpanExporter()))
    ask("When was Ada Quill born?", "chat-1")
    ask("Can I return a kettle?", "chat-2")
    Path("archive.pb").write_bytes(encode_spans(archive.get_finished_spans()).SerializeToString())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        question = self.rfile.read(int(self.headers["Content-Length"])).decode()
        answer = ask(question, self.path.strip("/"), self.headers)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{answer}\n".encode())


COMMANDS = {
    "setup": setup,
    "serve": lambda port: HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever(),
    "ask": lambda question: print(ask(question, headers={key.lower(): value for key, value in os.environ.items()})),
    "sql": sql,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    COMMANDS[sys.argv[1]](*sys.argv[2:])
