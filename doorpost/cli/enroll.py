"""`doorpost enroll`."""

import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from doorpost.cli.terminal import Config, Json, note, opened, print_json, printable, tracked
from doorpost.errors import UsageError


def enroll(
    paths: Annotated[
        list[Path],
        typer.Argument(exists=True, help="Photos named ID.jpg, or folders of ID.jpg and ID/*.jpg."),
    ],
    person: Annotated[str | None, typer.Option(help="All the photos show this id.")] = None,
    name: Annotated[str | None, typer.Option(help="The name of the --person.")] = None,
    site: Annotated[
        list[str] | None, typer.Option(help="Where they are recognised. May be repeated.")
    ] = None,
    allow_lookalike: Annotated[
        bool, typer.Option("--allow-lookalike", help="Let in the twin of someone enrolled.")
    ] = False,
    allow_mismatch: Annotated[
        bool, typer.Option("--allow-mismatch", help="Let in a photo unlike the person's others.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, and store nothing.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Add people from photos. Running it again changes nothing."""
    from engine.folders import NO_ID, labelled_photos
    from gallery.enrolment import Options
    from gallery.people import SITE_NAME

    if name and person is None:
        raise UsageError("--name needs --person.")
    if not all(re.fullmatch(SITE_NAME, each) for each in site or ()):
        raise UsageError("A site's name is up to 64 letters, digits, '.', '_' and '-'.")
    photos = [photo for path in paths for photo in labelled_photos(path)]
    if not photos:
        raise UsageError(f"There are no photos in {', '.join(map(str, paths))}.")
    unnamed = [path for path, label in photos if label == path.stem and NO_ID.fullmatch(label)]
    if unnamed and person is None:
        raise UsageError(
            f"{unnamed[0]} would be enrolled with the id {unnamed[0].stem!r}. For one person's "
            "photos, add --person ID. For a folder for each person, name the folder above them."
        )

    sites = tuple(sorted(set(site or ())))
    options = Options(name, sites, allow_lookalike, allow_mismatch, dry_run)
    counts: Counter[str] = Counter()
    with opened(config) as host:
        enroller = host.enroller(options)
        for path, label in tracked(photos, "Enrolling"):
            outcome = enroller.enrol(path, label if person is None else person)
            counts[outcome.status] += 1
            if as_json:
                print_json(asdict(outcome))
            else:
                reason = f": {outcome.reason}" if outcome.reason else ""
                print(
                    printable(f"{outcome.status:9}  {outcome.person_id}  {outcome.photo}{reason}")
                )

    summary = ", ".join(f"{counts[word]} {word}" for word in ("enrolled", "unchanged", "refused"))
    note(f"{summary}. This was a dry run: nothing was stored." if dry_run else f"{summary}.")
    if counts["refused"]:
        raise typer.Exit(1)
