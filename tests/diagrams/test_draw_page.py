"""The HTML report in a browser. What counts is what is seen: computed styles and boxes."""

import json
import shutil
from dataclasses import replace
from random import Random

import pytest
from click.testing import CliRunner
from places import EXAMPLES, VERDICTS
from playwright.sync_api import expect, sync_playwright

import stateward
from stateward.checker.traces import playground
from stateward.cli.main import main
from stateward.diagrams.draw import draw
from stateward.diagrams.page import write
from stateward.diagrams.scene import scene
from stateward.executor.play import Player
from stateward.spec.model.script import parse_script

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
LIT = {"light": "rgb(0, 100, 160)", "dark": "rgb(108, 188, 240)"}
FAULT = {"light": "rgb(184, 60, 0)", "dark": "rgb(255, 150, 99)"}
PAPER = {"light": "rgb(255, 255, 255)", "dark": "rgb(13, 17, 23)"}
SEAT_HOLD = EXAMPLES / "faulty" / "seat-hold.yaml"
NESTED = {
    "machine": "m",
    "initial": "live",
    "states": {
        "live": {
            "parallel": True,
            "states": {
                "pay": {
                    "states": {"due": {"on": {"settle": "settled"}}, "settled": {"final": True}}
                },
                "ship": {
                    "states": {"packed": {"on": {"post": "posted"}}, "posted": {"final": True}}
                },
            },
        }
    },
    "rules": {"paid first": {"never": "posted and due"}},
}
sizes = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
schemes = pytest.mark.parametrize("scheme", ["light", "dark"])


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


@pytest.fixture(scope="module")
def page_of():
    """Draws each source once, for all the screens."""
    pages = {}

    def drawn(source):
        if repr(source) not in pages:
            pages[repr(source)] = draw(source, "html")
        return pages[repr(source)]

    return drawn


@pytest.fixture
def visit(browser, page_of, tmp_path):
    """Opens a definition's page, which may request nothing, and log or throw nothing."""
    path, seen, pages = tmp_path / "report.html", set(), []

    def go(source, size=DESKTOP, scheme="light", address="", html=None):
        path.write_text(html or page_of(source), "utf-8")
        page = browser.new_page(viewport=size, color_scheme=scheme, has_touch=size is PHONE)
        page.on("request", lambda request: seen.add(request.url.partition("#")[0]))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, seen.add)
        page.goto(path.as_uri() + address)
        pages.append(page)
        return page

    yield go
    for page in pages:
        page.close()
    assert seen == {path.as_uri()}


def drawn_in(page, kind, colour):
    """The first words of each node, cluster or edge that has a thick line of that colour."""
    return page.evaluate(
        """([kind, colour]) => [...document.querySelectorAll(`#diagram .${kind}`)]
            .filter((part) => {
                const shape = part.querySelector("path, polygon, ellipse");
                const style = getComputedStyle(shape ?? part);
                return style.stroke === colour && parseFloat(style.strokeWidth) > 2;
            })
            .map((part) => part.textContent.trim().split("\\n")[0].trim()).sort()""",
        [kind, colour],
    )


def is_inside(box, room):
    return all(
        room[at] - 1 <= box[at] and box[at] + box[size] <= room[at] + room[size] + 1
        for at, size in (("x", "width"), ("y", "height"))
    )


def node(page, name):
    return page.locator("#diagram .node", has_text=name)


def choose(page, words):
    page.locator(".choices button", has_text=words).first.click()


@sizes
@schemes
def test_each_step_shows_its_states_its_arrow_its_time_and_the_bug(visit, size, scheme):
    page, seen = visit(SEAT_HOLD, size, scheme), []
    for _ in range(4):
        lit = [drawn_in(page, kind, LIT[scheme]) for kind in ("node", "edge")]
        seen.append((*lit, page.inner_text("#time"), page.inner_text("#flying")))
        page.click("#next", force=True)
    flying = "paid (provider → seat_hold)"
    assert seen == [
        (["held"], [], "0s", "nothing"),
        (["held"], [], "0s", flying),
        (["expired"], ["after 8m"], "8m", flying),
        ([], [], "8m", "nothing"),
    ]
    assert drawn_in(page, "node", FAULT[scheme]) == ["expired"]
    expect(page.locator("#step .bug")).to_have_css("background-color", FAULT[scheme])
    expect(page.locator("#step")).to_contain_text("refused")
    expect(page.locator("#title")).to_have_text("1. error[fact-dropped]")


@sizes
@schemes
def test_nested_and_parallel_states_are_all_lit(visit, size, scheme):
    page = visit(NESTED, size, scheme, "#finding=1&step=1")
    assert drawn_in(page, "node", LIT[scheme]) == ["due", "posted"]
    assert drawn_in(page, "cluster", LIT[scheme]) == ["live", "pay", "ship"]
    assert drawn_in(page, "edge", LIT[scheme]) == ["post"]


