"""Adding photos to the gallery, and refusing those that could give a wrong name."""
