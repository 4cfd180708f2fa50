"""Enrol a folder of known animals, then find and name the animals in each frame on a card.

python examples/camera_trap.py reserve.db known/ card/
"""

import sys
from pathlib import Path

from edge_reid import EdgeReidError, Identifier, enroll


def main(gallery: str, known: str, card: str) -> None:
    enroll(gallery, known)
    with Identifier(gallery) as reid:
        for photo in sorted(Path(card).rglob("[!.]*.[jJ][pP]*[gG]")):
            try:
                results = reid.identify_frame(photo, log=True)
            except EdgeReidError as error:
                print(error)
                continue
            for result in results:
                print(f"{photo}: {result.identity or result.status} in {result.box}")
            if not results:
                print(f"{photo}: nothing")


if __name__ == "__main__":
    main(*sys.argv[1:])
