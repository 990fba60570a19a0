"""The words for a day's result. The command line's help loads them, so this imports nothing."""

from typing import Literal

Status = Literal["present", "late", "absent", "off", "incomplete", "no_coverage"]
Doubt = Literal[
    "gap",
    "unwatched",
    "spoof",
    "nearest",
    "half_day",
    "long_stay",
    "outside_shift",
    "unknown_shift",
    "future",
]
"""Why the passages of a day need a person."""

Cause = Literal[Doubt, "early", "overtime"]
"""Why a day is in the review queue."""
