"""Running the networks on an NVIDIA GPU, in batches of a few fixed shapes."""
