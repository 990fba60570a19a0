"""`doorpost train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from common.errors import ServiceError
from doorpost.cli.terminal import Json, actor, note, opened, print_json, print_rows, progress

if TYPE_CHECKING:
    from doorpost.installation import Installation
    from train.dataset.sources import Source


def train(
    out: Annotated[Path, typer.Option(file_okay=False, help="The new pack's folder.")],
    data: Annotated[
        Path | None,
        typer.Argument(exists=True, help="A folder for each person, or a CSV of path and id."),
    ] = None,
    collected: Annotated[
        bool, typer.Option("--collected", help="Add the faces of those who agreed to collection.")
    ] = False,
    pack: Annotated[str | None, typer.Option(help="What to tune. Default: the gallery's.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of choices.")] = None,
    as_json: Json = False,
) -> None:
    """Tune a pack on your own people, or train a new one. Repeat the command to resume."""
    from doorpost.settings import load_table
    from train.dataset.sources import sources_in
    from train.recipe import Recipe

    choices = load_table(Recipe, recipe) if recipe else Recipe()
    if not all(map(find_spec, ("torch", "pytorch_metric_learning", "onnxscript", "matplotlib"))):
        raise ServiceError('Training needs the `train` extra. In a clone: pip install ".[train]"')
    with opened() as host:
        base = host.engine(pack)
        sources = sources_in(data, base.detector) if data else []
        sources += _collected(host) if collected or not data else []

    from train.run import Run

    with progress() as show:
        run = Run(base, host.settings.engine, host.pack_store, choices, out.absolute(), show, note)
        summary = run.complete(sources)
    if summary and as_json:
        print_json(summary)
    elif summary:
        tables = {key: value for key, value in summary.items() if isinstance(value, dict)}
        print_rows([{"": label, **figures} for label, figures in tables.items()], as_json=False)
        print(f"\n{summary['verdict'].capitalize()}. {summary['reason']}")
        print(f"The pack is {summary['pack']}, and its report {summary['report']}.")


def _collected(host: "Installation") -> "list[Source]":
    from doorpost.actions.views import export_for_training
    from train.dataset.sources import Source

    faces = export_for_training(host, actor())
    return [Source(photo.photo_id, who, photo.aligned_bgr) for photo, who in faces]
