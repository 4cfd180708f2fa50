"""Names for the arrays that pass between the layers."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""RGB, (height, width, 3), or (count, height, width, 3) for a batch of crops."""

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
