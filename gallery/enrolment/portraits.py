"""The slow part of enrolling a photo, which needs no gallery and so can be done ahead."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from engine.arrays import Floats
from engine.errors import PhotoError
from engine.faces.detection import Detector
from engine.faces.quality import Flaw, Limits
from engine.faces.views import View, with_mean_landmarks
from engine.loading import Engine
from engine.photos.reading import SIMILAR_WIDTH_SHARE, decode_pages, photo_bytes, views_in
from gallery.photos import StoredPhoto

LIMITS = Limits(min_width_px=32, max_turn_deg=40, min_sharpness=0.25)
FLAW_REASONS = {
    Flaw.TOO_SMALL: f"the face is too small (under {LIMITS.min_width_px} pixels wide)",
    Flaw.TURNED_AWAY: "the face is turned away from the camera",
    Flaw.BLURRED: "the face is too blurred",
    Flaw.DARK: "the face is too dark",
}


class Portrait:
    """A photo to enrol. Each step is done when it is first needed, and may raise PhotoError.

    It does not keep a file's content, so that many can wait in memory.
    """

    def __init__(self, source: Path | bytes | StoredPhoto) -> None:
        self._source = source
        self._face: StoredPhoto | None = None
        self._fault: str | None = None
        self._templates: dict[str, Floats] = {}

    @property
    def label(self) -> str:
        source = self._source
        return str(source) if isinstance(source, Path) else getattr(source, "photo_id", "upload")

    @cached_property
    def photo_id(self) -> str:
        source = self._source
        return source.photo_id if isinstance(source, StoredPhoto) else _read(source)[0]

    def face(self, engine: Engine) -> StoredPhoto:
        if not (self._face or self._fault):
            try:
                self._face = self._cut_out(engine.detector)
            except PhotoError as error:
                self._fault = str(error)
        if self._face is None:
            raise PhotoError(self._fault)
        return self._face

    def template(self, engine: Engine) -> Floats:
        if engine.model_id not in self._templates:
            self._templates[engine.model_id] = self.face(engine).template(engine)
        return self._templates[engine.model_id]

    def _cut_out(self, detector: Detector) -> StoredPhoto:
        if isinstance(self._source, StoredPhoto):
            return self._source
        photo_id, content = _read(self._source)
        if photo_id != self.photo_id:
            raise PhotoError("it changed while it was being read; enrol it again")
        return StoredPhoto.of(photo_id, _subject(detector, content))


def worked_ahead(task: tuple[Path, Collection[str] | None], *engines: Engine) -> Portrait:
    """The file's portrait, with the face that the first engine finds, and a template from each.

    The task also has the ids of the photos that need no work, or None if no photo does.
    """
    path, stored_ids = task
    portrait = Portrait(path)
    with suppress(PhotoError):  # it comes again when the portrait is used
        if stored_ids is not None and portrait.photo_id not in stored_ids:
            for engine in engines:
                portrait.template(engine)
    return portrait


def _read(source: Path | bytes) -> tuple[str, bytes]:
    """The photo's id and its content."""
    content = photo_bytes(source) if isinstance(source, Path) else source
    return hashlib.sha256(content).hexdigest()[:16], content


def _subject(detector: Detector, content: bytes) -> View:
    pages = (views_in(detector, page) for page in decode_pages(content))
    views = next(filter(None, pages), None)
    if not views:
        raise PhotoError("no face was found")
    widths_px = [view.quality.width_px for view in views]
    if len(views) > 1 and widths_px[1] >= SIMILAR_WIDTH_SHARE * widths_px[0]:
        raise PhotoError("it shows two faces of similar size; crop it to one")
    if flaw := LIMITS.flaw(views[0].quality):
        raise PhotoError(FLAW_REASONS[flaw])
    return with_mean_landmarks(detector, views[0])
