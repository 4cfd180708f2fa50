import numpy as np
import pytest
import torch

from edge_reid.evaluation.corruptions import OPERATOR_SETS, corrupt
from edge_reid.media import resize
from edge_reid.models.statistics import NAMES, DegradationStatistics
from tests.helpers import shot

SIZE = (256, 128)
CLEAN = resize(shot(1), SIZE)
CLEAN[:40] = 200  # a grey sky, which more brightness saturates


def obvious(crop):
    height, width = crop.shape[:2]
    patches = np.array(
        [crop[y : y + 4, x : x + 4] for y in range(6, height - 3, 16) for x in range(6, width - 3, 16)], float
    )
    grey = patches @ [0.299, 0.587, 0.114]
    g = grey / 16
    laplacians = [
        g[:, y - 1, x] + g[:, y + 1, x] + g[:, y, x - 1] + g[:, y, x + 1] - 4 * g[:, y, x]
        for y in (1, 2)
        for x in (1, 2)
    ]
    power = (abs(np.fft.fft2(g)) ** 2).mean(0) / 16**2
    high = power[2].sum() + power[:, 2].sum() - power[2, 2]
    steps = np.stack([np.diff(g.mean(axis), axis=1) for axis in (1, 2)]) ** 2
    colours = patches.mean((1, 2))
    return [
        np.log(np.mean(np.square(laplacians)) / 16 + 1e-3),
        np.log(((grey[:, 1, 1] - 240) / 8).clip(0, 1).mean() + 0.02),
        np.log(((16 - grey[:, 1, 1]) / 8).clip(0, 1).mean() + 0.02),
        np.log(grey.mean() / 255 + 0.02),
        np.log(np.sqrt(g.var() + 0.02)),
        np.log((high + 1e-3) / (g.var((1, 2)).mean() + 1e-3)),
        np.log(patches.min((1, 2, 3)).mean() / 255 + 0.02),
        np.log((colours.max(1) - colours.min(1)).mean() / 255 + 0.02),
        np.log((steps[..., 1].mean() + 1e-3) / (steps[..., ::2].mean() + 1e-3)),
    ]


def measure(crop):
    return DegradationStatistics(*crop.shape[:2])(torch.tensor(crop[None]))[0].numpy()


@pytest.mark.parametrize(
    "crop",
    [
        CLEAN,
        resize(CLEAN, (176, 176)),
        np.zeros_like(CLEAN),
        np.full_like(CLEAN, 255),
        *(corrupt(CLEAN, name, 4, np.random.default_rng(0)) for name in OPERATOR_SETS["seen"]),
    ],
)
def test_against_the_obvious_computation(crop):
    assert measure(crop) == pytest.approx(obvious(crop), abs=1e-2)


@pytest.mark.parametrize(
    ("operator", "statistic", "sign"),
    [
        ("gaussian_noise", "laplacian_energy", 1),
        ("defocus_blur", "laplacian_energy", -1),
        ("gaussian_noise", "high_frequency_ratio", 1),
        ("brightness", "saturated_ratio", 1),
        ("contrast", "rms_contrast", -1),
        ("fog", "mean_saturation", -1),
        ("brightness", "dark_channel", 1),
        ("jpeg_compression", "block_jump", 1),
    ],
)
def test_each_degradation_moves_its_statistic(operator, statistic, sign):
    change = measure(corrupt(CLEAN, operator, 5, np.random.default_rng(0))) - measure(CLEAN)
    assert sign * change[NAMES.index(statistic)] > 0.2


def test_z_scores_use_fixed_constants_and_not_the_batch():
    rng = np.random.default_rng(0)
    crops = torch.tensor(np.stack([corrupt(CLEAN, name, 5, rng) for name in OPERATOR_SETS["seen"]]))
    statistics = DegradationStatistics(*SIZE)
    statistics.fit(crops)
    scores = statistics.train()(crops)
    assert scores.mean(0).abs().max() < 1e-4 and (scores.std(0) - 1).abs().max() < 1e-3
    assert torch.allclose(statistics(crops[:1]), scores[:1], atol=1e-3)
