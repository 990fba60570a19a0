"""Step 2, frames to tracked faces. `face_finder` does it, with `motion` and `tracking`."""
