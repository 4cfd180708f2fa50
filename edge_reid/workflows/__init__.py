"""The Python twins of the commands that join several layers."""
