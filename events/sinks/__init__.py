"""Passing events on to other systems, each at its own pace."""
