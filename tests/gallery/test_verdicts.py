from datetime import date

import pytest

from edge_reid import Gallery, Result
from edge_reid.core.errors import RefusedError
from edge_reid.gallery import sightings, verdicts
from edge_reid.gallery.sightings import Filter
from tests.gallery.made import add, embed, make, see


@pytest.fixture
def study(tmp_path):
    with Gallery(make(tmp_path / "study.db", A="ab", B="c")) as gallery:
        yield gallery


def now(gallery, sighting):
    return sightings.get(gallery, sighting.id)


def photos(gallery):
    return {each.name: each.photos for each in gallery.individuals()}


def test_one_action_names_a_group_enrols_some_and_is_undone_as_one(study):
    group = [see(study, key) for key in "stu"]
    action = verdicts.give_name(study, group, "Nova", embed, enrol=[group[0].id])
    assert [(each.identity, each.decided_by) for each in sightings.each(study)] == [("Nova", "human")] * 3
    assert photos(study)["Nova"] == 1 and sightings.waiting(study) == 0
    undoing = verdicts.undo(study, action, embed)
    assert "Nova" not in study and sightings.waiting(study) == 3
    history = [(each.kind, len(each.sightings), each.undoes, each.undone) for each in verdicts.actions(study)]
    assert history == [("undone", 3, action, False), ("named", 3, None, True)]
    with pytest.raises(RefusedError, match="already undone"):
        verdicts.undo(study, action, embed)
    verdicts.undo(study, undoing, embed)
    assert (study.individual("Nova").photos, study.individual("Nova").sightings) == (1, 3)


def test_undoing_step_by_step_goes_back_through_each_verdict_and_its_photo(study):
    sighting = see(study, "s", "A")
    steps = [verdicts.give_name(study, [sighting], "A", embed)]
    steps.append(verdicts.give_name(study, [now(study, sighting)], "B", embed))
    steps.append(verdicts.reopen(study, [now(study, sighting)]))
    with pytest.raises(RefusedError, match="decided again"):
        verdicts.undo(study, steps[0], embed)
    for expected in (("B", "human", 2, 2), ("A", "human", 3, 1), ("A", "machine", 2, 1)):
        verdicts.undo(study, steps.pop(), embed)
        assert (now(study, sighting).identity, now(study, sighting).decided_by, *photos(study).values()) == expected


def test_a_photo_of_another_individual_can_be_taken_out_of_a_group(study):
    stranger, enrolled_as_b = see(study, "s"), see(study, "c")
    with pytest.raises(RefusedError, match="already enrolled as 'B'"):
        verdicts.give_name(study, [stranger, enrolled_as_b], "A", embed)
    action = verdicts.give_name(study, [stranger], "A", embed, taken_out=[enrolled_as_b])
    assert now(study, enrolled_as_b).verdict == "excluded" and photos(study) == {"A": 3, "B": 1}
    verdicts.undo(study, action, embed)
    assert photos(study) == {"A": 2, "B": 1}


def test_a_verdict_from_a_stale_view_is_refused_whole(study):
    first, second = see(study, "s"), see(study, "t")
    verdicts.give_name(study, [second], "Nova", embed)
    for stale in (verdicts.reject, verdicts.reopen, lambda *shown: verdicts.give_name(*shown, "A", embed)):
        with pytest.raises(RefusedError, match="Already decided"):
            stale(study, [first, second])
    assert [each.identity for each in sightings.each(study)] == [None, "Nova"] and photos(study)["Nova"] == 1


def test_a_rerun_overrules_neither_a_verdict_nor_an_undo(study):
    verdicts.reject(study, [see(study, "s", "A")])
    verdicts.reopen(study, [see(study, "t", "A")])
    verdicts.give_name(study, [see(study, "u")], "B", embed)
    again = [see(study, key, "A") for key in "stu"]
    assert [each.identity for each in again] == [None, None, "B"]
    assert [(each.id, each.reason) for each in sightings.each(study, sightings.WAITING)] == [
        (again[1].id, "a person sent it back to review")
    ]


def test_the_history_tells_the_machine_from_a_person(study):
    sighting = see(study, "s", "A")
    sightings.revise(study, sighting.id, Result("uncertain", 0.5, sighting.candidates, "a close second"))
    assert (now(study, sighting).reason, sightings.waiting(study)) == ("a close second", 1)
    verdicts.give_name(study, [sighting], "B", embed)
    assert [(each.decided_by, each.kind, each.name) for each in verdicts.of_sighting(study, sighting.id)] == [
        ("human", "named", "B"),
        ("machine", "undone", None),
        ("machine", "named", "A"),
    ]


def test_removing_an_individual_sends_its_sightings_back_to_review(study):
    see(study, "s", "A")
    verdicts.give_name(study, [see(study, "t")], "A", embed)
    study.remove("A")
    assert [(each.status, each.identity) for each in sightings.each(study)] == [("uncertain", None), ("new", None)]
    assert sightings.waiting(study) == 2 and photos(study) == {"B": 1}


def test_no_pixels_are_kept_of_another_kind(study):
    see(study, "s", status="other", content="human")
    verdicts.reject(study, [see(study, "t")], other=True)
    see(study, "t")
    assert [(each.status, each.has_crop) for each in sightings.each(study)] == [("other", False)] * 2
    assert sightings.waiting(study) == 0 and b"jpeg of t" not in study.path.read_bytes()


def test_a_budget_drops_the_crops_of_sure_matches_first_and_no_row(study):
    see(study, "s")
    see(study, "t", "A", confidence=0.9)
    see(study, "u", "A", confidence=0.99)
    assert sightings.drop_crops(study, budget_bytes=20) == 1
    see(study, "u", "A", confidence=0.99)
    assert [(each.identity, each.has_crop) for each in sightings.each(study)] == [
        (None, True),
        ("A", True),
        ("A", False),
    ]


def test_the_log_keeps_what_the_source_said_and_is_filtered_and_paged(study):
    stated = {"species": "tiger", "viewpoint": "left", "fields": {"ear_tag": "007"}, "content": "animal"}
    stated |= {"visit": "v1", "start": "2024-05-01T23:59:00", "end": "2024-05-01T23:59:40", "video_position_s": 2.5}
    first = see(study, "s", camera="ridge", time="2024-05-01T23:59:30+07:00", **stated)
    assert {name: getattr(first, name) for name in stated} == stated
    see(study, "t", "A", camera="ridge", time="2024-05-02T00:00:00")
    see(study, "u", camera="ford")
    study.rename("A", "Raja")
    for only, paths in (
        (Filter(camera="ridge"), "st"),
        (Filter(camera="ridge", waiting=True), "s"),
        (Filter(last_day=date(2024, 5, 1)), "s"),
        (Filter(first_day=date(2024, 5, 2)), "t"),
        (Filter(status="new"), "su"),
    ):
        assert "".join(each.path for each in sightings.each(study, only)) == paths
    (second,) = sightings.find(study, after=first.id, limit=1)
    assert (second.identity, second.candidates[0].identity) == ("Raja", "Raja")


def test_an_individual_has_the_fields_that_its_photos_agree_on_or_that_were_set(study):
    add(study, "A", "a", fields={"ear_tag": "007", "weather": "rain"})
    add(study, "A", "z", fields={"ear_tag": "007", "weather": "sun"})
    study.set_fields("B", {"sex": "f", "born": "2019"})
    study.merge("B", "A")
    study.set_fields("A", {"born": ""})
    assert study.individual("A").fields == {"ear_tag": "007", "sex": "f"}
    assert study.photos("A")[0].fields == {"ear_tag": "007", "weather": "rain"}
