"""The screen on which questions are answered."""

import re
import threading
from contextlib import closing

import pytest

pytest.importorskip("playwright")
from playwright.sync_api import expect

from edge_reid import Gallery, Reviewer, identify, review, watch
from edge_reid.gallery import sightings
from edge_reid.pipeline.review import Progress
from edge_reid.store import log
from edge_reid.store.records import key_of
from tests.helpers import LEFT, RIGHT, detections, save, scene, shot

MARKUP = "<img src=x onerror=document.title='run'> & ../?#%"
AXES = (("x", "width"), ("y", "height"))


def log_a_visit(gallery, folder, shots):
    """Log shots of one stranger as one visit, and return their ids."""
    for seed in range(shots):
        save(folder / f"{seed}.jpg", shot(40, seed))
    identify(gallery, folder, log=True)
    with Gallery(gallery) as opened, opened.writing():
        ids = [each.id for each in sightings.each(opened) if each.path.startswith(str(folder))]
        for each in ids:
            log.store(opened.db, key_of(sightings.row_of(opened, each)), {"visit": "one"})
    return ids


def test_a_study_by_keyboard_with_a_name_that_looks_like_markup(open_tab, reviewer):
    tab = open_tab()
    first = tab.asked_about
    tab.press("ArrowRight")
    assert tab.asked_about != first
    tab.press("ArrowLeft", "n")
    tab.answer(MARKUP)
    tab.said(f"Named 1 sighting as {MARKUP}")
    assert reviewer.sighting(first).identity == MARKUP

    second, candidate = tab.asked_about, tab.page.locator(".candidate strong").nth(1).inner_text()
    tab.press("2")
    assert reviewer.sighting(second).identity == candidate
    tab.press("u")
    assert reviewer.sighting(second).identity is None
    tab.press("x", "x")
    expect(tab.heading).to_have_text("Nothing to review")

    tab.press(">", ">")
    expect(tab.heading).to_have_text("9 individuals")
    tab.press("/")
    tab.page.keyboard.type("onerror")
    expect(tab.heading).to_have_text("1 individual")
    tab.press("Enter")
    expect(tab.heading).to_have_text(MARKUP)
    expect(tab.page.locator(".tabs a")).to_have_text(["1 enrolled photo", "1 visit", "1 sighting"])
    assert tab.page.title() == "edge-reid review"


def test_one_verdict_names_a_group_less_those_taken_out(open_tab, gallery, tmp_path, embedder):
    ids = log_a_visit(gallery, tmp_path / "visit", 4)
    with review(gallery) as server, Reviewer(gallery, embedder) as reviewer:
        tab = open_tab(url=server.url)
        before = tab.asked_about
        tab.press(".")
        expect(tab.large_pictures.first).not_to_have_attribute("src", f"crops/{before}")
        taken_out = tab.asked_about
        tab.press("Delete", "n")
        tab.answer("unknown")
        tab.said("is not a name")
        expect(tab.page.locator(".group h2")).to_have_text("3 of 4 sightings")
        tab.page.get_by_label("Flank").select_option("left")
        tab.page.get_by_label("Name", exact=True).fill("Nova")
        tab.click("Name it")
        tab.said("Named 3 sightings as Nova")
        named = [each for each in map(reviewer.sighting, ids) if each.verdict == "named"]
        assert {each.id for each in named} == set(ids) - {taken_out}
        assert {each.viewpoint for each in named} == {"left"}
        expect(tab.page.locator("#undoable")).to_have_text("named 3 sightings as Nova")
        assert tab.asked_about == taken_out


def test_rejecting_as_another_kind_asks_first_and_drops_the_pixels(open_tab, reviewer):
    tab = open_tab()
    first = tab.asked_about
    tab.press("o", "Escape")
    assert reviewer.history().total == 0
    tab.press("o", "Enter")
    tab.said("as another kind")
    assert (reviewer.sighting(first).status, reviewer.sighting(first).has_crop) == ("other", False)
    expect(tab.go("sightings?status=other").page.locator(".no-picture").first).to_be_visible()


