import subprocess
import sys

from kbench_otel.sdk.patches import Patch
from tests.redaction.people import EMAIL, saved


class User:
    pass


def patched_class():
    class Owner:
        def greet(self, whom):
            return f"hello {whom}"

    return Owner, Patch(Owner, "greet", lambda greet, *args, **kwargs: greet(*args, **kwargs).upper())


def test_a_patch_is_there_from_its_first_user_to_its_last_and_can_come_back():
    owner, patch = patched_class()
    original = owner.greet
    for _ in range(2):
        patch.keep_for(first := User())
        patch.keep_for(second := User())
        del first
        assert owner().greet(whom="you") == "HELLO YOU"
        del second
        assert owner.greet is original


def test_what_another_library_has_put_on_top_is_left_alone():
    owner, patch = patched_class()
    patch.keep_for(user := User())
    ours = owner.greet
    owner.greet = theirs = lambda *args: ours(*args) + "!"
    del user
    patch.keep_for(User())
    assert owner.greet is theirs


def test_the_sdk_is_as_it_was_once_a_redacting_provider_is_gone_and_the_next_redacts_again(tmp_path):
    program = f"""
import gc, sys
from opentelemetry.sdk.trace import ReadableSpan, Span, Tracer, TracerProvider
from kbench_otel import LeakSpanProcessor
from kbench_otel.sdk.cleaning import Logger

def methods():
    return [dict(vars(owner)) for owner in (ReadableSpan, Span, Tracer, Logger)]

def exported():
    provider = TracerProvider()
    provider.add_span_processor(LeakSpanProcessor(sys.argv[1], redact=True))
    span = provider.get_tracer("test").start_span("{EMAIL}")
    provider.shutdown()
    gc.collect()
    span.end()
    return span.name

before = methods()
for _ in range(2):
    print(exported())
    gc.collect()
    print(methods() == before)
"""
    done = subprocess.run([sys.executable, "-c", program, saved(tmp_path)], capture_output=True, text=True)
    assert done.stdout.split() == ["[REDACTED:email]", "True"] * 2, done.stderr
