"""The pages in headless Chromium. A request or a message in the console fails any test."""

from dataclasses import replace

import pyarrow as pa
import pytest

from merlin_cli import main
from merlin_schema.profiling import profile
from merlin_schema.report import Bin, Distance, Example, Finding, Location, Report

pytestmark = pytest.mark.browser

MARKUP = """</script>"'><img src=x onerror=alert(1)><u>&amp;é"""
BINS = tuple(Bin(f"{i} to {i + 1}", 0.05, i / 190) for i in range(20))
DRIFT = Report(
    errors=(Finding("drift.jensen_shannon", "Price", "`Price` moved", "look", breaks=("model",)),),
    warnings=(Finding("drift.l_infinity", "country", "moved", examples=(Example("a", 1, "b"),)),),
    unchecked=(Finding("file.unreadable", "", "cannot read", location=Location("s", 1)),),
    waived=(Finding("drift.l_infinity", "city", "moved"),),
    distances=(
        Distance("drift.jensen_shannon", "Price", 0.3, 0.1, BINS),
        Distance("drift.l_infinity", "country", 0.3, 0.1, BINS),
        Distance("drift.jensen_shannon", "unit_price", 0.01, 0.1, BINS),
    ),
)
# The least contrast between any text and what lies behind it, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, i) => sum + part * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => getComputedStyle(node).backgroundColor === "rgba(0, 0, 0, 0)"
    ? behind(node.parentElement) : getComputedStyle(node).backgroundColor;
  return Math.min(...[...document.querySelectorAll("header *, main *")].map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    from scripts.screenshot import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    pages, noise = [], []

    def visit(html, **options):
        path = tmp_path / f"{len(pages)}.html"
        path.write_text(html, "ascii")
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(20_000)
        page.on("request", lambda request: request.url != path.as_uri() and noise.append(request))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(what))
        page.goto(path.as_uri())
        return page

    visit.noise = noise
    yield visit
    for page in pages:
        page.close()
    assert noise == []


def names(page):
    return page.locator("article:visible h3").all_text_contents()


def background(page):
    return page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")


