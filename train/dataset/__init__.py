"""From labelled photos to batches."""
