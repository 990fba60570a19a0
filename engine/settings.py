"""The `[engine]` table."""

from typing import Literal, Self

from pydantic import BaseModel, Field

Precision = Literal["float32", "float16", "int8"]


class EngineSettings(BaseModel, frozen=True, extra="forbid"):
    """Where the networks run, and in what precision and batches."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Precision | Literal["auto"] = "auto"
    """`auto` is int8 on a CPU where that gives the same vectors, and otherwise float32."""
    threads: int = Field(1, ge=1, le=256)
    """Threads for each network. More make one face faster, but serve fewer cameras per core."""
    tensorrt: bool = False
    nvdec: bool = False
    """Decode video on the GPU."""
    gpus: tuple[int, ...] = Field((0,), min_length=1)
    """CUDA device numbers. A host's workers take them in turn."""
    batch_size: int = Field(32, ge=1, le=256)
    batch_wait_ms: float = Field(10, ge=0, le=200)
    """On a GPU, a frame waits at most this long for other cameras' frames."""

    def for_worker(self, number: int) -> Self:
        """A copy of the settings in which that worker's own GPU comes first."""
        first = number % len(self.gpus)
        return self.model_copy(update={"gpus": self.gpus[first:] + self.gpus[:first]})
