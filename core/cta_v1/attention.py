"""Compositional attention (paper, section 3.2).

The paper does not specify the score's scale or the merge. Here the score compares two positions of
the content tensor, so a threshold has the same meaning in every head, layer and image.
Each group gets its own softmax; the two results are concatenated, projected and normalized.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Membership of the strong group ramps up over this score range. A hard cutoff flickers in video.
THRESHOLD_SOFTNESS = 0.1
# A group with this fraction of the key weight has presence 0.5, which suppresses outlier matches.
HALF_PRESENCE_FRACTION = 0.01
EPSILON = 1e-9


class KeyGroups(NamedTuple):
    """The keys of each query, split by score. Every field is [B,queries,keys]."""

    strong: Tensor  # Each key's weight in the group above the threshold.
    rest: Tensor  # Its remaining weight.
    margins: Tensor  # The score's excess over the threshold, in units of THRESHOLD_SOFTNESS.

    def average_matches(self, values: Tensor) -> Tensor:
        """Average the strong group, weighted by squared margin, or all keys if it is empty."""
        weights = self.strong * self.margins.square() + EPSILON * (self.strong + self.rest)
        return F.normalize(weights, p=1, dim=2) @ values


def compute_presence(group: Tensor) -> Tensor:
    """Return [B,queries,1]: 0 where `group` is empty, and near 1 where it has many keys."""
    fraction = group.sum(2, keepdim=True)
    return fraction / (fraction + HALF_PRESENCE_FRACTION)


def split_by_score(scores: Tensor, key_weights: Tensor, threshold: Tensor | float) -> KeyGroups:
    """Group the keys. `key_weights` [B,keys] sum to 1 and are 0 if masked."""
    margins = ((scores - threshold) / THRESHOLD_SOFTNESS + 0.5).relu()
    strong = margins.clamp_max(1) * key_weights[:, None]
    return KeyGroups(strong, key_weights[:, None] - strong, margins)


class CompositionalAttention(nn.Module):
    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(channels, channels)
        self.key = nn.Linear(channels, channels, bias=False)
        self.value = nn.Linear(channels, channels)
        self.merge = nn.Linear(2 * channels, channels)

    def forward(self, tokens: Tensor, context: Tensor, groups: KeyGroups) -> Tensor:
        queries, keys, values = (
            x.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for x in (self.query(tokens), self.key(context), self.value(context))
        )
        results = []
        for group in (groups.strong, groups.rest):
            bias = (group[:, None] + EPSILON).log().to(queries.dtype)
            attended = F.scaled_dot_product_attention(queries, keys, values, bias)
            results.append(
                attended.transpose(1, 2).flatten(2) * compute_presence(group).to(attended.dtype)
            )
        return self.merge(torch.cat(results, 2))
