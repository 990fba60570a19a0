"""Text as people type it."""


def tidy(text: str) -> str:
    """With single spaces between its words, and none around them."""
    return " ".join(text.split())
