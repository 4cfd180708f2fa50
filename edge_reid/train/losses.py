"""The losses. Embeddings are of unit length."""

import torch
from torch import Tensor
from torch.nn import functional

LOGIT_SCALE = 16.0
_RANKING_TEMPERATURE = 0.1


def identity_loss(embeddings: Tensor, class_vectors: Tensor, labels: Tensor, smoothing: float = 0.1) -> Tensor:
    logits = LOGIT_SCALE * embeddings @ functional.normalize(class_vectors).T
    return functional.cross_entropy(logits, labels, label_smoothing=smoothing)


def triplet_loss(embeddings: Tensor, labels: Tensor, margin: float = 0.3) -> Tensor:
    """Each anchor against its farthest positive and its nearest negative."""
    # The root has no gradient at zero, which is each anchor's distance to itself.
    distances = (2 - 2 * embeddings @ embeddings.T).clamp(min=1e-6).sqrt()
    same = labels[:, None] == labels
    farthest = distances.masked_fill(~same, 0).amax(1)
    nearest = distances.masked_fill(same, torch.inf).amin(1)
    return (farthest - nearest + margin).relu().mean()


def individual_loss(student: Tensor, teacher: Tensor) -> Tensor:
    return 1 - (student * teacher).sum(1).mean()


def relation_loss(student: Tensor, teacher: Tensor, labels: Tensor, hard_pairs: int) -> Tensor:
    """The squared gap in similarity, over each anchor's worst-kept positive and negative pairs."""
    gaps = (student @ student.T - teacher @ teacher.T).square()
    negatives = labels[:, None] != labels
    positives = ~negatives & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    anchors = (positives.any(1) & negatives.any(1))[:, None]
    count = min(hard_pairs, len(labels))
    hardest = torch.cat(
        [gaps.masked_fill(~(pairs & anchors), -1).topk(count).values for pairs in (positives, negatives)]
    )
    return hardest.clamp(min=0).sum() / (hardest >= 0).sum().clamp(min=1)


def ranking_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """How differently the two rank each photo's batch mates. Their embeddings need not share a space or a size."""
    others = ~torch.eye(len(student), dtype=torch.bool, device=student.device)
    mine, theirs = (
        ((each @ each.T)[others].view(len(each), -1) / _RANKING_TEMPERATURE).log_softmax(1)
        for each in (student, teacher)
    )
    return functional.kl_div(mine, theirs, reduction="batchmean", log_target=True)


def feature_loss(student: Tensor, teacher: Tensor, importance: Tensor | None = None) -> Tensor:
    """The mean squared error, as a share of the teacher's variance within a channel.

    `importance` is (crops, 1, height, width) at any scale, and weights the cells of maps.
    """
    teacher = teacher.float()
    others = [axis for axis in range(teacher.ndim) if axis != 1]
    variance = (teacher - teacher.mean(others, keepdim=True)).square().mean() + 1e-6
    if importance is None:
        return functional.mse_loss(student.float(), teacher) / variance
    weights = functional.adaptive_avg_pool2d(importance, (teacher.shape[2], teacher.shape[3]))
    errors = (student.float() - teacher).square().mean(1, keepdim=True)
    return (errors * weights).sum() / (weights.sum() + 1e-6) / variance


def balance_loss(weights: Tensor, scores: Tensor) -> Tensor:
    """Lowers the scores of experts that take more than their share of a batch (Fedus, Zoph and Shazeer, 2022)."""
    return weights.shape[1] * (weights.mean(0).detach() * scores.softmax(1).mean(0)).sum()


def foreground_loss(log_odds: Tensor, masks: Tensor) -> Tensor:
    """`log_odds` is (crops, cells), and `masks` (crops, 1, rows, columns) from 0 to 1."""
    return functional.binary_cross_entropy_with_logits(log_odds, masks.flatten(1))
