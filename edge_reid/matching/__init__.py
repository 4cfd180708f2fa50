"""Search, markings and the decision, on arrays alone."""
