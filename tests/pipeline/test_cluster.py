"""Runs on Ray. Every cluster here is started by the test, on loopback addresses alone."""

import ipaddress
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from edge_reid import Gallery, identify
from edge_reid.core import extras
from edge_reid.core.errors import ClusterError, InputError, MissingExtraError
from edge_reid.core.sighting import Sighting
from edge_reid.formats.frame import Frame
from edge_reid.gallery import sightings
from edge_reid.media.inputs import UNREADABLE
from edge_reid.pipeline import cluster
from edge_reid.pipeline.ray_session import LOCAL_ENVIRONMENT
from edge_reid.store.snapshot import write_snapshot
from tests.helpers import jsonl
from tests.pipeline.season import log_of

needs_ray = pytest.mark.skipif(not find_spec("ray") or sys.platform != "linux", reason="needs Linux and Ray")


@pytest.fixture
def environment():
    # A short path, since Ray puts sockets there.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield os.environ | {"RAY_TMPDIR": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}


TWO_NODES = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for node in range(2):
    cluster.add_node(num_cpus=1, include_dashboard=False)
print(cluster.address, flush=True)
sys.stdin.read()
"""


@contextmanager
def two_nodes(environment):
    """Their address, and the process that holds them until its input ends."""
    command, environment = [sys.executable, "-c", TWO_NODES], environment | LOCAL_ENVIRONMENT
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        address = holder.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address, holder.pid


def drive(environment, events, *arguments):
    command = [sys.executable, Path(__file__).with_name("ray_driver.py"), json.dumps(events), "identify", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def assert_only_loopback(addresses):
    assert addresses and all(ipaddress.ip_address(each.removeprefix("::ffff:")).is_loopback for each in addresses)


@needs_ray
def test_two_nodes_give_the_rows_and_the_log_of_one_process_whatever_is_killed(season, environment, tmp_path):
    gallery, rows = shutil.copy(season.gallery, tmp_path), tmp_path / "rows.jsonl"
    with two_nodes(environment) as (address, holder):
        arguments = gallery, season.photos, "--ray", address, "--log", "--out", rows
        # Five batches are out when the workers are killed, and the next three are sent after that.
        killed = drive(environment, {"holder": holder, "kill_workers": 1, "kill_driver": 8}, *arguments)
        assert killed.returncode == -signal.SIGKILL and not rows.exists(), killed.stderr
        assert len(jsonl(killed.stdout)[1]["workers"]) >= 2
        assert_only_loopback(jsonl(killed.stdout)[0]["listening"])
        resumed = drive(environment, {}, *arguments)
    assert "Resuming after" in resumed.stderr and resumed.returncode == 1  # for the broken file
    assert rows.read_text() == season.rows
    assert log_of(gallery) == season.log


@needs_ray
def test_a_local_cluster_listens_on_loopback_alone_and_leaves_the_gallery_as_it_is(season, environment, tmp_path):
    gallery = Path(shutil.copy(season.gallery, tmp_path))
    with Gallery(gallery) as opened, opened.writing():
        opened.db.run("DELETE FROM fit")  # so the workers need the driver's calibration
    before = gallery.read_bytes()
    card, rows = os.path.relpath(season.photos / "camera-1"), tmp_path / "rows.jsonl"
    done = drive(environment, {}, gallery, card, "--ray", "local", "--threads", "1", "--out", rows)
    assert done.returncode == 0, done.stderr
    assert_only_loopback(jsonl(done.stdout)[0]["listening"])
    assert jsonl(rows.read_text()) == [row.to_dict() for row in identify(gallery, card)]
    assert gallery.read_bytes() == before


@needs_ray
def test_rays_processes_can_send_no_http_request(monkeypatch):
    import requests  # with which Ray asks for cloud metadata, and reports usage

    for name, value in LOCAL_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.2", 0)) as server:
        for scheme in ("http", "https"):
            with pytest.raises(requests.exceptions.InvalidProxyURL):
                requests.get(f"{scheme}://127.0.0.2:{server.getsockname()[1]}", timeout=1)


def test_a_snapshot_keeps_the_verdicts_and_not_the_log(season, tmp_path):
    with Gallery(season.gallery.with_name("after.db")) as gallery:
        write_snapshot(gallery.db, tmp_path / "snapshot.db")
        assert sightings.count(gallery) > 100
    with Gallery(tmp_path / "snapshot.db") as snapshot:
        assert [each.verdict for each in sightings.each(snapshot)] == ["rejected"] and len(snapshot) == 8


@pytest.mark.parametrize("content", [None, b"another card's photo"])
def test_a_worker_that_does_not_see_the_same_photos_says_so(content, tmp_path):
    if content:
        (tmp_path / "1.jpg").write_bytes(content)
    run = cluster._Run("run", None, tmp_path, "", None)
    with pytest.raises(ClusterError, match="same photos at the same path"):
        cluster._answer_on_worker(run, [Frame(Path("1.jpg"), None)], first_size=1000)


def test_a_file_that_only_the_worker_cannot_read_gets_no_error_row(tmp_path):
    row = Sighting(str(tmp_path / "1.jpg"), "error", error=f"{UNREADABLE} (Stale file handle)")
    cluster._check_shared([row], "far")
    (tmp_path / "1.jpg").touch()
    with pytest.raises(ClusterError, match=r"on far, .*Stale file handle"):
        cluster._check_shared([row], "far")


@needs_ray
def test_a_wrong_address_is_refused_at_once(gallery, passing):
    for address in ("", "locl", "ray://127.0.0.1:10001", "127.0.0.1:port"):
        with pytest.raises(InputError, match="HOST:PORT"):
            identify(gallery, passing, ray=address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="no Ray cluster answers"):
            identify(gallery, passing, ray=f"127.0.0.1:{deaf.getsockname()[1]}")
    with pytest.raises(InputError, match="--ray"):
        identify(gallery, "-", ray="local")


def test_a_missing_extra_gives_one_line(gallery, passing, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(MissingExtraError, match=r"^A run on Ray needs the cluster extra: pip install .*\[cluster\]'$"):
        identify(gallery, passing, ray="local")
