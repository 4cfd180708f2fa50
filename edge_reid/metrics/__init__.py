"""Ranking figures."""
