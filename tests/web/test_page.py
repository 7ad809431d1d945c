"""The page in Chromium. Screenshots go to build/screenshots."""

import math
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import insert

from rasura.protocol.waves import Policy
from rasura.store.rollouts import Entry, Rollouts
from rasura.store.schema import alerts
from tests.support.records import forge
from tests.support.site import CHECKOUT, junk, on_both_engines

HOSTILE = "<img src=/x onerror=alert(1)></script>&\"'#?%2F/.."
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH; `make dev` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser, web):
    """Fails the test if the page crashes, opens a dialog, breaks its policy or asks elsewhere."""
    wrongs = []
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: wrongs.append(error))
        page.on("dialog", lambda dialog: (wrongs.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda m: "Failed to load" in m.text or wrongs.append(m.text))
        page.on("request", lambda r: r.url.startswith(web.url) or wrongs.append(r.url))
        page.on("request", lambda r: web.token in r.url and wrongs.append(r.url))
        yield page
    assert wrongs == []


def sign_in(page, token):
    page.get_by_label("The token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def shoot(page, name):
    page.screenshot(path=CHECKOUT / "build" / "screenshots" / f"{name}.png", full_page=True)


@on_both_engines
def test_a_hostile_fleet_is_only_text(site, web, page, record, hear, tiny):
    site.blank("bench", tiny)
    site.release("<b>1</b>", tiny, junk(100))
    site.verifier.enroll(HOSTILE, "emu:bench", tiny)
    site.verifier.restore(HOSTILE, "<b>1</b>")
    for n in range(52):
        record(f"pump-{n:02}", {1: "warning", 2: "contraindicated"}.get(n, "affirming"))
    record("W" * 64, valid_for=-5)
    hear(HOSTILE, [f"count={n} level={math.sin(n / 9):.2f}".encode() for n in range(80)])
    evil = [b'{"__proto__":1e308,"<svg onload=alert(1)>":1}', b'{"__proto__":-1e308}', b"level=2"]
    evil += [b"\x1b[2J\xff", "\u202egnp".encode(), b"A" * 1024, b"<script>alert(1)</script>"]
    hear(HOSTILE, evil, "contraindicated", ago=915)
    with site.verifier.home.database.writing() as connection:
        alert = {"kind": "silence", "reason": "no reading for 900 s", "raised_at": 1.7e9}
        connection.execute(insert(alerts).values(device=HOSTILE, **alert))

    page.goto(web.url)
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    sign_in(page, web.token)
    rows = page.locator("#devices tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text("pump-02contraindicated")
    expect(page.get_by_text("Trust has run out for 1 device.")).to_be_visible()
    shoot(page, "fleet")
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(4)
    page.locator(".tile.warning").click()
    expect(rows).to_have_count(1)
    page.locator(".tile.warning[aria-current=true]").click()
    expect(rows).to_have_count(50)
    page.get_by_label("Search").fill("</SCRIPT>&")
    expect(rows).to_have_count(1)
    expect(page.get_by_label("Search")).to_be_focused()

    rows.get_by_role("link").click()
    expect(page.locator("main h1")).to_have_text(f"{HOSTILE} affirming")
    expect(page.locator("figcaption")).to_have_text(
        ["level", "count", "__proto__", "<svg onload=alert(1)>"]
    )
    expect(page.locator("path.untrusted")).to_have_count(4)
    page.locator("summary").click()
    for text in ("<script>alert(1)</script>", "no reading for", "pose-random, sha256", "0x1b5b"):
        expect(page.get_by_text(text)).to_be_visible()
    expect(page.get_by_text("installed release <b>1</b>")).to_be_visible()
    expect(page.locator("main img, main script, main b")).to_have_count(0)
    shoot(page, "device")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    assert page.locator("html").evaluate("node => node.scrollWidth") == 390
    shoot(page, "phone")

    page.set_viewport_size({"width": 1200, "height": 800})
    page.get_by_role("link", name="API").click()
    route = page.locator("section", has_text="GET /api/v1/devices")
    route.get_by_label("q", exact=True).fill("pump-0")
    route.get_by_role("button").click()
    expect(route.locator("pre")).to_contain_text('"total": 10')
    shoot(page, "api")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("main")).to_be_empty()


def test_verdicts_expire_on_a_page_left_open(web, page, record):
    record("brief", valid_for=600)
    record("lasting", valid_for=9000)
    record("infected", "contraindicated", valid_for=600)
    page.clock.install(time=0)  # the browser's own clock is decades out
    page.goto(web.url)
    sign_in(page, web.token)
    pills, counts = page.locator("#devices .pill"), page.locator(".tile strong")
    expect(pills).to_have_text(["contraindicated", "affirming", "affirming"])
    expect(counts).to_have_text(["1", "0", "0", "2"])
    web.stop()
    page.clock.fast_forward(700_000)
    expect(pills).to_have_text(["contraindicated", "none", "affirming"])
    expect(counts).to_have_text(["1", "0", "?", "?"])
    expect(page.get_by_role("alert")).to_contain_text("The verifier does not answer")
    shoot(page, "expired")


@pytest.fixture
def visit(web, page):
    def go(where=""):
        page.goto(web.url + where)
        if page.evaluate("!sessionStorage.token"):
            sign_in(page, web.token)

    page.clock.install()
    return go


def group(site, cli, names, name):
    rows = [f"{each},{name}" for each in names]
    (file := site.home / "groups.csv").write_text("\n".join(["name,group", *rows]))
    assert cli("fleet", "import", file).status == 0


@on_both_engines
def test_filters_combine_and_no_old_row_passes_for_a_result(
    site, cli, web, page, record, visit, tiny
):
    release = site.release("1.0", tiny, junk(9)).id
    for name in "Émetteur", "Zürich-1", "Zürich-2":
        record(name, running_id=release, release_id=release)
    record("lapsed", valid_for=-5)
    group(site, cli, ["Émetteur", "Zürich-2"], "north")
    names, box = page.locator("#devices td:first-child"), page.get_by_label("Search")
    visit("#group=north")
    expect(names).to_have_text(["Zürich-2", "Émetteur"])
    expect(page.locator(".chips#release a")).to_have_text(["1.0 3"])
    box.fill("ZÜRICH")
    expect(names).to_have_text(["Zürich-2"])
    page.get_by_role("link", name="group: north").click()
    expect(names).to_have_text(["Zürich-1", "Zürich-2"])
    box.fill("émetteur")
    expect(names).to_have_text(["Émetteur"])
    page.go_back()
    expect(box).to_be_focused()
    expect(box).to_have_value("ZÜRICH")

    visit("#verdict=expired")
    expect(names).to_have_count(4)
    page.locator("#devices").get_by_role("link", name="none").click()
    expect(page.locator("#devices tbody tr")).to_contain_text(["lapsednone"])
    web.stop()
    box.fill("Zürich")
    expect(page.get_by_text("This could not be fetched.")).to_be_visible()
    expect(names).to_have_count(0)
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"Last update: \d+ s ago"))


