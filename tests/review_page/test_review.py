import http.client
import json
import shutil
from urllib.parse import urlsplit

import pytest

from edge_reid import Gallery, identify, review
from edge_reid.gallery import sightings
from tests.helpers import LEFT, RIGHT, detections, save, scene, shot

MARKUP = "<img src=x onerror=document.title='run'>"


@pytest.fixture
def server(gallery, tmp_path):
    """Two shots of one stranger and one of another wait for review. A known animal does not."""
    for name, number, seed in (("a", 31, 0), ("b", 31, 1), ("c", 32, 0), ("d", 0, 0)):
        save(tmp_path / f"card/{name}.jpg", shot(number, seed))
    identify(gallery, tmp_path / "card", log=True)
    with review(gallery) as running:
        yield running


def ask(server, route, body=None, secret=True, **headers):
    address = urlsplit(server.url)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("GET" if body is None else "POST", (address.path if secret else "/") + route, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_only_the_page_itself_can_read_or_change(server, gallery):
    assert urlsplit(server.url).hostname == "127.0.0.1"
    route = f"sightings/{json.loads(ask(server, 'queue/0')[1])['sighting']['id']}/reject"
    for request in (("individuals", None), (route, "{}")):
        for change in ({"secret": False}, {"Host": "elsewhere.example"}, {"Origin": "http://elsewhere.example"}):
            assert ask(server, *request, **change)[0] == 403
    assert [ask(server, *each)[0] for each in (("../gallery.db",), (route,), (route, "{"), ("queue/x",))] == [
        404,
        404,
        400,
        400,
    ]
    with Gallery(gallery) as opened:
        assert sightings.waiting(opened) == 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_review_by_keyboard_in_a_browser(server, gallery):
    from playwright.sync_api import expect, sync_playwright

    def photos():
        with Gallery(gallery) as opened:
            return len(opened.photos(MARKUP)) if MARKUP in opened else 0

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, faults = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(server.url)
        heading = page.locator("h1").first

        def press(key, then):
            page.keyboard.press(key)
            expect(heading).to_contain_text(then)

        expect(heading).to_contain_text("Sighting 1 of 3")
        page.keyboard.press("n")
        page.keyboard.type(MARKUP)
        press("Enter", "Sighting 1 of 2")
        expect(page.locator(".candidate strong").first).to_have_text(MARKUP)
        press("1", "Sighting 1 of 1")
        assert photos() == 2
        press("u", "Sighting 1 of 2")
        assert photos() == 1
        press("ArrowRight", "Sighting 2 of 2")
        press("x", "Sighting 1 of 1")
        press("x", "Nothing to review")
        page.get_by_role("link", name="Individuals").click()
        page.get_by_role("link", name=MARKUP).click()
        expect(heading).to_have_text(MARKUP)
        expect(page.locator("h2")).to_have_text(["1 enrolled photo", "1 sighting"])
        page.wait_for_load_state("networkidle")
        assert all(image.evaluate("image => image.naturalWidth") for image in page.locator("img").all())
        assert page.title() == "edge-reid review" and not faults
        assert all(url.startswith(server.url) for url in requests)


def test_the_page_shows_the_answer_and_reason_that_identify_gave(gallery, tmp_path):
    save(tmp_path / "card/twins.jpg", scene(0, 0))
    boxes = detections(tmp_path / "d.json", {"twins.jpg": [LEFT, RIGHT]})
    rows = list(identify(gallery, tmp_path / "card", detections=boxes, log=True))
    with review(gallery) as server:
        shown = [json.loads(ask(server, f"queue/{place}")[1])["sighting"] for place in range(2)]
    assert [(each["status"], each["confidence"], each["reason"]) for each in shown] == [
        ("uncertain", row.confidence, row.reason) for row in rows
    ]


def test_a_stale_tab_is_told_that_it_is_already_decided(server):
    shown = json.loads(ask(server, "queue/0")[1])["sighting"]
    body = json.dumps({"name": "Nova", "version": shown["version"]})
    assert ask(server, f"sightings/{shown['id']}/name", body)[0] == 200
    status, answer = ask(server, f"sightings/{shown['id']}/reject", body)
    assert status == 409 and b"Already decided" in answer
