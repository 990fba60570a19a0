"""Running the networks over many photos on all cores.

It takes processes: a third of a photo's time is spent in Python, which threads could not share.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from common.cores import cores, memory_bytes
from common.process_pool import ProcessPool
from engine.errors import EngineError
from engine.loading import Engine
from engine.packs.store import Pack
from engine.settings import EngineSettings, Precision

MIN_PHOTOS_EACH = 24
"""A process with fewer would not repay its start."""
PROCESS_BYTES = 550_000_000
"""What a process may need, with the networks and the largest photo that it decodes."""
MEMORY_SHARE = 0.6

Result = TypeVar("Result")

_loaded: dict[tuple[str, Precision], Engine] = {}
"""A child's own engines."""


@dataclass(frozen=True)
class PhotoPool:
    """By default it has no processes, and does each job on the caller's thread."""

    processes: ProcessPool = field(default_factory=ProcessPool)

    def map(
        self, job: Callable[..., Result], items: Iterable[Any], *engines: Engine
    ) -> Iterator[Result]:
        """Yields `job(item, *engines)` for each item, in order. The job must change nothing."""

        def here(item: Any) -> Result:
            return job(item, *engines)

        # Each process would need a context of its own on the GPU, and a CPU gives other vectors.
        if any(engine.on_gpu for engine in engines):
            self.processes.close()
        recipes = [(engine.pack, engine.precision) for engine in engines]
        return self.processes.map(here, items, partial(_with_own_engines, job, recipes))


@contextmanager
def photo_pool(photos: int) -> Iterator[PhotoPool]:
    """A pool of the size that so many photos are worth. Open it early: it takes a moment."""
    room = int(MEMORY_SHARE * memory_bytes() / PROCESS_BYTES)
    size = min(cores(), room, photos // MIN_PHOTOS_EACH)
    with closing(ProcessPool(size if size > 1 else 0, preload=__name__)) as processes:
        yield PhotoPool(processes)


def _with_own_engines(
    job: Callable[..., Result], recipes: list[tuple[Pack, Precision]], item: Any
) -> Result:
    return job(item, *(_own_engine(*recipe) for recipe in recipes))


def _own_engine(pack: Pack, precision: Precision) -> Engine:
    key = pack.manifest.edition, precision
    if key not in _loaded:
        try:
            _loaded[key] = Engine.load(pack, EngineSettings(device="cpu", precision=precision))
        except EngineError as error:
            raise SystemExit(error) from None  # the parent has it loaded, and goes on alone
    return _loaded[key]
