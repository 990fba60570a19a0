"""Wiring: settings, the command line, the supervisor, the embedded Redis and the demo."""
