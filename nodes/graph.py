"""Queries on the nodes upstream of a running node.

ComfyUI's cache key covers every ancestor's type and inputs, so these results are safe to cache.
"""

from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from ..core.image.inputs import PLACEHOLDER_MASK_SIZE

# By class_type, the index of the output that holds 1 - alpha.
ALPHA_MASK_OUTPUTS = {"LoadImage": 1, "LoadImageOutput": 1, "StyleLoomLoadForPrint": 1}


class Graph(Protocol):
    """ComfyUI's DynamicPrompt."""

    def get_node(self, node_id: str) -> dict[str, Any]: ...


class UpstreamOutput(NamedTuple):
    class_type: str
    inputs: dict[str, Any]
    output_index: int


def resolve_mask(mask: Tensor, link: object, graph: Graph | None) -> Tensor | None:
    """Return None if `mask` is a loader's all-zero mask, whose size depends on the file format."""
    if mask.any():
        return mask
    source = _get_upstream_output(link, graph)
    while source and _preserves_selection(source):
        source = _get_upstream_output(source.inputs.get("mask"), graph)
    if source and _is_alpha_mask(source):
        return None
    if source and source.class_type == "SolidMask":
        return mask[..., :1, :1]  # Intentionally empty, even at PLACEHOLDER_MASK_SIZE.
    return None if mask.shape[-2:] == PLACEHOLDER_MASK_SIZE else mask


def descends_from(node_id: str, class_types: Collection[str], graph: Graph) -> bool:
    """Return whether the node or any of its ancestors has one of `class_types`."""
    pending, visited = {node_id}, set()
    while pending:
        visited.add(node_id := pending.pop())
        node = graph.get_node(node_id)
        if node["class_type"] in class_types:
            return True
        links = (value for value in node["inputs"].values() if isinstance(value, list))
        pending |= {link[0] for link in links} - visited
    return False


def _get_upstream_output(link: object, graph: Graph | None) -> UpstreamOutput | None:
    if graph is None or not isinstance(link, list):
        return None
    node = graph.get_node(link[0])
    return UpstreamOutput(node["class_type"], node["inputs"], link[1])


def _is_alpha_mask(source: UpstreamOutput) -> bool:
    if source.class_type == "LoadImageMask":
        return source.inputs["channel"] == "alpha"
    return ALPHA_MASK_OUTPUTS.get(source.class_type) == source.output_index


def _preserves_selection(source: UpstreamOutput) -> bool:
    """Return whether an empty output of `source` implies an empty input."""
    if source.class_type == "GrowMask":
        return isinstance(expand := source.inputs["expand"], int) and expand >= 0
    return source.class_type == "FeatherMask"
