"""From days to tables and files."""
