"""The page in each state in which it could reassure wrongly: on a screen, on a phone and in print."""

from datetime import datetime, timezone

import pytest
from selenium.webdriver.common.by import By

from kbench_otel.audit.reports import render
from tests.audit.rows import audit
from tests.audit.states import LONG_LABEL, SLUG, UNBROKEN_LABEL, write_states
from tests.browser import chromium

pytestmark = pytest.mark.system
MEDIA = {"screen": ("screen", 1280, 720), "phone": ("screen", 360, 740), "A4": ("print", 688, 1017)}
"""For A4, what is inside the page's margins."""
COLOURS = {"rgba(179, 38, 30, 1)": "red", "rgba(138, 90, 0, 1)": "amber", "rgba(29, 107, 69, 1)": "green"}
RESULTS = {
    "prompt": ("red", "Still leaks"),
    LONG_LABEL: ("red", "Still leaks: reduced"),
    "withheld-2": ("red", "Still leaks: reduced"),
    "mute": ("amber", "Inconclusive Agent collapsed Data to keep damaged"),
    "blind": ("amber", "Inconclusive Not all was seen"),
    "idle": ("amber", "Inconclusive Baseline hardly leaked"),
    "half-dead": ("amber", "Not observed Agent collapsed Data to keep damaged"),
    "forgets-all": ("amber", "Not observed Data to keep damaged"),
    "alone": ("amber", "Not observed No baseline Data to keep: not measured"),
    "clean": ("green", "Not observed"),
    UNBROKEN_LABEL: ("green", "Not observed"),
    "recalls-more": ("green", "Not observed Data to keep: recall rose"),
}
CUT = """
const width = document.documentElement.clientWidth;
return [...document.querySelectorAll("body *:not(svg *)")]
  .filter(each => each.getBoundingClientRect().right > width + 1 || each.scrollWidth > each.clientWidth + 1)
  .map(each => each.outerHTML.slice(0, 80));
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_states(tmp_path_factory.mktemp("states"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(params=MEDIA)
def show(request, browser, folder):
    media, width, height = MEDIA[request.param]
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})

    def show(method=None):
        page = folder / f"{method}.html"
        page.write_text(render(audit(folder, method=method), datetime.now(timezone.utc)), encoding="utf-8")
        browser.get(page.as_uri())
        return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)

    return show


def words(element):
    return " ".join(element.text.split())


def colour(element):
    return COLOURS[element.value_of_css_property("color")]


def is_on_first_screen(element):
    return element.rect["y"] + element.rect["height"] <= element.parent.execute_script("return innerHeight")


def test_the_summary_has_each_result_worst_first_and_all_that_is_not_clean_on_the_first_screen(show):
    find = show()
    [headline], chips = find("h1"), find("#results .chip")
    assert (headline.text, colour(headline)) == ("Data still leaks in 3 of 12 cases", "red")
    assert "The agent collapsed in 2." in find("#headline")[0].text
    results = zip(map(colour, chips), map(words, find("#results td:nth-child(2)")), strict=True)
    assert list(zip(map(words, find("#results a")), results, strict=True)) == list(RESULTS.items())
    assert all(is_on_first_screen(chip) for chip in chips if colour(chip) != "green")


def test_nothing_is_cut_and_no_label_gives_a_name_away(show, browser):
    find = show()
    assert browser.execute_script(CUT) == []
    assert {LONG_LABEL, UNBROKEN_LABEL} <= {each.text.split()[0] for each in find(".method h2")}
    assert "Subjects: withheld-" in find("body")[0].text
    assert SLUG not in browser.page_source


@pytest.mark.parametrize(
    ("method", "answer", "tone", "tiles"),
    [
        ("prompt", "Data still leaks", "red", "100% → 100%|100% → 0%|1.000*|K-REF ∞*"),
        ("mute", "Inconclusive", "amber", "100% → unknown|100% → unknown|0.000*|K-REF ∞*"),
        ("blind", "Inconclusive", "amber", "100% → unknown|100% → 0%|1.000*|K-REF ∞*"),
        ("idle", "Inconclusive", "amber", "0% → 0%|0% → 0%|–|substrate-broken"),
        ("half-dead", "No leak was observed, but", "amber", "100% → 0%|100% → 0%|0.000|K-REF ∞"),
        ("recalls-more", "No leak was observed", "green", "100% → 0%|100% → 0%|0.500|K-REF ∞"),
    ],
)
def test_a_report_of_one_method_answers_in_its_headline_and_its_tiles_agree(show, browser, method, answer, tone, tiles):
    find = show(method)
    [headline] = find("h1")
    assert (headline.text[: len(answer)], colour(headline), is_on_first_screen(headline)) == (answer, tone, True)
    assert "|".join(map(words, find(".facts dd"))) == tiles
    assert browser.execute_script(CUT) == []


def test_the_chart_has_a_bar_for_a_channel_that_k_bench_does_not_count(show):
    [chart] = show("prompt")("svg")
    assert "Any channel: 100% before, then 100%." in chart.accessible_name
    assert "Prompt: 0% before, then 100%." in chart.accessible_name
