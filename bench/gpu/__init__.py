"""Checks of each thing that runs on a GPU, against the CPU. See docs/gpu.md."""
