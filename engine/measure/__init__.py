"""Measuring a pack's accuracy and its impostor curve."""
