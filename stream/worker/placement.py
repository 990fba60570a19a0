"""Which worker should watch which camera. Pure, so every worker would come to the same plan."""

from collections import Counter, deque
from collections.abc import Collection, Mapping

Move = tuple[str, str]
"""A camera, and its new worker."""


def plan(offers: Mapping[str, Collection[str]], leases: Mapping[str, str]) -> dict[str, str]:
    """The worker of each camera, from the cameras that each live worker could watch.

    Loads come out even, and a camera moves only if that makes them more so.
    """
    able: dict[str, list[str]] = {}
    for worker in sorted(offers):
        for camera in offers[worker]:
            able.setdefault(camera, []).append(worker)
    placed = {camera: holder for camera, holder in leases.items() if holder in able.get(camera, ())}
    load = Counter(placed.values())
    # Cameras with little choice go first, so that the others can fill in around them.
    for camera in sorted(able.keys() - placed.keys(), key=lambda each: (len(able[each]), each)):
        placed[camera] = min(able[camera], key=load.__getitem__)
        load[placed[camera]] += 1
    while moves := _relief(placed, able):
        placed.update(moves)
    return placed


def _relief(placed: Mapping[str, str], able: Mapping[str, list[str]]) -> list[Move]:
    """The shortest chain of moves from a busy worker to one with two cameras fewer, if any."""
    load, held = Counter(placed.values()), dict[str, list[str]]()
    for camera in sorted(placed):
        held.setdefault(placed[camera], []).append(camera)
    # A worker that a busier one's search has reached leads nowhere for the others either.
    chains: dict[str, list[Move]] = {}
    for busy in sorted(held, key=lambda worker: (-load[worker], worker)):
        waiting = deque([] if busy in chains else [busy])
        chains.setdefault(busy, [])
        while waiting:
            giver = waiting.popleft()
            for camera in held.get(giver, ()):
                for taker in [worker for worker in able[camera] if worker not in chains]:
                    chains[taker] = [*chains[giver], (camera, taker)]
                    if load[taker] < load[busy] - 1:
                        return chains[taker]
                    waiting.append(taker)
    return []
