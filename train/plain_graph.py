"""An ONNX graph as plain values, so that reading it needs no torch and running it no onnx."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Node(NamedTuple):
    operator: str
    inputs: list[str]
    attributes: dict[str, Any]
    output: str


@dataclass(frozen=True)
class PlainGraph:
    """A graph with one input, and its first output."""

    input: str
    output: str
    nodes: list[Node]
    arrays: dict[str, NDArray[Any]]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads an ONNX file, and frees its batch axis."""
        import onnx

        from engine.runtime import graph

        model = onnx.load(path)
        graph.make_runnable(model)
        graph.free_axes(model, image_size=False)
        nodes = []
        for node in model.graph.node:
            given = graph.attributes_of(node)
            attributes = {k: v.decode() if isinstance(v, bytes) else v for k, v in given.items()}
            nodes.append(Node(node.op_type, list(node.input), attributes, node.output[0]))
        ends = model.graph.input[0].name, model.graph.output[0].name
        return cls(*ends, nodes, graph.weights_of(model.graph))

    def save(self, path: Path) -> None:
        """Writes an `.npz` file, for `load`."""
        outline = json.dumps([self.input, self.output, self.nodes, list(self.arrays)])
        np.savez(path, outline, *self.arrays.values())

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            outline, *arrays = file.values()
        first, last, nodes, names = json.loads(str(outline))
        return cls(first, last, [Node(*n) for n in nodes], dict(zip(names, arrays, strict=True)))