def test_the_viewer_draws_markings_zooms_and_shows_the_box_and_the_reason(open_tab, gallery, tmp_path):
    save(tmp_path / "card/twins.jpg", scene(0, 0))
    boxes = detections(tmp_path / "d.json", {"twins.jpg": [LEFT, RIGHT]})
    rows = list(identify(gallery, tmp_path / "card", detections=boxes, log=True))
    with review(gallery) as server:
        tab = open_tab(url=server.url)
        expect(tab.page.locator(".answer")).to_contain_text(re.compile(f"uncertain.*{re.escape(rows[0].reason)}", re.I))
        question = tab.page.request.get(f"{server.url}api/question").json()["question"]
        points, rings = question["candidates"][0]["points"], tab.page.locator(".markings circle")
        expect(rings.first).to_be_visible()
        for side in range(2):
            picture, ring = tab.large_pictures.nth(side).bounding_box(), rings.nth(side).bounding_box()
            place = [(ring[at] + ring[size] / 2 - picture[at]) / picture[size] for at, size in AXES]
            assert place == pytest.approx(points[0][2 * side : 2 * side + 2], abs=0.01)

        fitted = tab.large_pictures.first.bounding_box()
        tab.press("+", "+")
        zoomed = tab.large_pictures.first.bounding_box()
        assert zoomed["height"] == pytest.approx(2.25 * fitted["height"], abs=1)
        tab.press("Shift+ArrowDown", "m")
        assert tab.large_pictures.first.bounding_box()["y"] < zoomed["y"]
        expect(rings).to_have_count(0)

        seen = set()
        for _ in range(4):
            seen.add(shown := tab.large_pictures.last.get_attribute("src"))
            tab.press("]")
            expect(tab.large_pictures.last).not_to_have_attribute("src", shown)
        assert len(seen) == 4

        tab.press("f")
        expect(tab.page.locator(".outline")).to_be_visible()
        frame, box = tab.large_pictures.last.bounding_box(), tab.page.locator(".outline").bounding_box()
        place = [(box[at] - frame[at]) / frame[size] for at, size in AXES]
        assert place == pytest.approx([question["sightings"][0]["box"][at] for at, _ in AXES], abs=0.01)


def test_grouping_shows_its_progress_and_then_the_question(open_tab, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Reviewer, "group", lambda self, seconds=None: Progress(1, 3))
        tab = open_tab("study")
        tab.page.get_by_role("link", name="To review").click()
        expect(tab.main).to_contain_text("1 of 3 sightings are done")
    expect(tab.heading).to_have_text("Who is this?")


def test_reviewing_while_watch_writes(open_tab, study, reviewer, tmp_path):
    folder, stop, logged = tmp_path / "incoming", threading.Event(), threading.Semaphore(0)
    folder.mkdir()

    def watching():
        with closing(watch(folder, study, settle=0.05, stop=stop)) as rows:
            for _ in rows:
                logged.release()

    def arrive(number):
        save(tmp_path / "part.jpg", shot(number)).rename(folder / f"{number}.jpg")

    watcher = threading.Thread(target=watching)
    watcher.start()
    try:
        tab, shown = open_tab(), []
        for number in (34, 35, 36):
            shown.append(tab.asked_about)
            arrive(number)
            tab.press("n")
            tab.answer(f"Stranger {len(shown)}")
            assert logged.acquire(timeout=60)
        for _ in range(3):
            expect(tab.heading).to_have_text("Who is this?")
            tab.settle().press("x")
        expect(tab.heading).to_have_text("Nothing to review")
        arrive(37)
        expect(tab.heading).to_have_text("Who is this?")
    finally:
        stop.set()
        watcher.join()
    assert [reviewer.sighting(each).identity for each in shown] == ["Stranger 1", "Stranger 2", "Stranger 3"]
    overview = reviewer.overview()
    assert (overview.sightings, overview.rejected, overview.waiting) == (8, 3, 1)


def test_a_stopped_server_is_reported(open_tab, server):
    tab = open_tab()
    server.close()
    tab.press("x")
    tab.said("The server does not answer")
