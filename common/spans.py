"""Arithmetic on spans of time. A list of spans is in order, and none overlaps another."""

from collections.abc import Iterable

Span = tuple[int, int]
"""A start and an end, in Unix milliseconds."""


def length(spans: Iterable[Span]) -> int:
    return sum([end - start for start, end in spans])


def overlap(spans: Iterable[Span], start_ms: int, end_ms: int) -> int:
    """How much of the spans lies between the two times."""
    total = 0
    for start, end in spans:
        if start < end_ms and start_ms < end:
            total += min(end, end_ms) - max(start, start_ms)
    return total


def without(spans: Iterable[Span], start_ms: int, end_ms: int) -> list[Span]:
    """What is left of the spans outside the two times."""
    left = []
    for start, end in spans:
        if start < start_ms:
            left.append((start, min(end, start_ms)))
        if end > end_ms:
            left.append((max(start, end_ms), end))
    return left


def time_after(spans: Iterable[Span], elapsed_ms: int) -> int:
    """The time at which that much of the spans has gone by, or else their end."""
    end = 0
    for start, end in spans:
        if elapsed_ms <= end - start:
            return start + elapsed_ms
        elapsed_ms -= end - start
    return end
