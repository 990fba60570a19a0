"""From pixels to vectors: detecting, aligning, grading and embedding faces."""
