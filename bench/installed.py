"""Whether an installed `doorpost` names the people of a labelled clip, and prints no warning.

python -m bench.installed ENVIRONMENT/bin/doorpost FOLDER

The folder holds people/, door.mp4 and truth.csv.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.clips import Truth

MIN_NAMED = 11


def results(program: Path, folder: str, *arguments: str | Path) -> list[dict[str, Any]]:
    # Nothing of this checkout may stand in for a file that the package lacks.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["DOORPOST_DATA_DIR"] = folder
    done = subprocess.run(
        [program, *arguments], cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    if done.returncode or "Warning: " in done.stderr:
        sys.exit(f"`doorpost {arguments[0]}` ended with {done.returncode}:\n{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def main() -> None:
    program, door = (Path(word).absolute() for word in sys.argv[1:])
    with TemporaryDirectory() as folder:
        enrolled = results(program, folder, "enroll", door / "people", "--json")
        events = results(program, folder, "scan", door / "door.mp4")
    score = Truth(door / "truth.csv").score(events, [row["person_id"] for row in enrolled])
    print(score)
    if score.named < MIN_NAMED or score.wrong:
        sys.exit(f"At least {MIN_NAMED} must be named, and nobody wrongly.")


if __name__ == "__main__":
    main()
