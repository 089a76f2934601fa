"""The loss of one window at one pyramid level: the weighted sum of the terms in `losses.py`."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..lite.conditions import Conditions
from ..lite.filters import apply_blur
from .losses import (
    EDGE_FACTORS,
    EdgeLoss,
    ToneLoss,
    compute_direction_loss,
    compute_harshness_loss,
    compute_moment_loss,
)
from .targets import LayerTarget, flatten_tokens
from .vgg import Vgg

UNMATCHED_LAYER = "relu1_2"  # It has too many tokens to search for.
MOMENT_STRIDE = 3  # Of the tokens of UNMATCHED_LAYER.
CONTENT_LAYER = "relu4_1"
STEPS_PER_MATCH = 5
MOMENT_WEIGHT = 0.1
FLAT_MOMENT_DISCOUNT = 0.9
CONTENT_WEIGHT = 0.08
EDGE_WEIGHT = 0.06
TONE_WEIGHT, FLAT_TONE_WEIGHT = 1.2, 20.0
HARSHNESS_WEIGHT = 15.0
PROTECTION_GAIN = 6.0
MAX_CONTENT_NORM = 1.5  # Relative to the mean.


class LevelModel(NamedTuple):
    """What all windows of a level have in common."""

    vgg: Vgg
    targets: dict[str, LayerTarget]  # From the shallowest layer to the deepest.
    structure: float


class WindowObjective:
    def __init__(self, model: LevelModel, conditions: Conditions, content: Tensor) -> None:
        self._model, self._conditions = model, conditions
        self._matches: dict[str, Tensor] = {}
        self._diversity = 1 - conditions.flatness  # A background need not show the whole style.
        self._moment_weight = MOMENT_WEIGHT * (
            1 - FLAT_MOMENT_DISCOUNT * conditions.flatness.mean()
        )
        weight = model.structure + PROTECTION_GAIN * apply_blur(conditions.protection).square()
        tone_weight = TONE_WEIGHT * weight + FLAT_TONE_WEIGHT * conditions.flatness
        self._tone_loss = ToneLoss.from_conditions(conditions, tone_weight)
        self._edge_losses = [
            EdgeLoss.from_luma(conditions.luma, EDGE_WEIGHT * weight, x) for x in EDGE_FACTORS
        ]
        self._content_directions = None
        if CONTENT_LAYER in model.targets:
            features = model.vgg(content, CONTENT_LAYER)[CONTENT_LAYER]
            tokens = flatten_tokens(features)
            tokens = tokens - tokens.mean(0)
            norms = tokens.norm(dim=1, keepdim=True)
            scales = _pool_like(weight, features) / norms.maximum(
                norms.mean() * MAX_CONTENT_NORM + 1e-3
            )
            self._content_directions = (CONTENT_WEIGHT * MAX_CONTENT_NORM * scales * tokens).to(
                tokens
            )

    def compute_loss(self, image: Tensor, background_shifts: Tensor, step: int) -> Tensor:
        vgg, targets, _ = self._model
        features = vgg(image, next(reversed(targets)))
        terms = [
            self._tone_loss(image, background_shifts),
            *(loss(image) for loss in self._edge_losses),
        ]
        harshness = compute_harshness_loss(image, self._conditions.guide, self._conditions.flatness)
        terms.append(HARSHNESS_WEIGHT * harshness)
        for name, target in targets.items():
            tokens = flatten_tokens(features[name])
            if name == UNMATCHED_LAYER:
                centered = tokens[step % MOMENT_STRIDE :: MOMENT_STRIDE] - target.mean
                terms.append(self._moment_weight * compute_moment_loss(centered, target))
                continue
            if step % STEPS_PER_MATCH == 0:
                diversity = _pool_like(self._diversity, features[name])
                self._matches[name] = target.match_tokens(tokens.detach(), diversity)
            centered = tokens - target.mean
            directions = target.directions.index_select(0, self._matches[name])
            loss = compute_direction_loss(centered, directions, target.norm_floor)
            terms.append(loss / (len(targets) - 1))
            if name == CONTENT_LAYER and self._content_directions is not None:
                centered = centered - centered.mean(0)
                terms.append(
                    compute_direction_loss(centered, self._content_directions, target.norm_floor)
                )
            else:
                terms.append(self._moment_weight * compute_moment_loss(centered, target))
        return torch.stack(terms).sum()


def _pool_like(values: Tensor, features: Tensor) -> Tensor:
    """Return the [N,1] means of a map, one per token of `features`."""
    return flatten_tokens(F.avg_pool2d(values, values.shape[2] // features.shape[2]))
