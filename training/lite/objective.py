"""LiteStyleFusion's default training objective."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...core.base.precision import disable_autocast
from ...core.lite.conditions import Conditions
from ...core.lite.network import LiteStyleFusion
from ...core.masks.outlines import DEFAULT_COVERAGE
from .. import losses
from ..cache import Features
from ..dataset import Batch
from ..recipe import LiteRecipe
from ..trainer import make_preview_grid
from ..vgg import Vgg
from .prepare import crop_margin, decode_windows
from .style_targets import STYLE_LAYERS, get_style_samples

CONTENT_LAYERS = ("relu3_2", "relu4_1")
MAX_PATCH_GRID_SIDE = 24


class LiteObjective:
    """The paper's four losses, each normalized by its target's magnitude, and seven added ones."""

    def __init__(
        self, network: LiteStyleFusion, vgg: Vgg, recipe: LiteRecipe, cache_directory: Path | None
    ) -> None:
        self.network, self.vgg, self.recipe = network, vgg, recipe
        self.cache_directory = cache_directory

    def get_parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.network.decoder.parameters())}]

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        pair_count, unclamped = len(batch.styles), decode_windows(self.network, batch.prepared)
        identity_target = batch.prepared["content"][pair_count:]
        terms = {"identity": losses.compute_identity_loss(unclamped[pair_count:], identity_target)}
        content, sample_weights, structure = (
            batch.prepared[name][:pair_count] for name in ("content", "sample_weights", "structure")
        )
        patches, conditions = (
            crop_margin(batch.prepared[name][:pair_count]) for name in ("image", "conditions")
        )
        guide, _, _, protection = Conditions.from_channels(conditions)
        # Clamp as inference does; otherwise negative values could match a dark style.
        output = unclamped[:pair_count].clamp(0, 1)

        output_features = self.vgg(output)
        with torch.no_grad():
            content_features = self.vgg(content[: len(batch.contents)])
            # Outlines should have the style's colors, so their target is the guide.
            pattern_target = self.vgg(guide, last_layer="relu1_1")["relu1_1"]
            style_samples = get_style_samples(batch.styles, self.vgg, self.cache_directory)
        with disable_autocast(output):
            terms |= _compute_style_terms(output_features, style_samples, sample_weights)
            terms["palette"] = _compute_palette_term(
                output, patches, style_samples["rgb"], sample_weights, batch.seed
            )
            terms["patch"] = _compute_patch_term(output_features, style_samples, sample_weights)
            terms["content"] = _compute_content_term(output_features, content_features)
            pattern_error = losses.compute_pattern_loss(
                output_features["relu1_1"], pattern_target, protection.square()
            )
            terms["pattern"] = pattern_error / (DEFAULT_COVERAGE * pattern_target[0].numel())
            terms["stroke"] = losses.compute_stroke_loss(unclamped[:pair_count], patches)
            terms["blotch"] = losses.compute_blotch_loss(output, guide, content)
            terms["contour"] = losses.compute_contour_loss(output, content)
            terms["structure"] = losses.compute_structure_loss(output, content)
            for name in ("content", "contour", "structure"):
                terms[name] = terms[name] * structure
        return self.recipe.apply_loss_weights(terms)

    def render_preview(self, batch: Batch) -> Tensor:
        output = decode_windows(self.network, batch.prepared).clamp(0, 1)
        return make_preview_grid(batch.prepared["content"], crop_margin(batch.styles), output)


def _compute_content_term(output_features: Features, content_features: Features) -> Tensor:
    terms = []
    for name in CONTENT_LAYERS:
        output, target = output_features[name], content_features[name].repeat(2, 1, 1, 1)
        scale = losses.compute_mean_square(target) + losses.compute_mean_square(output.detach())
        terms.append(losses.compute_content_loss(output, target) / (scale + 1e-3))
    return torch.stack(terms).sum(0)


def _compute_style_terms(
    output_features: Features, style_samples: Features, sample_weights: Tensor
) -> dict[str, Tensor]:
    gram_errors, rms_errors = [], []
    for name in STYLE_LAYERS:
        output_gram = losses.compute_gram_matrix(output_features[name].flatten(2).mT)
        style_gram = losses.compute_gram_matrix(style_samples[name], sample_weights)
        gram_errors.append(losses.compute_relative_gram_loss(output_gram, style_gram))
        # A few large channels dominate the Gram error; the RMS error also weights the small ones.
        output_rms, style_rms = (
            (x.diagonal(dim1=1, dim2=2) + 1e-6).sqrt() for x in (output_gram, style_gram)
        )
        rms_errors.append((output_rms - style_rms).abs().sum(1) / style_rms.sum(1))
    return {"style": torch.stack(gram_errors).mean(0), "energy": torch.stack(rms_errors).mean(0)}


def _compute_palette_term(
    output: Tensor, patches: Tensor, style_colors: Tensor, sample_weights: Tensor, seed: int
) -> Tensor:
    """Average two targets: `style_colors` has less bias, and `patches` has less variance."""
    output_colors, patches_colors = (x[..., 1::4, 2::4].flatten(2).mT for x in (output, patches))
    cdf, count = sample_weights.cumsum(1), output_colors.shape[1]
    quantiles = cdf[:, -1:] * (torch.arange(count, device=cdf.device) + 0.5) / count
    resampled_colors = style_colors.take_along_dim(torch.searchsorted(cdf, quantiles)[..., None], 1)
    directions = losses.sample_color_directions(16, seed, output.device)
    distances = [
        losses.compute_palette_loss(output_colors, target, directions)
        for target in (resampled_colors, patches_colors)
    ]
    return torch.stack(distances).mean(0)


def _compute_patch_term(
    output_features: Features, style_samples: Features, sample_weights: Tensor
) -> Tensor:
    """Return the cosine distance to the nearest feature, from the output and from the style."""
    terms = []
    for name in STYLE_LAYERS[1:]:
        mean = style_samples[name].mean(1, keepdim=True)
        stride = max(1, output_features[name].shape[2] // MAX_PATCH_GRID_SIDE)
        queries = output_features[name][..., ::stride, ::stride].flatten(2).mT.float()
        queries, keys = (
            F.normalize(x - mean, dim=2, eps=1) for x in (queries, style_samples[name])
        )
        distances = 1 - queries @ keys.mT
        precision, recall = (distances.min(axis).values for axis in (2, 1))
        terms.append(precision.mean(1) + 0.5 * (recall * sample_weights).sum(1))
    return torch.stack(terms).mean(0)
