"""CTA's variants: the shipped weights with one part disabled, or with another head."""

from functools import partial
from unittest.mock import patch

import torch

from ...core.cta import compose, curves, smoothing
from ...core.cta.attention import Selectivity
from ...core.cta.config import CtaConfig
from ...core.cta.network import Cta
from ...core.cta.thumbnail import Thumbnail
from ...core.cta.tokens import Tokens
from ...core.models.specs import CTA_KIND
from ...core.models.weights import SHIPPED_WEIGHTS, load_network
from ...training.recipe import CtaRecipe
from .claims import Claim
from .variants import Variant

ALTERNATIVE_THRESHOLDS = (0.5, 0.6, 0.7, 0.9)


def _load_shipped_network() -> Cta:
    network = load_network(SHIPPED_WEIGHTS[CTA_KIND])
    assert isinstance(network, Cta)
    return network


def _build_network_with_new_head() -> Cta:
    network = Cta(CtaConfig())
    network.backbone = _load_shipped_network().backbone
    return network


def _build_shuffled_network() -> Cta:
    """Keep every attention weight, but give each key the colors of a random other token."""
    network = _load_shipped_network()

    def encode_shuffled_style(thumbnail: Thumbnail) -> Tokens:
        tokens = Cta.encode_style(network, thumbnail)
        order = torch.randperm(tokens.histograms.shape[1], device=tokens.histograms.device)
        return tokens._replace(histograms=tokens.histograms[:, order])

    network.encode_style = encode_shuffled_style  # type: ignore[method-assign]
    return network


def _override_module(module: object, **attributes: object) -> Variant:
    override = partial(patch.multiple, module, **attributes)
    return Variant(_load_shipped_network, override_constants=override)


CTA_VARIANTS = {
    "cta": Variant(
        _load_shipped_network,
        extra_settings={f"threshold-{x}": {"threshold": x} for x in ALTERNATIVE_THRESHOLDS},
    ),
    "shuffled-matches": Variant(_build_shuffled_network),
    "plain-attention": _override_module(compose, convert_threshold=lambda *_: Selectivity(-2)),
    "no-smoothing": _override_module(smoothing, NEIGHBOR_WEIGHT=0, FLAT_WEIGHT=0),
    "no-edge-term": _override_module(curves, EDGE_WEIGHT=0),
    "untrained-head": Variant(_build_network_with_new_head),
    "retrained-head": Variant(_build_network_with_new_head, CtaRecipe()),
}
CTA_CLAIMS = (
    Claim("Matches give similar regions similar colors", "hue_gap", "cta", "shuffled-matches"),
    Claim("Compositional attention preserves content", "ssim", "cta", "plain-attention"),
    Claim("It improves the style", "sifid", "cta", "plain-attention"),
    *(
        Claim(f"Threshold 0.8 preserves more than {x}", "ssim", "cta", f"threshold-{x}")
        for x in ALTERNATIVE_THRESHOLDS
    ),
    Claim("Smoothing over tokens preserves content", "ssim", "cta", "no-smoothing"),
    Claim("The edge term preserves outlines", "boundary", "cta", "no-edge-term"),
    Claim("Distillation improves the matches", "hue_gap", "retrained-head", "untrained-head"),
)
