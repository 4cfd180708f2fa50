import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_reid.cli import options
from edge_reid.cli.console import counted, finish, print_table, say


def command(
    data: Annotated[
        list[Path],
        Argument(help="A folder with a folder for each individual, or a manifest. Give one for each species."),
    ],
    out: Annotated[Path, Option(help="The run's folder. The same command resumes a killed run.")] = Path("runs/model"),
    recipe: Annotated[str | None, Option(help="default, small, dara, std-ft, adapt or scl.")] = None,
    config: Annotated[Path | None, Option(help="A recipe file, in place of --recipe.")] = None,
    from_model: Annotated[Path | None, Option("--from", help="A checkpoint to start from, or 'builtin'.")] = None,
    teacher: Annotated[Path | None, Option(help="A checkpoint whose rankings to learn, or 'none'.")] = None,
    cnm: Annotated[bool | None, Option(help="Cross-species neighbourhoods, in place of the recipe's choice.")] = None,
    epochs: Annotated[float | None, Option(help="The most epochs that any stage runs.")] = None,
    holdout: Annotated[float | None, Option(help="The share of the individuals to keep out, for validation.")] = None,
    seed: options.Seed = 0,
    device: Annotated[str | None, Option(help="cpu or cuda. The default is CUDA when there is one.")] = None,
    threads: options.Threads = None,
) -> None:
    """Train a model, and write OUT/model.safetensors."""
    arguments = dict(locals())
    from edge_reid.train import train
    from edge_reid.train.processes import join, team

    join(device, threads)
    accelerator = team()
    speaks = accelerator.is_main_process
    if not speaks:
        logging.getLogger("edge_reid").setLevel(logging.ERROR)
    trained = train(**arguments)
    accelerator.end_training()
    if not speaks:
        return
    whose = f" of {counted(trained.individuals, 'individual')}" if trained.individuals else ""
    say(f"Trained on {counted(trained.photos, 'photo')}{whose}: {trained.path}")
    if held := trained.validation:
        say(f"mAP on {counted(held.photos, 'photo')} of {held.individuals} individuals that were held out:")
        rows = [("this model", held.trained), ("built-in model", held.builtin)]
        print_table(("", "clean", "corrupted"), ((n, f"{f.clean_map:.1f}", f"{f.corrupted_map:.1f}") for n, f in rows))
    finish(len(trained.errors), trained.photos)
