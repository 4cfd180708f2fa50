"""Model files, back ends, the embedder and the identifier. Nothing here needs PyTorch."""
