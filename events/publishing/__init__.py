"""Each worker's outbox on disk, and the publishing of its messages to Redis."""
