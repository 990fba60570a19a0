"""Measurements of speed and accuracy, each beside its baseline. See docs/figures.md."""
