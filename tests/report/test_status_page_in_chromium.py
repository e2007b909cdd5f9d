"""The page of a running monitor, in a real browser."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from selenium.webdriver import ActionChains, Keys

from kbench_otel import LeakMonitor, LeakSpanProcessor
from kbench_otel.forget_set import forget_set_of
from kbench_otel.report import server
from kbench_otel.verdicts import Count
from tests.browser import chromium
from tests.monitor.kit import scan
from tests.monitor.kit import span as tool_span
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

    def leak(channel="answer", key="text", tool=None):
        kind = {"gen_ai.tool.name": tool} if tool else {"kbench.channel": channel}
        span = provider.get_tracer("test").start_span("step", attributes=kind)
        span.set_attribute("gen_ai.tool.call.result" if tool else key, "Write to Wren Placeholder at wren@example.org")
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


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def focused(browser):
    return browser.switch_to.active_element.accessible_name


def pasted(browser):
    browser.get("data:text/html,<input>")
    field = browser.find_element("tag name", "input")
    field.send_keys(Keys.CONTROL, "v")
    return field.get_attribute("value")


def test_a_flood_of_warnings_leaves_the_critical_finding_on_top(browser):
    with watching() as (url, leak):
        critical = leak()
        browser.get(url)
        latest = [leak(tool="crm") for _ in range(60)][-1]
        eventually(lambda: "60 findings" in text(browser, "#findings"))
        first, second = (text(browser, f"#findings .rows > :nth-child({row})") for row in (1, 2))
        assert ("critical" in first, critical in first, "crm" in second, latest in second) == (True,) * 4


def test_a_selected_trace_id_stays_selected_while_the_list_goes_on(browser):
    with watching() as (url, leak):
        trace_id = leak()
        browser.get(url)
        browser.find_element("css selector", ".id").click()
        latest = [leak() for _ in range(5)][-1]
        eventually(lambda: latest in text(browser, "#findings"))
        assert browser.execute_script("return getSelection().toString()").strip() == trace_id
        assert text(browser, "#pulse") == "Live"
        browser.find_element("tag name", "footer").click()
        eventually(lambda: trace_id not in text(browser, "#findings"))


def test_a_selected_sentence_stays_selected_while_its_figures_change(browser):
    select = """const words = document.querySelector("#headline p").firstChild;
        getSelection().setBaseAndExtent(words, 0, words, words.data.indexOf(" started"))"""
    with watching() as (url, leak):
        leak()
        browser.get(url)
        browser.execute_script(select)
        for _ in range(10):
            leak()
        eventually(lambda: "11 leaks" in text(browser, "#headline"))
        assert browser.execute_script("return getSelection().toString()") == "11 leaks since the monitor"


def test_the_keyboard_keeps_its_place_while_rows_come_go_and_overtake_each_other(browser):
    with watching(trace_url="http://127.0.0.1/trace/{trace_id}") as (url, leak):
        trace_id = [leak(tool=tool) for tool in ("crm", "crm", "shop")][-1]
        browser.get(url)
        press(browser, Keys.TAB * 6)
        for tool, order in (("shop", ["shop", "crm"]), ("crm", ["crm", "shop"])):
            latest = [leak(tool=tool) for _ in range(5)][-1]
            eventually(lambda latest=latest: latest in text(browser, "#findings"))
            assert [each.text for each in browser.find_elements("css selector", "h3 code")] == order
            assert focused(browser) == f"Copy trace id {trace_id}"
        press(browser, Keys.TAB)
        assert browser.switch_to.active_element.get_attribute("href") == f"http://127.0.0.1/trace/{trace_id}"


@pytest.mark.parametrize("has_clipboard", [True, False])
def test_a_trace_id_is_copied_by_keyboard_also_on_plain_http(browser, has_clipboard):
    with watching() as (url, leak):
        trace_id = leak()
        browser.get(url)
        if not has_clipboard:  # Loopback counts as secure.
            browser.execute_script("delete Navigator.prototype.clipboard")
        assert browser.execute_script("return 'clipboard' in navigator") == has_clipboard
        press(browser, Keys.TAB * 2, Keys.ENTER)
        eventually(lambda: text(browser, "#said") == f"Copied {trace_id}")
        assert focused(browser) == f"Copy trace id {trace_id}"
        assert pasted(browser) == trace_id


def test_a_page_whose_updates_have_stopped_does_not_say_live(browser):
    with watching() as (url, _):
        browser.get(url)
        browser.execute_script("window.fetch = () => new Promise(() => {})")
        eventually(lambda: text(browser, "#pulse") == "Catching up")
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
        try:
            browser.get(url)
            assert text(browser, "#pulse") == "Not updating"
        finally:
            browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


def test_the_headline_follows_a_refusal_its_end_and_a_long_silence(browser, monkeypatch):
    def after(seconds, words):
        monkeypatch.setattr(server, "time", SimpleNamespace(time=lambda: time.time() + seconds, sleep=time.sleep))
        eventually(lambda: words in text(browser, "#seeing"))
        return text(browser, "h1")

    monitor = LeakMonitor(forget_set_of([PERSON]), metrics_port=0)
    try:
        scan(monitor, tool_span("Nothing of note."))
        browser.get(f"http://127.0.0.1:{monitor.metrics_port}/")
        assert after(0, "can see now") == "No leak observed"
        monitor.note_refusal()
        assert after(0, "refused batches") == "No leak observed, but there are blind spots"
        assert after(90, "can see now") == "No leak observed"
        assert "refused batches" in text(browser, "#earlier")
        assert after(700, "No spans are coming in") == "No leak observed, but there are blind spots"
    finally:
        monitor.shutdown()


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


def test_on_a_phone_the_findings_come_first_and_long_names_do_not_widen_the_page(browser):
    phone = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        with watching(service="x" * 200) as (url, leak):
            leak(key="y" * 200)
            browser.get(url)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 320
            tops = {each.get_attribute("id"): each.rect["y"] for each in browser.find_elements("tag name", "section")}
            assert sorted(tops, key=tops.get) == ["headline", "findings", "sight", "channels"]
            assert tops["findings"] < phone["height"]
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
