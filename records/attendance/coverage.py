"""Whether a site's entrances were all being analysed for a stretch of time. Pure."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from events.cameras import CameraRecord
from events.messages import Coverage

MAX_GAP_MS = 2000
FOR_EVER_MS = 2**62
REMOVED_AFTER_MS = 600_000

Span = tuple[int, int]


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        for start_ms, end_ms in sorted(spans):
            if self._ends and start_ms - self._ends[-1] <= MAX_GAP_MS:
                self._ends[-1] = max(self._ends[-1], end_ms)
            else:
                self._starts.append(start_ms)
                self._ends.append(end_ms)

    def hold(self, start_ms: int, end_ms: int) -> bool:
        row = bisect_right(self._starts, start_ms + MAX_GAP_MS) - 1
        return row >= 0 and self._ends[row] >= end_ms - MAX_GAP_MS


class EntranceCoverage:
    def __init__(self, posts: Iterable[CameraRecord], coverage: Iterable[Coverage]) -> None:
        spans: dict[str, list[Span]] = defaultdict(list)
        for each in coverage:
            spans[each.camera].append((each.start_ms, each.end_ms))
        ways: dict[tuple[str, str, str], list[CameraRecord]] = defaultdict(list)
        for post in posts:
            for direction in ("in", "out") if post.attendance else ():
                if post.direction in (None, direction):
                    ways[post.site, direction, post.entrance].append(post)
        self._ways: dict[tuple[str, str], list[tuple[str, Span, Spans]]] = defaultdict(list)
        for (site, direction, entrance), own in ways.items():
            existed = min(post.first_ms for post in own), max(post.last_ms for post in own)
            covered = Spans(span for post in own for span in spans[post.camera])
            self._ways[site, direction].append((entrance, existed, covered))

    def lapse(self, sites: Sequence[str], direction: str, start_ms: int, end_ms: int) -> str | None:
        """What was not watched in that direction, or None if all of it was."""
        for site in sites:
            ways = [
                (entrance, covered)
                for entrance, (first_ms, last_ms), covered in self._ways.get((site, direction), ())
                if first_ms <= end_ms and start_ms <= last_ms
            ]
            if not ways:
                return f"no camera watched the way {direction} at the site {site}"
            for entrance, covered in ways:
                if not covered.hold(start_ms, end_ms):
                    return f"{entrance} was not watched all the time"
        return None


def current_cameras(
    recorded: Sequence[CameraRecord], configured: Sequence[CameraRecord]
) -> list[CameraRecord]:
    """A camera has been removed only if it is not in the settings, and others ran on without it."""
    newest_ms = max((post.last_ms for post in recorded), default=0)
    posts = {
        post.camera: replace(post, last_ms=FOR_EVER_MS)
        if newest_ms - post.last_ms < REMOVED_AFTER_MS
        else post
        for post in recorded
    }
    for post in configured:
        first_ms = posts[post.camera].first_ms if post.camera in posts else newest_ms
        posts[post.camera] = replace(post, first_ms=first_ms, last_ms=FOR_EVER_MS)
    return list(posts.values())
