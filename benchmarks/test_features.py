"""Every other feature, by the API and by the command, at a usual size and at ten times that."""

import json
import shutil
import subprocess
import sys
import urllib.request
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

import edge_reid
from benchmarks.workloads import write_manifest
from edge_reid.export import export
from edge_reid.formats import read_photos
from edge_reid.gallery import check, dump, space, sync, tuning

USUAL = 500
COLUMNS = [(photos, way) for photos in (USUAL, 10 * USUAL) for way in ("API", "command")]


@dataclass(frozen=True)
class Site:
    photos: Path
    gallery: Path
    """Those photos, enrolled. It is a copy, which the feature may change."""
    new: Path
    """A path where nothing is yet."""


def reembed(site):
    with edge_reid.Gallery(site.gallery) as opened:
        space.reembed(opened, edge_reid.Embedder())


FEATURES = {
    "enroll": (lambda s: edge_reid.enroll(s.new, s.photos), lambda s: ["enroll", s.new, s.photos]),
    "identify, crops": (lambda s: edge_reid.identify(s.gallery, s.photos), lambda s: ["identify", s.gallery, s.photos]),
    "evaluate": (lambda s: edge_reid.evaluate(s.photos), lambda s: ["evaluate", "--gallery", s.photos]),
    "gallery reembed": (reembed, lambda s: ["gallery", "reembed", s.gallery]),
    "gallery tune": (lambda s: tuning.tune(s.gallery), lambda s: ["gallery", "tune", s.gallery]),
    "gallery check": (lambda s: check.check(s.gallery), lambda s: ["gallery", "check", s.gallery]),
    "gallery merge-from": (
        lambda s: sync.merge_from(s.new.with_name("empty.db"), s.gallery),
        lambda s: ["gallery", "merge-from", s.new.with_name("empty.db"), s.gallery],
    ),
    "gallery export": (
        lambda s: dump.export_crops(s.gallery, s.new),
        lambda s: ["gallery", "export", s.gallery, s.new],
    ),
}


def command(*arguments):
    return [sys.executable, "-m", "edge_reid", *arguments]


def run(*arguments):
    subprocess.run(command(*arguments), check=True, capture_output=True)


@pytest.fixture(scope="module")
def enrolled(data, tmp_path_factory):
    """A manifest of this many photos, and a gallery that has them both enrolled and logged as sightings."""
    folder, photos = tmp_path_factory.mktemp("features"), read_photos(data / "mpdd/train").photos

    @cache
    def make(count):
        manifest, gallery = write_manifest(photos, count, folder / f"{count}.csv"), folder / f"{count}.db"
        edge_reid.Gallery.new(gallery).close()
        edge_reid.identify(gallery, manifest, log=True)
        assert edge_reid.enroll(gallery, manifest).added > 0.95 * count
        return manifest, gallery

    return make


@pytest.fixture
def site(enrolled, photos, tmp_path):
    manifest, gallery = enrolled(photos)
    edge_reid.Gallery.new(tmp_path / "empty.db").close()
    yield Site(manifest, shutil.copy(gallery, tmp_path / "gallery.db"), tmp_path / "new")
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(("photos", "way"), COLUMNS)
@pytest.mark.parametrize("feature", FEATURES)
def test_feature(measure, site, feature, photos, way):
    call, arguments = FEATURES[feature]
    work = (lambda: call(site)) if way == "API" else (lambda: run(*arguments(site)))
    measure("features", f"`{feature}`".replace(", crops`", "`, on crops"), f"{photos:,} photos, {way}", work)


@pytest.mark.parametrize(("photos", "way"), COLUMNS)
def test_review(measure, site, photos, way):
    def browse(url):
        for route in ("", "page.js", "styles/base.css", "api/status", "api/individuals"):
            with urllib.request.urlopen(url + route) as response:
                assert response.read()
        while "progress" in json.load(urllib.request.urlopen(url + "api/question")):  # it is still grouping
            pass

    def by_api():
        served = edge_reid.review(site.gallery)
        browse(served.url)
        return served.close

    def by_command():
        process = subprocess.Popen(command("review", site.gallery), stdout=subprocess.PIPE, text=True)
        browse(next(word for line in process.stdout for word in line.split() if word.startswith("http")))
        return lambda: process.kill() or process.communicate()

    stop = measure(
        "features",
        "`review`, to its first question",
        f"{photos:,} photos, {way}",
        by_api if way == "API" else by_command,
    )
    stop()


@pytest.mark.parametrize(("photos", "way"), COLUMNS)
def test_export(measure, site, photos, way):
    def work():
        if way == "API":
            return export(None, "onnx", "int8", samples=site.photos, out=site.new)
        return run("export", "--target", "onnx", "--precision", "int8", "--samples", site.photos, "--out", site.new)

    measure("features", "`export` to INT8, with `--samples`", f"{photos:,} photos, {way}", work)


def test_help(measure):
    measure("features", "`--help`", f"{USUAL} photos, command", lambda: run("--help"), rounds=5)
