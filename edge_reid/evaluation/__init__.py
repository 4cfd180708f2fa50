"""Metrics, corruptions and protocols."""
