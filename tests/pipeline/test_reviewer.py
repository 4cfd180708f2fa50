"""`Reviewer`, on drawn animals that start with no names."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import edge_reid
from edge_reid import EdgeReidError, Gallery, Reviewer
from edge_reid.core.errors import RefusedError
from edge_reid.pipeline.review import SimilarNameError, grouper
from edge_reid.store import derived
from tests.helpers import LEFT, RIGHT, detections, save, scene, shot

SHOTS = {0: 9, 1: 7, 2: 5, 3: 4, 4: 3, 5: 3}


def log_shots(gallery, folder, shots, first_seed=0):
    """`shots` gives how many there are of each animal. A file's name starts with its animal's number."""
    for animal, count in shots.items():
        for seed in range(first_seed, first_seed + count):
            save(folder / f"{animal}-{seed}.jpg", shot(animal, 100 * animal + seed))
    edge_reid.identify(gallery, folder, log=True, progress=False)


def who(sighting):
    return f"animal {Path(sighting.path).name.split('-')[0]}"


def of_animal(reviewer, number):
    return [each for each in reviewer.sightings(limit=999).items if who(each) == f"animal {number}"]


def ids(sightings):
    return {each.id for each in sightings}


def all_groups(reviewer):
    found = []
    while question := reviewer.next():
        found.append(question.sightings)
        reviewer.skip(question)
    reviewer.unskip()
    return found


@pytest.fixture(scope="module")
def _logged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    Gallery.new(folder / "study.db").close()
    log_shots(folder / "study.db", folder / "card", SHOTS)
    return folder / "study.db"


@pytest.fixture(scope="module")
def _grouped(_logged):
    path = shutil.copy(_logged, _logged.with_name("grouped.db"))
    with Reviewer(path) as reviewer:
        reviewer.group()
    return path


@pytest.fixture
def ungrouped(_logged, tmp_path):
    return Path(shutil.copy(_logged, tmp_path / "study.db"))


@pytest.fixture
def study(_grouped, tmp_path):
    return Path(shutil.copy(_grouped, tmp_path / "study.db"))


@pytest.fixture
def reviewer(study, embedder):
    with Reviewer(study, embedder) as opened:
        yield opened


def name_the_others(reviewer, but_for):
    for number in set(SHOTS) - {but_for}:
        reviewer.name(of_animal(reviewer, number), f"animal {number}")


def test_a_study_takes_one_decision_for_each_animal_and_the_largest_comes_first(reviewer):
    sizes = []
    while question := reviewer.next():
        sizes.append(len(question.sightings))
        reviewer.name(question, who(question.sightings[0]))
    assert sizes == list(SHOTS.values())
    assert all(each.identity == who(each) for each in reviewer.sightings().items)
    overview = reviewer.overview()
    assert (overview.individuals, overview.named_by_people, overview.waiting) == (6, 31, 0)
    assert overview.curve == [(1, 1), (10, 2), (17, 3), (22, 4), (26, 5), (29, 6), (31, 6)]
    assert 1 <= reviewer.photos("animal 0").total <= 6
    assert not derived.photos_without_markings(reviewer.gallery.db)


def test_what_now_matches_leaves_the_queue_and_comes_back_with_an_undo(reviewer):
    name_the_others(reviewer, but_for=0)
    reviewer.name(of_animal(reviewer, 0)[:3], "Raja")
    rest = of_animal(reviewer, 0)[3:]
    assert {(each.identity, each.decided_by) for each in rest} == {("Raja", "machine")} and reviewer.next() is None
    reviewer.undo()
    assert "Raja" not in reviewer.gallery and ids(reviewer.next().sightings) == ids(of_animal(reviewer, 0))


def test_a_match_that_a_new_animal_puts_in_doubt_loses_its_name(reviewer):
    name_the_others(reviewer, but_for=0)
    reviewer.name(of_animal(reviewer, 0)[:3], "Raja")
    reviewer.name(of_animal(reviewer, 0)[3:6], "Twin")
    assert any(each.status == "uncertain" for each in of_animal(reviewer, 0)[6:])


def test_the_machine_does_not_put_back_what_a_person_took_out(reviewer):
    name_the_others(reviewer, but_for=0)
    question = reviewer.next()
    odd = question.sightings[-1]
    reviewer.name(question, "Raja", without=[odd])
    assert reviewer.last_verdict().sightings == [each.id for each in question.sightings[:-1]]
    again = reviewer.next()
    assert ids(again.sightings) == {odd.id} and again.status == "uncertain" and "a person" in again.reason
    candidate = again.candidates[0]
    assert candidate.identity == "Raja" and candidate.points and reviewer.photo(candidate.photo)
    assert again.compared["Raja"] == odd.id
    reviewer.undo()
    assert reviewer.overview().waiting == SHOTS[0]


def test_a_stale_verdict_changes_nothing(reviewer, study):
    question = reviewer.next()
    with Reviewer(study) as other_tab:
        other_tab.name(question, "Raja")
    before = reviewer.overview()
    for verdict in (reviewer.reject, reviewer.review_again, lambda shown: reviewer.name(shown, "Rani")):
        with pytest.raises(RefusedError, match="Already decided"):
            verdict(question)
    assert reviewer.overview() == before


def test_undo_survives_a_reload_and_goes_further_back_each_time(study):
    with Reviewer(study) as reviewer:
        reviewer.name(reviewer.next(), "Raja")
        reviewer.reject(reviewer.next())
        reviewer.review_again(of_animal(reviewer, 0)[0])
    with Reviewer(study) as reviewer:
        waiting = []
        while reviewer.last_verdict():
            reviewer.undo()
            waiting.append(reviewer.overview().waiting)
        assert waiting == [15, 22, 31] and reviewer.history().total == 6 and not len(reviewer.gallery)
        with pytest.raises(RefusedError, match="no verdict"):
            reviewer.undo()


def test_a_slip_of_the_keyboard_or_a_merged_candidate_makes_no_individual(reviewer):
    reviewer.name(reviewer.next(), "Rani")
    reviewer.name(reviewer.next(), "T-17")
    question = reviewer.next()
    for typed, known in (("rani", "Rani"), ("Ráni", "Rani"), ("t 17", "T-17")):
        with pytest.raises(SimilarNameError) as refusal:
            reviewer.name(question, typed)
        assert refusal.value.known == [known]
    with pytest.raises(SimilarNameError):
        reviewer.rename("T-17", "RANI")
    reviewer.merge("T-17", "Rani")
    with pytest.raises(RefusedError, match="no longer"):
        reviewer.name(question, "T-17")
    assert len(reviewer.gallery) == 1
    reviewer.name(question, "rani", known=False)
    assert [each.name for each in reviewer.individuals("RAN").items] == ["Rani", "rani"]


def test_two_flanks_become_one_animal(reviewer):
    reviewer.name(reviewer.next(), "L1", flank="left")
    reviewer.name(of_animal(reviewer, 3), "R7")
    with pytest.raises(RefusedError, match="left side"):
        reviewer.link_flanks("R7", "L1")
    assert {each.viewpoint for each in reviewer.photos("R7").items} == {None}
    reviewer.link_flanks("L1", "R7")
    assert {each.viewpoint for each in reviewer.photos("L1").items} == {"left", "right"}
    sides = {(who(each), each.viewpoint) for each in reviewer.sightings(individual="L1").items}
    assert sides == {("animal 0", "left"), ("animal 3", "right")}


def test_one_animal_under_two_names_is_offered_until_a_person_keeps_them_apart(reviewer):
    name_the_others(reviewer, but_for=0)
    reviewer.name(of_animal(reviewer, 0)[:4], "Raja")
    reviewer.name(of_animal(reviewer, 0)[4:], "Twin")
    offered = [(pair.identity, pair.other) for pair in reviewer.duplicates()]
    assert ("Raja", "Twin") in offered
    reviewer.keep_apart("Twin", "Raja")
    reviewer.rename("Twin", "Cub")
    assert {(pair.identity, pair.other) for pair in reviewer.duplicates()} == set(offered) - {("Raja", "Twin")}


def test_two_animals_of_one_frame_are_never_one(tmp_path):
    frames = {f"{seed}.jpg": [LEFT, RIGHT] for seed in range(6)}
    for seed, name in enumerate(frames):
        save(tmp_path / "card" / name, scene(0, 0, seed) if seed < 3 else scene(2, 3, seed))
    Gallery.new(path := tmp_path / "study.db").close()
    boxes = detections(tmp_path / "boxes.json", frames)
    edge_reid.identify(path, tmp_path / "card", detections=boxes, log=True, progress=False)
    with Reviewer(path) as reviewer:
        found = all_groups(reviewer)
        assert len(found) <= 6 and all(len({each.path for each in group}) == len(group) for group in found)
        while question := reviewer.next():
            reviewer.name(question, f"animal {len(reviewer.gallery)}")
        assert len({(each.path, each.identity) for each in reviewer.sightings().items}) == 12


def test_whole_frames_of_one_camera_are_not_grouped_by_their_scenery(tmp_path):
    for animal in range(4):
        frame = scene(seed=1) // 2 + np.kron(shot(50)[:120, :160] // 2, np.ones((4, 4, 1), np.uint8))
        frame[200:296, 200:328] = shot(animal)[::2, ::2]
        save(tmp_path / f"card/{animal}-0.jpg", frame)
    Gallery.new(path := tmp_path / "study.db").close()
    edge_reid.identify(path, tmp_path / "card", detector="none", log=True, progress=False)
    with Reviewer(path) as reviewer:
        assert [len(group) for group in all_groups(reviewer)] == [1] * 4


def test_latecomers_join_the_groups_that_wait(reviewer, study, tmp_path):
    log_shots(study, tmp_path / "later", {5: 2, 9: 2}, first_seed=20)
    assert len(reviewer.next(group_first=False).sightings) == 9
    assert sorted(len(group) for group in all_groups(reviewer)) == [2, 3, 4, 5, 5, 7, 9]


def test_grouping_shows_progress_and_resumes(ungrouped, monkeypatch):
    monkeypatch.setattr(grouper, "BLOCK", 16)
    with Reviewer(ungrouped) as reviewer:
        seen = [reviewer.group(seconds=0)]
        while seen[-1].done < 20:
            seen.append(reviewer.group(seconds=0))
        done = [each.done for each in seen]
        assert done == sorted(done) and len(set(done)) > 10 and {each.total for each in seen} == {31}
    with Reviewer(ungrouped) as reviewer:
        assert 16 <= reviewer.group(seconds=0).done < 20 and reviewer.group().finished
        assert all(len({who(each) for each in group}) == 1 for group in all_groups(reviewer))


def test_skips_can_be_gone_back_over(reviewer):
    first = reviewer.next()
    assert reviewer.next() == first
    reviewer.skip(first)
    reviewer.skip(second := reviewer.next())
    reviewer.unskip(last_only=True)
    assert reviewer.next() == second != first


def test_pixels_go_with_the_verdict_other_and_an_undo_brings_them_back(study):
    with Reviewer(study) as reviewer:
        question = reviewer.next()
        crop = reviewer.crop(first := question.sightings[0].id)
        reviewer.reject(question, other=True)
        assert crop[-200:] not in study.read_bytes() and not reviewer.sighting(first).has_crop
        reviewer.undo()
        assert reviewer.crop(first) == crop
        reviewer.reject(reviewer.next(), other=True)
    with Reviewer(study) as reviewer:  # now only the card has them
        reviewer.undo()
        assert reviewer.overview().waiting == 31 and all(each.has_crop for each in reviewer.sightings().items)


def test_what_is_like_a_rejected_kind_leaves_the_queue_until_that_is_undone(reviewer):
    name_the_others(reviewer, but_for=0)
    rejected, rest = of_animal(reviewer, 0)[:2], of_animal(reviewer, 0)[2:]
    reviewer.reject(rejected, other=True)
    assert {(each.status, each.decided_by, each.has_crop) for each in of_animal(reviewer, 0)[2:]} == {
        ("other", "machine", False)
    }
    reviewer.undo()
    assert ids(reviewer.next().sightings) == ids(rejected + rest)
    assert all(each.has_crop for each in of_animal(reviewer, 0))


def test_what_is_taken_out_of_another_kind_keeps_its_pixels(reviewer):
    question = reviewer.next()
    spared = question.sightings[-1].id
    reviewer.reject(question, without=[spared], other=True)
    assert {spared} in [ids(group) for group in all_groups(reviewer)] and reviewer.crop(spared)


def test_a_frame_is_shown_only_while_its_file_is_the_same_picture(tmp_path):
    Gallery.new(path := tmp_path / "study.db").close()
    log_shots(path, tmp_path / "card", {0: 1})
    with Reviewer(path) as reviewer:
        (sighting,) = reviewer.next().sightings
        assert reviewer.frame(sighting.id).startswith(b"\xff\xd8")
        save(Path(sighting.path), shot(1))
        assert reviewer.frame(sighting.id) is None
        Path(sighting.path).unlink()
        assert reviewer.frame(sighting.id) is None


def test_the_log_by_camera_day_and_status_and_an_individuals_visits(tmp_path):
    times = {
        "north/0-1": "01 10:00:00",
        "north/0-2": "01 10:00:01",
        "north/0-3": "03 23:59:59",
        "south/1-4": "04 08:00:00",
    }
    for seed, (name, time) in enumerate(times.items()):
        save(tmp_path / f"card/{name}.jpg", shot(int(name[6]), seed), time=f"2026:03:{time}")
    Gallery.new(path := tmp_path / "study.db").close()
    edge_reid.identify(path, tmp_path / "card", log=True, progress=False)
    with Reviewer(path) as reviewer:
        north, south = reviewer.cameras()
        assert [who(each) for each in reviewer.next(camera=south).sightings] == ["animal 1"]
        assert reviewer.next(first_day="2026-03-05") is None
        page = reviewer.sightings(last_day="2026-03-03", skip=2, limit=2)
        assert (len(page.items), page.total) == (1, 3)
        reviewer.reject(reviewer.next(camera=south))
        reviewer.name(of_animal(reviewer, 0), "Raja")
        assert [reviewer.sightings(status=each).total for each in ("waiting", "match", "rejected")] == [0, 3, 1]
        visits = [(each.camera, each.end[8:], len(each.sightings)) for each in reviewer.visits("Raja").items]
        assert visits == [(north, "03T23:59:59", 1), (north, "01T10:00:01", 2)]


def test_bad_input_is_explained(reviewer, tmp_path):
    question = reviewer.next()
    for call in (
        lambda: Reviewer(tmp_path / "missing.db"),
        lambda: reviewer.name(question, " "),
        lambda: reviewer.name(question, "Raja", without=question.sightings),
        lambda: reviewer.name(question, "Raja", without=["no such id"]),
        lambda: reviewer.name("Raja", question),
        lambda: reviewer.undo("no such action"),
        lambda: reviewer.sightings(status="lost"),
        lambda: reviewer.sightings(first_day="14/03/2026"),
        lambda: reviewer.history(skip=-1),
    ):
        with pytest.raises(EdgeReidError):
            call()
    assert reviewer.history().total == 0


def test_a_read_only_gallery_can_be_looked_at(ungrouped):
    ungrouped.chmod(0o444)
    with Reviewer(ungrouped) as reviewer:
        assert reviewer.group().finished
        question = reviewer.next()
        with pytest.raises(EdgeReidError, match="read-only"):
            reviewer.name(question, "Raja")
