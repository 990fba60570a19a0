"""Reading still photos, and the folders that hold them."""
