"""Enrol a folder of known animals, then name each photo on a card.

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
                # With a detector or a motion mask, pass box=Box(x, y, w, h) too.
                result = reid.identify(photo)
            except EdgeReidError as error:
                print(error)
                continue
            print(f"{photo}: {result.identity or result.status} ({result.confidence:.0%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
