"""The whole service on a simulated camera."""
