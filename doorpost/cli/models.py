"""`doorpost models`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import Config, Json, audited, note, opened, print_rows, progress

if TYPE_CHECKING:
    from doorpost.installation import Installation
    from gallery.models.comparison import PackResult

app = typer.Typer(no_args_is_help=True, help="List, add, swap and remove model packs.")

PackName = Annotated[str, typer.Argument(metavar="PACK")]
Triple = tuple[float, float, float]


class Recipe(StrEnum):
    ARCFACE = "arcface"
    IMAGENET = "imagenet"
    RAW = "raw"


@app.command("list")
def list_packs(as_json: Json = False, config: Config = None) -> None:
    """The packs that this host knows, and those that the gallery uses."""
    from doorpost.actions.models import describe_packs

    with opened(config) as host:
        rows = describe_packs(host)
    print_rows(rows, as_json)


@app.command()
def add(
    name: PackName,
    embedder: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="ONNX: 112x112 pixels to a vector."),
    ] = None,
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
    accept_licence: Annotated[
        bool, typer.Option("--accept-licence", "--accept-license", help="Of a named pack.")
    ] = False,
    config: Config = None,
) -> None:
    """Fetch a named pack, copy a pack's folder, or make a pack from ONNX files."""
    from engine.custom_pack import PREPROCESSING, add_pack
    from engine.packs.manifest import Preprocessing

    next_steps = (
        f"Next: `doorpost calibrate FOLDER --pack {name}`, then `doorpost models swap {name}`."
    )
    if embedder is None:
        with audited(config, "added a pack", detail=name) as host:
            if accept_licence and (restriction := host.pack_store.manifest(name).restriction):
                host.pack_store.accept(restriction)
            pack = host.engine(name).pack
            manifest = pack.manifest
            if Path(name).is_dir() and name not in host.pack_store.names():
                host.pack_store.check_free(manifest.name)
                files = {
                    manifest.detector.file: pack.detector_path,
                    manifest.embedder.file: pack.embedder_path,
                }
                host.pack_store.save(manifest, files)
        print(manifest.model_id)
        note(f"Next: `doorpost models swap {name}`." if manifest.calibration else next_steps)
        return
    if preprocessing and not mean and not std:
        mean, std = PREPROCESSING[preprocessing].mean, PREPROCESSING[preprocessing].std
    elif preprocessing or not mean or not std or min(std) <= 0:
        raise UsageError(
            "A graph does not tell how to scale its pixels. Give either --preprocessing "
            "(arcface, imagenet or raw), or both --mean and a positive --std."
        )
    steps = Preprocessing(channels="bgr" if bgr else "rgb", mean=mean, std=std)
    with audited(config, "added a pack", detail=name) as host:
        manifest = add_pack(host.pack_store, name, embedder, steps, detector, licence)
    print(manifest.model_id)
    note(next_steps)


@app.command()
def swap(
    name: PackName,
    force: Annotated[bool, typer.Option("--force", help="Even if it does worse.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Put a pack live while the cameras run. PACK is a name or a folder. Repeat it to resume."""
    from doorpost.actions.models import swap_to

    def compared(old: "PackResult", new: "PackResult") -> None:
        rows = [{"pack": "active", **old.summary()}, {"pack": name, **new.summary()}]
        print_rows(rows, as_json)

    with audited(config, "swapped the model", detail=name) as host:
        engine = host.engine(name)
        with progress() as show:
            progressed = partial(show, "Re-embedding people")
            swap_to(host, engine, force=force, compared=compared, progressed=progressed)
        _await_workers(host, engine.model_id)


@app.command()
def rollback(config: Config = None) -> None:
    """Go back to the previous pack at once, or end a swap that was not finished."""
    with audited(config, "rolled back") as host:
        _await_workers(host, host.swap.roll_back().active.model_id)


@app.command()
def remove(name: PackName, config: Config = None) -> None:
    """Drop a pack that is not active: its templates, and its files on this host."""
    from doorpost.actions.models import remove_pack

    with audited(config, "removed a pack", detail=name) as host:
        remove_pack(host, name)
    note(f"Removed {name}.")


def _await_workers(host: "Installation", model_id: str) -> None:
    from doorpost.actions.models import stragglers

    note(f"The gallery uses {model_id}.")
    if behind := stragglers(host, model_id):
        raise ServiceError(
            f"These workers have yet to switch; see their logs: {', '.join(behind)}."
        )
