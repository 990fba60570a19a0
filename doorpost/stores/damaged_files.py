"""Damaged files, set aside for a while in case someone wants to salvage from them."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from common.files import private_folder
from common.times import DAY_S
from doorpost.installation import Installation

KEPT_DAYS = 30
"""They must go in the end, since they hold ids and faces that no erasure can reach."""


def new_folder(host: Installation) -> Path:
    """Makes a folder whose name begins with the time, which `expire` reads."""
    private_folder(_root(host))
    return Path(mkdtemp(prefix=f"{host.clock.now().likely_s:.0f}-", dir=_root(host)))


def folders(host: Installation) -> list[Path]:
    return sorted(_root(host).glob("[0-9]*-*"))


def expire(host: Installation, now_s: float) -> None:
    for folder in folders(host):
        if now_s - int(folder.name.partition("-")[0]) > KEPT_DAYS * DAY_S:
            shutil.rmtree(folder)


def _root(host: Installation) -> Path:
    return host.settings.data_dir / "damaged"
