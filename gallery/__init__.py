"""Who is enrolled: people and templates in Redis, and the Faiss shards that follow them."""
