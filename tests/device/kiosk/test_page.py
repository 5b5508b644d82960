import json
import shutil
from typing import get_args

import msgspec
import pytest
from playwright.sync_api import expect, sync_playwright
from support.images import render_empty_frame, render_eye_frame, write_frames
from support.process import require_or_skip

from irisedge.acquisition.messages import load_messages
from irisedge.config.kiosk import KioskConfig, Language
from irisedge.core.capture import Instruction
from irisedge.core.geometry import Circle
from irisedge.server import worker

expect.set_options(timeout=60_000)

DISTANT_IRIS = Circle(320, 240, 60)
VIEWPORTS = [(800, 480), (480, 800), (1024, 768), (1920, 1080), (1080, 1920)]
GERMAN_TRANSLATION = {
    "language": "de",
    "instructions": {"glare": "Brillenglasspiegelungen: Sehhilfe abnehmen oder Kopfneigung verändern"},
    "screens": {
        "below_threshold": ["Aufnahmequalitätsanforderungen nicht erfüllt", "Augen weit öffnen und stillhalten."],
        "camera_down": ["Kamerafunktionsstörung", "Bitte wenden Sie sich an das Registrierungsaufsichtspersonal."],
    },
    "eyes": {"left": "Linkes Auge", "right": "Rechtes Auge"},
    "progress": {"waiting": "Aufnahmebereitschaft", "working": "fast abgeschlossen"},
    "buttons": {"retry": "Aufnahmewiederholung starten"},
}

