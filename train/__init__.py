"""Tuning and training embedders, and exporting them as packs. Only this package needs torch."""
