"""What a model costs: operations, latency, cold start and memory."""
