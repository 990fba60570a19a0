"""`doorpost models`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from common.errors import ServiceError, UsageError
from doorpost.cli.terminal import Json, actor, note, opened, print_rows, progress

if TYPE_CHECKING:
    from doorpost.actions.pack_verdict import Figures
    from doorpost.installation import Installation

app = typer.Typer(no_args_is_help=True, help="List, add, swap and remove model packs.")

PackName = Annotated[str, typer.Argument(metavar="PACK")]
Recipe = Literal["arcface", "imagenet", "raw"]
Triple = tuple[float, float, float]


@app.command("list")
def list_packs(as_json: Json = False) -> None:
    """List the packs on this host, and those that the gallery uses."""
    from doorpost.actions.packs import describe_packs

    with opened() as host:
        rows = [asdict(row) for row in describe_packs(host)]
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
    mean: Annotated[
        Triple | None, typer.Option(help="Instead: what to subtract from pixels of 0-255.")
    ] = None,
    std: Annotated[Triple | None, typer.Option(help="With --mean: the divisors.")] = None,
    bgr: Annotated[bool, typer.Option("--bgr", help="It takes BGR, not RGB.")] = False,
    licence: Annotated[str, typer.Option(help="The files' terms, for the record.")] = "unstated",
    accept_licence: Annotated[
        bool,
        typer.Option("--accept-licence", "--accept-license", help="Accept a named pack's terms."),
    ] = False,
) -> None:
    """Fetch a named pack, copy a pack's folder, or make a pack from ONNX files."""
    from doorpost.actions import packs
    from engine.custom_pack import PREPROCESSING
    from engine.packs.manifest import Preprocessing

    next_steps = (
        f"Next: `doorpost calibrate FOLDER --pack {name}`, then `doorpost models swap {name}`."
    )
    if embedder is None:
        with opened() as host:
            manifest = packs.add_ready_pack(host, actor(), name, accept_licence=accept_licence)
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
    with opened() as host:
        manifest = packs.add_custom_pack(host, actor(), name, embedder, steps, detector, licence)
    print(manifest.model_id)
    note(next_steps)


@app.command()
def swap(
    name: PackName,
    force: Annotated[
        bool, typer.Option("--force", help="Swap even if the pack does worse.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put a pack live while the cameras run. PACK is a name or a folder. Repeat it to resume."""
    from doorpost.actions.models import swap_to

    def compared(figures: "Figures") -> None:
        rows = [{"pack": "active", **figures.active}, {"pack": name, **figures.candidate}]
        print_rows(rows, as_json)

    with opened() as host:
        engine = host.engine(name)
        with progress() as show:
            on_progress = partial(show, "Re-embedding people")
            swap_to(
                host, actor(), engine, force=force, on_compared=compared, on_progress=on_progress
            )
        _await_workers(host, engine.model_id)


@app.command()
def rollback(
    to: Annotated[
        str | None,
        typer.Option(metavar="PACK", help="The pack to end up on. Repeating this changes nothing."),
    ] = None,
) -> None:
    """Go back to the previous pack at once, or end a swap that was not finished."""
    from doorpost.actions.models import roll_back

    with opened() as host:
        _await_workers(host, roll_back(host, actor(), to))


@app.command()
def remove(name: PackName) -> None:
    """Drop a pack that is not active: its templates, and its files on this host."""
    from doorpost.actions.packs import remove_pack

    with opened() as host:
        remove_pack(host, actor(), name)
    note(f"Removed {name}.")


def _await_workers(host: "Installation", model_id: str) -> None:
    from doorpost.actions.models import lagging_workers

    note(f"The gallery uses {model_id}.")
    if behind := lagging_workers(host, model_id):
        raise ServiceError(
            f"These workers have yet to switch; see their logs: {', '.join(behind)}."
        )
