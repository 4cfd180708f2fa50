"""From frames to answers, and from answers to the log."""
