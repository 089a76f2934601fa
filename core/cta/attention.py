"""Compositional attention (paper, section 3.2): `threshold` splits the keys into two groups.

The paper leaves the score's scale open. Here it is the sixth root of two embeddings' cosine,
which puts the boundary between semantic classes at the paper's threshold of 0.8.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .tokens import Tokens

SCORE_EXPONENT = 6
DEFAULT_THRESHOLD = 0.8
# Membership of the strong group ramps over this range of cosines. A cutoff flickers in video.
RAMP_WIDTH = 0.25
MIN_MEMBERSHIP = 0.02
TONE_TEMPERATURE, HUE_TEMPERATURE = 0.12, 0.07
# Below the default threshold the temperatures rise at this rate, so that more keys contribute.
TEMPERATURE_GROWTH = 3.0
# The hue head prefers keys at the query's height, which transfers a sky's gradient.
HEIGHT_PENALTY = 1.0
AUTO_MARGIN, AUTO_CUTOFF_RANGE = 0.3, (0.2, 0.5)  # As cosines.


class Attention(NamedTuple):
    """Two heads' [B,queries,keys] weights over the strong group."""

    tone: Tensor
    hue: Tensor
    presence: Tensor  # [B,queries,1]: the strong group's fraction of the attention.
    similarity: Tensor  # [B,queries,1]: the mean cosine of the attended keys.


class Selectivity(NamedTuple):
    """What `threshold` sets."""

    cutoff: Tensor | float  # The cosine at the middle of the strong group's ramp.
    temperature_scale: float = 1.0


def convert_threshold(threshold: float | None, queries: Tokens, keys: Tokens) -> Selectivity:
    """A `threshold` of None puts the cutoff at a margin below the mean best cosine."""
    if threshold is not None:
        scale = math.exp(TEMPERATURE_GROWTH * max(0, DEFAULT_THRESHOLD - threshold))
        # The offset lowers the cutoff at threshold 0 until unrelated keys pass too.
        return Selectivity(threshold**SCORE_EXPONENT - RAMP_WIDTH * math.log(scale), scale)
    is_visible = keys.weights > keys.weights.mean(1, keepdim=True) / 10
    best_cosines = (queries.embeddings @ (keys.embeddings * is_visible).mT).amax(2, keepdim=True)
    return Selectivity((queries.weights.mT @ best_cosines - AUTO_MARGIN).clamp(*AUTO_CUTOFF_RANGE))


def compute_attention(queries: Tokens, keys: Tokens, selectivity: Selectivity) -> Attention:
    cutoff, scale = selectivity
    cosines, log_weights = queries.embeddings @ keys.embeddings.mT, keys.weights.mT.log()
    membership = ((cosines - cutoff) / RAMP_WIDTH + 0.5).clamp_(0, 1)
    tone = (cosines / (scale * TONE_TEMPERATURE) + log_weights).softmax(2)
    offsets = queries.positions[..., :1] - keys.positions[..., :1].mT
    hue_scores = torch.addcmul(cosines, offsets, offsets, value=-HEIGHT_PENALTY)
    hue = (hue_scores / (scale * HUE_TEMPERATURE) + log_weights).softmax(2)
    heads = (F.normalize(x * (membership + MIN_MEMBERSHIP), p=1, dim=2) for x in (tone, hue))
    return Attention(*heads, *((tone * x).sum(2, keepdim=True) for x in (membership, cosines)))
