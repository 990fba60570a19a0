"""`doorpost eval` and `doorpost calibrate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from doorpost.cli.terminal import Json, actor, note, opened, print_json, print_table, tracked

PackOption = Annotated[
    str | None, typer.Option(help="A pack's name or folder. Default: the gallery's.")
]


def evaluate(
    pairs: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="As LFW's pairs.txt.")],
    images: Annotated[Path, typer.Option(exists=True, file_okay=False, help="The photos' folder.")],
    pack: PackOption = None,
    as_json: Json = False,
) -> None:
    """Measure a pack's accuracy on a list of photo pairs."""
    from doorpost.actions import calibration

    feedback = calibration.Feedback(partial(tracked, description="Embedding"), note)
    with opened() as host:
        report = calibration.evaluate(host, pack, pairs, images, feedback)
    if as_json:
        print_json(report)
    else:
        print_table(list(report), [list(report.values())])


def calibrate(
    folder: Annotated[
        Path | None,
        typer.Argument(
            exists=True,
            file_okay=False,
            help="ID.jpg or ID/*.jpg photos. Default: the gallery and the collected views.",
        ),
    ] = None,
    pack: PackOption = None,
    save: Annotated[
        bool, typer.Option("--save", help="Replace the calibration that the pack has.")
    ] = False,
    reset_camera: Annotated[
        str | None, typer.Option(help="Only forget what was learnt of this camera's strangers.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure how alike different people look to a pack. Thresholds follow from that."""
    from doorpost.actions import calibration

    feedback = calibration.Feedback(partial(tracked, description="Embedding"), note)
    with opened() as host:
        if reset_camera:
            known = calibration.reset_camera(host, actor(), reset_camera)
            note(f"{reset_camera} {'now' if known else 'already'} uses its scene's threshold.")
            return
        name, report = calibration.calibrate(host, actor(), pack, folder, feedback, save=save)
    if as_json:
        print_json(report)
    else:
        _print_calibration(report)
    if report["saved"]:
        note(f"Saved in the pack {name}.")
    else:
        note(f"The pack {name} keeps its calibration. --save replaces it with this one.")


def _print_calibration(report: dict[str, Any]) -> None:
    def basis(row: dict[str, Any]) -> str:
        return "extrapolated" if row["extrapolated"] else "measured"

    def percent(share: float | None) -> str | None:
        return None if share is None else f"{share:.2%}"

    print(f"{report['model']} on {report['photos']} photos of {report['people']} people.")
    print(
        f"{report['pairs']:,} pairs of different people support the curve down to a false accept "
        f"rate (FAR) of {report['supported_far']:.1e}.\n"
    )
    print_table(
        ("FAR", "threshold", "TAR", "basis"),
        (
            (f"{r['far']:.0e}", f"{r['threshold']:.3f}", percent(r["tar"]), basis(r))
            for r in report["table"]
        ),
    )
    print()
    print_table(
        ("scene", "templates", "threshold", "basis"),
        ((r["scene"], r["templates"], f"{r['threshold']:.3f}", basis(r)) for r in report["scenes"]),
    )
    if report["suspects"]:
        print("\nLeft out, as too alike for strangers. Check these for wrong labels:")
        rows = ((*row["people"], f"{row['score']:.2f}") for row in report["suspects"])
        print_table(("person", "person", "score"), rows)
