"""Pattern operations compute within 0..1, but return HDR values in the pixels that they copy."""

import torch
from torch import Tensor

from ..image.inputs import has_out_of_range_values


def restore_clamped_(result: Tensor, original: Tensor) -> Tensor:
    """Where [B,C,H,W] `result` equals the clamped [B,H,W,C] `original`, restore its value."""
    if has_out_of_range_values(original):
        values = original.detach().permute(0, 3, 1, 2).to(result)
        result.copy_(torch.where(result == values.clamp(0, 1), values, result))
    return result
