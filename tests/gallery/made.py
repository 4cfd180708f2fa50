"""Galleries with no model: a photo or a sighting is a short key, and every vector is the same."""

from dataclasses import replace

import numpy as np

from edge_reid import Candidate, Gallery, Sighting
from edge_reid.core.detection import Detection
from edge_reid.gallery import sightings, verdicts
from edge_reid.store.records import Cutout


def embed(jpeg=None):
    return np.full(4, 0.5, np.float32)


def cutout(key):
    return Cutout(f"{key} 0.0000 0.0000 1.0000 1.0000", f"jpeg of {key}".encode())


def add(gallery, name, key, **stated):
    return gallery.add(Detection(identity=name, **stated), cutout(key), embed())


def see(gallery, key, match=None, **stated):
    """Log a sighting, which the machine matched to an individual or else took for new."""
    row = Sighting(key, "match", match, 0.9, [Candidate(match, 0.8)]) if match else Sighting(key, "new", None, 0.1)
    return sightings.get(gallery, sightings.record(gallery, replace(row, **stated), cutout(key), embed()))


def make(path, **photos):
    with Gallery(path, create=True) as gallery, gallery.writing():
        gallery.db.set_meta(embedding_space="made", embedding_dim=4)
        for name, keys in photos.items():
            for key in keys:
                add(gallery, name, key)
    return path


def state(path):
    """All that a user can see of a gallery, but for the order in which things came."""
    with Gallery(path, read_only=True) as gallery:
        individuals = gallery.individuals()
        photos = {
            photo.id: (each.name, photo, gallery.crop(photo.id))
            for each in individuals
            for photo in gallery.photos(each.name)
        }
        log = {each.id: replace(each, has_crop=False) for each in sightings.each(gallery)}
        return individuals, photos, log, verdicts.actions(gallery, limit=1000)
