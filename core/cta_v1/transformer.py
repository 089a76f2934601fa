"""Position encoding and the transformer layer (paper, section 3.2)."""

import torch
from torch import Tensor, nn

from ..base.tensor_cache import cache_tensors
from .attention import CompositionalAttention, KeyGroups


@cache_tensors(8)
def compute_position_encoding(
    height: int, width: int, channels: int, device: torch.device
) -> Tensor:
    """Return equation 1 as [height * width, channels]: row channels, then column channels."""
    frequencies = 10_000 ** -(torch.arange(0, channels // 2, 2, device=device) / (channels // 2))
    positions = torch.cartesian_prod(
        *(torch.arange(side, device=device) for side in (height, width))
    )
    angles = positions[..., None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], 3).flatten(1)


class TransformerLayer(nn.Module):
    """Attend, add and normalize; feed forward, add and normalize."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.attention = CompositionalAttention(channels, heads)
        self.attention_norm = nn.LayerNorm(channels)
        self.feed_forward = nn.Sequential(
            nn.Linear(channels, 2 * channels), nn.GELU(), nn.Linear(2 * channels, channels)
        )
        self.feed_forward_norm = nn.LayerNorm(channels)

    def forward(self, tokens: Tensor, context: Tensor, groups: KeyGroups) -> Tensor:
        tokens = self.attention_norm(tokens + self.attention(tokens, context, groups))
        return self.feed_forward_norm(tokens + self.feed_forward(tokens))
