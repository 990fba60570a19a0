"""The routes under /api/v1. Each parses its request, calls an action and shapes the answer."""
