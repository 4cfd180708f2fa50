"""The train command: a recipe's stages in order, in a folder from which a killed run goes on."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge_reid import __version__
from edge_reid.core.errors import InputError
from edge_reid.core.files import PathLike
from edge_reid.export.calibration import measure_ranges
from edge_reid.export.costs import count_costs
from edge_reid.export.graph import simplify
from edge_reid.export.trace import trace
from edge_reid.formats.species import read_species
from edge_reid.models import checkpoint
from edge_reid.models.network import Network
from edge_reid.train.data import TrainingSet
from edge_reid.train.folder import claim, has_begun, stage_file, stages_done
from edge_reid.train.hardware import keep_freed_memory
from edge_reid.train.masks import Masks
from edge_reid.train.objectives import Guides
from edge_reid.train.processes import join, team
from edge_reid.train.recipe import Recipe, choose_recipe
from edge_reid.train.stages import new_network, reference_crops, run_stage
from edge_reid.train.start import load_start, load_teacher
from edge_reid.train.validation import Validation, hold_out, validate

log = logging.getLogger(__name__)

# Random crops keep about half of a side, so photos are held at this many times the input.
_HELD_SCALE = 2
_TEACHER = "teacher"


@dataclass(frozen=True)
class Trained:
    path: Path
    photos: int
    individuals: int
    errors: list[str]
    """Photos that could not be read, and were left out."""
    validation: Validation | None

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    recipe: str | None = None,
    *,
    config: PathLike | None = None,
    from_model: PathLike | None = None,
    teacher: PathLike | None = None,
    cnm: bool | None = None,
    epochs: float | None = None,
    holdout: float | None = None,
    seed: int = 0,
    device: str | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> Trained:
    """Write `out/model.safetensors`. The same call again goes on from where a killed one stopped.

    Args:
        data: A folder with a folder for each individual, or a manifest; or a list of them, one for each species.
        out: The run's folder.
        recipe: default, small, dara, std-ft, adapt or scl.
        config: A recipe file, in place of `recipe`.
        from_model: A checkpoint to start from, or "builtin". None starts from ImageNet weights.
        teacher: A checkpoint or a timm model (`timm:NAME`) whose rankings to learn, or "none". With several species,
            None first trains one.
        cnm: Cross-species neighbourhoods on or off, in place of the recipe's choice.
        epochs: The most epochs that any stage runs.
        holdout: The share of the individuals to keep out for validation, in place of the recipe's.
        seed: The same seed, photos and machine give the same weights.
        device: cpu or cuda. None is CUDA when there is one.
        threads: How many PyTorch may use. None is all.
        progress: Whether to show progress bars.

    Example:
        >>> trained = train("tigers/", "runs/tigers", from_model="builtin")
        >>> export(trained, "onnx", "int8")
    """
    plan = choose_recipe(recipe, config, epochs, holdout, cnm)
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed must be from 0 to {2**32 - 1}, not {seed}")
    if plan.needs_start and from_model is None:
        raise InputError(f"the {plan.name} recipe changes an existing model: give --from a checkpoint, or 'builtin'")
    processor = join(device, threads)
    accelerator = team()
    writes = accelerator.is_main_process
    progress = progress and writes
    start, start_info = load_start(from_model) if from_model is not None else (None, None)
    shape = start.config if start else plan.network
    if shape.is_transformer and any(stage.needs_experts for stage in plan.stages):
        raise InputError(f"the {plan.name} recipe needs a mobilenetv2: to learn from a ViT, give that as --teacher")
    needs_names = any(stage.needs_names for stage in plan.stages)
    kept, held = hold_out(read_species(data, named=needs_names), plan.holdout, seed)
    photos = TrainingSet(kept, _HELD_SCALE * max(shape.size), progress=progress)
    if needs_names and (len(photos.names) < 2 or len(photos.named) == len(photos.names)):
        raise InputError("training needs at least two individuals, and more than one photo of some of them")
    folder = Path(out)
    if photos.stated_species > 1:
        log.info("%d individuals of %d species", len(photos.names), photos.stated_species)
        if teacher is None and config is None and start is None and _gains_from_a_teacher(plan, folder):
            log.info("Training an SCL teacher first, which --teacher none skips")
            shared: dict[str, Any] = {"epochs": epochs, "seed": seed, "device": device, "progress": progress}
            teacher = train(data, folder / _TEACHER, "scl", holdout=plan.holdout, **shared)
    guide, guide_record = (None, None) if teacher is None or str(teacher) == "none" else load_teacher(teacher)
    provenance = {
        "recipe": asdict(plan),
        "seed": seed,
        "started_from": start_info.embedding_space if start_info else plan.network.backbone,
        "data": {"photos": len(photos), "individuals": len(photos.names), "sha256": photos.fingerprint},
        "teacher": guide_record,
        "processes": accelerator.num_processes,
    }
    model = folder / "model.safetensors"
    with accelerator.main_process_first():
        claim(folder, provenance, writes=writes)
        done, all_finished = stages_done(folder, plan), model.exists()
    if all_finished:
        log.info("This run has already finished")
    else:
        keep_freed_memory()
        if done:
            start, _ = checkpoint.load(stage_file(folder, plan, done - 1))
        start, masks = start.to(processor) if start else None, None
        if shape.foreground:
            with accelerator.main_process_first():
                masks = Masks.of_run(folder / "masks.safetensors", photos, start, processor, progress)
        network = start or new_network(plan, photos, seed, processor, masks)
        guides = Guides(plan.cnm, guide.to(processor) if guide else None, masks)
        for number in range(done, len(plan.stages)):
            log.info("Stage %d of %d: %s", number + 1, len(plan.stages), plan.stages[number].kind)
            state = folder / f"stage-{number + 1}.resume"
            run_stage(network, plan, number, photos, seed, state, progress=progress, guides=guides)
            if writes:
                checkpoint.save(network, checkpoint.describe(network), stage_file(folder, plan, number))
                state.unlink(missing_ok=True)
        if writes:
            _finish(network, photos, provenance, model)
        accelerator.wait_for_everyone()
    errors = [f"{photo.path}: {cause}" for photo, cause in photos.failures]
    validation = validate(model, held, device) if held and writes else None
    return Trained(model, len(photos), len(photos.names), errors, validation)


def _gains_from_a_teacher(plan: Recipe, folder: Path) -> bool:
    """A run that began without one goes on without."""
    return plan.name in ("default", "small") and ((folder / _TEACHER).exists() or not has_begun(folder))


def _finish(network: Network, photos: TrainingSet, provenance: dict[str, Any], path: Path) -> None:
    log.info("Measuring activation ranges for INT8")
    crops = reference_crops(photos, network.config.size, np.random.default_rng(provenance["seed"]))
    graph = simplify(trace(network))
    info = replace(
        checkpoint.describe(network),
        activation_ranges=measure_ranges(graph, crops),
        costs=count_costs(graph),
        provenance=provenance | {"edge_reid": __version__},
    )
    checkpoint.save(network, info, path)
