"""A feeding station: say who came, for how long, and how often today. `edge-reid review` shows those with no name.

python examples/video.py reserve.db 0                        # the first camera
python examples/video.py reserve.db rtsp://feeder.local/live
python examples/video.py reserve.db clip.mp4
"""

import sys
from collections import Counter
from datetime import date, datetime, timedelta

from edge_reid import EdgeReidError, Identifier
from edge_reid.core.sighting import Sighting
from edge_reid.media.video import Video

DISK_BUDGET_MB = 500


def report(visit: Sighting, visits_today: Counter[tuple[date, str]]) -> None:
    """This is the place to open a hatch, or to send a message."""
    if visit.status == "other" or not (visit.start and visit.end):
        return
    start, end = datetime.fromisoformat(visit.start), datetime.fromisoformat(visit.end)
    stay = f"stayed {(end - start).total_seconds():.0f} s"
    if visit.identity:
        visits_today[start.date(), visit.identity] += 1
        print(f"{start:%H:%M:%S} {visit.identity} {stay} (visit {visits_today[start.date(), visit.identity]} today)")
    else:
        print(f"{start:%H:%M:%S} {visit.status} animal {stay}, and waits for review")


def main(gallery: str, source: str) -> None:
    visits_today: Counter[tuple[date, str]] = Counter()
    with (
        Identifier(gallery, create=False) as reid,
        Video(int(source) if source.isdecimal() else source) as video,
        reid.camera("feeder", disk_budget=DISK_BUDGET_MB) as camera,
    ):
        started_at = video.started_at or datetime.now()
        try:
            for frame in video.frames(gap_s=0.2):
                for visit in camera.feed(frame.pixels, frame.time or started_at + timedelta(seconds=frame.offset_s)):
                    report(visit, visits_today)
        finally:  # an animal that is still there when the video ends has visited too
            for visit in camera.close():
                report(visit, visits_today)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except EdgeReidError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
