"""Writing Redis and SQL to one archive, and loading them from it."""
