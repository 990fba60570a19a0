"""`doorpost train` with its defaults on LFW people, and the tuned pack on the door clip."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

from bench.clips import Truth
from bench.rig import hardware, parser, rig
from doorpost.actions.models import swap_to
from engine.custom_pack import PREPROCESSING, add_pack
from engine.photos.folders import listing

PEOPLE = 600
PHOTOS_EACH = 3
RECIPE = "validation = 0.5"


def write_table(images: Path, table: Path) -> None:
    people = [folder for folder in listing(images) if len(listing(folder)) > 1][:PEOPLE]
    photos = [photo.absolute() for folder in people for photo in listing(folder)[:PHOTOS_EACH]]
    table.write_text("".join(f"{photo},{photo.parent.name}\n" for photo in photos))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--mobilefacenet", type=Path, help="tune this file, not the default pack"
    )
    options = arguments.parse_args()
    door = options.data / "door"
    print(hardware())
    with rig() as ours:
        host, folder = ours.host, ours.folder
        base = "mobilefacenet" if options.mobilefacenet else "sface"
        if options.mobilefacenet:
            add_pack(
                host.pack_store, base, options.mobilefacenet, PREPROCESSING["imagenet"], None, ""
            )
        write_table(options.data / "lfw/images", folder / "photos.csv")
        (folder / "recipe.toml").write_text(RECIPE)
        command = [sys.executable, "-m", "doorpost", "train", "photos.csv", "--out", "tuned"]
        command += ["--pack", base, "--recipe", "recipe.toml", "--json"]
        env = os.environ | {"DOORPOST_DATA_DIR": str(folder), "OMP_NUM_THREADS": "1"}
        summary = json.loads(subprocess.check_output(command, cwd=folder, env=env))
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        print(f"{base}: {summary['steps']} steps, {cpu_s / 60:.1f} CPU minutes in all")
        print(f"  before {summary['before']}\n  after {summary['after']}\n  {summary['verdict']}")

        tuned = host.engine(summary["pack"])
        swap_to(host, "bench", tuned, force=False)
        ours.use(tuned)
        for half in ("people", "strangers"):
            gallery = ours.enrol(door / half)
            score = Truth(door / "truth.csv").score(ours.scan(door / "door.mp4"), gallery)
            print(f"  door, {half}/: {score}")
        gallery = ours.enrol((lobby := options.data / "lobby") / "people")
        events = ours.scan(lobby / "lobby.mp4", liveness=False)
        print(f"  lobby: {Truth(lobby / 'truth.csv').score(events, gallery)}")


if __name__ == "__main__":
    main()
