"""The SQL database itself: connections, tables, migrations and checks."""
