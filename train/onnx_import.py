"""An ONNX network as a torch module, so that a pack can be tuned without its source code."""

import operator
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from engine.errors import EngineError
from train.plain_graph import PlainGraph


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


def _average_pool(x: Tensor, **attrs: Any) -> Tensor:
    # The means of ones show how much of each window is no padding.
    def means(values: Tensor) -> Tensor:
        padded, padding = _padded(values, attrs)
        window, strides = attrs["kernel_shape"], attrs.get("strides", 1)
        return F.avg_pool2d(padded, window, strides, padding, bool(attrs.get("ceil_mode")))

    if attrs.get("count_include_pad") or not any(attrs.get("pads", [])):
        return means(x)
    return means(x) / means(torch.ones_like(x[:1, :1]))


def _resize(x: Tensor, _roi: Any, scales: Any, sizes: Any = None, **_: Any) -> Tensor:
    if sizes is None:
        sizes = [side * scale for side, scale in zip(x.shape, scales, strict=True)]
    resized: Tensor = F.interpolate(x, [int(side) for side in sizes[2:]], mode="nearest")
    return resized


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    parts = [slice(None)] * x.ndim
    for n, axis in enumerate(axes or range(len(starts))):
        parts[axis] = slice(starts[n], ends[n], steps[n] if steps else 1)
    return x[tuple(parts)]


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
    "AveragePool": _average_pool,
    "Resize": _resize,
    "Slice": _slice,
    "Cast": lambda x, **_: x.float(),
    "Shape": lambda x: torch.tensor(x.shape),
    "Gather": lambda x, indexes, axis=0: x[(*[slice(None)] * (axis % x.ndim), indexes)],
    "Reshape": _reshape,
    "Unsqueeze": _unsqueeze,
    "Relu": F.relu,
    "Sigmoid": torch.sigmoid,
    "Identity": lambda x: x,
    "Dropout": lambda x, *_, **__: x,
    "Flatten": lambda x, axis=1: x.flatten(axis),
    "Transpose": lambda x, perm: x.permute(perm),
    "Concat": lambda *parts, axis: torch.cat([torch.as_tensor(part) for part in parts], axis),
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
ONLY_WITH: dict[str, dict[str, Any]] = {
    "Cast": {"to": 1},
    "Resize": {
        "mode": "nearest",
        "coordinate_transformation_mode": "asymmetric",
        "nearest_mode": "floor",
    },
}
"""The attributes that an operator must have for its function above to be right."""

LEARNT_IN = ("Conv", "Gemm", "MatMul", "PRelu")
"""The operators whose constants are trained. Others, such as those that scale pixels, stay
fixed."""


class ImportedGraph(nn.Module):
    """Runs an ONNX graph node by node in torch, with its weights as trainable parameters."""

    def __init__(self, graph: PlainGraph) -> None:
        super().__init__()
        _check_operators(graph)
        self._input, self._output = graph.input, graph.output
        # For each node: its function, its inputs' names, its attributes and its output's name.
        self._steps: list[tuple[Callable[..., Tensor], list[str], dict[str, Any], str]] = []
        self._constants: dict[str, Any] = {"": None}
        self._tensors: dict[str, str] = {}
        self.norms = nn.ModuleList()
        for kind, inputs, attributes, output in graph.nodes:
            if kind == "BatchNormalization":
                values = [torch.tensor(graph.arrays[name]) for name in inputs[1:]]
                self.norms.append(_Norm(values, attributes.get("epsilon", 1e-5)))
                # `forward` puts the module among the values, as "#0", "#1" and so on.
                norm = f"#{len(self.norms) - 1}"
                self._steps.append((operator.call, [norm, inputs[0]], {}, output))
                continue
            for name in [name for name in inputs if name in graph.arrays]:
                self._keep(name, torch.tensor(graph.arrays[name]), kind)
            self._steps.append((OPERATORS[kind], inputs, attributes, output))

    def forward(self, images: Tensor) -> Tensor:
        values = self._constants | {name: getattr(self, key) for name, key in self._tensors.items()}
        values |= {f"#{number}": norm for number, norm in enumerate(self.norms)}
        values[self._input] = images
        for function, inputs, attributes, output in self._steps:
            values[output] = function(*(values[name] for name in inputs), **attributes)
        embeddings: Tensor = values[self._output].flatten(1)
        return embeddings

    def _keep(self, name: str, tensor: Tensor, reader: str) -> None:
        if not tensor.is_floating_point() or reader == "Resize":
            self._constants[name] = tensor.tolist()
        elif name not in self._tensors:
            self._tensors[name] = key = f"tensor{len(self._tensors)}"
            if reader in LEARNT_IN:
                self.register_parameter(key, nn.Parameter(tensor))
            else:
                self.register_buffer(key, tensor)


def _check_operators(graph: PlainGraph) -> None:
    unsupported = {
        kind
        for kind, _, attributes, _ in graph.nodes
        if kind not in {*OPERATORS, "BatchNormalization"}
        or any(attributes.get(key) != value for key, value in ONLY_WITH.get(kind, {}).items())
    }
    if unsupported:
        raise EngineError(
            f"This embedder cannot be tuned, because it uses {', '.join(sorted(unsupported))}. "
            "If it is quantised, start from its float original."
        )
    if {node.attributes.get("auto_pad", "NOTSET") for node in graph.nodes} - {"NOTSET", "VALID"}:
        raise EngineError("This embedder cannot be tuned: it uses automatic padding.")


class _Norm(nn.modules.batchnorm._BatchNorm):
    """Batch normalisation of feature maps or of vectors, since the graph does not say which."""

    def __init__(self, values: list[Tensor], eps: float) -> None:
        super().__init__(len(values[0]), eps)
        state = dict(zip(("weight", "bias", "running_mean", "running_var"), values, strict=True))
        self.load_state_dict(state | {"num_batches_tracked": torch.tensor(0)})

    def _check_input_dim(self, input: Tensor) -> None:
        pass
