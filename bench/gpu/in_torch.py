"""Each model of the kit in torch, through the importer that tuning uses."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray

from bench.gpu.kit import MAX_ERRORS, Run, models
from bench.gpu.options import CannotRunError, Options, Results
from train.onnx_import import ImportedGraph
from train.plain_graph import PlainGraph


def device_of(options: Options) -> torch.device:
    print(f"torch {torch.__version__}")
    if options.on_gpu and not torch.cuda.is_available():
        raise CannotRunError("this torch cannot use CUDA")
    return torch.device(options.device)


def run(options: Options) -> Results:
    device = device_of(options)
    for model in models(options):
        network = ImportedGraph(PlainGraph.load(model.plain)).to(device).eval()
        for precision in MAX_ERRORS:
            yield model.check(precision, partial(_load, network, device, precision), options)


def _load(
    network: ImportedGraph,
    device: torch.device,
    precision: str,
    _sizes: Sequence[int],
    _inputs: NDArray[Any],
) -> Run:
    def outputs(images: NDArray[Any]) -> NDArray[Any]:
        with torch.no_grad(), torch.autocast(device.type, torch.float16, precision == "float16"):
            rows: torch.Tensor = network(torch.from_numpy(images).to(device))
        return rows.float().cpu().numpy()

    return outputs
