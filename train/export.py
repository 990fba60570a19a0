"""The trained network as one ONNX file: RGB pixels in, unit vectors out, any batch size."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from engine.arrays import Pixels
from engine.errors import EngineError
from engine.runtime.session import cpu_session
from train.dataset.batches import as_input
from train.network import Network

TOLERANCE = 1e-4
OPSET = 18
INPUT = "images"


class _UnitLength(nn.Module):
    """The network with its embeddings scaled to unit length."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        embeddings = self.network(images)
        vectors: Tensor = embeddings / embeddings.norm(dim=1, keepdim=True).clamp(min=1e-12)
        return vectors


def export(network: Network, path: Path, faces_bgr: Sequence[Pixels]) -> float:
    """Writes the ONNX file, and checks it against torch on these faces, three or more.

    Returns the largest difference between the two.
    """
    served, images = _UnitLength(network).eval(), as_input(faces_bgr).float().contiguous()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            served,
            (images[:2],),
            path,
            input_names=[INPUT],
            output_names=["vectors"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            opset_version=OPSET,
            external_data=False,
            verbose=False,
        )
    _strip_metadata(path)
    with torch.no_grad():
        expected = served(images).numpy()
    error = float(np.abs(cpu_session(path).run(None, {INPUT: images.numpy()})[0] - expected).max())
    if not error <= TOLERANCE:
        raise EngineError(f"The exported model differs from the trained one by {error:.1e}.")
    return error


def quantise(source: Path, target: Path, images_rgb: Tensor) -> None:
    """Writes an 8-bit copy of the model, with activation ranges measured on these images."""
    from onnxruntime import quantization

    feeds = ({INPUT: image[None].float().contiguous().numpy()} for image in images_rgb)
    # The quantiser calls `get_next` for one image at a time, until it gets None.
    feeder = SimpleNamespace(get_next=lambda: next(feeds, None))
    logging.disable(logging.WARNING)
    try:
        quantization.quantize_static(
            source,
            target,
            feeder,
            op_types_to_quantize=["Conv", "Gemm", "MatMul"],
            per_channel=True,
            # Seven-bit weights cannot overflow on a CPU without VNNI, so every host gets the same.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    finally:
        logging.disable(logging.NOTSET)


def _strip_metadata(path: Path) -> None:
    """Removes the stack traces, with this host's paths, that the exporter puts on every node."""
    model = onnx.load(path)
    parts: list[Any] = [model.graph, *model.graph.node, *model.graph.value_info]
    for part in parts:
        del part.metadata_props[:]
    onnx.save(model, path)
