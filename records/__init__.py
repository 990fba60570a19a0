"""The long-term record in SQL: the recorder, attendance, reports, erasure and backups."""
