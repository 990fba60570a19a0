"""An ONNX embedder as a torch module, so that a pack can be tuned without its source code."""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from engine.errors import EngineError
from engine.runtime import graph


def _padded(x: Tensor, attributes: dict[str, Any], value: float = 0) -> tuple[Tensor, list[int]]:
    """Applies uneven padding, which torch's layers cannot. Returns the even padding left to do."""
    top, left, bottom, right = attributes.get("pads", [0] * 4)
    if (top, left) == (bottom, right):
        return x, [top, left]
    return F.pad(x, (left, right, top, bottom), value=value), [0, 0]


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **attrs: Any) -> Tensor:
    x, padding = _padded(x, attrs)
    strides, dilations = attrs.get("strides", 1), attrs.get("dilations", 1)
    return F.conv2d(x, weight, bias, strides, padding, dilations, attrs.get("group", 1))


def _max_pool(x: Tensor, **attrs: Any) -> Tensor:
    x, padding = _padded(x, attrs, -torch.inf)
    ceiling = bool(attrs.get("ceil_mode"))
    return F.max_pool2d(
        x, attrs["kernel_shape"], attrs.get("strides", 1), padding, ceil_mode=ceiling
    )


def _gemm(x: Tensor, weight: Tensor, bias: Tensor | None = None, **attrs: Any) -> Tensor:
    product = (x.T if attrs.get("transA") else x) @ (weight.T if attrs.get("transB") else weight)
    product = product * attrs["alpha"] if attrs.get("alpha", 1) != 1 else product
    return product if bias is None else product + bias * attrs.get("beta", 1)


def _prelu(x: Tensor, slope: Tensor) -> Tensor:
    return F.prelu(x, slope.flatten().to(x.dtype))


def _reshape(x: Tensor, shape: Tensor, **_: Any) -> Tensor:
    return x.reshape([x.shape[axis] if size == 0 else size for axis, size in enumerate(shape)])


def _axes(given: Any, attributes: dict[str, Any]) -> list[int]:
    return list(attributes["axes"] if given is None else given)


def _unsqueeze(x: Tensor, axes: Any = None, **attrs: Any) -> Tensor:
    for axis in sorted(_axes(axes, attrs)):
        x = x.unsqueeze(axis)
    return x


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "MatMul": operator.matmul,
    "Conv": _conv,
    "Gemm": _gemm,
    "PRelu": _prelu,
    "MaxPool": _max_pool,
    "Reshape": _reshape,
    "Unsqueeze": _unsqueeze,
    "Relu": F.relu,
    "Sigmoid": torch.sigmoid,
    "Identity": lambda x: x,
    "Dropout": lambda x, *_, **__: x,
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Transpose": lambda x, perm: x.permute(perm),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Clip": lambda x, low=None, high=None, **attrs: x.clamp(
        attrs.get("min", low), attrs.get("max", high)
    ),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "Squeeze": lambda x, given=None, **attrs: x.squeeze(_axes(given, attrs)),
    "ReduceMean": lambda x, given=None, keepdims=1, **attrs: x.mean(
        _axes(given, attrs), bool(keepdims)
    ),
    "ReduceL2": lambda x, given=None, keepdims=1, **attrs: x.norm(
        2, _axes(given, attrs), bool(keepdims)
    ),
}
LEARNT_IN = ("Conv", "Gemm", "MatMul", "PRelu")
"""The operators whose constants are trained. Others, such as those that scale pixels, stay
fixed."""


class ImportedGraph(nn.Module):
    """Runs an ONNX graph node by node in torch, with its weights as trainable parameters."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        model = onnx.load(path)
        graph.make_runnable(model)
        graph.free_axes(model, image_size=False)
        nodes, arrays = model.graph.node, graph.weights_of(model.graph)
        if unsupported := {node.op_type for node in nodes} - {*OPERATORS, "BatchNormalization"}:
            raise EngineError(
                f"This embedder cannot be tuned, because it uses {', '.join(sorted(unsupported))}. "
                "If it is quantised, start from its float original."
            )
        self._input, self._output = model.graph.input[0].name, model.graph.output[0].name
        # For each node: its function, its inputs' names, its attributes and its output's name.
        self._steps: list[tuple[Callable[..., Tensor], list[str], dict[str, Any], str]] = []
        self._constants: dict[str, Any] = {"": None}
        self._tensors: dict[str, str] = {}
        self.norms = nn.ModuleList()
        for node in nodes:
            attributes = graph.attributes_of(node)
            if attributes.get("auto_pad", b"NOTSET") not in (b"NOTSET", b"VALID"):
                raise EngineError("This embedder cannot be tuned: it uses automatic padding.")
            if node.op_type == "BatchNormalization":
                values = [torch.tensor(arrays[name]) for name in node.input[1:]]
                self.norms.append(_Norm(values, attributes.get("epsilon", 1e-5)))
                # `forward` puts the module among the values, as "#0", "#1" and so on.
                self._steps.append(
                    (operator.call, [f"#{len(self.norms) - 1}", node.input[0]], {}, node.output[0])
                )
                continue
            for name in [name for name in node.input if name in arrays]:
                self._keep(name, torch.tensor(arrays[name]), node.op_type in LEARNT_IN)
            self._steps.append(
                (OPERATORS[node.op_type], list(node.input), attributes, node.output[0])
            )

    def forward(self, images: Tensor) -> Tensor:
        values = self._constants | {name: getattr(self, key) for name, key in self._tensors.items()}
        values |= {f"#{number}": norm for number, norm in enumerate(self.norms)}
        values[self._input] = images
        for function, inputs, attributes, output in self._steps:
            values[output] = function(*(values[name] for name in inputs), **attributes)
        embeddings: Tensor = values[self._output].flatten(1)
        return embeddings

    def _keep(self, name: str, tensor: Tensor, learnt: bool) -> None:
        if not tensor.is_floating_point():
            self._constants[name] = tensor.tolist()
        elif name not in self._tensors:
            self._tensors[name] = key = f"tensor{len(self._tensors)}"
            if learnt:
                self.register_parameter(key, nn.Parameter(tensor))
            else:
                self.register_buffer(key, tensor)


class _Norm(nn.modules.batchnorm._BatchNorm):
    """Batch normalisation of feature maps or of vectors, since the graph does not say which."""

    def __init__(self, values: list[Tensor], eps: float) -> None:
        super().__init__(len(values[0]), eps)
        state = dict(zip(("weight", "bias", "running_mean", "running_var"), values, strict=True))
        self.load_state_dict(state | {"num_batches_tracked": torch.tensor(0)})

    def _check_input_dim(self, input: Tensor) -> None:
        pass
