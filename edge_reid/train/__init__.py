"""Sampling, losses, recipes and the one training loop."""

from edge_reid.core import extras

extras.require("train", "Training")

from edge_reid.train.run import Trained, train  # noqa: E402

__all__ = ["Trained", "train"]
