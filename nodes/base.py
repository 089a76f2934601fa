"""Base class of image nodes: resolves mask inputs, and sets the outputs' device and dtype."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import host
from .graph import Graph, descends_from, resolve_mask
from .widgets import CATEGORY, InputTypes

MASK_INPUTS = ("mask", "pattern_mask", "style_mask")
# float16 has 11 significant bits: too few for a 16-bit scan, and it shifts exact ink values.
FLOAT32_SOURCES = ("StyleLoomLoadForPrint", "StyleLoomReduceColors", "StyleLoomColorway")


class NodeResult(NamedTuple):
    outputs: tuple[Any, ...]
    notice: str = ""  # Shown on the node by web/notices.js; an empty string clears it.


class ImageNode:
    """A subclass declares its inputs in `declare_inputs`, and computes in `compute_outputs`."""

    CATEGORY = CATEGORY
    FUNCTION = "run"
    # True on nodes that show a notice: the host then resends it with a cached result.
    HAS_INTERMEDIATE_OUTPUT = False

    declare_inputs: Callable[[], InputTypes]
    compute_outputs: Callable[..., NodeResult]

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        return cls.declare_inputs() | {"hidden": {"node_id": "UNIQUE_ID", "graph": "DYNPROMPT"}}

    def run(self, node_id: str = "", graph: Graph | None = None, **inputs: Any) -> Any:
        links = graph.get_node(node_id)["inputs"] if graph else {}
        for name in MASK_INPUTS:
            if isinstance(inputs.get(name), Tensor):
                inputs[name] = resolve_mask(inputs[name], links.get(name), graph)
        values, notice = self.compute_outputs(**inputs)
        device, dtype = host.get_output_device(), host.get_output_dtype()
        if dtype != torch.float32 and graph and descends_from(node_id, FLOAT32_SOURCES, graph):
            dtype = torch.float32
        outputs = tuple(x.to(device, dtype) if isinstance(x, Tensor) else x for x in values)
        if graph is None or not self.HAS_INTERMEDIATE_OUTPUT:
            return outputs
        return {"result": outputs, "ui": {"notice": notice.splitlines()}}
