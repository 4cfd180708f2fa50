"""The screens that list and correct the catalogue, the log and the history."""

import pytest

pytest.importorskip("playwright")
from playwright.sync_api import expect

from edge_reid import enroll, identify
from tests.helpers import save, shot


def open_individual(open_tab, reviewer, name):
    return open_tab(f"individuals/{reviewer.individual(name).id}")


def test_an_individual_and_its_photos_are_corrected(open_tab, reviewer):
    tab = open_individual(open_tab, reviewer, "drawn-1")
    for button, text, message in (
        ("Rename", "Raja", "Renamed"),
        ("Species", "tiger", "Saved"),
        ("Move", "Sher", "Moved"),
    ):
        tab.click(button)
        tab.answer(text)
        tab.said(message)
    tab.click("Remove")
    tab.press("Enter")
    tab.said("Removed the photo")
    tab.click("Flank")
    tab.click("Right")
    tab.said("right flank")
    assert reviewer.individual("Raja").species == "tiger" and reviewer.photos("Sher").total == 1
    assert [photo.viewpoint for photo in reviewer.photos("Raja").items] == ["right", None]

    tab.click("Merge")
    tab.answer("Sher")
    tab.said("Merged Raja into Sher")
    expect(tab.heading).to_have_text("Sher")
    assert reviewer.photos("Sher").total == 3
    tab.click("Remove individual")
    tab.press("Enter")
    expect(tab.heading).to_have_text("7 individuals")


def test_two_flanks_are_linked(open_tab, reviewer):
    tab = open_individual(open_tab, reviewer, "drawn-1")
    tab.click("Link flanks")
    tab.press("Tab")
    tab.answer("drawn-2")
    tab.said("Linked drawn-2")
    assert sorted(photo.viewpoint for photo in reviewer.photos("drawn-1").items) == ["left"] * 4 + ["right"] * 4


@pytest.mark.parametrize(("keys", "individuals"), [(("1", "Enter"), 8), (("x",), 9)])
def test_likely_duplicates_are_merged_or_kept_apart(open_tab, study, reviewer, tmp_path, keys, individuals):
    for seed in range(20, 24):
        save(tmp_path / f"more/twice/{seed}.jpg", shot(0, seed))
    enroll(study, tmp_path / "more")
    tab = open_tab("duplicates")
    assert sorted(tab.page.locator("figcaption strong").all_inner_texts()) == ["drawn-0", "twice"]
    tab.press(*keys)
    expect(tab.heading).to_have_text("No likely duplicates")
    assert reviewer.individuals().total == individuals


def test_the_history_undoes_any_verdict(open_tab, reviewer):
    earlier, later = reviewer.sightings(status="waiting").items[:2]
    reviewer.name(earlier, "Nova")
    reviewer.reject(later)
    tab = open_tab("history")
    tab.page.locator("li", has_text="Nova").get_by_role("button", name="Undo").click()
    tab.said("Undone: named 1 sighting as Nova")
    assert "Nova" not in reviewer.gallery and reviewer.sighting(later.id).verdict == "rejected"
    tab.click("Redo")
    assert reviewer.sighting(earlier.id).identity == "Nova"


def test_a_camera_is_shown_by_its_station_and_not_by_its_own_folders(open_tab, study, tmp_path):
    save(tmp_path / "cards/river bend/DCIM/100RECNX/1.jpg", shot(1, 100))
    identify(study, tmp_path / "cards", log=True)
    expect(open_tab("sightings").page.locator(".card", has_text="river bend")).to_have_count(1)


def test_the_log_is_paged_and_filtered_and_visits_are_listed(open_tab, study, reviewer, tmp_path):
    lines = ["path,camera,date"]
    for day in range(1, 27):
        save(tmp_path / f"{day}.jpg", shot(1, 100 + day))
        lines.append(f"{day}.jpg,{'Café & north' if day % 2 else 'south'},2026-03-{day:02} 06:00:00")
    (tmp_path / "card.csv").write_text("\n".join(lines), encoding="utf-8")
    identify(study, tmp_path / "card.csv", log=True)
    tab = open_tab("sightings")
    cards = tab.page.locator(".card")
    expect(cards).to_have_count(24)
    tab.press("ArrowRight")
    expect(cards).to_have_count(6)
    tab.page.get_by_label("Camera").select_option("Café & north")
    expect(cards).to_have_count(13)
    tab.page.get_by_label("From").fill("2026-03-21")
    expect(cards).to_have_count(3)

    reviewer.name(reviewer.sightings(first_day="2026-03-24").items, "Nova")
    tab.go(f"individuals/{reviewer.individual('Nova').id}?show=visits")
    expect(tab.page.locator("tbody tr").first).to_contain_text("2026-03-26 06:00:00south")
    visits = tab.page.locator("tbody tr").count()  # the machine may have named more by now
    assert visits >= 3
    expect(tab.page.locator(".timeline circle")).to_have_count(visits)


def test_the_study_is_counted(open_tab):
    tab = open_tab("study")
    expect(tab.page.locator(".tile strong")).to_have_text(["8", "3", "0", "1", "0", "0"])
    expect(tab.page.locator(".curve")).to_be_visible()


def test_every_screen_fits_a_phone_even_with_a_long_name(open_tab, reviewer):
    name, sighting = "W" * 200, reviewer.next().sightings[0]
    reviewer.name(sighting, name)
    individual = f"individuals/{reviewer.individual(name).id}"
    tab = open_tab(viewport={"width": 390, "height": 844})
    lists = ("review", "sightings", "individuals", "duplicates", "history", "study")
    for address in (
        *lists,
        individual,
        f"{individual}?show=visits",
        f"sightings/{sighting.id}",
        f"review/{sighting.id}",
    ):
        tab.show(address)
        assert tab.heading.inner_text() != "This cannot be shown"
        assert tab.main.evaluate("main => [main.scrollWidth, document.body.scrollWidth]") == [390, 390], address
        expect(tab.page.locator("#undo")).to_be_in_viewport(ratio=1)
