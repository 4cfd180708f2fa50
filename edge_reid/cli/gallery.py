from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

import edge_reid
from edge_reid.cli.console import counted, note, print_json, print_table, say
from edge_reid.cli.options import Backend, Device, GalleryFile, Json, Model, Threads

app = Typer(no_args_is_help=True, help="Look at a gallery, correct it and improve it.")

Name = Annotated[str, Argument(help="An individual's name.")]


@app.command()
def new(gallery: GalleryFile) -> None:
    """Make an empty gallery, for a study that starts with no names."""
    edge_reid.Gallery.new(gallery).close()
    say(f"Made {gallery}")


@app.command("list")
def list_(gallery: GalleryFile, json: Json = False) -> None:
    """List the individuals."""
    with edge_reid.Gallery(gallery) as opened:
        individuals = opened.individuals()
    if json:
        return print_json(individuals)
    rows = ((each.name, each.species, each.photos, each.sightings) for each in individuals)
    print_table(("individual", "species", "photos", "sightings"), rows, text_columns=2)


@app.command()
def show(gallery: GalleryFile, name: Name, json: Json = False) -> None:
    """List an individual's photos."""
    with edge_reid.Gallery(gallery) as opened:
        individual, photos = opened.individual(name), opened.photos(name)
    if json:
        return print_json(photos)
    for field, value in individual.fields.items():
        say(f"{field}: {value}")
    own = sorted({field for each in photos for field in each.fields})
    header = ("photo", "viewpoint", "taken", "source", *own)
    rows = ((each.id[:8], each.viewpoint, each.taken_at, each.source, *map(each.fields.get, own)) for each in photos)
    print_table(header, rows, text_columns=len(header))


@app.command()
def rename(gallery: GalleryFile, name: Name, new_name: str) -> None:
    """Give an individual another name."""
    with edge_reid.Gallery(gallery) as opened:
        opened.rename(name, new_name)
    say(f"{name} is now {new_name}.")


@app.command()
def species(gallery: GalleryFile, name: Name, species: Annotated[str, Argument(help="'unknown' clears it.")]) -> None:
    """State an individual's species."""
    with edge_reid.Gallery(gallery) as opened:
        opened.set_species(name, species)
    say(f"The species of {name} is now {species}.")


@app.command()
def field(
    gallery: GalleryFile,
    name: Name,
    field: Annotated[str, Argument(help="A field of your own, such as ear_tag.")],
    value: Annotated[str, Argument(help="An empty one clears it.")],
) -> None:
    """Set a field of your own on an individual."""
    with edge_reid.Gallery(gallery) as opened:
        opened.set_fields(name, {field: value})
    say(f"The {field} of {name} is now {value or 'cleared'}.")


@app.command()
def merge(gallery: GalleryFile, name: Name, into: Annotated[str, Argument(help="The name that stays.")]) -> None:
    """Join two names that are one animal."""
    with edge_reid.Gallery(gallery) as opened:
        opened.merge(name, into)
    say(f"{name} is merged into {into}.")


@app.command()
def move(gallery: GalleryFile, photo: Annotated[str, Argument(help="Its id, from `show`.")], to: Name) -> None:
    """Give one photo to another individual."""
    with edge_reid.Gallery(gallery) as opened:
        opened.move_photo(photo, to)
    say(f"Photo {photo} now belongs to {to}.")


@app.command()
def remove(
    gallery: GalleryFile,
    name: Annotated[str | None, Argument(help="The individual to delete, with its photos.")] = None,
    photo: Annotated[str | None, Option(help="Delete only this photo. Its id is from `show`.")] = None,
) -> None:
    """Delete an individual, or one photo."""
    if (name is None) == (photo is None):
        raise BadParameter("give a name or --photo, but not both")
    with edge_reid.Gallery(gallery) as opened:
        (opened.remove if photo is None else opened.remove_photo)(photo or name or "")
    say(f"Removed {name or f'photo {photo}'}.")


