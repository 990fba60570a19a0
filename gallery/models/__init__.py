"""Changing the gallery's model while workers use it."""
