"""Whether all of a site's entrances had a working camera for a stretch of time. No I/O."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from common.spans import Span, overlap
from events.cameras import CameraRecord
from events.messages import Coverage

MAX_GAP_MS = 2000
"""A longer break between two intervals of coverage is an outage."""

FOR_EVER_MS = 2**62
REMOVED_AFTER_MS = 600_000


class Spans:
    """Spans of time, joined where they overlap or nearly touch."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start_ms, end_ms in sorted(spans):
            if self._ends and start_ms - self._ends[-1] <= MAX_GAP_MS:
                self._ends[-1] = max(self._ends[-1], end_ms)
            else:
                self._starts.append(start_ms)
                self._ends.append(end_ms)

    def overlap(self, start_ms: int, end_ms: int) -> int:
        first, stop = bisect_right(self._ends, start_ms), bisect_left(self._starts, end_ms)
        if first == stop:
            return 0
        near = zip(self._starts[first:stop], self._ends[first:stop], strict=True)
        return overlap(near, start_ms, end_ms)

    def cover(self, start_ms: int, end_ms: int) -> bool:
        row = bisect_right(self._starts, start_ms + MAX_GAP_MS) - 1
        return row >= 0 and self._ends[row] >= end_ms - MAX_GAP_MS


class _Entrance(NamedTuple):
    """One entrance in one direction. It existed while any of its cameras was configured."""

    name: str
    first_ms: int
    last_ms: int
    covered: Spans


class EntranceCoverage:
    """The coverage of each entrance. Cameras at one entrance stand in for each other."""

    def __init__(self, cameras: Iterable[CameraRecord], coverage: Iterable[Coverage]) -> None:
        spans: dict[str, list[Span]] = defaultdict(list)
        for each in coverage:
            spans[each.camera].append((each.start_ms, each.end_ms))
        cameras_at: dict[tuple[str, str, str], list[CameraRecord]] = defaultdict(list)
        for record in cameras:
            for direction in ("in", "out"):
                if record.attendance and record.direction in (None, direction):
                    cameras_at[record.site, direction, record.entrance].append(record)
        self._entrances: dict[tuple[str, str], list[_Entrance]] = defaultdict(list)
        for (site, direction, name), records in cameras_at.items():
            first_ms = min(record.first_ms for record in records)
            last_ms = max(record.last_ms for record in records)
            covered = Spans(span for record in records for span in spans[record.camera])
            self._entrances[site, direction].append(_Entrance(name, first_ms, last_ms, covered))

    def find_gap(
        self, sites: Sequence[str], direction: str, start_ms: int, end_ms: int
    ) -> str | None:
        """A note on the first entrance that lacked coverage in that direction, or else None."""
        for site in sites:
            entrances = [
                entrance
                for entrance in self._entrances.get((site, direction), ())
                if entrance.first_ms <= end_ms and start_ms <= entrance.last_ms
            ]
            if not entrances:
                return f"no camera watched the way {direction} at the site {site}"
            for entrance in entrances:
                if not entrance.covered.cover(start_ms, end_ms):
                    return f"{entrance.name} was not watched all the time"
        return None


def current_cameras(
    recorded: Sequence[CameraRecord], configured: Sequence[CameraRecord]
) -> list[CameraRecord]:
    """Merges the two lists, and makes `last_ms` endless for each camera that is still in use.

    A camera counts as removed only if it is not configured, and others have run on without it.
    """
    newest_ms = max((record.last_ms for record in recorded), default=0)
    cameras = {}
    for record in recorded:
        is_removed = newest_ms - record.last_ms >= REMOVED_AFTER_MS
        cameras[record.camera] = record if is_removed else replace(record, last_ms=FOR_EVER_MS)
    for record in configured:
        first_ms = cameras[record.camera].first_ms if record.camera in cameras else newest_ms
        cameras[record.camera] = replace(record, first_ms=first_ms, last_ms=FOR_EVER_MS)
    return list(cameras.values())
