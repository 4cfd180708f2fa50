"""Against the imagecorruptions package, which the published benchmarks call."""

import numpy as np
import PIL.Image
import pytest

from edge_reid.evaluation.corruptions import OPERATOR_SETS, PROTOCOL_SIZE, SEVERITIES, corrupt
from edge_reid.media import resize
from tests.helpers import shot

PIXELS = resize(shot(2), PROTOCOL_SIZE)
ALL = [*OPERATOR_SETS["seen"], *OPERATOR_SETS["unseen"]]
# These two draw their random numbers in another order, so only their effect can be compared.
REORDERED = ("fog", "impulse_noise")


class GlobalState:
    """NumPy's global generator, which the package draws from, with the methods that our operators call."""

    def __getattr__(self, name):
        return getattr(np.random, name)

    def standard_normal(self, shape, dtype):
        return np.random.normal(size=shape).astype(dtype)


@pytest.fixture(scope="module")
def reference():
    package = pytest.importorskip(
        "imagecorruptions.corruptions", reason="needs imagecorruptions-imaug: see the Makefile"
    )
    return lambda name, severity: np.uint8(getattr(package, name)(PIL.Image.fromarray(PIXELS), severity)).astype(int)


@pytest.mark.parametrize("severity", SEVERITIES)
@pytest.mark.parametrize("name", [name for name in ALL if name not in REORDERED])
def test_same_pixels_from_the_same_random_numbers(name, severity, reference):
    np.random.seed(severity)
    expected = reference(name, severity)
    np.random.seed(severity)
    assert abs(corrupt(PIXELS, name, severity, GlobalState()) - expected).mean() < 1


@pytest.mark.parametrize("severity", [1, 3, 5])
@pytest.mark.parametrize("name", REORDERED)
def test_same_effect(name, severity, reference):
    def effect(pixels):
        change = np.array(pixels, int) - PIXELS
        return abs(change).mean(), change.std(), abs(np.diff(change, axis=1)).mean()

    np.random.seed(0)
    rng = np.random.default_rng(0)
    ours = effect([corrupt(PIXELS, name, severity, rng) for _ in range(60)])
    assert ours == pytest.approx(effect([reference(name, severity) for _ in range(60)]), rel=0.08)


@pytest.mark.parametrize("name", ALL)
def test_seeded_and_leaves_its_input_alone(name):
    for pixels in (PIXELS, np.zeros((32, 48, 3), np.uint8)):
        before = pixels.copy()
        one, other = (corrupt(pixels, name, 5, np.random.default_rng(1)) for _ in range(2))
        assert (one.shape, one.dtype) == (pixels.shape, np.uint8)
        assert np.array_equal(one, other) and np.array_equal(pixels, before)
