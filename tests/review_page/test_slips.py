"""No slip of the hand, and no stale tab, may damage a catalogue."""

import pytest

pytest.importorskip("playwright")
from playwright.sync_api import expect


def verdicts(reviewer):
    """The oldest first."""
    return [(each.kind, each.name) for each in reversed(reviewer.history().items)]


def wait_for_next_question(tab, earlier):
    expect(tab.large_pictures.first).not_to_have_attribute("src", f"crops/{earlier}")
    expect(tab.large_pictures.first).to_be_visible()


def test_a_double_click_gives_one_verdict_even_if_the_next_question_came_between(open_tab, reviewer):
    tab = open_tab()
    first, confirm = tab.asked_about, tab.page.get_by_role("button", name="Confirm").first
    with tab.clock_stopped():
        confirm.click()
        wait_for_next_question(tab, first)
        tab.page.clock.run_for(299)
        confirm.click()
    confirm.dispatch_event("click", {"detail": 2})  # however slow, the browser counts it as a double click
    tab.settle()
    assert [each.sightings for each in reviewer.history().items] == [[first]]


@pytest.mark.parametrize(("key", "gap_ms"), [("1", 0), ("1", 299), ("x", 150), ("x", 350)])
def test_a_key_pressed_twice_gives_one_verdict(open_tab, reviewer, key, gap_ms):
    tab = open_tab()
    first = tab.asked_about
    with tab.clock_stopped():
        tab.page.keyboard.press(key)
        tab.page.clock.run_for(gap_ms)
        if gap_ms > 300:
            wait_for_next_question(tab, first)
        tab.page.keyboard.press(key)
    assert [each.sightings for each in reviewer.history().items] == [[first]]


def test_a_stale_tab_is_told_that_it_is_already_decided(open_tab, reviewer):
    tab, stale = open_tab(), open_tab()
    first = tab.asked_about
    tab.press("n")
    tab.answer("Nova")
    stale.press("x")
    stale.said("Already decided")
    assert stale.asked_about != first
    assert reviewer.sighting(first).identity == "Nova" and reviewer.photos("Nova").total == 1


def test_a_rejection_is_undone_after_a_reload(open_tab, reviewer):
    tab = open_tab()
    first = tab.asked_about
    tab.press("x")
    tab.go("").press("u")
    tab.said("Undone: rejected 1 sighting")
    assert first in [each.id for each in reviewer.sightings(status="waiting").items]


def test_undo_after_review_again_undoes_that_and_no_earlier_verdict(open_tab, reviewer):
    tab = open_tab()
    rejected = tab.asked_about
    tab.press("x")
    tab.go("sightings?status=match").click("Review again")
    assert reviewer.sightings(status="match").total == 0
    tab.press("u")
    assert [each.identity for each in reviewer.sightings(status="match").items] == ["drawn-4"]
    assert reviewer.sighting(rejected).verdict == "rejected"


def test_undo_after_an_edit_undoes_no_earlier_verdict(open_tab, reviewer):
    tab = open_tab()
    tab.press("x")
    tab.go(f"individuals/{reviewer.individual('drawn-1').id}").click("Rename")
    tab.answer("Raja")
    tab.said("Renamed")
    tab.go("").press("u")
    tab.said("cannot be undone")
    assert verdicts(reviewer) == [("rejected", None)]


def test_a_candidate_that_was_merged_away_is_not_made_again(open_tab, reviewer):
    tab = open_tab()
    candidate = tab.page.locator(".candidate strong").first.inner_text()
    reviewer.merge(candidate, into="drawn-1" if candidate != "drawn-1" else "drawn-2")
    tab.press("1")
    tab.said(f"'{candidate}' is no longer in the gallery")
    assert candidate not in reviewer.gallery and verdicts(reviewer) == []


@pytest.mark.parametrize("name", ["Rex 12", "xux", "112", "Uma", "o-1", "x u"])
def test_a_name_typed_without_n_gives_no_verdict_and_is_not_lost(open_tab, reviewer, name):
    tab = open_tab()
    with tab.clock_stopped():
        for character in name:
            tab.page.keyboard.type(character)
            tab.page.clock.run_for(250)
    expect(tab.page.get_by_label("Name", exact=True)).to_have_value(name)
    assert verdicts(reviewer) == []


def test_a_capital_starts_a_name_however_slowly_the_rest_is_typed(open_tab, reviewer):
    tab = open_tab()
    tab.press("Shift+X", "u")
    expect(tab.page.get_by_label("Name", exact=True)).to_have_value("Xu")
    assert verdicts(reviewer) == []


def test_a_word_typed_on_a_screen_with_no_field_undoes_nothing(open_tab, reviewer):
    reviewer.reject(reviewer.next())
    tab = open_tab("history")
    with tab.clock_stopped():
        tab.page.keyboard.type("Manu")
    assert verdicts(reviewer) == [("rejected", None)]


def test_a_name_that_is_nearly_a_known_one_offers_that(open_tab, reviewer):
    reviewer.rename("drawn-1", "Rani")
    tab = open_tab()
    tab.press("n")
    tab.page.keyboard.type("rani")
    expect(tab.page.get_by_role("option", name="Rani")).to_be_visible()
    tab.page.keyboard.press("Enter")
    expect(tab.page.get_by_role("button", name="Use Rani")).to_be_focused()
    assert verdicts(reviewer) == []
    tab.press("Enter")
    assert verdicts(reviewer) == [("named", "Rani")] and reviewer.individuals().total == 8
