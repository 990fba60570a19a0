"""Finding people by what someone types, a page at a time."""

import unicodedata
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from doorpost.web.api.schemas import Text


@dataclass
class Search:
    q: Annotated[Text, Query(description="Parts of an id, a name or a department.")] = ""
    offset: Annotated[int, Query(ge=0)] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def finds(self, *fields: str | None) -> bool:
        text = folded(" ".join(filter(None, fields)))
        return all(word in text for word in folded(self.q).split())

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


Searching = Annotated[Search, Depends()]


def folded(text: str) -> str:
    """Drops letter case and accents, so that pena finds Peña."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))
