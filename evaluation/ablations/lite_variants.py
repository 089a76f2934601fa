"""LiteStyleFusion's variants: the shipped weights, each with one part disabled at inference."""

import math
from functools import partial
from unittest.mock import patch

import torch
from torch import Tensor, nn

from ...core.lite import attention
from ...core.lite.decoder import Decoder
from ...core.lite.network import LiteStyleFusion
from ...core.models.specs import LITE_KIND
from ...core.models.weights import SHIPPED_WEIGHTS, load_network
from .claims import Claim
from .variants import Variant


def _load_shipped_network() -> LiteStyleFusion:
    network = load_network(SHIPPED_WEIGHTS[LITE_KIND])
    assert isinstance(network, LiteStyleFusion)
    return network


def _shuffle_matches(_: nn.Module, __: object, matches: attention.Matches) -> attention.Matches:
    positions = matches.positions
    order = torch.randperm(positions.numel(), device=positions.device)
    return matches._replace(positions=positions.flatten()[order].view_as(positions))


def _build_shuffled_network() -> LiteStyleFusion:
    network = _load_shipped_network()
    network.attention.register_forward_hook(_shuffle_matches)
    return network


def _build_network_without_decoder() -> LiteStyleFusion:
    network = _load_shipped_network()
    network.decoder = Decoder(network.config)  # Untrained, it is the identity.
    return network


def _detect_no_faces(overview: Tensor) -> Tensor:
    return overview.new_zeros(1, 1, 4, 4)


def _build_network_without_faces() -> LiteStyleFusion:
    network = _load_shipped_network()
    network.detect_faces = _detect_no_faces  # type: ignore[method-assign]
    return network


def _override_attention(**constants: float) -> Variant:
    return Variant(
        _load_shipped_network, override_constants=partial(patch.multiple, attention, **constants)
    )


LITE_VARIANTS = {
    "lite": Variant(_load_shipped_network, extra_settings={"draft": {"quality": "draft"}}),
    "shuffled": Variant(_build_shuffled_network),
    "fixed-gates": _override_attention(GATE_SLOPE=0),
    "image-head-only": _override_attention(GATE_BIAS=-math.inf),
    "no-balancing": _override_attention(BALANCE_EXPONENT=0),
    "no-coherence": _override_attention(COHERENCE_DISCOUNT=0),
    "no-decoder": Variant(_build_network_without_decoder),
    "no-faces": Variant(_build_network_without_faces),
}
_PARTS = {
    "shuffled": "Placing patches by attention",
    "fixed-gates": "Gating by entropy",
    "image-head-only": "The guide head",
    "no-balancing": "Key balancing",
    "no-coherence": "The coherence discount",
    "no-decoder": "The decoder",
    "no-faces": "The face map",
    "draft": "Running past the early exit",
}
LITE_CLAIMS = tuple(
    Claim(f"{part} {effect}", metric, "lite", name)
    for name, part in _PARTS.items()
    for effect, metric in (("improves the style", "sifid"), ("preserves content", "ssim"))
)