def test_a_device_says_what_to_do_and_plots_only_what_it_sent(
    site, page, record, hear, visit, tiny
):
    release = site.release("1.0", tiny, junk(9)).id
    record("gone", "contraindicated", quarantine="infected", stage="revoked")
    record("meter", running_id=release, release_id=release)
    site.verifier.revoke_release("1.0")
    visit("#device=gone")
    expect(page.locator(".command")).to_have_text("rasura device reinstate gone")
    expect(page.get_by_text("Only a restore")).to_have_count(0)

    lines = [b"n=%d lat=47.37688%d" % (12_345_650 + 50 * n, n % 10) for n in range(20)]
    hear("meter", lines[:8], ago=900)
    hear("meter", lines[8:12], "contraindicated", ago=800)
    hear("meter", [*lines[12:], b"temp=21,5 mass=1,234"], ago=700)
    visit("#device=meter")
    expect(page.locator(".command")).to_contain_text("rasura release add")
    expect(page.get_by_text(re.compile("Trust end"))).to_have_count(0)
    count, latitude, temperature = (page.locator("figure").nth(n) for n in range(3))
    expect(count.locator("text")).to_contain_text(["12345650", "12346125", "12346600"])
    expect(latitude.locator("text")).to_contain_text(["47.37688", "47.3768845", "47.376889"])
    expect(temperature.locator("text").first).to_have_text("21.5")
    expect(page.get_by_text("no plain number")).to_contain_text("mass")
    drawn = count.locator("polyline").evaluate_all("lines => lines.map(line => line.points.length)")
    assert (drawn, count.locator("path.untrusted").count()) == ([8, 8], 4)
    shoot(page, "plots")
    rows = page.locator("#readings tbody tr")
    for turn, shown in ("Older", "n=12346150"), ("Older", "n=12345650"), ("Newest", "temp="):
        page.locator("#readings").get_by_role("link", name=turn).click()
        expect(rows.first).to_contain_text(shown)


