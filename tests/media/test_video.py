import socket
import struct
import subprocess
import sys
import threading
from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest

from edge_reid.core.errors import ImageError
from edge_reid.media import video
from edge_reid.media.video import Video
from tests.helpers import encode, save, shot

PIXELS = shot(0)
START = datetime(2024, 5, 14, 6, 30)


def clip(path, count=30):
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v")), 10, (256, 192)
    )
    for number in range(count):
        writer.write(np.roll(PIXELS, number, axis=1)[..., ::-1].copy())
    writer.release()
    return path


def is_frame(frame, expected=None):
    expected = np.roll(PIXELS, frame.number, axis=1) if expected is None else expected
    return abs(frame.pixels.astype(int) - expected).mean() < 8


def read(source, gap_s=0):
    frames = []
    try:
        with Video(source, threads=1) as opened:
            for frame in opened.frames(gap_s):
                frames.append(frame)
    except ImageError as error:
        return frames, str(error)
    return frames, None


@pytest.mark.parametrize("suffix", [".avi", ".mp4", ".mov"])
def test_a_clip_under_any_name_gives_its_frames_in_rgb_with_offsets(tmp_path, suffix):
    path = clip(tmp_path / f"a{suffix}").rename(tmp_path / f"ខ្លា %03d \udce9{suffix}")
    frames, error = read(path)
    assert error is None and all(map(is_frame, frames)) and {frame.time for frame in frames} == {None}
    assert [frame.offset_s for frame in frames] == pytest.approx(np.arange(30) / 10)
    assert [frame.number for frame in read(path, gap_s=0.5)[0]] == [0, 5, 10, 15, 20, 25]


def test_a_turned_mp4_is_upright_and_has_its_time(tmp_path):
    content = bytearray(clip(tmp_path / "a.mp4").read_bytes())
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, 0, 65536, 0, -65536, 0)
    struct.pack_into(">I", content, content.index(b"mvhd") + 8, int((START - datetime(1904, 1, 1)).total_seconds()))
    frames, _ = read(save(tmp_path / "b.mp4", bytes(content)))
    assert is_frame(frames[0], np.rot90(PIXELS, -1)) and frames[10].time == START + timedelta(seconds=1)


@pytest.mark.parametrize("text", [b"TUE MAY 14 06:30:00 2024\n", b"2024:05:14 06:30:00"])
def test_an_avi_has_its_time(tmp_path, text):
    content = bytearray(clip(tmp_path / "a.avi").read_bytes())
    spare = content.rindex(b"JUNK", 0, content.index(b"movi"))
    content[spare : spare + 4], content[spare + 8 : spare + 8 + len(text)] = b"IDIT", text
    assert read(save(tmp_path / "b.avi", bytes(content)))[0][0].time == START


@pytest.mark.parametrize("share", [0.3, 0.61, 0.98])
def test_a_cut_clip_gives_its_whole_frames_and_then_an_error(tmp_path, share):
    content = clip(tmp_path / "a.avi").read_bytes()
    frames, error = read(save(tmp_path / "b.avi", content[: int(len(content) * share)]))
    assert "truncated" in error and len(frames) >= 30 * share - 3 and all(map(is_frame, frames))


def test_a_clip_whose_end_was_never_written_is_an_error(tmp_path):
    content = clip(tmp_path / "a.avi").read_bytes()
    frames, error = read(save(tmp_path / "b.avi", content[: len(content) // 3].ljust(len(content), b"\0")))
    assert frames and "truncated" in error


def test_what_is_no_clip_names_its_cause(tmp_path):
    cut = clip(tmp_path / "a.mp4").read_bytes()[:5000]
    for content, cause in ((b"", "empty"), (b"notes on the tiger", "not an AVI"), (cut, "index")):
        assert cause in read(save(tmp_path / "b.mp4", content))[1]
    for source, cause in ((tmp_path / "none.mp4", "cannot be read"), (tmp_path, "not a file"), (None, "NoneType")):
        assert cause in read(source)[1]


def test_frames_past_the_limit_are_refused_on_opening(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_FRAME_PIXELS", 256 * 192 - 1)
    with pytest.raises(ImageError, match="more than 49,151 pixels"):
        Video(clip(tmp_path / "a.avi"))


def test_decoders_print_nothing(tmp_path):
    avi, mp4 = (clip(tmp_path / name).read_bytes() for name in ("a.avi", "a.mp4"))
    contents = avi[:50_000], avi[:200], mp4[:3000] + bytes(4096) + mp4[7096:], mp4[:-300]
    paths = [save(tmp_path / f"{number}.avi", content) for number, content in enumerate(contents)]
    program = "import sys; from tests.media.test_video import read; [read(path) for path in sys.argv[1:]]"
    done = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_stream_gives_frames_timed_by_the_clock_until_it_stops():
    part = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + encode(PIXELS) + b"\r\n"

    def serve():
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n")
            connection.sendall(part * 20)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        before = datetime.now()
        frames, error = read(f"http://127.0.0.1:{server.getsockname()[1]}/")
    assert len(frames) >= 19 and is_frame(frames[0]) and frames[0].time >= before and "stopped" in error


def test_a_camera_is_opened_by_its_number(tmp_path, monkeypatch):
    path, real = clip(tmp_path / "a.avi"), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: real(str(path)) if number == 2 else real())
    assert is_frame(read(2)[0][0]) and "does not answer" in read(3)[1]


@pytest.mark.parametrize(("name", "count"), [("06260042.AVI", 461), ("06260048.mp4", 48), ("chimp.mp4", 450)])
def test_real_clips_whole_and_cut(data, tmp_path, name, count):
    with Video(data / "video" / name) as opened:
        numbers = [frame.number for frame in opened.frames(gap_s=0.2)]
    assert count - 6 <= numbers[-1] < count
    content = (data / "video" / name).read_bytes()
    assert "truncated" in read(save(tmp_path / name, content[: len(content) // 2]), gap_s=1)[1]
