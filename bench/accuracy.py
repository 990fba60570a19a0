"""Every figure on names: prints, portraits, a site of women, four days, and harder conditions."""

import math
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from bench import hard, live, pictures
from bench.clips import Score, Truth
from bench.films import refilmed
from bench.rig import Rig, parser, rig
from stream.scenes import BUILT_IN, DEFAULT_SCENE

CONFIDENCE = 0.95
COMPOSED = """
[scenes.composed]
liveness = false

[cameras.front]
url = "rtsp://camera.example/stream1"
scene = "composed"
"""
"""The settings for clips that are made of moving photos. The camera is never contacted."""


def interval(hits: int, trials: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) confidence interval of a rate."""

    def rate_at(chance: float, at_most: int) -> float:
        """The rate at which so few hits have this chance."""
        low, high = 0.0, 1.0
        while high - low > 1e-9:
            rate = (low + high) / 2
            terms = (
                math.comb(trials, n) * rate**n * (1 - rate) ** (trials - n)
                for n in range(at_most + 1)
            )
            low, high = (rate, high) if sum(terms) > chance else (low, rate)
        return low

    tail = (1 - CONFIDENCE) / 2
    return rate_at(1 - tail, hits - 1), rate_at(tail, hits)


def false_matches(score: Score) -> str:
    """Counts every wrong name against the strangers, also one that an enrolled person got."""
    low, high = interval(score.wrong, score.strangers)
    return (
        f"false match rate {score.wrong}/{score.strangers} = {score.wrong / score.strangers:.4f} "
        f"({CONFIDENCE:.0%} interval {low:.4f} to {high:.4f}), "
        f"promised {BUILT_IN[DEFAULT_SCENE].false_match_rate}"
    )


def prints(ours: Rig, data: Path) -> None:
    folder = data / "prints"
    ours.enrol(folder / "people")
    changes = {
        "as filmed": None,
        "in black and white": pictures.grey_in_a_colour_scene,
        "warmer": pictures.warmer,
        "further away": pictures.further_away,
    }
    for name in ("prints", "live"):
        video, truth = folder / f"{name}.mp4", Truth(folder / f"{name}.csv")
        for words, change in changes.items():
            changed = refilmed(video, ours.folder / "changed.mp4", change) if change else video
            events = ours.command("scan", changed)
            named, spoofs = (truth.count_turns(events, type=t) for t in ("recognized", "spoof"))
            as_live = truth.count_turns(events, type="recognized", liveness="live")
            print(
                f"{name}.mp4, {words}: of {len(truth.turns())} turns, named {named} "
                f"({as_live} as live), spoof {spoofs}"
            )


def door(ours: Rig, data: Path) -> None:
    folder = data / "door"
    video, truth = folder / "door.mp4", Truth(folder / "truth.csv")
    in_grey = refilmed(video, ours.folder / "grey.mp4", pictures.grey)
    in_h265 = refilmed(video, ours.folder / "mirrored.mp4", pictures.mirrored, "libx265")
    absent = min((data / "prints/people").iterdir())
    for half in ("people", "strangers"):
        gallery = ours.enrol(folder / half)
        print(f"door, {half}/, grey: {truth.score(ours.command('scan', in_grey), gallery)}")
        events = [_unmirrored(event, 800) for event in ours.command("scan", in_h265)]
        print(f"door, {half}/, mirrored in H.265: {truth.score(events, gallery)}")
        print(f"door, {half}/, over RTSP:")
        live.trial(ours, data, "1", gallery)

    gallery = ours.enrol(folder / "people", absent.parent)
    portraits = {"someone absent": absent, "a passer": max((folder / "people").iterdir())}
    places = {"above heads": pictures.ABOVE_HEADS_XYWH, "behind them": pictures.BEHIND_PASSERS_XYWH}
    for (whose, photo), (where, place) in product(portraits.items(), places.items()):
        hung = refilmed(video, ours.folder / "changed.mp4", pictures.with_portrait(photo, place))
        score = truth.score(ours.command("scan", hung), gallery)
        print(f"door, with a portrait of {whose}, {where}: {score}")


def _unmirrored(event: dict[str, Any], width_px: int) -> dict[str, Any]:
    left, top, right, bottom = event["box"]
    return event | {"box": (width_px - right, top, width_px - left, bottom)}


def women(ours: Rig, data: Path) -> None:
    gallery = ours.enrol(data / "women/people")
    events = ours.command("scan", data / "women/parade.mp4", "--camera", "front")
    score = Truth(data / "women/parade.csv").score(events, gallery)
    print(f"women: {score}\n  {false_matches(score)}\n  {_thresholds(ours)}")


def week(ours: Rig, data: Path) -> None:
    gallery, scores = ours.enrol(data / "week/people"), []
    for day in range(1, 5):
        video, start = (
            data / f"week/day{day}.mp4",
            f"{datetime.now(UTC).date() - timedelta(5 - day)}T08:00",
        )
        events = ours.command("scan", video, "--camera", "front", "--start", start, "--record")
        scores.append(Truth(video.with_suffix(".csv")).score(events, gallery))
        print(f"week, day {day}: {scores[-1]}")
    print(f"  {false_matches(sum(scores[1:], scores[0]))}\n  {_thresholds(ours)}")


def _thresholds(ours: Rig) -> str:
    [status] = ours.command("status", "--json")
    [site] = status["sites"]
    learnt = f", and {site['learnt_rise']} more for {status['learnt']} learnt templates"
    return f"threshold {site['threshold']}, with a rise of {site['rise']}" + (
        learnt if status["learnt"] else ""
    )


PARTS: dict[str, Callable[[Rig, Path], None]] = {
    "prints": prints,
    "door": door,
    "women": women,
    "week": week,
    "hard": hard.run,
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = arguments.parse_args()
    for name in options.only:
        with rig() as ours:
            (ours.folder / "doorpost.toml").write_text(COMPOSED)
            PARTS[name](ours, options.data.absolute())


if __name__ == "__main__":
    main()
