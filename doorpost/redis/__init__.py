"""Connecting to Redis, and running the embedded one."""
