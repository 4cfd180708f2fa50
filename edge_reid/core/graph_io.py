"""What goes into and comes out of every exported graph."""

INPUT = "crops"
"""uint8 RGB, (count, height, width, 3). For a detector these are whole frames, padded to its size."""

EMBEDDINGS = "embeddings"
"""An embedder's first output: unit vectors, (count, dimensions)."""

MAPS = "maps"
"""Its second: the stage-4 map or a ViT's patch tokens, (count, rows, columns, channels). Format 1 files lack it."""

DETECTIONS = "detections"
"""A detector's output, (count, candidates, 5): centre x, centre y, width and height in pixels, and the confidence."""

PIXEL_CENTRE = 128
PIXEL_SCALE = 1 / 64
"""An embedder's first layer sees (pixel - PIXEL_CENTRE) * PIXEL_SCALE, which both uint8 and int8 hold exactly."""

SILU_SUM, SILU_GATE = ".sum", ".gate"
"""How the names end of the two tensors that a detector's SiLU multiplies."""

RESTORED = ".restored"
"""Added to a tensor's name once it has been rounded to INT8 and back."""
