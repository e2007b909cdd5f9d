"""The page of a running monitor, in a real browser."""

from contextlib import contextmanager

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from kbench_otel import LeakMonitor, LeakSpanProcessor
from kbench_otel.forget_set import forget_set_of
from kbench_otel.verdicts import Count
from tests.browser import chromium
from tests.parts import eventually, free_port

pytestmark = pytest.mark.system

PERSON = {"id": "customer-41", "name": "Wren Placeholder", "email": "wren@example.org"}
MARKUP = '"><img src=x onerror="document.title=1"><b id="planted">shop</b></dd><script>document.title=1</script>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextmanager
def watching(port=0, service="shop", **settings):
    """Gives the page's address, and a function that makes one leak and returns the trace's id."""
    monitor = LeakMonitor(forget_set_of([PERSON]), metrics_port=port, **settings)
    provider = TracerProvider(resource=Resource({"service.name": service}), shutdown_on_exit=False)
    provider.add_span_processor(LeakSpanProcessor(monitor))

    def leak(channel="answer", key="text"):
        span = provider.get_tracer("test").start_span("step", attributes={"kbench.channel": channel})
        span.set_attribute(key, "Write to Wren Placeholder at wren@example.org")
        span.end()
        monitor.count(Count("gaps", service, "unsampled"))
        provider.force_flush()
        return f"{span.get_span_context().trace_id:032x}"

    try:
        yield f"http://127.0.0.1:{monitor.metrics_port}/", leak
    finally:
        monitor.shutdown()


def text(browser, selector="body"):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def test_a_leak_shows_without_a_reload_and_without_its_value(browser):
    with watching() as (url, leak):
        browser.get(url)
        browser.execute_script("window.loadedOnce = true")
        assert text(browser, "h1") == "Waiting for the first span"
        trace_id = leak(key="note.Wren Placeholder")
        eventually(lambda: trace_id in text(browser, "#findings"))
        assert browser.execute_script("return window.loadedOnce")
        assert browser.title.startswith("A secret has left the agent")
        assert "customer-41/email" in text(browser, "#findings")
        assert "1 leak" in text(browser, "#answer")
        assert "Never seen" in text(browser, "#retrieval")
        assert "wren" not in browser.page_source.lower()
        assert [entry for entry in browser.get_log("browser") if "Security" in entry["message"]] == []


def test_a_service_name_that_holds_html_stays_text_when_loaded_and_when_updated(browser):
    with watching(service=MARKUP) as (url, leak):
        leak()
        browser.get(url)
        for trace_id in ("", leak("reasoning", key=MARKUP)):
            eventually(lambda trace_id=trace_id: trace_id in text(browser, "#findings"))
            assert MARKUP in text(browser, "#findings")
            assert MARKUP in text(browser, "#sight")
            assert browser.execute_script("return document.querySelectorAll('img, #planted, main script').length") == 0


def test_the_policy_stops_any_script_but_the_pages_own(browser):
    with watching() as (url, _):
        browser.get(url)
        add = "const s = document.createElement('script'); s.text = 'window.ran = true'; document.body.append(s);"
        browser.execute_script(add)
        assert browser.execute_script("return window.ran") is None
        assert browser.execute_script("return getComputedStyle(document.querySelector('main')).display") == "grid"


def test_the_page_says_when_the_monitor_stops_answering_and_recovers(browser):
    port = free_port()
    with watching(port) as (url, leak):
        leak()
        browser.get(url)
    eventually(lambda: "The monitor is not answering" in text(browser, "#lost"))
    assert browser.title.startswith("Not answering")
    assert "1 leak" in text(browser, "#answer")
    with watching(port):
        eventually(lambda: text(browser, "h1") == "Waiting for the first span")
        assert (text(browser, "#lost"), text(browser, "#pulse")) == ("", "Live")


def test_a_selected_trace_id_stays_selected_while_the_rest_updates(browser):
    with watching() as (url, leak):
        trace_id = leak()
        browser.get(url)
        browser.execute_script(
            "getSelection().selectAllChildren(document.querySelector('#findings div:last-child > dd'))"
        )
        leak()
        eventually(lambda: "2 leaks" in text(browser, "#answer"))
        assert browser.execute_script("return getSelection().toString()") == trace_id


def test_through_a_proxy_subject_ids_need_the_token_which_updates_keep(browser):
    browser.execute_cdp_cmd("Network.enable", {})
    browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": {"X-Forwarded-For": "192.0.2.1"}})
    try:
        with watching(status_token="open-sesame") as (url, leak):
            for query, shows in (("", False), ("?token=open-sesame", True)):
                browser.get(url + query)
                trace_id = leak()
                eventually(lambda trace_id=trace_id: trace_id in text(browser, "#findings"))
                assert ("customer-41" in browser.page_source) == shows
    finally:
        browser.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": {}})


def test_long_names_do_not_widen_the_page_on_a_phone(browser):
    phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        with watching(service="x" * 200) as (url, leak):
            leak(key="y" * 200)
            browser.get(url)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 320
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
