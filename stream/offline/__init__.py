"""Steps 1 to 3 on a recording, for `doorpost scan`."""
