"""Pixels to vectors: model packs, detection, alignment, quality, embedding and calibration."""