# Renders each state, and returns what is outside the viewport or its own panel, too small, or split within a word.
FIND_LAYOUT_FAULTS = """async ([states, messages]) => {
  const { applyLanguage, renderScreen } = await import("/page/screen.js");
  applyLanguage(messages);
  const faults = [];
  for (const state of states) {
    renderScreen(state, messages);
    const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    let textCount = 0;
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
      textCount++;
      const panel = node.parentElement.closest("li, section").getBoundingClientRect();
      const range = new Range();
      range.selectNode(node);
      const box = (node.parentElement.closest("button") ?? range).getBoundingClientRect();
      const isInside = box.left >= Math.max(panel.left - 1, 0) && box.right <= Math.min(panel.right + 1, innerWidth)
        && box.top >= Math.max(panel.top - 8, 0) && box.bottom <= Math.min(panel.bottom + 8, innerHeight);
      if (!isInside) faults.push(`${state.screen}: outside: ${node.data}`);
      if (parseFloat(getComputedStyle(node.parentElement).fontSize) < 12) faults.push(`too small: ${node.data}`);
      for (const word of node.data.matchAll(/\\p{sc=Latin}+/gu)) {
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        if (range.getClientRects().length > 1) faults.push(`split: ${word[0]}`);
      }
    }
    if (!textCount) faults.push(`${state.screen}: blank`);
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    require_or_skip(executable_path, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 800, "height": 480})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(autouse=True)
def hold_result_screens(monkeypatch):
    """A busy machine must not miss a result screen."""
    monkeypatch.setattr(worker, "RESULT_DISPLAY_SECONDS", 600)


def list_screen_states():
    """Return each screen with the most that it can show."""
    best = {"left": {"score": 30, "acceptable": False}, "right": {"score": 90, "acceptable": True}}
    states = [{"screen": screen, "can_start": True} for screen in load_messages().screens]
    states.append({"screen": "resting", "wait_seconds": 600})
    for instruction in get_args(Instruction):
        for scores in ({}, best):
            progress = {"instruction": instruction, "best": scores}
            states.append({"screen": "capturing", "requested_sides": ["left", "right"], "progress": progress})
        states.append({"screen": "below_threshold", "remedy": instruction, "can_start": True})
        states.append({"screen": "partial", "remedy": instruction, "can_start": True})
        states.append({"screen": "partial", "remedy": instruction, "awaits_caller": True})
    return states


def test_text_of_every_screen_fits_in_each_language_and_orientation(start_in_process, page, tmp_path):
    (tmp_path / "de.json").write_text(json.dumps(GERMAN_TRANSLATION))
    configs = [KioskConfig(language=language) for language in get_args(Language)]
    configs.append(KioskConfig(words=str(tmp_path / "de.json")))
    page.goto(start_in_process().screen_url)
    states = list_screen_states()
    for width, height in VIEWPORTS:
        page.set_viewport_size({"width": width, "height": height})
        for messages in map(load_messages, configs):
            faults = page.evaluate(FIND_LAYOUT_FAULTS, [states, msgspec.to_builtins(messages)])
            assert faults == [], f"{messages.language} at {width}x{height}"


def test_page_in_arabic_is_right_to_left_but_keeps_left_eye_on_left(start_in_process, configure_fake_camera, page):
    configure_fake_camera(render_empty_frame())
    server = start_in_process('language = "ar"').wait_until_healthy()
    page.goto(server.screen_url)
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    server.start_capture(eyes="both", timeout=120)
    expect(page.locator("#eyes strong")).to_have_text(["العين اليسرى", "العين اليمنى"])
    left_x, right_x = page.evaluate("[...document.querySelectorAll('#eyes li')].map((item) => item.offsetLeft)")
    assert left_x < right_x


def test_page_runs_capture_then_returns_to_welcome(start_in_process, store_settings, page, monkeypatch):
    server = start_in_process(store_settings)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(server.screen_url)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("h1")).to_have_text("All done")
    expect(page.locator("#preview")).to_be_hidden()
    monkeypatch.setattr(worker, "RESULT_DISPLAY_SECONDS", 0)
    expect(page.locator("h1")).to_have_text("Welcome")
    assert "#" not in page.url
    assert {server.address.netloc in url for url in urls} == {True}


def test_page_guides_subject_and_cancels(start_in_process, configure_fake_camera, store_settings, page):
    configure_fake_camera(render_eye_frame(iris=DISTANT_IRIS))
    server = start_in_process(f"{store_settings}[capture]\ntimeout_seconds = 120")
    page.goto(server.screen_url)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#instruction")).to_have_text("Come closer")
    expect(page.locator("#preview")).to_be_visible()
    expect(page.locator("#eyes li")).to_contain_text("almost")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_have_text("Cancelled")
    assert server.worker.store.list_records() == []


def test_page_shows_remedy_and_offers_retry_only_for_own_capture(start_in_process, store_settings, page, tmp_path):
    (tmp_path / "de.json").write_text(json.dumps({"language": "de", "buttons": {"retry": "<b>Nochmal"}}))
    source = write_frames(tmp_path / "frames", [render_eye_frame(iris=DISTANT_IRIS)] * 2)
    server = start_in_process(f'words = "{tmp_path}/de.json"\n{store_settings}', source)
    page.goto(server.screen_url)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("h1")).to_have_text("Not clear enough")
    expect(page.locator("#instruction")).to_have_text("Come closer")
    expect(page.get_by_role("button", name="<b>Nochmal")).to_be_visible()
    server.start_capture()
    expect(page.locator("#next-step")).to_have_text("The attendant will start your capture.")
    expect(page.get_by_role("button")).to_have_count(0)


def test_page_after_refused_start_shows_success_of_retry(start_in_process, store_settings, page):
    server = start_in_process(store_settings)
    page.route("**/api/screen/start", lambda route: route.fulfill(status=507), times=1)
    page.goto(server.screen_url)
    for _ in range(2):
        page.get_by_role("button", name="Start").click()
    expect(page.locator("h1")).to_have_text("All done")


def test_page_counts_down_while_illuminator_rests(start_in_process, illuminator_settings, page, tmp_path):
    (tmp_path / "lamp.json").write_text("a damaged ledger counts as a spent budget")
    page.goto(start_in_process(illuminator_settings).screen_url)
    expect(page.get_by_role("timer")).to_contain_text(":")


def test_page_recovers_from_failed_text_request_and_follows_restart_in_new_language(start_in_process, page):
    server = start_in_process()
    page.route("**/words.json", lambda route: route.abort())
    page.goto(server.screen_url)
    expect(page.locator("h1")).to_have_text("This kiosk is not responding")
    page.unroute("**/words.json")
    expect(page.locator("h1")).to_have_text("Welcome")
    server.stop()
    expect(page.locator("h1")).to_have_text("This kiosk is not responding")
    start_in_process('language = "fr"', port=server.address.port)
    expect(page.locator("h1")).to_have_text("Bienvenue")


def test_page_reports_missing_token_and_camera_fault(start_in_process, configure_fake_camera, page):
    configure_fake_camera(fault="busy")
    server = start_in_process()
    page.goto(f"http://{server.address.netloc}/")
    expect(page.locator("h1")).to_have_text("This screen is not set up")
    page.goto(server.screen_url)
    expect(page.locator("h1")).to_have_text("The camera is not working")
    page.goto(server.console_url)
    expect(page.locator("#faults")).to_contain_text("Camera fault")


def test_console_rejects_wrong_token_then_lists_captures_and_survives_reload(start_in_process, page):
    server = start_in_process().wait_until_healthy()
    server.wait_until_finished(server.start_capture(reference="subject-17"))
    page.goto(f"http://{server.address.netloc}/operator#wrong")
    expect(page.get_by_text("This token is wrong")).to_be_visible()
    page.locator("#token").fill(server.tokens["display"])
    page.get_by_role("button", name="Open the console").click()
    expect(page.locator("#status")).to_have_text("Ready")
    page.reload()
    expect(page.locator("#totals")).to_contain_text("100 %")
    page.locator("summary", has_text="Captured").click()
    server.wait_until_finished(server.start_capture())
    expect(page.locator("summary")).to_have_count(2)
    expect(page.get_by_role("row", name="Sharpness")).to_contain_text("≥")
    assert "subject-17" not in page.content()
