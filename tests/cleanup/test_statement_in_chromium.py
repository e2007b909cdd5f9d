import base64
import re

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.print_page_options import PrintOptions

from tests.browser import chromium
from tests.cleanup.ledgers import printed, watch
from tests.monitor.kit import finding

pytestmark = pytest.mark.system
MARKUP = '"><img src=x onerror="document.title=1">'
PAPERS = {"A4": (21.0, 29.7), "Letter": (21.59, 27.94)}


def clean(path):
    watch(path, 0, 600, service="support-agent")
    watch(path, 30, 500, service="billing-assistant", by="receiver")


def with_gaps(path):
    watch(path, 0, 100, service="support-agent", stops=False)
    watch(path, 130, 133, service="support-agent", gaps=["no_content"])


def exposed(path):
    with_gaps(path)
    ledger = watch(path, 0, 133, service=MARKUP)
    for number, fields in enumerate([{}, {"channel": "tool_result"}, {"source": "retrieval"}, {"source": "user"}]):
        ledger.write_finding(finding(time="2026-09-21T15:00:00Z", trace_id=f"{number:032x}", **fields))


def never_watched(path):
    watch(path, 0, 5, "s-2")


def patchy(path):
    watch(path, 0, 3000, service="support-agent", gaps=["shed", "cut"])


def crowded(path):
    gaps = ["shed", "cut", "masked", "no_content", "no_output", "evicted", "unsampled"]
    for number in range(30):
        ledger = watch(path, 0, 40, service=f"customer-support-agent-{number}", gaps=gaps, stops=False)
        ledger.write_finding(finding(secret=f"s-1/field_{number}", time="2026-09-21T14:30:00Z"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def show(browser, folder, story):
    story(ledger := folder / "ledger.jsonl")
    (page := folder / "statement.html").write_text(printed("--subject", "s-1", "--format", "html", ledger)[1])
    browser.set_window_size(1100, 900)
    browser.get(page.as_uri())
    return browser.find_element(By.TAG_NAME, "body").text


def pdf(browser, paper):
    options = PrintOptions()
    options.page_width, options.page_height = PAPERS[paper]
    return base64.b64decode(browser.print_page(options))


@pytest.mark.parametrize(
    ("story", "verdict", "says", "pages"),
    [
        (clean, "Not observed", "speaks up to 2026-09-22 00:13:20", 1),
        (with_gaps, "Not observed, with gaps", "30 minutes No monitor or scan covered this time", 1),
        (exposed, "Exposed", "Not observed since 2026-09-21 15:00:00", 1),
        (never_watched, "Not watched", "this is not a clean result", 1),
        (patchy, "Not observed, with gaps", "The 3,000 gaps are summed by cause", 1),
        (crowded, "Exposed", "20 minutes Content was cut short (600 times)", 2),
    ],
)
def test_each_outcome_is_a_short_page_that_fetches_nothing(browser, tmp_path, story, verdict, says, pages):
    text = show(browser, tmp_path, story)
    assert browser.find_element(By.CSS_SELECTOR, "#verdict strong").text == verdict
    assert says in text
    assert not re.search("delet|eras", text, re.IGNORECASE)
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert max(len(re.findall(rb"/Type /Page\b", pdf(browser, paper))) for paper in PAPERS) in range(1, pages + 1)
    browser.set_window_size(500, 900)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_a_services_name_stays_text(browser, tmp_path):
    assert MARKUP in show(browser, tmp_path, exposed)
    assert not browser.find_elements(By.TAG_NAME, "img")
