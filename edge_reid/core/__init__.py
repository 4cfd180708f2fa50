"""Errors, files, progress, and the value types that cross the layers."""
