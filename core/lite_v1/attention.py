"""Multi-head cross-attention gated by entropy (paper, section 3.4)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GATE_WIDTH = 16
LOG_FLOOR = -30  # Avoids denormal numbers, which are very slow.


class GatedCrossAttention(nn.Module):
    """Scores are cosines times a learned sharpness. Heads are summed, not concatenated."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value = (nn.Linear(channels, channels, False) for _ in range(3))
        self.log_sharpness = nn.Parameter(torch.zeros(heads))
        self.gate = nn.Sequential(nn.Linear(1, GATE_WIDTH), nn.Tanh(), nn.Linear(GATE_WIDTH, 1))
        self.output = nn.Linear(channels // heads, channels, bias=False)

    def encode_style(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the keys and the values."""
        keys = F.normalize(self._split_heads(self.key(tokens)), dim=3)
        return keys * self.log_sharpness.exp()[:, None, None], self._split_heads(self.value(tokens))

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        queries = F.normalize(self._split_heads(self.query(tokens)), dim=3)
        log_attention = (queries @ keys.mT).float().log_softmax(-1)
        attention = log_attention.clamp_min(LOG_FLOOR).exp()
        entropy = -(attention * log_attention).sum(3, True).mean(2, True)
        entropy = (entropy / math.log(max(2, keys.shape[2]))).to(values.dtype)
        gates = (self.gate(entropy) + 2 - 4 * entropy).sigmoid()
        return self.output((gates * (attention.to(values.dtype) @ values)).sum(1))

    def _split_heads(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(2, (self.heads, -1)).transpose(1, 2)
