"""What the routes' parameters, bodies and answers are built from."""

import re
from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
ShortText = Annotated[str, Field(min_length=1, max_length=128, pattern=r"^[^\x00]+$")]


def _spelt_out(value: object) -> object:
    """Refuses a number, which Pydantic would take for seconds since 1970."""
    if not isinstance(value, date) and not re.match(r"\d{4}-", str(value)):
        raise ValueError("write a date as 2027-03-31")
    return value


Day = Annotated[date, BeforeValidator(_spelt_out)]


class Reply(BaseModel, use_attribute_docstrings=True):
    pass


class Body(Reply, extra="forbid"):
    pass


class Problem(Reply):
    detail: str


MEANINGS = {
    400: "The body cannot be read",
    401: "No valid key or session",
    403: "The role is too low, or the CSRF token is missing",
    404: "There is no such thing",
    408: "The upload took too long",
    409: "It cannot be done; `detail` says why, and what to do",
    413: "The request is too large",
    415: "The file was sent as a form",
    422: "A parameter is unknown or not valid",
    429: "Too many attempts, or too many streams",
    503: "Redis or the database is away",
}
ERRORS: dict[int | str, Any] = {
    status: {"model": Problem, "description": meaning} for status, meaning in MEANINGS.items()
}
FILE = {"schema": {"type": "string", "format": "binary"}}
