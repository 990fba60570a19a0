"""`doorpost models`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from doorpost.cli.terminal import Config, Json, note, opened, print_json, print_table
from doorpost.errors import ServiceError, UsageError

app = typer.Typer(no_args_is_help=True, help="List, add, choose and remove model packs.")

PackName = Annotated[str, typer.Argument(metavar="PACK")]
Triple = tuple[float, float, float]


class Recipe(StrEnum):
    ARCFACE = "arcface"
    IMAGENET = "imagenet"
    RAW = "raw"


@app.command("list")
def list_packs(as_json: Json = False, config: Config = None) -> None:
    """The packs that this host knows."""
    with opened(config) as host:
        active = host.active_pack_name()
        manifests = [host.shelf.manifest(name) for name in host.shelf.names()]
    rows = [
        {
            "pack": manifest.name,
            "model": manifest.model_id,
            "active": manifest.name == active,
            "calibrated": manifest.calibration is not None,
            "dimensions": manifest.embedder.dimensions,
            "detector": manifest.detector.kind,
            "embedder_licence": manifest.embedder.licence,
            "detector_licence": manifest.detector.licence,
        }
        for manifest in manifests
    ]
    if as_json:
        for row in rows:
            print_json(row)
    else:
        print_table(list(rows[0]), (list(row.values()) for row in rows))


@app.command()
def add(
    name: PackName,
    embedder: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="ONNX: 112x112 pixels to a vector.")
    ],
    detector: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="ONNX: YuNet or SCRFD. Default: YuNet."),
    ] = None,
    preprocessing: Annotated[
        Recipe | None, typer.Option(help="How the embedder was trained to take its pixels.")
    ] = None,
    mean: Annotated[Triple | None, typer.Option(help="Or: subtracted from 0-255.")] = None,
    std: Annotated[Triple | None, typer.Option(help="With --mean: the divisors.")] = None,
    bgr: Annotated[bool, typer.Option("--bgr", help="It takes BGR, not RGB.")] = False,
    licence: Annotated[str, typer.Option(help="The files' terms, for the record.")] = "unstated",
    config: Config = None,
) -> None:
    """Make a pack from ONNX files. Then calibrate it, and swap to it."""
    from engine.assembly import PREPROCESSING, add_pack
    from engine.manifest import Preprocessing

    if preprocessing and not mean and not std:
        mean, std = PREPROCESSING[preprocessing].mean, PREPROCESSING[preprocessing].std
    elif preprocessing or not mean or not std or min(std) <= 0:
        raise UsageError(
            "A graph does not tell how to scale its pixels. Give either --preprocessing "
            "(arcface, imagenet or raw), or both --mean and a positive --std."
        )
    steps = Preprocessing(channels="bgr" if bgr else "rgb", mean=mean, std=std)
    with opened(config) as host:
        manifest = add_pack(host.shelf, name, embedder, steps, detector, licence)
    print(manifest.model_id)
    note(f"Next: `doorpost calibrate FOLDER --pack {name}`, then `doorpost models swap {name}`.")


@app.command()
def swap(name: PackName, config: Config = None) -> None:
    """Start a gallery that holds no face on this pack."""
    from gallery.store import Model

    with opened(config) as host:
        pack = host.engine(name).pack
        pack.require_calibration()
        host.store.start_on(Model.of(pack.manifest))
    note(f"The gallery uses {pack.manifest.model_id}.")


@app.command()
def remove(name: PackName, config: Config = None) -> None:
    """Delete a pack that was added on this host."""
    with opened(config) as host:
        if name == host.active_pack_name() and not host.shelf.is_named(name):
            raise ServiceError(f"The gallery uses {name}. Swap to another pack first.")
        host.shelf.remove(name)
    note(f"Removed {name}.")
