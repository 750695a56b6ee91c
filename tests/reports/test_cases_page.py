"""cases.html, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from redproof.reports.cases.html import to_html
from redproof.reports.cases.results import (
    Case,
    Finding,
    Moment,
    MomentKind,
    Report,
    TargetResult,
    Verdict,
)

pytestmark = pytest.mark.thorough  # the browser takes seconds to start


def case(promise, verdict, name="test_it", area="Tasks", **fields):
    return Case(f"tasks/test_a.py::{name}", area, promise, verdict, 0.1, "redproof cases", **fields)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@pytest.fixture
def report(markup):
    moment = Moment(0.5, "t1", MomentKind.FAULT, markup)
    finding = Finding([markup], "no file", markup, [moment], None)
    first = [
        case(markup, Verdict.KEPT, area=markup),
        case(markup, Verdict.BROKEN, f"test_b[{markup}]", markup, finding=finding),
        *(case(verdict.name, verdict) for verdict in Verdict),
    ]
    second = TargetResult(markup, "", [case("KEPT", Verdict.KEPT)], incomplete=markup)
    return Report(1, [TargetResult("one", "1.2", first), second])


def test_the_matrix_has_a_sign_and_a_word_for_each_verdict(visit, report, markup):
    page = visit(to_html(report))
    assert [texts(row, "th, td") for row in page.locator("tr").all()] == [
        ["Promise", "one 1.2", markup],
        [markup],
        [markup, "✗ broken 1/2", "not run"],
        ["Tasks"],
        ["KEPT", "✓ kept", "✓ kept"],
        ["BROKEN", "✗ broken", "not run"],
        ["NOT_SUPPORTED", "∅ not supported", "not run"],
        ["KNOWN_FAULT", "▲ known fault", "not run"],
        ["BY_DESIGN", "~ by design", "not run"],
        ["NOW_KEPT", "↑ known but now kept", "not run"],
        ["NO_VERDICT", "! no verdict", "not run"],
    ]
    assert texts(page, "h1") == ["✗ The cases fail"]
    assert texts(page, "#causes li") == [
        "one 1.2: 2 broken, 1 known but now kept, 1 no verdict",
        f"{markup}: the run is incomplete: {markup}",
    ]
    assert page.locator("img").count() == 0


def test_the_keyboard_leads_from_a_cell_to_its_finding_and_back(visit, report, markup):
    page = visit(to_html(report))
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("details[open] summary")).to_contain_text(f"test_b[{markup}]")
    expect(page.locator("details[open] pre")).to_contain_text(f"happened {markup}")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("link", name="broken 1/2")).to_be_focused()


def test_kept_cases_appear_when_their_cell_is_chosen(visit, report):
    page = visit(to_html(report))
    heading = page.get_by_role("heading", name="one 1.2: KEPT")
    expect(heading).to_be_hidden()
    page.get_by_role("link", name="kept", exact=True).first.click()
    expect(heading).to_be_in_viewport()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_it_can_be_read_in_any_window(visit, report, worst_contrast, scheme, width):
    page = visit(to_html(report), color_scheme=scheme, viewport={"width": width, "height": 700})
    page.locator("summary").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert worst_contrast(page) >= 4.5


@pytest.mark.parametrize(
    ("verdict", "said"),
    [(Verdict.KNOWN_FAULT, b"The cases pass"), (Verdict.NOT_SUPPORTED, b"nothing was proved")],
)
def test_the_top_agrees_with_the_exit_code(verdict, said):
    assert said in to_html(Report(1, [TargetResult("one", "", [case("A", verdict)])]))
