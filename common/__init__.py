"""Code that every package may use. It imports none of them."""
