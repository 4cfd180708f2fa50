"""Three devices work apart and merge in any order. EDGE_REID_SEEDS sets how many histories are tried."""

import os
import random
import shutil
from contextlib import suppress
from itertools import permutations

import pytest

from edge_reid import Gallery
from edge_reid.core.errors import RefusedError
from edge_reid.gallery import sightings, verdicts
from edge_reid.gallery.changes import current_mark, write_changes
from edge_reid.gallery.sync import Merged, merge_from
from tests.gallery.made import add, embed, make, see, state

SEEDS = int(os.environ.get("EDGE_REID_SEEDS", "8"))
STEPS = (
    *("add", "add shared", "rename", "merge", "remove", "move", "drop photo", "field"),
    *("see", "match", "name", "name", "name anew", "reject", "other", "reopen", "undo", "undo"),
)


def work(gallery, rng, unique):
    """One random step. Each new name is `unique`, because a clash of names asks the user for a decision."""
    step, names = rng.choice(STEPS), [each.name for each in gallery.individuals()]
    name, second = (rng.choice(names or [unique]) for _ in range(2))
    photos = gallery.photos(name) if names else []
    log = list(sightings.each(gallery))
    group, actions = rng.sample(log, rng.randint(1, 2)), verdicts.actions(gallery)
    if step == "add":
        add(gallery, rng.choice([name, unique]), unique)
    elif step == "add shared" and "Shared" not in names and not gallery.db.meta().get("has shared"):
        with gallery.writing():
            add(gallery, "Shared", "shared-1")
            add(gallery, "Shared", f"shared-{rng.randint(2, 3)}")
            gallery.db.set_meta(**{"has shared": 1})
    elif step == "rename":
        gallery.rename(name, unique)
    elif step == "merge":
        gallery.merge(name, second)
    elif step == "remove":
        gallery.remove(name)
    elif step == "move" and photos:
        gallery.move_photo(rng.choice(photos).id, rng.choice([second, unique]))
    elif step == "drop photo" and photos:
        gallery.remove_photo(rng.choice(photos).id)
    elif step == "field":
        gallery.set_fields(name, {"tag": unique})
    elif step in ("see", "match"):
        see(gallery, f"s{rng.randrange(5)}", name if step == "match" and names else None)
    elif step in ("name", "name anew"):
        enrol = rng.choice([None, [group[0].id]])
        verdicts.give_name(gallery, group, name if step == "name" else unique, embed, enrol=enrol)
    elif step in ("reject", "other"):
        verdicts.reject(gallery, group, other=step == "other")
    elif step == "reopen":
        verdicts.reopen(gallery, group)
    elif step == "undo" and actions:
        verdicts.undo(gallery, rng.choice(actions[:2]).id, embed)


def devices_after_work(folder, seed):
    rng, base = random.Random(seed), make(folder / "base.db", A="ab", B="cd", C="e")
    with Gallery(base) as gallery:
        verdicts.give_name(gallery, [see(gallery, "s0")], "A", embed)
        see(gallery, "s1")
        see(gallery, "s2", "B")
    devices = [shutil.copy(base, folder / f"{number}.db") for number in range(3)]
    for step in range(30):
        device, other = rng.sample(devices, 2)
        if rng.random() < 0.1:
            merge_from(device, other, same_name="merge")
            continue
        with Gallery(device) as gallery, suppress(RefusedError):
            work(gallery, rng, f"new-{step}")
    return base, devices


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_order_of_merges_ends_in_the_same_state(seed, tmp_path):
    base, devices = devices_after_work(tmp_path, seed)
    states = []
    for first, *others in permutations(devices):
        merged = shutil.copy(first, tmp_path / "merged.db")
        for other in others:
            merge_from(merged, other, same_name="merge")
        states.append(state(merged))
    assert all(each == states[0] for each in states)
    assert [merge_from(merged, each) for each in (base, *devices)] == [Merged()] * 4

    since = current_mark(base)
    for device in devices:
        write_changes(device, tmp_path / "day.changes", since=since)
        merge_from(base, tmp_path / "day.changes", same_name="merge")
    assert state(base) == states[0]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_what_a_device_shows_follows_from_its_history_alone(seed, tmp_path):
    device = devices_after_work(tmp_path, seed)[1][0]
    merge_from(make(tmp_path / "empty.db"), device)
    assert state(tmp_path / "empty.db") == state(device)
