"""What happened: the event schema, the outbox on disk, and publishing to Redis."""
