"""Events in Redis: their `schema`, their `publishing` by workers, and the `sinks` that get them."""
