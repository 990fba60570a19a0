"""Cameras to decisions: reading, motion, tracking, voting and the worker loop."""
