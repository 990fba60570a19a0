"""Which worker should watch which camera. Pure, so every worker would come to the same plan."""

from collections import Counter, deque
from collections.abc import Collection, Mapping

Move = tuple[str, str]
"""A camera, and its new worker."""


def plan(offers: Mapping[str, Collection[str]], leases: Mapping[str, str]) -> dict[str, str]:
    """Maps each camera to a worker.

    `offers` has the cameras that each live worker could watch, and `leases` each camera's worker so
    far. Loads come out even, and a camera moves only if that makes them more even.
    """
    candidates: dict[str, list[str]] = {}
    for worker in sorted(offers):
        for camera in offers[worker]:
            candidates.setdefault(camera, []).append(worker)
    placed = {
        camera: holder for camera, holder in leases.items() if holder in candidates.get(camera, ())
    }
    load = Counter(placed.values())
    # Cameras with little choice go first, so that the others can fill in around them.
    for camera in sorted(
        candidates.keys() - placed.keys(), key=lambda each: (len(candidates[each]), each)
    ):
        placed[camera] = min(candidates[camera], key=load.__getitem__)
        load[placed[camera]] += 1
    while moves := _balancing_moves(placed, candidates):
        placed.update(moves)
    return placed


def _balancing_moves(placed: Mapping[str, str], candidates: Mapping[str, list[str]]) -> list[Move]:
    """The shortest chain of moves from a busy worker to one with two cameras fewer, if any."""
    load = Counter(placed.values())
    held: dict[str, list[str]] = {}
    for camera in sorted(placed):
        held.setdefault(placed[camera], []).append(camera)
    # A breadth-first search from each worker, busiest first. `chains` is shared between them:
    # a worker that was of no help to a busier one cannot help the others either.
    chains: dict[str, list[Move]] = {}
    for busy in sorted(held, key=lambda worker: (-load[worker], worker)):
        if busy in chains:
            continue
        chains[busy] = []
        waiting = deque([busy])
        while waiting:
            giver = waiting.popleft()
            for camera in held.get(giver, ()):
                for taker in [worker for worker in candidates[camera] if worker not in chains]:
                    chains[taker] = [*chains[giver], (camera, taker)]
                    if load[taker] < load[busy] - 1:
                        return chains[taker]
                    waiting.append(taker)
    return []
