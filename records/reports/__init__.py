"""The last step of a passage: `builder` makes tables of attendance's days, `exports` files."""
