"""What the timed commands, requests and pages have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from bench.timings.site import Site


class Step(Protocol):
    """One row of the table. Its texts may name what the site knows, as in `{person}`."""

    @property
    def label(self) -> str: ...

    def run(self, site: "Site") -> None:
        """Raises TimeoutError after the site's `limit_s`, and StepError if it does not succeed."""


Chain = Sequence[Step]
"""Steps that build on each other. No chain needs another, so each can run alone."""


class StepError(Exception):
    """The product has refused, or failed."""
