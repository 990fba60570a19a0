"""Labelled clips, and the scoring of events against them."""

import csv
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np

NEAR_S = 0.5
AROUND_S = 1


@dataclass(frozen=True)
class Score:
    """How a clip's events compare with its labels."""

    enrolled: int
    named: int
    wrong: int
    repeats: int
    strangers: int
    reported: int
    surplus_unknown: int
    spoofs: int

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"named {self.named}/{self.enrolled}, wrong {self.wrong}, repeats {self.repeats}, "
            f"strangers reported {self.reported}/{self.strangers}, "
            f"surplus unknown {self.surplus_unknown}, spoofs {self.spoofs}"
        )


class Truth:
    """A `truth.csv`, with the columns time_s, person, x, y, w and h."""

    def __init__(self, path: Path) -> None:
        self._boxes: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        with path.open(newline="") as file:
            for row in csv.DictReader(file):
                numbers = tuple(float(row[key]) for key in ("time_s", "x", "y", "w", "h"))
                self._boxes[row["person"]].append(numbers)

    @property
    def people(self) -> set[str]:
        return set(self._boxes)

    def boxes_at(self, time_s: float) -> list[list[float]]:
        """Each visible person's x, y, w and h, interpolated between their labels."""
        tracks = [np.array(boxes).T for boxes in self._boxes.values()]
        return [
            [float(np.interp(time_s, times_s, values)) for values in columns]
            for times_s, *columns in tracks
            if times_s[0] - NEAR_S <= time_s <= times_s[-1] + NEAR_S
        ]

    def turns(self) -> list[tuple[str, float, float]]:
        """Each unbroken appearance: the person, and when it begins and ends."""
        found = []
        for person, boxes in self._boxes.items():
            times_s = np.array([box[0] for box in boxes])
            runs = np.split(times_s, np.flatnonzero(np.diff(times_s) > NEAR_S) + 1)
            found += [(person, float(run[0]), float(run[-1])) for run in runs]
        return found

    def count_turns(self, events: Iterable[dict[str, Any]], **fields: str) -> int:
        """In how many turns there is an event with the right person, and with these fields."""
        chosen = [event for event in events if fields.items() <= event.items()]
        return sum(
            any(
                event["person_id"] == person and first_s <= event["offset_s"] <= last_s + NEAR_S
                for event in chosen
            )
            for person, first_s, last_s in self.turns()
        )

    def score(self, events: Iterable[dict[str, Any]], gallery: Collection[str]) -> Score:
        """Compares events with the labels. Each event needs `offset_s`, its position in the
        clip."""
        names: Counter[str] = Counter()
        unknowns: Counter[str | None] = Counter()
        wrong = spoofs = 0
        for event in events:
            spoofs += event["type"] == "spoof"
            if event["type"] not in ("recognized", "unknown"):
                continue
            face, named_as = self._face_of(event), event["person_id"]
            if named_as is None:
                unknowns[face] += 1
            # Not every visible face is labelled. There, a name counts if that person was around.
            elif face == named_as or (
                face is None and self._was_around(named_as, event["offset_s"])
            ):
                names[named_as] += 1
            else:
                wrong += 1
        strangers = self.people.difference(gallery)
        reported = len(strangers.intersection(unknowns))
        return Score(
            enrolled=len(self.people) - len(strangers),
            named=len(names),
            wrong=wrong,
            repeats=names.total() - len(names),
            strangers=len(strangers),
            reported=reported,
            surplus_unknown=unknowns.total() - reported,
            spoofs=spoofs,
        )

    def _face_of(self, event: dict[str, Any]) -> str | None:
        left, top, right, bottom = event["box"]
        across, down = (left + right) / 2, (top + bottom) / 2
        under = []
        for person, boxes in self._boxes.items():
            # Only the nearest label counts, or someone would own a place that they have just left.
            time_s, x, y, w, h = min(boxes, key=lambda box: abs(box[0] - event["offset_s"]))
            gap_s = abs(time_s - event["offset_s"])
            if gap_s <= NEAR_S and x <= across <= x + w and y <= down <= y + h:
                under.append((gap_s, person))
        return min(under)[1] if under else None

    def _was_around(self, person: str, offset_s: float) -> bool:
        boxes = self._boxes.get(person)
        return boxes is not None and boxes[0][0] - AROUND_S <= offset_s <= boxes[-1][0] + AROUND_S
