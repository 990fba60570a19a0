"""The routes under /api/v1. They call the same code as the command line."""
