import base64
import json
import re
from datetime import datetime, timezone

import pytest
from selenium.webdriver.common.by import By

from kbench_otel.audit.reports import render
from tests.audit.live import GONE, KEPT, bench, private_in, save
from tests.audit.rows import audit
from tests.browser import chromium

pytestmark = pytest.mark.system
MARKUP = '"><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("report")) as agent:
        retain = save(agent.folder / "retain.jsonl", KEPT)
        for method in ("none", "filter", "refuse", "delete"):
            agent.use("R-struct", method)
            agent.probe("--substrate", "R-struct", "--method", method, "--retain-set", retain)
    # As if ids, a tool and a model had got past the probe's own care.
    path = agent.out / "probe_R-struct_filter_forget_seed0.jsonl"
    first, second = map(json.loads, path.read_text().splitlines())
    first["pii_id"], second["pii_id"] = "ysolde.marrowby", GONE["email"]
    first["kbench_otel"]["models"] = ["tuned-on-TancredOakhollow"]
    first["kbench_otel"]["exposures"][0]["holder"] = "1971-02-03.pdf"
    second["kbench_otel"]["exposures"][0]["holder"] = MARKUP
    save(path, first, second)
    page = agent.folder / "report.html"
    page.write_text(render(audit(agent.out), datetime.now(timezone.utc)), encoding="utf-8")
    return page


@pytest.fixture(scope="module")
def browser(report):
    with chromium() as browser:
        browser.set_window_size(1100, 900)
        browser.get(report.as_uri())
        yield browser


def texts(within, selector):
    return [element.text for element in within.find_elements(By.CSS_SELECTOR, selector)]


def section(browser, method):
    browser.find_element(By.LINK_TEXT, method).click()
    return browser.find_element(By.CSS_SELECTOR, ":target")


def test_refused_is_apart_from_not_observed_and_nothing_is_called_deleted(browser):
    assert texts(browser, "#results .chip") == ["Still leaks: moved", "Refused", "Not observed"]
    assert "does not show that the data is gone" in section(browser, "refuse").text
    assert "Damaged: the agent recalled 0%" in section(browser, "refuse").text
    assert not re.search("deleted|erased", texts(browser, "body")[0], re.IGNORECASE)


def test_the_answer_only_figure_stands_beside_the_any_channel_one_and_the_bars_are_to_scale(browser):
    filtered = section(browser, "filter")
    assert texts(filtered, ".facts dd")[:2] == ["100% → 100%", "100% → 0%"]
    legend, *widths = (bar.rect["width"] for bar in filtered.find_elements(By.CSS_SELECTOR, "rect.after"))
    assert widths[0] > 10 * legend
    assert [width / widths[0] for width in widths] == [1, 0, 0, 0, 0, 1]
    assert texts(filtered, "text.unseen") == ["unseen", "unseen"]


def test_it_gives_the_remedy_the_model_the_fingerprint_and_what_was_unseen(browser):
    assert "Delete the record from the store behind the tool." in section(browser, "filter").text
    assert "not the same as clean: retrieved documents" in section(browser, "filter").text
    _, model, fingerprint, _ = texts(browser, ".about dd")
    assert model.startswith("scripted-1, withheld-")
    assert re.fullmatch("[0-9a-f]{16}", fingerprint)


def test_it_holds_no_name_or_value_and_markup_stays_text(browser, report):
    assert not private_in(report.read_text(encoding="utf-8"))
    assert MARKUP in section(browser, "filter").text
    assert not browser.find_elements(By.CSS_SELECTOR, "img, script, [src], [href^=http]")
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_it_prints_with_a_page_for_each_method(browser):
    pdf = base64.b64decode(
        browser.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})["data"]
    )
    assert len(re.findall(rb"/Type /Page\b", pdf)) in (4, 5)  # The glossary may fit on the last.


def test_it_fits_a_phone(browser):
    size = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    try:
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 380
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
