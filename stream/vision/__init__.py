"""Step 2, frames to tracked faces."""
