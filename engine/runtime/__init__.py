"""Preparing ONNX graphs, and running them on the CPU or a GPU."""
