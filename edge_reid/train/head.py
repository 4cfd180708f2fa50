"""The projection in closed form: whiten what varies within an individual, and keep what varies most after that."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from edge_reid.core.arrays import Pixels
from edge_reid.core.progress import track
from edge_reid.media import resize
from edge_reid.models.network import Network
from edge_reid.train.data import TrainingSet
from edge_reid.train.degradations import degrade
from edge_reid.train.hardware import device_of, in_batches
from edge_reid.train.masks import Masks
from edge_reid.train.recipe import Stage
from edge_reid.train.views import colours, mirrored, patterned, trimmed

_TRIM_OF_A_PAIR = 0.12


def whitening(features: Tensor, labels: Tensor, widths: list[int], dim: int, shrinkage: float) -> Tensor:
    """The (dim, features) matrix for centred features. Each block of `widths` columns gets an equal say."""
    spreads = [block.var(0).sum().sqrt().expand(block.shape[1]) for block in features.split(widths, 1)]
    scales = 1 / torch.cat(spreads).clamp(min=1e-6)
    centred = (features - features.mean(0)) * scales
    residuals = centred.clone()
    for label in labels.unique():
        residuals[labels == label] -= centred[labels == label].mean(0)
    variances, axes = torch.linalg.eigh((residuals.T @ residuals).double() / len(residuals))
    whiten = axes / (variances + shrinkage * variances.mean() + 1e-9).sqrt()
    _, directions = torch.linalg.eigh(whiten.T @ (centred.T @ centred).double() @ whiten)
    matrix: Tensor = (whiten @ directions[:, -dim:]).T.float() * scales
    return matrix


def _painted_pair(photo: Pixels, size: tuple[int, int], rng: Generator) -> list[Pixels]:
    """Two views of an individual that does not exist. With these, the projection keeps what tells coats apart."""
    painted = colours(patterned(photo, rng))
    one, other = (trimmed(painted, _TRIM_OF_A_PAIR, rng) for _ in range(2))
    return [resize(one, size), degrade(other, size, rng)]


@torch.no_grad()
def fit_head(
    network: Network, data: TrainingSet, stage: Stage, masks: Masks | None, rng: Generator, *, progress: bool
) -> None:
    """Each epoch adds one view of each named photo. The first is the photo as it is."""
    size, device = network.config.size, device_of(network)
    passes = [(epoch, index) for epoch in range(math.ceil(stage.epochs)) for index in data.named]
    to_paint = rng.choice(data.named, round(stage.made_up_share * len(data.named)), replace=False)

    def view(epoch: int, photo: Pixels) -> Pixels:
        photo = mirrored(photo) if epoch % 2 else photo
        return degrade(photo, size, rng) if epoch and rng.random() < stage.corrupted_share else resize(photo, size)

    def views() -> Iterator[Pixels]:
        for epoch, index in passes:
            yield view(epoch, data[index])
        for index in to_paint:
            yield from _painted_pair(masks.photo(index) if masks else data[index], size, rng)

    made_up = len(data.names) + np.arange(len(to_paint)).repeat(2)
    labels = torch.tensor([*(data.labels[index] for _, index in passes), *made_up], device=device)
    crops = track(views(), "fit-head", len(labels), show=progress)
    network.eval()
    features = in_batches(lambda batch: network.features(batch).pooled, crops, device)
    matrix = whitening(features, labels, network.pooled_widths, network.config.embedding_dim, stage.shrinkage)
    network.projection.weight.copy_(matrix)
    network.projection.bias.copy_(-matrix @ features.mean(0))
    network.neck.reset_parameters()
    # The neck is now the identity, and stays close to it if a later stage lets its statistics move.
    network.neck.running_var = network.projection(features).var(0)
    network.neck.weight.copy_((network.neck.running_var + network.neck.eps).sqrt())
