"""Where the animal is in each training photo. A large teacher finds that, with no labels."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator

from edge_reid.core.arrays import Floats, Pixels
from edge_reid.core.parallel import batched
from edge_reid.core.progress import track
from edge_reid.matching.foreground import Foreground
from edge_reid.media import resize
from edge_reid.models.checkpoint import read_tensors, write_tensors
from edge_reid.models.network import Network
from edge_reid.train.data import TrainingSet
from edge_reid.train.hardware import device_of, in_batches
from edge_reid.train.start import load_teacher

MASK_TEACHER, _TEACHER_SIDE_PX = "timm:vit_small_patch14_dinov2.lvd142m", 196
_PHOTOS_FOR_THE_FIT = 256
# On the discriminant's scale, where a usual cell of ground is 0 and one of an animal 1. Chosen by eye on training dogs.
_SURELY_GROUND, _SURELY_ANIMAL, _OUTLINE, _STEEPNESS = 0.3, 0.5, 0.42, 6.0


class Masks:
    """For each photo, a coarse grid that passes `_OUTLINE` at the animal's edge."""

    def __init__(self, data: TrainingSet, grids: Floats) -> None:
        self._data, self._grids = data, grids

    @classmethod
    def of_run(cls, file: Path, data: TrainingSet, own: Network | None, device: torch.device, show: bool) -> "Masks":
        """Read from `file`, or else made and kept there: by a network that has its `own` map, or by the teacher."""
        if not file.exists():
            grids = _from_own_map(own, data) if own else _from_teacher(data, device, show)
            write_tensors({"grids": torch.from_numpy(grids)}, "", file)
        return cls(data, read_tensors(file)[0]["grids"].numpy())

    def photo(self, index: int | np.integer) -> Pixels:
        """The photo with its mask as a fourth channel, so that every crop and flip applies to both."""
        pixels = self._data[index]
        smooth = cv2.GaussianBlur(self._grids[index], (3, 3), 0.6)
        enlarged = cv2.resize(smooth, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        mask = ((enlarged - _OUTLINE) * _STEEPNESS + 0.5).clip(0, 1)
        return np.dstack([pixels, (255 * mask).astype(np.uint8)])

    def ground(self, size: tuple[int, int], rng: Generator) -> Pixels:
        """The emptiest corner of some photo, mirrored until it fills the size."""
        index = int(rng.integers(len(self._data)))
        corners = [(down, across) for down in (1, -1) for across in (1, -1)]
        grid, third = self._grids[index], max(len(self._grids[index]) // 3, 1)
        down, across = min(corners, key=lambda corner: grid[:: corner[0], :: corner[1]][:third, :third].mean())
        pixels = self._data[index][::down, ::across]
        corner = np.ascontiguousarray(pixels[: len(pixels) // 4 + 1, : pixels.shape[1] // 4 + 1])
        repeats = int(rng.integers(1, 4))
        below, beside = (side * repeats for side in corner.shape[:2])
        return resize(np.asarray(cv2.copyMakeBorder(corner, 0, below, 0, beside, cv2.BORDER_REFLECT)), size)


def _from_teacher(data: TrainingSet, device: torch.device, show: bool) -> Floats:
    """The crops' middles and corners give a first guess, and the cells that it is sure of a better one."""
    teacher = load_teacher(MASK_TEACHER, _TEACHER_SIDE_PX)[0].to(device)

    def maps_of(indices: list[int]) -> Floats:
        crops = (resize(data[index], teacher.config.size) for index in indices)
        return in_batches(lambda batch: teacher.embeddings_and_maps(batch)[1], crops, device).float().cpu().numpy()

    order = np.random.default_rng(0).permutation(len(data))
    batches = batched(track(order.tolist(), "Finding the animals", len(data), show=show), _PHOTOS_FOR_THE_FIT)
    sample = maps_of(next(batches))
    foreground = Foreground.of_maps(sample)
    guess = foreground.of_cells(sample)
    animal, ground = sample[guess > _SURELY_ANIMAL], sample[guess < _SURELY_GROUND]
    if len(animal) and len(ground):
        foreground = Foreground.between(animal, ground)
    grids = [foreground.of_cells(sample), *(foreground.of_cells(maps_of(batch)) for batch in batches)]
    return np.concatenate(grids)[np.argsort(order)]


def _from_own_map(network: Network, data: TrainingSet) -> Floats:
    def log_odds(batch: torch.Tensor) -> torch.Tensor:
        features = network.features(batch)
        assert features.foreground is not None
        return features.foreground.view(-1, *features.maps[0].shape[2:])

    crops = (resize(data[index], network.config.size) for index in range(len(data)))
    chances = in_batches(log_odds, crops, device_of(network)).sigmoid()
    return (chances - 0.5 + _OUTLINE).cpu().numpy()


@torch.no_grad()
def start_foreground(network: Network, masks: Masks, indices: list[int]) -> None:
    """Set a new network's map in closed form, so that its pooling is sound before the first step."""
    assert network.pooling
    photos = [resize(masks.photo(index), network.config.size) for index in indices]
    crops = (photo[..., :3] for photo in photos)
    cells = in_batches(lambda batch: network.embeddings_and_maps(batch)[1], crops, device_of(network)).cpu()
    shares = np.stack([resize(photo[..., 3].copy(), (cells.shape[1], cells.shape[2])) for photo in photos]) / 255
    inputs = torch.nn.functional.pad(cells.flatten(0, 2), (0, 1), value=1).double()
    log_odds = torch.from_numpy((shares.reshape(-1, 1) - 0.5) * _STEEPNESS)
    ridge = torch.eye(inputs.shape[1], dtype=torch.double)
    line = torch.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ log_odds)
    network.pooling.score.weight.copy_(line[:-1].T)
    network.pooling.score.bias.copy_(line[-1])
