"""Back ends, the embedder and the detector. Nothing here needs PyTorch until a checkpoint is run."""
