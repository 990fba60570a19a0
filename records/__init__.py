"""The long-term record in SQL. A passage goes from `recorder` to `attendance` to `reports`.

`recorder` copies events from Redis into SQL. `attendance` works out each person's days from them
and from the `roster`. `reports` makes tables and files of those days. The other modules hold the
accounts, the audit log, retention, erasure and backups.
"""
