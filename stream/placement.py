"""Which worker should watch which camera. Pure, so every worker would come to the same plan."""

from collections import Counter
from collections.abc import Collection, Mapping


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
    cameras = sorted(able, key=lambda camera: (len(able[camera]), camera))

    moved = True
    while moved:
        moved = False
        for camera in sorted(cameras, key=placed.__contains__):
            holder, idlest = placed.get(camera), min(able[camera], key=load.__getitem__)
            if holder is None or load[holder] > load[idlest] + 1:
                load.subtract([holder] if holder else [])
                load[idlest] += 1
                placed[camera], moved = idlest, True
    return placed
