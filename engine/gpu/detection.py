"""A detector's network on a GPU: each image on a canvas of its own, and canvases in batches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from engine.arrays import Floats, Pixels
from engine.faces.detection import ARCHITECTURES, STRIDES, Network, Outputs
from engine.faces.views import REDETECT_PX
from engine.gpu.batches import FixedBatches
from engine.packs.manifest import DetectorKind

CANVASES_HW = {(REDETECT_PX, REDETECT_PX): 16, (256, 384): 16, (448, 768): 4, (832, 1472): 1}
"""The sizes that images are padded to, smallest first, and the largest batch of each. In the
default scene they hold a cut-out, one person's region, a 1080p frame and a 4K frame."""

CHANNELS_LAST = ([0, 2, 3, 1], [2, 3, 0, 1])
HEAD_COLUMNS: dict[DetectorKind, tuple[int, ...]] = {"yunet": (1, 1, 4, 10), "scrfd": (1, 4, 10)}


class BatchedNetwork:
    """Pads each image to the smallest canvas that holds it, whatever else is in the batch."""

    def __init__(
        self,
        canvases: Mapping[tuple[int, int], FixedBatches],
        kind: DetectorKind,
        on_cpu: Network,
    ) -> None:
        """`on_cpu` takes the images that fit no canvas."""
        self._canvases = canvases
        self._columns = np.cumsum(HEAD_COLUMNS[kind])
        self._on_cpu = on_cpu

    def __call__(self, images_bgr: Sequence[Pixels]) -> list[Outputs]:
        rows_by_canvas = defaultdict(list)
        for row, image in enumerate(images_bgr):
            rows_by_canvas[self._canvas_for(image)].append(row)
        outputs: dict[int, Outputs] = {}
        for canvas_hw, rows in rows_by_canvas.items():
            images = [images_bgr[row] for row in rows]
            found = self._run(canvas_hw, images) if canvas_hw else self._on_cpu(images)
            outputs.update(zip(rows, found, strict=True))
        return [outputs[row] for row in range(len(images_bgr))]

    def _canvas_for(self, image_bgr: Pixels) -> tuple[int, int] | None:
        height, width = image_bgr.shape[:2]
        return next((hw for hw in self._canvases if height <= hw[0] and width <= hw[1]), None)

    def _run(self, canvas_hw: tuple[int, int], images_bgr: list[Pixels]) -> list[Outputs]:
        *splits, columns = self._columns
        tables = self._canvases[canvas_hw](images_bgr).reshape(len(images_bgr), -1, columns)
        return [Outputs(np.split(table, splits, axis=1), canvas_hw) for table in tables]


def batched_graph(detector: Path, kind: DetectorKind) -> bytes:
    """A prepared detector that takes (n, height, width, 3) bytes and gives (n, anchors, columns).

    The host then neither converts pixels nor joins heads, and sends a quarter of the bytes.
    """
    import onnx
    from onnx import TensorProto, helper

    from engine.runtime.graph import rebuild, weights_of

    model = onnx.load(detector)
    graph, weights = model.graph, weights_of(model.graph)
    nodes = [
        helper.make_node("Cast", ["pixels"], ["pixels/float"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["pixels/float"], ["pixels/planes"], perm=[0, 3, 1, 2]),
    ]
    weights["pixels/mix"], weights["pixels/black"] = _preprocessing(kind)
    feed = ["pixels/planes", "pixels/mix", "pixels/black"]
    nodes.append(helper.make_node("Conv", feed, [graph.input[0].name], kernel_shape=[1, 1]))

    # Each head ends in a Transpose and a Reshape. SCRFD's would mix the images of a batch.
    channels_last = set()
    for node in graph.node:
        if node.op_type == "Transpose" and list(node.attribute[0].ints) in CHANNELS_LAST:
            node.attribute[0].ints[:] = CHANNELS_LAST[0]
            channels_last.add(node.output[0])
        elif (
            node.op_type == "Reshape"
            and node.input[0] in channels_last
            and node.input[1] in weights
        ):
            columns = weights[node.input[1]][-1]
            node.input[1] = f"{node.output[0]}/rows"
            weights[node.input[1]] = np.array([0, -1, columns], np.int64)
        nodes.append(node)
    names, step = [output.name for output in graph.output], len(STRIDES)
    heads = {f"head/{i}": names[i : i + step] for i in range(0, len(names), step)}
    nodes += [helper.make_node("Concat", levels, [head], axis=1) for head, levels in heads.items()]
    nodes.append(helper.make_node("Concat", list(heads), ["table"], axis=2))

    rebuild(graph, nodes, weights)
    del graph.input[:], graph.output[:]
    axes: list[str | int] = ["batch", "height", "width", 3]
    graph.input.append(helper.make_tensor_value_info("pixels", TensorProto.UINT8, axes))
    graph.output.append(helper.make_tensor_value_info("table", TensorProto.FLOAT, None))
    return bytes(model.SerializeToString())


def _preprocessing(kind: DetectorKind) -> tuple[Floats, Floats]:
    """The kernel and bias of the 1x1 convolution that does what `preprocess` does."""
    black_and_primaries = np.eye(3, 4, 1, np.float32)[:, :, None]
    results = ARCHITECTURES[kind].preprocess(black_and_primaries)
    return (results[:, 1:] - results[:, :1])[..., None], results[:, 0, 0]