def test_the_reader_keeps_their_place(site, page, record, visit):
    def top():
        return page.evaluate("scrollY")

    home = site.verifier.home
    for n in range(110):
        record(f"pump-{n:03}", reason="a long reason " * 3)
    with home.database.writing() as connection:
        alert = {"device": "pump-000", "kind": "silence", "raised_at": 1.7e9}
        ended = [alert | {"reason": f"alert {n}", "device": f"pump-{n:03}"} for n in range(51)]
        connection.execute(insert(alerts), ended)
    page.set_viewport_size({"width": 720, "height": 600})
    visit()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("link", name="pump-050")).to_be_in_viewport()
    (far := page.get_by_role("link", name="pump-090")).scroll_into_view_if_needed()
    place = top()
    far.click()
    expect(page.locator("main h1")).to_be_in_viewport()
    page.go_back()
    expect(far).to_be_in_viewport()
    assert top() == place > 0

    far.focus()
    sideways = page.locator("#devices .scroll")
    assert sideways.evaluate("node => (node.scrollLeft = 40, node.scrollLeft)") == 40
    forge(home, "pump-051", reason="news")
    page.clock.fast_forward(6000)
    expect(page.get_by_text("news")).to_be_attached()
    expect(far).to_be_focused()
    assert (sideways.evaluate("node => node.scrollLeft"), top()) == (40, place)

    page.get_by_role("link", name="51 open alerts").click()
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#alerts td:last-child")).to_have_text(["alert 0"])


def test_a_phone_shows_the_verdict_the_reason_and_each_input(page, record, visit):
    record("a-pump-in-the-north", reason="runs release 1.0, by a long and winding reason")
    page.set_viewport_size({"width": 360, "height": 740})
    visit()
    row = page.locator("#devices tbody tr")
    for each in row.locator(".pill"), row.get_by_text("winding"):
        expect(each).to_be_in_viewport(ratio=1)
    assert row.bounding_box()["height"] < 110
    shoot(page, "phone-fleet")
    visit("docs")
    expect(page.get_by_label("nonce")).to_be_attached()
    edges = page.locator("main input").evaluate_all(
        "all => all.map(i => i.getBoundingClientRect().right)"
    )
    assert max(edges) <= 360 == page.locator("html").evaluate("node => node.scrollWidth")
    shoot(page, "phone-api")


def test_a_paused_rollout_says_why_and_how_to_go_on(site, page, record, visit):
    home = site.verifier.home
    entries = [Entry(record(f"d{n}").credentials.device_id, "tiny", 1 + bool(n)) for n in range(3)]
    rollouts = Rollouts(home.database, home.clock)
    rollouts.pause(rollouts.start("<b>2.0", "north", Policy(), entries).id)
    later = [Entry(record("other").credentials.device_id, "tiny", 1)]
    for _ in range(5):  # which must not crowd it out
        rollouts.cancel(rollouts.start("3.0", "south", Policy(), later).id)
    visit()
    expect(page.get_by_text("0 of 3 confirmed")).to_be_visible()
    expect(page.get_by_text("0 of 1 confirmed")).to_have_count(0)
    shoot(page, "rollouts")
    page.get_by_role("link", name="1: <b>2.0").click()
    expect(page.locator(".command")).to_have_text(
        [f"rasura rollout {verb} 1" for verb in ("resume", "cancel")]
    )
    expect(page.locator("tbody tr")).to_have_text(
        ["d0waitingwave 1", "d1waitingwave 2", "d2waitingwave 2"]
    )
    shoot(page, "rollout")
    page.get_by_role("link", name="Roll-outs").click()
    expect(page.locator("#rollouts .pill")).to_have_text(["cancelled"] * 5 + ["paused"])
