"""The application: its use cases, commands, HTTP server and processes."""