@sizes
@schemes
def test_each_instance_lights_its_state_and_no_message_is_cut_off(visit, size, scheme):
    page = visit(
        VERDICTS / "many" / "shipments-late-pickup.yaml", size, scheme, "#finding=1&step=2"
    )
    assert drawn_in(page, "node", LIT[scheme]) == ["cancelled", "waiting"]
    chips, player = page.locator("#flying .chip").all(), page.locator("#player").bounding_box()
    assert [chip.inner_text().split()[0] for chip in chips] == ["stop", "stop", "collected"]
    assert all(is_inside(chip.bounding_box(), player) for chip in chips)
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    summary = page.locator("#finding-1 > summary").bounding_box()
    assert all(is_inside(box, {"x": 0, "y": 0} | size) for box in (summary, player))


@sizes
def test_the_address_holds_the_finding_and_the_step(visit, size):
    page = visit(EXAMPLES / "faulty" / "workflow-step.yaml", size)
    page.click("#finding-2 > summary")
    expect(page.locator("#title")).to_contain_text("2. ")
    page.click("#next")
    assert page.url.endswith("#finding=2&step=1")
    page.reload()
    expect(page.locator("#position")).to_contain_text("Step 1 of")
    expect(page.locator("#finding-2 figure")).to_be_visible()
    expect(page.locator("#finding-1 figure")).to_be_hidden()


def test_the_arrow_keys_work_after_a_click_on_a_table(visit):
    page = visit(SEAT_HOLD)
    page.click(".matrix")
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#position")).to_have_text("Step 1 of 3")


@sizes
def test_the_view_follows_the_steps_when_zoomed(visit, size):
    page = visit(SEAT_HOLD, size)
    for _ in range(4):
        page.click("#in")
    room = page.locator("#diagram").bounding_box()
    assert not is_inside(node(page, "expired").bounding_box(), room)
    page.click("#next")
    page.click("#next")
    assert is_inside(node(page, "expired").bounding_box(), room)


def test_a_trackpad_pans_and_zooms_by_as_much_as_it_is_moved(visit):
    page = visit(EXAMPLES / "seat-hold.yaml")
    box = page.locator("#diagram .graph").bounding_box
    fitted = box()
    page.mouse.move(200, 200)
    page.dispatch_event("#diagram", "wheel", {"deltaY": -5, "ctrlKey": True})
    zoomed = box()
    assert zoomed["width"] == pytest.approx(fitted["width"] * 1.05, abs=2)
    page.dispatch_event("#diagram", "wheel", {"deltaX": 7})
    page.mouse.down()
    page.mouse.move(250, 200)
    page.mouse.up()
    assert box()["x"] == pytest.approx(zoomed["x"] - 7 + 50, abs=1)
    page.click("#fit")
    assert box() == fitted


def test_one_finger_scrolls_the_page_and_two_zoom_the_diagram(visit):
    page = visit(SEAT_HOLD, PHONE, address="#finding=1")
    touch, graph = page.context.new_cdp_session(page), page.locator("#diagram .graph")
    width, top = graph.bounding_box()["width"], page.evaluate("scrollY")

    def swipe(*fingers):
        for step in range(6):
            points = [
                {"x": x + right * step, "y": y + down * step} for x, y, right, down in fingers
            ]
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe((170, 300, -10, 0), (220, 300, 10, 0))
    assert graph.bounding_box()["width"] > 2 * width
    page.click("#fit")
    swipe((195, 300, 0, -20))
    assert page.evaluate("scrollY") > top + 50
    assert graph.bounding_box()["width"] == pytest.approx(width)


@pytest.mark.parametrize(
    ("given", "system", "seen"),
    [
        ([], "dark", "dark"),
        (["--theme", "light"], "dark", "light"),
        (["--theme", "dark"], "light", "dark"),
    ],
)
def test_a_theme_that_is_given_holds(visit, given, system, seen):
    html = CliRunner().invoke(main, ["draw", str(SEAT_HOLD), "--format", "html", *given]).stdout
    page = visit(None, scheme=system, html=html)
    expect(page.locator("body")).to_have_css("background-color", PAPER[seen])
    expect(page.locator("#diagram polygon").first).to_have_css("fill", PAPER[seen])


@sizes
@schemes
def test_the_sandbox_walks_into_the_bug_and_back(visit, size, scheme):
    page = visit(SEAT_HOLD, size, scheme, "#sandbox=1")
    for words in ("provider sends paid", "8m pass", "deliver"):
        choose(page, words)
    expect(page.locator("#step .bug")).to_have_text("1. error[fact-dropped]")
    assert drawn_in(page, "node", FAULT[scheme]) == ["expired"]
    page.reload()
    for _ in range(2):
        page.click("#back")
    choose(page, "deliver")
    assert drawn_in(page, "node", LIT[scheme]) == ["confirmed"]
    choose(page, "repeat")
    page.click(".copy")
    rows = map(json.loads, page.evaluate("getSelection().toString()").splitlines())
    assert [row["event"] for row in rows] == ["paid", "paid"]


