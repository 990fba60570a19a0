"""`enroll` and `models swap` on the lobby's 1,000 photos, pinned to one core and to two.

Each time is that of the whole command, with its start and with the embedded Redis on the same
cores. Only the graphs are prepared beforehand, since a host does that once.
"""

import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import onnx

from bench.rig import Rig, hardware, parser, rig
from engine.packs.download import sha256_of
from engine.packs.store import write_pack

GOAL = 1.7


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    output: str


def write_twin_pack(ours: Rig, folder: Path) -> None:
    """The default networks in a file of another checksum, as a tuned pack has them."""
    pack, manifest = ours.engine.pack, ours.engine.pack.manifest
    model = onnx.load(pack.embedder_path)
    model.doc_string = folder.name
    folder.mkdir()
    onnx.save(model, path := folder / "embedder.onnx")
    weights = {"file": path.name, "sha256": sha256_of(path), "hub": None}
    changes = {"name": folder.name, "embedder": manifest.embedder.model_copy(update=weights)}
    detector = {manifest.detector.file: pack.detector_path}
    write_pack(folder, manifest.model_copy(update=changes), detector)
    ours.host.engine(str(folder))


def timed(ours: Rig, data_dir: Path, cores: list[int], *arguments: str | Path) -> Run:
    def cpu_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started_s, used_s = time.monotonic(), cpu_s()
    done = subprocess.run(
        [sys.executable, "-m", "doorpost", *arguments],
        cwd=data_dir,
        env=ours.env | {"DOORPOST_DATA_DIR": str(data_dir)},
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
        capture_output=True,
        text=True,
        check=False,
    )
    if not done.stdout or (done.returncode and " refused." not in done.stderr):
        raise RuntimeError(f"`doorpost {arguments[0]}` failed: {done.stderr}")
    return Run(time.monotonic() - started_s, cpu_s() - used_s, done.stdout)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--photos", type=Path, help="enrol this folder, not the lobby's people")
    arguments.add_argument("--cores", type=int, default=2, help="how many to compare with one")
    options = arguments.parse_args()
    photos = (options.photos or options.data / "lobby/people").absolute()
    usable = sorted(os.sched_getaffinity(0))
    if not 2 <= options.cores <= len(usable):
        arguments.error(f"--cores must be at least 2, and this process may use {len(usable)}")
    print(hardware())

    runs: dict[str, list[Run]] = {"enroll": [], "swap": []}
    with rig() as ours:
        write_twin_pack(ours, twin := ours.folder / "twin")
        for cores in (usable[:1], usable[: options.cores]):
            (data_dir := ours.folder / f"on-{len(cores)}").mkdir()
            (data_dir / "cache").symlink_to(ours.host.pack_store.cache_dir)
            if not ours.host.settings.models_dir:
                (data_dir / "models").symlink_to(ours.host.pack_store.downloads_dir)
            runs["enroll"].append(timed(ours, data_dir, cores, "enroll", photos))
            runs["swap"].append(timed(ours, data_dir, cores, "models", "swap", twin))

    print(f"{len(runs['enroll'][0].output.splitlines())} photos")
    for name, (one, many) in runs.items():
        print(
            f"  {name:6}  1 core: {one.wall_s:.1f} s ({one.cpu_s:.1f} CPU s)"
            f"  {options.cores} cores: {many.wall_s:.1f} s ({many.cpu_s:.1f} CPU s)"
            f"  {one.wall_s / many.wall_s:.2f} times as fast (goal on two: {GOAL})"
            f"  output {'the same' if one.output == many.output else 'DIFFERS'}"
        )


if __name__ == "__main__":
    main()
