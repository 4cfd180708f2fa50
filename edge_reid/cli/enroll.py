import edge_reid
from edge_reid.cli import options
from edge_reid.cli.console import counted, finish, note, note_not_read, say


def command(
    gallery: options.GalleryFile,
    photos: options.NamedPhotos,
    model: options.Model = None,
    detections: options.Detections = None,
    detector: options.Detector = "auto",
    threshold: options.Threshold = None,
    backend: options.Backend = "auto",
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Add named photos to a gallery, which is made if need be."""
    report = edge_reid.enroll(**locals(), progress=True)
    for error in report.errors:
        note(f"error: {error}")
    if report.unnamed:
        note(f"{counted(report.unnamed, 'photo')} with no name passed over")
    note_not_read(report.not_read)
    others = f"{report.already_there} already there, {len(report.errors)} failed"
    say(f"Enrolled {counted(report.added, 'photo')} ({others}).")
    say(f"{gallery} holds {counted(report.individuals, 'individual')}.")
    finish(len(report.errors), report.added + report.already_there)
