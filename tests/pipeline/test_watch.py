import signal
import subprocess
import sys

from edge_reid import Gallery, watch
from edge_reid.gallery import sightings
from edge_reid.pipeline.watch import Arrivals
from tests.helpers import encode, jsonl, save, shot


def test_a_file_is_ready_only_when_it_is_whole_and_still(tmp_path):
    content, arrivals = encode(shot(0)), Arrivals(tmp_path, {}.get, settle_s=2)
    file = save(tmp_path / "1.jpg", content[:5000])
    assert [bool(arrivals.poll(now)) for now in (0, 3, 20)] == [False] * 3
    file.write_bytes(content)
    assert [list(arrivals.poll(now)) for now in (21, 22, 23)] == [[], [], [file]]


def test_each_file_is_handled_once_across_restarts(gallery, tmp_path):
    def run():
        return [row.identity or row.status for row in watch(tmp_path / "card", gallery, settle=0.02, once=True)]

    save(tmp_path / "card/1.jpg", shot(0))
    save(tmp_path / "card/2.jpg", b"never finished")
    assert run() == ["drawn-0", "error"] and run() == []
    save(tmp_path / "card/1.jpg", shot(1))
    assert run() == ["drawn-1"]
    with Gallery(gallery) as opened:
        assert [len(sightings.of_individual(opened, f"drawn-{number}")) for number in range(3)] == [1, 1, 0]
        assert {each.photos for each in opened.individuals()} == {4}


def test_the_command_streams_rows_and_stops_cleanly(gallery, tmp_path):
    (tmp_path / "card").mkdir()
    command = [sys.executable, "-m", "edge_reid", "watch", tmp_path / "card", "--gallery", gallery, "--settle", "0.1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Watching")
            save(tmp_path / "card/1.jpg", shot(2))
            assert jsonl(process.stdout.readline())[0]["identity"] == "drawn-2"
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
