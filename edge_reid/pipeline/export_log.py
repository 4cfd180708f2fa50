"""The sightings command: a gallery's log, in the forms that a study needs."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike, staged
from edge_reid.core.sighting import Sighting
from edge_reid.formats import camtrap_package, camtrapr, secr
from edge_reid.formats.deployments import read_deployments
from edge_reid.formats.json_file import read_json
from edge_reid.formats.log_rows import WRITERS
from edge_reid.formats.placing import Exported
from edge_reid.formats.rows import FORMAT_BY_SUFFIX
from edge_reid.formats.seal import check_replaceable, seal_folder
from edge_reid.formats.table import open_for_text
from edge_reid.formats.times import parse_zone
from edge_reid.gallery import sightings as log
from edge_reid.gallery.catalogue import Gallery

_FILES_OF = {"camtrap-dp": camtrap_package.FILES, "camtrapr": camtrapr.FILES, "secr": secr.FILES}


def sightings(
    gallery: PathLike,
    *,
    format: str | None = None,
    out: PathLike | TextIO | None = None,
    deployments: PathLike | None = None,
    occasion_days: int = 1,
    timezone: str | None = None,
    about: PathLike | None = None,
) -> Exported:
    """Write a gallery's log, with people's verdicts in place of the machine's answers.

    Args:
        gallery: The gallery file. It is not changed.
        format: table, csv, jsonl, camtrap-dp, camtrapr or secr. The default follows the name of `out`.
        out: For the first three, a path or an open text stream; with None, the rows are returned. For the last
            three, a folder.
        deployments: A table of where and when each camera stood, which the last three need.
        occasion_days: The length of one of secr's occasions.
        timezone: For Camtrap DP, the zone of the times that state none, such as +03:00 or Africa/Nairobi.
        about: For Camtrap DP, a JSON file with your part of datapackage.json, such as `project` and `contributors`.

    Example:
        report = edge_reid.sightings("reserve.db", format="secr", deployments="stations.csv", out="secr/")
        print(report.written, report.waiting, list(report.left_out))
    """
    path = Path(out) if isinstance(out, str | os.PathLike) else None
    form = format or FORMAT_BY_SUFFIX.get(path.suffix.lower() if path else "", "table")
    if form not in (*WRITERS, *_FILES_OF):
        raise InputError(f"the format must be one of {', '.join((*WRITERS, *_FILES_OF))}, not '{form}'")
    with Gallery(gallery, read_only=True) as opened:
        if form in WRITERS:
            report = _write_rows(log.each(opened), form, out)
        elif path is None or deployments is None or path.is_file():
            raise InputError(f"{form} needs a table of stations as --deployments, and a folder as --out")
        else:
            write = {
                "camtrap-dp": partial(
                    camtrap_package.write_package, zone=parse_zone(timezone) if timezone else None, about=_about(about)
                ),
                "camtrapr": partial(camtrapr.write_camtrapr),
                "secr": partial(secr.write_secr, occasion_days=occasion_days),
            }[form]
            stations = read_deployments(Path(deployments))
            for name in _FILES_OF[form]:
                check_replaceable(path / name)
            with staged(path / _FILES_OF[form][-1]) as draft:
                report = write(log.each(opened), stations, draft.parent)
                seal_folder(draft.parent)
        report.waiting = log.waiting(opened)
    return report


def _write_rows(rows: Iterable[Sighting], form: str, out: PathLike | TextIO | None) -> Exported:
    report = Exported()

    def counted() -> Iterator[Sighting]:
        for row in rows:
            report.written += 1
            yield row

    if out is None:
        report.sightings.extend(counted())
    elif isinstance(out, str | os.PathLike):
        check_replaceable(Path(out))
        with staged(Path(out)) as draft:
            with open_for_text(draft) as stream:
                WRITERS[form](counted(), stream)
            seal_folder(draft.parent)
    else:
        WRITERS[form](counted(), out)
    return report


def _about(file: PathLike | None) -> dict[str, Any]:
    about = {} if file is None else read_json(Path(file))
    if not isinstance(about, dict) or not isinstance(about.get("project", {}), dict):
        raise InputError(f"{file} must hold a JSON object like datapackage.json, in which 'project' is an object too")
    return about
