"""Step 3, matches to passages. It decides who gets a name."""
