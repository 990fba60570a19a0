"""Finding the nearest templates, in a Faiss copy of the gallery."""
