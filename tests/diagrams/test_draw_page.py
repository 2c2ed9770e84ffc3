import json
import shutil
from dataclasses import replace

import pytest
from places import EXAMPLES
from playwright.sync_api import expect, sync_playwright

import stateward
from stateward.diagrams.draw import draw
from stateward.diagrams.page import write
from stateward.diagrams.scene import scene

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


def late_payment(folder, held="held", paid="paid"):
    path = folder / "hold.json"
    states = {held: {"on": {paid: "sold"}, "after": {"8m": "expired"}}}
    states |= {"sold": {"final": True}, "expired": {"final": True}}
    definition = {"machine": "hold", "initial": held, "states": states}
    definition["actors"] = {"provider": {"delivery": ["late"]}}
    definition["events"] = {paid: {"by": "provider", "fact": True}}
    path.write_text(json.dumps(definition))
    return path


@pytest.fixture(scope="module")
def browser(require):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    require(program, "needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a definition's page, which may request nothing, and log or throw nothing."""
    page, path, seen = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: seen.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, seen.append)

    def go(source):
        path.write_text(draw(source, "html"), "utf-8")
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert seen == [path.as_uri()]


def test_buttons_and_keys_step_through_a_trace(visit, tmp_path):
    page = visit(late_payment(tmp_path))
    active, flying = page.locator("#diagram .active"), page.locator("#flying")
    expect(active).to_contain_text("held")
    expect(flying).to_have_text("nothing")
    page.click("#next")
    expect(flying).to_have_text("paid (provider → hold)")
    page.keyboard.press("ArrowRight")
    expect(active).to_contain_text("expired")
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_have_text("Step 3 of 3")
    expect(flying).to_have_text("nothing")
    expect(page.locator("figure .now").last).to_be_visible()
    page.click("#back")
    page.keyboard.press("ArrowLeft")
    expect(active).to_contain_text("held")


def test_zoom_pan_and_dark(visit):
    page = visit(EXAMPLES / "seat-hold.yaml")
    box = page.locator("#diagram .graph").bounding_box
    fitted = box()
    page.click("#in")
    zoomed = box()
    assert zoomed["width"] == pytest.approx(fitted["width"] * 1.3, abs=2)
    page.mouse.move(200, 200)
    page.mouse.down()
    page.mouse.move(250, 200)
    page.mouse.up()
    assert box()["x"] == pytest.approx(zoomed["x"] + 50, abs=1)
    page.click("#fit")
    assert box() == fitted
    page.emulate_media(color_scheme="dark")
    expect(page.locator("#diagram polygon").first).to_have_css("fill", "rgb(13, 17, 23)")


def test_hostile_names_stay_text(visit, tmp_path):
    held, paid = "</script><script>alert(1)</script>", "\"'><img/src=x/onerror=alert(2)>支払"
    page = visit(late_payment(tmp_path, held, paid))
    page.click("#next")
    expect(page.locator("#diagram .active")).to_contain_text(held)
    expect(page.locator("#flying")).to_contain_text(paid)
    expect(page.locator("figure").first).to_contain_text(paid)
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_the_page_is_the_same_from_any_folder(tmp_path):
    (tmp_path / "other").mkdir()
    assert draw(late_payment(tmp_path), "html") == draw(late_payment(tmp_path / "other"), "html")


def test_an_incomplete_check_is_no_pass():
    spec = stateward.load(EXAMPLES / "seat-hold.yaml")
    report = replace(stateward.check(spec), complete=False, stopped="out of time")
    page = write(scene([spec]), [(spec, report)])
    assert "<b>incomplete</b>" in page and "out of time" in page and "<b>ok</b>" not in page


def test_many_findings_get_a_bounded_number_of_pictures(tmp_path):
    spec = stateward.load(late_payment(tmp_path))
    report = stateward.check(spec)
    report = replace(report, findings=report.findings[:1] * 100)
    page = write(scene([spec], findings=report.findings), [(spec, report)])
    assert (page.count(" data-trace="), page.count("<figure>")) == (100, 20)