@app.command("merge-from")
def merge_from(
    gallery: GalleryFile,
    other: Annotated[Path, Argument(help="Another device's gallery, or a file of its changes.")],
    same_name: Annotated[
        str, Option(help="For individuals that share only a name: refuse, merge or keep-both.")
    ] = "refuse",
    model: Model = None,
) -> None:
    """Add another gallery's photos and sightings, and repeat its corrections."""
    from edge_reid.gallery.sync import merge_from

    done = merge_from(gallery, other, same_name=same_name, model=model)
    added = ((done.individuals_added, "individual"), (done.photos_added, "photo"), (done.sightings_added, "sighting"))
    say(f"Added {', '.join(counted(*each) for each in added)}; carried over {counted(done.changes, 'change')}.")


@app.command()
def changes(
    gallery: GalleryFile,
    out: Annotated[Path, Argument(help="The file to write.")],
    since: Annotated[str | None, Option(metavar="MARK", help="From the last time. The default is everything.")] = None,
    json: Json = False,
) -> None:
    """Write what has changed since a mark, for `merge-from`, and print the mark for next time."""
    from edge_reid.gallery.changes import write_changes

    written = write_changes(gallery, out, since=since)
    if json:
        return print_json(written)
    held = f"{counted(written.photos, 'photo')} and {counted(written.sightings, 'sighting')}"
    note(f"Wrote {held} to {out} ({written.size_bytes / 1000:,.0f} kB). Next time, give --since this mark:")
    say(written.mark)


@app.command()
def mark(gallery: GalleryFile) -> None:
    """Print the gallery's mark, for `changes --since`."""
    from edge_reid.gallery.changes import current_mark

    say(current_mark(gallery))


@app.command()
def reembed(
    gallery: GalleryFile, model: Model = None, backend: Backend = "auto", device: Device = None, threads: Threads = None
) -> None:
    """Move the gallery to another model, from its stored crops."""
    from edge_reid.gallery.space import reembed

    with edge_reid.Gallery(gallery) as opened:
        count = reembed(opened, edge_reid.Embedder(model, backend, threads, device), progress=True)
    say(f"Embedded {counted(count, 'photo')} again.")


@app.command()
def export(gallery: GalleryFile, out: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Write the crops, and a manifest that `train` reads."""
    from edge_reid.gallery.dump import export_crops

    say(f"Wrote {export_crops(gallery, out)}")


@app.command()
def tune(
    gallery: GalleryFile,
    reset: Annotated[bool, Option("--reset", help="Keep to the model's own metric, until the next tune.")] = False,
    json: Json = False,
) -> None:
    """Show what the gallery's own metric gains, and leave it out if that is nothing."""
    from edge_reid.gallery import tuning

    if reset:
        tuning.reset(gallery)
        return say("The gallery uses the model's own metric.")
    tuned = tuning.tune(gallery)
    if json:
        return print_json(tuned)
    rows = (("before", tuned.before), ("tuned", tuned.after))
    print_table(
        ("cross-validated", "Rank-1", "mAP", "known told from new"),
        ((name, f"{each.rank1:.1f}", f"{each.mAP:.1f}", f"{each.open_set:.1f}") for name, each in rows),
    )
    say(
        "The tuned metric is in use."
        if tuned.kept
        else "Tuning does not help here, so the model's own metric is in use."
    )


@app.command()
def check(gallery: GalleryFile, json: Json = False) -> None:
    """Tell how well the model separates your animals, and find wrong names, junk and doubles."""
    from edge_reid.gallery.check import check

    found = check(gallery)
    if json:
        return print_json(found)
    say(
        f"{counted(found.individuals, 'individual')}, {counted(found.photos, 'photo')}. Separation: {found.separation}."
    )
    if found.rank1 is not None:
        say(f"Of {found.tested} photos tested, {found.rank1:.0f}% are nearest to another view of the same individual.")
    if found.suspects:
        print()
        rows = ((each.photo[:8], each.identity, each.looks_like, each.source) for each in found.suspects)
        print_table(("photo", "enrolled as", "looks like", "source"), rows, text_columns=4)
    if found.junk:
        print()
        junk = ((each.photo[:8], each.identity, each.source) for each in found.junk)
        print_table(("like no animal here", "enrolled as", "source"), junk, text_columns=3)
    if found.duplicates:
        print()
        pairs = ((each.identity, each.other, each.photos) for each in found.duplicates)
        print_table(("may be one animal", "with", "photos that match"), pairs, text_columns=2)
    print()
    for advice in found.advice:
        say(f"- {advice}")
