"""The version of the path from pixels to features."""

PREPROCESSING = 2
"""Raise it whenever a slide would give other features or another mask, so that older results are made again."""
