"""Finding a pack's weight files, on disk or on Hugging Face, and checking what was found."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from engine.errors import EngineError
from engine.packs.manifest import HubFile, Weights

HUB_TIMEOUT_S = 15


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(wanted: Sequence[Weights], folders: Sequence[Path], downloads: Path) -> list[Path]:
    """Finds each file in the first folder that has it, or downloads it, and checks its hash."""
    paths, missing = [], []
    for weights in wanted:
        path = _on_disk(weights, folders) or _from_hub(weights.hub, downloads)
        if path is None:
            missing.append(weights)
        elif sha256_of(path) != weights.sha256:
            raise EngineError(
                f"{path} is damaged or is another model: its SHA-256 should be {weights.sha256}. "
                f"Delete it, or replace it with {_origin(weights)}."
            )
        else:
            paths.append(path)
    if missing:
        files = "".join(f"  {weights.file}\n    {_origin(weights)}\n" for weights in missing)
        raise EngineError(
            f"These model files are not on this machine and could not be downloaded:\n{files}"
            f"Looked in: {', '.join(map(str, folders))}\n"
            "Put them in a folder, and name it in DOORPOST_MODELS_DIR or the setting models_dir."
        )
    return paths


def _on_disk(weights: Weights, folders: Sequence[Path]) -> Path | None:
    return next((path for folder in folders if (path := folder / weights.file).is_file()), None)


def _from_hub(hub: HubFile | None, downloads: Path) -> Path | None:
    if hub is None:
        return None
    folder = downloads / hub.repository
    if (folder / hub.path).is_file():
        return folder / hub.path

    from httpx2 import HTTPError
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # The download would try for half a minute to reach a hub that is not there.
        get_hf_file_metadata(hf_hub_url(hub.repository, hub.path, revision=hub.revision))
        path = hf_hub_download(
            hub.repository,
            hub.path,
            revision=hub.revision,
            local_dir=folder,
            etag_timeout=HUB_TIMEOUT_S,
        )
    except (OSError, HTTPError):
        return None
    return Path(path)


def _origin(weights: Weights) -> str:
    if hub := weights.hub:
        return f"https://huggingface.co/{hub.repository}/resolve/{hub.revision}/{hub.path}"
    return "the file that was given to `doorpost models add`"
