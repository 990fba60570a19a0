"""The vectors that a measurement needs. A pool's processes import this, so it stays light."""

from collections.abc import Sequence
from pathlib import Path

from engine.arrays import Floats, Pixels
from engine.errors import PhotoError
from engine.loading import Engine
from engine.photos.reading import central_view, read_photo


def template_and_probes(
    faces: tuple[Pixels, Sequence[Pixels]], engine: Engine
) -> tuple[Floats, Floats]:
    """For an aligned face to enrol, and the aligned faces to try against it."""
    enrolled_bgr, probes_bgr = faces
    return engine.embedder.template(enrolled_bgr), engine.embedder.embed(probes_bgr)


def central_template(path: Path, engine: Engine) -> Floats | str:
    """The template of the face in the middle of a photo, or else why there is none."""
    try:
        view = central_view(engine.detector, read_photo(path))
    except PhotoError as error:
        return str(error)
    return engine.embedder.template(view.aligned_bgr)
