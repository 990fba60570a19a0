"""What every part is given, and what it gives back. This needs no library."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Results = Iterator[tuple[bool, str]]
"""For each check: whether it agreed with the CPU, and the line to print."""


class CannotRunError(Exception):
    """This machine lacks something that the part needs."""


@dataclass(frozen=True)
class Options:
    """The command's options."""

    device: str
    quick: bool
    kit: Path
    only: str
    tensorrt: bool
    nvdec: bool
    cameras: int
    door: Path | None

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    def calls_a_second(self, job: Callable[[], object]) -> float:
        """The job must have been run once before, and must wait for the GPU's result."""
        started_s, calls = time.perf_counter(), 0
        while True:
            job()
            calls += 1
            if (elapsed_s := time.perf_counter() - started_s) >= (0 if self.quick else 0.3):
                return calls / elapsed_s
