"""What goes into and comes out of every exported graph."""

INPUT = "crops"
OUTPUT = "embeddings"

PIXEL_CENTRE = 128
PIXEL_SCALE = 1 / 64
"""The first layer sees (pixel - PIXEL_CENTRE) * PIXEL_SCALE, which both uint8 and int8 hold exactly."""