@pytest.mark.parametrize(
    "path",
    [
        EXAMPLES / "seat-hold.yaml",
        EXAMPLES / "workflow-step.yaml",
        EXAMPLES / "lease.yaml",
        EXAMPLES / "checkout.yaml",
        VERDICTS / "senders" / "ordered-with-ties.yaml",
        VERDICTS / "time" / "token-short.yaml",
    ],
    ids=lambda path: path.stem,
)
def test_the_script_of_any_walk_brings_the_executor_to_the_same_states(visit, path):
    page, rng, spec, lengths = (
        visit(path, address="#sandbox=1"),
        Random(1),
        stateward.load(path),
        [],
    )
    for _ in range(12):
        script, states = page.evaluate(
            """(picks) => {
                document.querySelector(".again").click();
                for (const pick of picks) {
                    const buttons = document.querySelectorAll(".choices button");
                    buttons[pick % buttons.length]?.click();
                }
                const isDue = sandbox.choices.some((c) => c.kind === "deadline" && !c.wait);
                const chips = [...document.querySelectorAll("#states .chip")];
                return [document.querySelector(".script").textContent,
                        isDue ? [] : chips.map((chip) => chip.textContent)];
            }""",
            [rng.randrange(1000) for _ in range(rng.randint(2, 7))],
        )
        player, parsed = Player(spec), parse_script(script)
        replies = [player.begin(parsed), *map(player.play, parsed.lines)]
        if states:
            places = (chip.partition(" (")[0].split(": ") for chip in states)
            shown = [f"{machine}.{state}" if spec.is_system else state for machine, state in places]
            assert sorted(player.look().state()) == sorted(shown), script
            lengths.append(len(replies))
    assert len(lengths) > 5


def test_the_sandbox_says_where_its_graph_was_cut_short(visit, monkeypatch):
    monkeypatch.setattr(playground, "MOST_SPOTS", 2)
    page = visit(None, html=draw(EXAMPLES / "order.yaml", "html"))
    expect(page.locator(".choices")).not_to_contain_text("cut short")
    choose(page, "accept")
    expect(page.locator(".choices .note")).to_contain_text("was cut short here")


@sizes
@schemes
def test_the_table_flags_a_forbidden_move_and_keeps_its_row_names(visit, size, scheme):
    names = [f"a_long_state_name_{n}" for n in range(8)]
    states = {a: {"on": {"next": b}} for a, b in zip(names, [*names[1:], "end"], strict=True)}
    states[names[0]]["on"]["retry"] = names[0]
    definition = {"machine": "m", "initial": names[0], "states": states | {"end": {"final": True}}}
    page = visit(definition | {"illegal": [names[:2], [names[0], "end"]]}, size, scheme)
    cells = page.locator(".matrix tr").nth(1).locator("td")
    assert [cells.nth(n).inner_text() for n in (0, 1, 2, 8)] == ["retry", "! next", "", "never"]
    expect(cells.nth(1)).to_have_css("color", FAULT[scheme])
    expect(page.locator("#report")).to_contain_text("7 legal, 64 with no move, 1 with a forbidden")
    name = page.locator(".matrix tr").nth(1).locator("th")
    left = name.bounding_box()["x"]
    assert page.evaluate(
        "(m => (m.scrollLeft = 300, m.scrollLeft))(document.querySelector('.matrix'))"
    )
    assert name.bounding_box()["x"] == left


@sizes
def test_the_page_explains_its_marks_its_finding_and_its_count(visit, size):
    page = visit(SEAT_HOLD, size)
    expect(page.locator(".verdict")).to_contain_text("15 states explored")
    expect(page.locator(".verdict")).to_contain_text("the picture has 4 states")
    expect(page.locator("#finding-1 > summary code")).to_have_text("paid")
    assert "`" not in page.inner_text("#report")
    for summary, words in (
        ("How to read", "a final state"),
        ("What this means", "stateward explain"),
    ):
        expect(page.get_by_text(words)).to_be_hidden()
        page.get_by_text(summary).click()
        expect(page.get_by_text(words)).to_be_visible()


def test_a_finding_marks_its_own_definition_and_no_other_of_that_name(visit):
    page = visit([SEAT_HOLD, EXAMPLES / "seat-hold.yaml"])
    marked = [text for text in node(page, "expired").all_text_contents() if "fact-dropped" in text]
    assert (node(page, "expired").count(), len(marked)) == (2, 1)


def test_hostile_names_stay_text(visit, tmp_path):
    held, paid = "</script><script>alert(1)</script>", "\"'><img/src=x/onerror=alert(2)>支払"
    page = visit(late_payment(tmp_path, held, paid))
    page.click("#next")
    expect(page.locator("#diagram .active")).to_contain_text(held)
    expect(page.locator("#flying")).to_contain_text(paid)
    expect(page.locator("figure").first).to_contain_text(paid)
    page.click("#sandbox-1 > summary")
    choose(page, paid)
    expect(page.locator("#states")).to_contain_text(held)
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
    page = write(scene([spec], found=[(spec, f) for f in report.findings]), [(spec, report)])
    assert (page.count(" data-trace="), page.count("<figure>")) == (100, 20)
