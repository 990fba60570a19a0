"""HTTP: health checks and metrics, the API, and the console."""
