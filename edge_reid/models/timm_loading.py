"""Loading a timm model by its name.

Only a model's settings and weights are fetched. The architecture is always the installed timm's, and timm reads a
pickle only with PyTorch's `weights_only` loader, which runs no code.
"""

import difflib
import hashlib
import json
import logging
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import timm
import torch
from huggingface_hub import errors as hub_errors

from edge_reid.core.errors import InputError, ModelError
from edge_reid.core.files import PathLike
from edge_reid.core.model_info import ModelInfo
from edge_reid.core.timm_names import FOLDER, HUB, REGISTRY, Size, height_and_width, short_name
from edge_reid.models.timm_model import TimmConfig, TimmModel

log = logging.getLogger(__name__)

# MegaDescriptor-L keeps the 384 pixels that it was tuned at. DINOv2, published for 518, had most of its training at
# 224, where it has a fifth of the patches. Every usual patch size divides 224.
_LARGEST_DEFAULT_PX, _REDUCED_PX = 384, 224


def load_timm(model: PathLike, size: Size | None = None) -> tuple[TimmModel, ModelInfo]:
    """The model that `timm:NAME`, `hf-hub:OWNER/NAME` or `local-dir:FOLDER` names, for crops of `size`."""
    name = str(model)
    if name.startswith(HUB):
        name = name.replace("\\", "/")  # on Windows, a name that has been held as a path
    asked = None if size is None else height_and_width(size)
    published = _create(name)
    config = _configure(name, published, asked)
    space = _embedding_space(published, config)
    settings = published.pretrained_cfg
    resized = settings.get("fixed_input_size") and config.size != tuple(settings["input_size"][1:])
    try:
        network = TimmModel(_create(name, img_size=config.size) if resized else published, config)
    except (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        height, width = config.size
        raise ModelError(f"{name} gives no embedding and map for a crop of {height}x{width} ({_gist(error)})") from None
    origin = FOLDER + short_name(name) if name.startswith(FOLDER) else name  # a file holds no path of its maker's
    provenance = {"timm": origin, "timm_version": timm.__version__, "licence": settings.get("license")}
    return network, ModelInfo(space, config.size, network.embedding_dim, network=asdict(config), provenance=provenance)


def _create(name: str, img_size: tuple[int, int] | None = None) -> Any:
    """With its classifier, if it has one: told to drop that, timm would leave any missing weight random."""
    if name.startswith(REGISTRY):
        _check_registered(name.removeprefix(REGISTRY))
    try:
        with _quiet("timm", "huggingface_hub"), torch.random.fork_rng(devices=[]):
            return timm.create_model(name.removeprefix(REGISTRY), pretrained=True, img_size=img_size)
    except Exception as error:  # timm passes on whatever its download client and its readers raise
        if img_size:
            height, width = img_size
            raise ModelError(f"{name} cannot be fitted to {height}x{width}: use its published size") from None
        raise ModelError(f"{name} cannot be loaded: {_reason(error)}") from None


def _check_registered(name: str) -> None:
    if "/" in name:
        raise ModelError(f"timm has no model '{name}': for one on the Hugging Face hub, write {HUB}{name}")
    tagged = timm.list_pretrained()
    known = {*tagged, *(each.partition(".")[0] for each in tagged)}
    if name not in known:
        close = [each for each in tagged if name and name in each] or difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {REGISTRY}{min(close, key=len)}?" if close else "timm.list_pretrained() has the names"
        raise ModelError(f"timm has no pretrained model '{name}': {hint}")


def _reason(error: Exception) -> str:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    status = getattr(response, "status_code", None)
    if isinstance(error, hub_errors.RemoteEntryNotFoundError):
        return "its repository lacks the config.json or the weights of a timm model"
    if status in (401, 403, 404):
        return "the hub has no such model, or does not let you read it (for a private or gated one: hf auth login)"
    if isinstance(error, hub_errors.LocalEntryNotFoundError | hub_errors.HfHubHTTPError):
        return f"the hub cannot be reached, and it is not in the cache. Try again online, or give {FOLDER}FOLDER"
    if isinstance(error.__cause__, pickle.UnpicklingError):
        return "its weights are damaged, or are a pickle that could run code. Ask its makers for a .safetensors file"
    if isinstance(error, KeyError) and error.args == ("architecture",):
        return "its config.json names no timm architecture, and code from a hub is never run"
    if "loading state_dict" in str(error):
        return "its weights do not fit the architecture that its config.json names"
    return _gist(error)


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__


@contextmanager
def _quiet(*libraries: str) -> Iterator[None]:
    """They warn of each retry and of their own internals. What matters to a user is in the error, if there is one."""
    levels = {logger: logger.level for logger in map(logging.getLogger, libraries)}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _configure(name: str, published: Any, size: tuple[int, int] | None) -> TimmConfig:
    settings = published.pretrained_cfg
    channels, height, width = settings["input_size"]
    if channels != 3:
        raise ModelError(f"{name} takes pictures of {channels} channels, not red, green and blue")
    if size is None and max(height, width) > _LARGEST_DEFAULT_PX:
        log.info("Using crops of %d pixels, since the published %d would be slow", _REDUCED_PX, max(height, width))
        size = _REDUCED_PX, _REDUCED_PX
    size = size or (height, width)
    patch = getattr(getattr(published, "patch_embed", None), "patch_size", None)
    if isinstance(patch, tuple) and size != (height, width) and (size[0] % patch[0] or size[1] % patch[1]):
        raise InputError(f"the size for {name} must be a multiple of its patch, which is {patch[0]} pixels")
    mean, deviation = (tuple(map(float, settings[key])) for key in ("mean", "std"))
    return TimmConfig(settings["architecture"], size, mean, deviation)


def _embedding_space(published: Any, config: TimmConfig) -> str:
    """A hash of the settings and of the weights as they were published.

    Positions that have been resampled for another size differ in their last bits between processors, and the names
    of tensors differ between releases of timm, so neither is part of it.
    """
    pool = getattr(published, "global_pool", None)
    pooling = getattr(pool, "pool_type", pool)  # a CNN holds a layer, and a ViT a word
    settings = {**asdict(config), "pooling": pooling if isinstance(pooling, str) else None}
    weights = sorted(hashlib.sha256(each.numpy().tobytes()).hexdigest() for each in published.state_dict().values())
    return hashlib.sha256(json.dumps([settings, weights]).encode()).hexdigest()[:32]