def test_markup_in_a_check_stays_text(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quoted, file = MARKUP.replace('"', '\\"'), "<u>a&amp;.jsonl"
    schema = f'column {{ name: "{quoted}" dtype: "string" allowed_values {{ strings: "<u>" }} }}'
    (tmp_path / "<u>.pbtxt").write_text(schema.replace(" dtype", "\ndtype"), "utf-8")
    (tmp_path / file).write_text(f'{{"{quoted}": "{quoted}"}}\n', "utf-8")
    assert main(["validate", "<u>.pbtxt", "--data", file, "--format=html", "--output=out"]) == 1
    page = visit((tmp_path / "out").read_text())
    assert names(page) == [MARKUP]
    assert MARKUP[:30] in page.text_content(".examples code")
    assert page.text_content(".examples .place").startswith(file)
    assert 'strings: "<u>"' in page.text_content("pre")
    assert page.locator("u, img").count() == 0


def test_markup_in_charts_stays_text(visit):
    bins = (Bin(MARKUP, 0.5, 0.1), Bin("\ud800\u202e\0", 0.5, 0.9))
    drift = Report(distances=tuple(replace(d, column=MARKUP, bins=bins) for d in DRIFT.distances))
    values = profile(pa.table({MARKUP: [MARKUP, "\u202e\0"]}))
    for page in map(visit, (drift.to_html(), values.to_html())):
        page.fill("input", MARKUP)
        assert names(page) == [MARKUP]
        labels = page.locator(".value").all_text_contents()
        assert MARKUP in labels
        assert any(label.endswith(r"\u202e\x00") for label in labels)
        assert page.locator("u, img").count() == 0


def test_the_policy_runs_no_other_script(visit):
    page = visit(DRIFT.to_html().replace("<main>", "<script>window.ran = true</script><main>"))
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in visit.noise.pop().text


def test_the_filter_finds_names_rules_and_severities(visit):
    page = visit(DRIFT.to_html())
    for text, expected in {
        "PRICE": ["Price", "unit_price"],
        "price error": ["Price"],
        "l_infinity": ["country", "city"],
        "breaks model": ["Price"],
        "absent": [],
    }.items():
        page.fill("input", text)
        assert names(page) == expected
        assert page.text_content("output") == f"{len(expected)} of 5 shown"
    assert page.locator("h2:visible").count() == 0
    page.fill("input", "")
    assert len(names(page)) == 5


def test_both_themes_are_readable_and_the_button_switches_them(visit):
    light, dark = (visit(DRIFT.to_html(), color_scheme=scheme) for scheme in ("light", "dark"))
    assert background(light) == "rgb(246, 247, 249)"
    assert background(dark) == "rgb(15, 18, 24)"
    assert min(page.evaluate(LEAST_CONTRAST) for page in (light, dark)) >= 4.5
    light.click("#theme")
    assert background(light) == background(dark)


def test_the_keyboard_reaches_everything(visit):
    page = visit(DRIFT.to_html())
    for key in ("Tab", "Tab", *"unit", "Tab", "Enter"):
        page.keyboard.press(key)
    assert names(page) == ["unit_price"]
    assert page.locator("table:visible tr").count() == 1 + len(BINS)


def test_without_scripts_only_the_controls_are_gone(visit):
    page = visit(DRIFT.to_html(), java_script_enabled=False, color_scheme="dark")
    assert names(page) == ["Whole table", "Price", "country", "city", "unit_price"]
    assert page.locator("input:visible, button:visible").count() == 0
    assert background(page) == "rgb(15, 18, 24)"


def test_nothing_overflows_a_narrow_screen(visit):
    long = "x" * 300
    report = Report(
        errors=(Finding("value.max", long, long, long, 1, (Example(long, 0, long),)),),
        distances=tuple(replace(d, column=long, bins=(Bin(long, 1, 1),)) for d in DRIFT.distances),
    )
    page = visit(report.to_html(), viewport={"width": 320, "height": 4000})
    page.click("summary")
    overflowing = "nodes => nodes.filter((node) => node.scrollWidth > node.clientWidth).length"
    assert page.locator("html, article").evaluate_all(overflowing) == 0


def test_a_thousand_columns(visit):
    distances = tuple(replace(DRIFT.distances[i % 2], column=f"c{i:03}") for i in range(1000))
    html = Report(distances=distances).to_html()
    assert len(html) < 3_000_000
    page = visit(html)
    page.fill("input", "c999")
    assert page.text_content("output") == "1 of 1,000 shown"
    assert page.locator("article:not([hidden]) .bars").bounding_box()["y"] < 500


def nightly_page(column, rule="value.max"):
    from merlin_schema.history.measurements import Measured
    from merlin_schema.render.history_page import history_page
    from tests.schema.history.simulation import history_of

    keys = Measured("rows"), Measured("failing_rows", column, rule), Measured("max", "calm")
    nights = [dict(zip(keys, (9000, 500 * (day == 19), day), strict=True)) for day in range(20)]
    del nights[9][keys[2]]
    history = history_of(nights)
    runs = [replace(run, data=column, schema_name=column) for run in history.runs]
    return history_page(replace(history, name=column, runs=runs))


def test_a_history_marks_what_stands_out_and_keeps_text_as_text(visit):
    page = visit(nightly_page(MARKUP, MARKUP))
    assert page.text_content("h1") == "The latest run stands out"
    assert names(page) == [MARKUP, "Whole table", "calm"]
    assert MARKUP in page.text_content("path.outlier title")
    assert page.locator("u, img").count() == 0
    assert page.locator("path.line").last.get_attribute("d").count("M") == 2  # A run lacks it.
    page.fill("input", "stands out")
    assert names(page) == [MARKUP]
    page.click("summary")
    assert page.locator("tr.marked td").all_text_contents()[1] == "! 500"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_history_is_readable_on_a_narrow_screen(visit, scheme):
    html = nightly_page("x" * 300, "custom." + "y" * 60)
    page = visit(html, color_scheme=scheme, viewport={"width": 320, "height": 4000})
    page.click("summary")
    overflowing = "nodes => nodes.filter((node) => node.scrollWidth > node.clientWidth).length"
    assert page.locator("html, article").evaluate_all(overflowing) == 0
    assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_frames_share_nothing_with_their_notebook(visit):
    marked = replace(DRIFT, errors=(Finding("value.max", MARKUP),))
    page = visit(f"<!DOCTYPE html><h1>Notes</h1>{marked._repr_html_()}{DRIFT._repr_html_()}")
    first, second = (page.locator("iframe").nth(index).content_frame for index in (0, 1))
    first.locator("input").fill("onerror")
    assert names(first) == [MARKUP]
    assert len(names(second)) == 5
    assert background(page) == "rgba(0, 0, 0, 0)"
    assert page.evaluate("typeof applyFilter") == "undefined"
    assert first.locator("body").evaluate("() => origin") == "null"
