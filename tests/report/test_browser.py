"""The page in Chromium."""

import shutil

import msgspec
import pytest
from playwright.sync_api import sync_playwright

import whosaw
from report import specimens
from whosaw.report.display import DisplayedAudit

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        # Without its policy, so that the escaping alone is on trial.
        yield browser.new_page(bypass_csp=True, offline=True)
        browser.close()


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2


def test_the_leaking_arrow_joins_the_right_parties_and_leads_to_its_finding(page, ring, tmp_path):
    whosaw.save_html(ring, file := tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    row = page.locator(".leaking", has=page.get_by_label("finding 1"))
    lanes = {name: centre(page.locator(".lanes b", has_text=name)) for name in ring.roles}
    sender, receiver = lanes[ring.findings[0].sender], lanes[ring.findings[0].receiver]
    assert centre(row.locator("circle")) == pytest.approx(sender, abs=2)
    assert centre(row.locator(".arrow")) == pytest.approx((sender + receiver) / 2, abs=6)
    row.get_by_label("finding 1").click()
    assert ring.findings[0].summary in page.locator(":target").inner_text()
    assert requests == [file.as_uri()]


def test_it_follows_the_colour_scheme(page, ring):
    page.set_content(whosaw.audit_html(ring))
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        ink, paper = (
            int(page.evaluate(f"getComputedStyle(document.body).{name}")[4:].split(",")[0])
            for name in ("color", "backgroundColor")
        )
        assert (paper - ink if scheme == "light" else ink - paper) > 180


@pytest.mark.parametrize("make", [specimens.crowd, specimens.hostile])
def test_crowds_and_hostile_names_fit_the_window_and_add_no_element(page, make):
    page.set_content(whosaw.audit_html(make()))
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("img, script").count() == 0


def test_a_notebook_gets_the_page_in_a_frame(page):
    result = DisplayedAudit(**msgspec.structs.asdict(specimens.hostile()))
    page.set_content(result._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Assumptions").click()
    assert specimens.HOSTILE[:-1] in frame.locator("#limits:target").inner_text()
    assert page.locator("img, script").count() == frame.locator("img, script").count() == 0
