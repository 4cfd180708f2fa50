"""What a stage trains, on which batches, and with which losses."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from edge_reid.core.arrays import Indices, Pixels
from edge_reid.evaluation.corruptions import corrupt_at_random
from edge_reid.media import resize
from edge_reid.models.fdsnorm import FDSNorm
from edge_reid.models.network import Features, Network
from edge_reid.train import losses
from edge_reid.train.data import TrainingSet
from edge_reid.train.degradations import degrade
from edge_reid.train.hardware import device_of, in_batches, mixed_precision, to_batch
from edge_reid.train.masks import Masks
from edge_reid.train.neighbourhoods import Neighbourhoods
from edge_reid.train.recipe import CnmConfig, Stage
from edge_reid.train.start import Teacher
from edge_reid.train.views import augmixed, colours, mirrored, moved, shifted, trimmed, varied

# Ground that stayed in place still teaches a little, so that a crop with no animal keeps its own look.
_IMPORTANCE_OF_GROUND = 0.3


@dataclass(frozen=True)
class Guides:
    """What any stage can learn from besides its own losses."""

    cnm: CnmConfig = field(default_factory=CnmConfig)
    teacher: Teacher | None = None
    masks: Masks | None = None
    """For a network with a foreground map."""


class Objective(nn.Module, ABC):
    """Built on the network as the stage finds it, which is the teacher where there is one."""

    def __init__(self, network: Network, data: TrainingSet, stage: Stage, guides: Guides) -> None:
        super().__init__()
        self.network, self.data, self.stage, self.guides = network, data, stage, guides
        self.neighbourhoods = Neighbourhoods(network.eval(), guides.cnm) if stage.cnm else None
        self.epoch = 1
        self.size, self.device = network.config.size, device_of(network)
        network.eval().requires_grad_(True)
        network.neck.bias.requires_grad_(False)

    @abstractmethod
    def loss(self, rng: Generator) -> Tensor:
        """Draw a batch and return its loss."""

    def begin(self) -> None:
        for module in self.network.train().modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.train(self.stage.update_batchnorm)

    def forward(self, rng: Generator, epoch: int) -> Tensor:
        self.epoch = epoch
        for module in self.modules():
            if isinstance(module, FDSNorm):
                module.warm_up(epoch)
        return self.loss(rng)

    def guidance(self, embeddings: Tensor, clean: list[Pixels], indices: Indices) -> Tensor:
        """The losses of CNM and of `--teacher`, which both see the clean views."""
        total = embeddings.new_zeros(())
        if teacher := self.guides.teacher:
            taught = in_batches(teacher, (resize(view, teacher.config.size) for view in clean), self.device)
            total = total + self.stage.teacher_weight * losses.ranking_loss(embeddings, taught)
        if cnm := self.neighbourhoods:
            cnm.follow(self.network)
            # Only the last epoch of the warm-up fills the memory: older features would be stale.
            if self.epoch >= cnm.config.warm_up_epochs:
                taught = in_batches(cnm.teacher, clean, self.device)
                species = torch.from_numpy(self.data.species[indices]).to(self.device)
                if self.epoch > cnm.config.warm_up_epochs:
                    total = total + cnm.loss(embeddings, taught, species)
                cnm.remember(taught, species)
        return total

    def photo(self, index: int | np.integer) -> Pixels:
        """With its mask as a fourth channel, if the network has a map to learn."""
        return self.guides.masks.photo(index) if self.guides.masks else self.data[index]

    def features(self, crops: list[Pixels]) -> Features:
        with mixed_precision(self.device):
            return self.network.features(to_batch(crops, self.device))

    def cell_masks(self, views: list[Pixels]) -> Tensor:
        """(views, 1, rows, columns): how much of each cell of stage 4 is animal."""
        masks = to_batch((view[..., 3] for view in views), self.device)
        return nn.functional.avg_pool2d(masks[:, None] / 255, 16)

    def foreground_loss(self, features: Features, views: list[Pixels]) -> Tensor:
        if features.foreground is None:
            return features.pooled.new_zeros(())
        return losses.foreground_loss(features.foreground, self.cell_masks(views))


class Supervised(Objective):
    """Identity and triplet loss on batches of several individuals, with several photos of each."""

    def __init__(self, network: Network, data: TrainingSet, stage: Stage, guides: Guides) -> None:
        super().__init__(network, data, stage, guides)
        self.labels = torch.from_numpy(data.labels).to(self.device)
        self.start = in_batches(network, (resize(data[index], self.size) for index in range(len(data))), self.device)
        # Starting from each individual's mean spares the backbone the gradients of a random classifier.
        self.class_vectors = nn.Parameter(torch.stack([self.start[group].mean(0) for group in data.groups]))

    def draw(self, rng: Generator) -> tuple[Indices, Indices, list[Pixels]]:
        """Which photos, whether each is mirrored, and their views."""
        indices = self.data.draw_balanced(self.stage.identities, self.stage.photos_each, rng)
        flips = rng.integers(2, size=len(indices))
        photos = (mirrored(self.photo(i)) if flip else self.photo(i) for i, flip in zip(indices, flips, strict=True))
        if self.stage.trim:
            return indices, flips, [resize(trimmed(each, self.stage.trim, rng), self.size) for each in photos]
        return indices, flips, [shifted(each, self.size, rng) for each in photos]

    def corrupted(self, views: list[Pixels], rng: Generator) -> list[Pixels]:
        return [corrupt_at_random(view, rng) if rng.random() < self.stage.corrupted_share else view for view in views]

    def reid_loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        identity = losses.identity_loss(embeddings, self.class_vectors, labels, self.stage.label_smoothing)
        return identity + losses.triplet_loss(embeddings, labels, self.stage.triplet_margin)


class Finetune(Supervised):
    """All weights. Std-FT; AugMix-FT or Corrupt-FT, where the views are changed; SCL, with FDSNorm and CNM."""

    def loss(self, rng: Generator) -> Tensor:
        indices, _, views = self.draw(rng)
        clean = [colours(view) for view in views]
        if self.stage.augmix:
            clean = [augmixed(view, rng) for view in clean]
        features = self.features(self.corrupted(clean, rng))
        embeddings = self.network.head(features.pooled)
        return (
            self.reid_loss(embeddings, self.labels[indices])
            + self.foreground_loss(features, views)
            + self.guidance(embeddings, clean, indices)
        )


class Retrofit(Supervised):
    """DARA: only the experts and the router learn, from a clean and a corrupted view of each photo."""

    def __init__(self, network: Network, data: TrainingSet, stage: Stage, guides: Guides) -> None:
        super().__init__(network, data, stage, guides)
        # The teacher is frozen and sees the original, so each photo has just two targets, computed once.
        flipped = (mirrored(resize(data[index], self.size)) for index in range(len(data)))
        self.targets = torch.stack([self.start, in_batches(network, flipped, self.device)])
        for frozen in (network.backbone, network.projection, network.neck, network.pooling, self.class_vectors):
            if frozen is not None:
                frozen.requires_grad_(False)

    def loss(self, rng: Generator) -> Tensor:
        indices, flips, views = self.draw(rng)
        views = [colours(view) for view in views]
        labels, teacher = self.labels[indices], self.targets[flips, indices]
        # One batch, so that BatchNorm sees the same mixture that its running statistics will hold.
        clean, corrupted = self.network.head(self.features(views + self.corrupted(views, rng)).pooled).chunk(2)
        return (
            self.reid_loss(clean, labels)
            + self.reid_loss(corrupted, labels)
            + self.stage.individual_weight * losses.individual_loss(corrupted, teacher)
            + self.stage.relation_weight * losses.relation_loss(corrupted, teacher, labels, self.stage.hard_pairs)
            + self.guidance(corrupted, views, indices)
        )


class Distil(Objective):
    """With no labels: from a degraded view, perhaps on other ground, reproduce the teacher's maps of the clean one."""

    def __init__(self, network: Network, data: TrainingSet, stage: Stage, guides: Guides) -> None:
        super().__init__(network, data, stage, guides)
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        network.projection.requires_grad_(False)
        network.neck.requires_grad_(False)

    def begin(self) -> None:
        super().begin()
        self.network.neck.eval()

    def loss(self, rng: Generator) -> Tensor:
        indices = self.data.draw(self.stage.batch_size, rng)
        large = [varied(self.photo(index), rng, self.stage.painted_share) for index in indices]
        views = [resize(view, self.size) for view in large]
        clean = [colours(view) for view in views]
        shown, is_moved = self._spoil(large, rng)
        with mixed_precision(self.device):
            teacher = self.teacher.features(to_batch(clean, self.device))
        student = self.features(shown)

        importance = None
        if self.guides.masks:
            of_ground = torch.from_numpy(np.where(is_moved, 0, _IMPORTANCE_OF_GROUND).astype(np.float32))
            importance = torch.maximum(self.cell_masks(views), of_ground.view(-1, 1, 1, 1).to(self.device))
        dense = [losses.feature_loss(*pair, importance) for pair in zip(student.maps, teacher.maps, strict=True)]
        embeddings = self.network.head(student.pooled)
        return (
            torch.stack([*dense, self._pooled_loss(student.pooled, teacher.pooled)]).sum()
            + self.stage.individual_weight * losses.individual_loss(embeddings, self.teacher.head(teacher.pooled))
            + self.foreground_loss(student, views)
            + (self.stage.balance_weight * losses.balance_loss(*student.routing) if student.routing else 0)
            + self.guidance(embeddings, clean, indices)
        )

    def _pooled_loss(self, student: Tensor, teacher: Tensor) -> Tensor:
        if self.network.pooling is None:
            return losses.feature_loss(student, teacher)
        # Stage 3's parts have no other target, so each stage gets an equal say, however few its values.
        stages = zip(*(each.split(self.network.pooled_widths, 1) for each in (student, teacher)), strict=True)
        return 2 * torch.stack([losses.feature_loss(*pair) for pair in stages]).mean()

    def _spoil(self, views: list[Pixels], rng: Generator) -> tuple[list[Pixels], list[bool]]:
        """What the student sees of each view, and whether that is on other ground."""
        masks, shown, is_moved = self.guides.masks, [], []
        for view, is_degraded in zip(views, rng.random(len(views)) < self.stage.corrupted_share, strict=True):
            moves = masks is not None and rng.random() < self.stage.moved_share
            pixels = moved(view, masks.ground(view.shape[:2], rng)) if masks and moves else colours(view)
            shown.append(degrade(pixels, self.size, rng) if is_degraded else resize(pixels, self.size))
            is_moved.append(moves)
        return shown, is_moved


OBJECTIVES: dict[str, type[Objective]] = {"finetune": Finetune, "retrofit": Retrofit, "distil": Distil}
