"""Finding people by what someone types, a page at a time.

The console's search.js finds the same in the lists that it holds, from the same table of letters.
"""

import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import Depends, Query

from doorpost.web.api.schemas import Text

LETTERS = Path(__file__).parents[1] / "console" / "letters.json"


@dataclass
class Search:
    q: Annotated[Text, Query(description="Parts of an id, a name or a department.")] = ""
    offset: Annotated[int, Query(ge=0)] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def finds(self, *fields: str | None) -> bool:
        """Whether each word of the search occurs in the fields."""
        if not self._words:
            return True
        plain, spelt_out = _spellings(" ".join(filter(None, fields)))
        return all(word[0] in plain or word[1] in spelt_out for word in self._words)

    @property
    def page(self) -> slice:
        return slice(self.offset, self.offset + self.limit)

    @cached_property
    def _words(self) -> list[tuple[str, str]]:
        return [*map(_spellings, self.q.split())]


Searching = Annotated[Search, Depends()]


def folded(text: str) -> str:
    """Drops letter case, accents and apostrophes, so that pena finds Peña, and lukasz Łukasz.

    Other scripts stay as they are: in Latin letters, many Chinese names would be the same.
    """
    ignored = _letters().ignored
    # Decomposing parts an accent from its letter, but would turn an accent on its own into a space.
    parted = unicodedata.normalize("NFKD", ignored.sub("", text)).lower()
    return ignored.sub("", parted).translate(_letters().plain)


def _spellings(text: str) -> tuple[str, str]:
    """Müller is typed both as muller and as mueller."""
    plain = folded(text)
    if text.isascii():
        return plain, plain
    return plain, folded(unicodedata.normalize("NFC", text).lower().translate(_letters().spelt_out))


class _Letters(NamedTuple):
    ignored: re.Pattern[str]
    plain: dict[int, str]
    spelt_out: dict[int, str]


@cache
def _letters() -> _Letters:
    table = json.loads(LETTERS.read_text("utf-8"))
    plain, spelt_out = (str.maketrans(table[key]) for key in ("plain", "spelt_out"))
    return _Letters(re.compile(table["ignored"]), plain, spelt_out)
