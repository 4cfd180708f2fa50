"""Print who is in view of a video or a webcam, whenever that changes. The animal should fill the frame.

python examples/video.py reserve.db clip.mp4
python examples/video.py reserve.db 0
"""

import sys

import cv2

from edge_reid import Identifier, from_bgr


def main(gallery: str, source: str) -> None:
    capture = cv2.VideoCapture(int(source) if source.isdigit() else source)
    if not capture.isOpened():
        sys.exit(f"{source} cannot be opened")
    shown = None
    with Identifier(gallery, create=False) as reid:
        while (read := capture.read())[0]:
            result = reid.identify(from_bgr(read[1]))
            answer = result.identity or result.status
            if answer != shown:
                print(f"{capture.get(cv2.CAP_PROP_POS_MSEC) / 1000:.1f} s: {answer}")
                shown = answer


if __name__ == "__main__":
    main(*sys.argv[1:])
