"""Validation of input images and masks, and their conversion to float32 [B,C,H,W]."""

import math

import torch
from torch import Tensor

from ..base.errors import InputError
from .arrays import allocate_image

# The host's Load Image returns a zero mask of this size for an image without alpha.
PLACEHOLDER_MASK_SIZE = (64, 64)


def check_images(name: str, images: Tensor) -> None:
    if not _is_float_tensor(images) or images.ndim != 4 or images.shape[3] not in (1, 3, 4):
        raise InputError(
            f"{name} is {_describe_value(images)}; pass a float tensor of shape "
            "[batch, height, width, channels] with 1, 3 or 4 channels, in 0..1."
        )


def validate_masks(name: str, masks: Tensor | None) -> Tensor | None:
    """Return `masks` as [B,H,W], or None if it is absent or the placeholder."""
    if masks is None:
        return None
    if not _is_float_tensor(masks) or masks.ndim not in (2, 3):
        raise InputError(
            f"{name} is {_describe_value(masks)}; pass a float tensor of shape "
            "[batch, height, width] or [height, width], in 0..1."
        )
    if masks.shape[-2:] == PLACEHOLDER_MASK_SIZE and not masks.any():
        return None
    return masks.reshape(-1, *masks.shape[-2:])


def get_batch_size(**batches: Tensor | None) -> int:
    """Return the common batch size. A batch of one is broadcast."""
    lengths = {name: len(batch) for name, batch in batches.items() if batch is not None}
    if len(set(lengths.values()) - {1}) > 1:
        counts = " and ".join(f"{name} has {n}" for name, n in lengths.items() if n > 1)
        raise InputError(f"The batch sizes do not match: {counts}. Make them equal, or 1.")
    return max(lengths.values())


def has_out_of_range_values(image: Tensor) -> bool:
    return bool(image.amin() < 0 or image.amax() > 1)


def get_frame(batch: Tensor, index: int) -> Tensor:
    return batch[index % len(batch)][None]


def get_frames(batch: Tensor, indices: range) -> Tensor:
    """Return a view of the consecutive frames `indices`. A batch of one is broadcast."""
    return batch.expand(max(len(batch), indices.stop), *batch.shape[1:])[
        indices.start : indices.stop
    ]


def check_finite(name: str, images: Tensor) -> None:
    """Check `images` on their own device, so that those in host memory need no read back."""
    if not math.isfinite(images.detach().sum(dtype=torch.float32)):
        raise InputError(f"{name} holds NaN or infinite values. Check what produced it.")


def convert_to_bchw(name: str, images: Tensor, device: torch.device) -> Tensor:
    """Validate [B,H,W,C] `images`, and return the result of `copy_to_bchw`."""
    check_finite(name, images)
    return copy_to_bchw(images, device)


def copy_to_bchw(images: Tensor, device: torch.device) -> Tensor:
    """Return a contiguous float32 [B,C,H,W] copy of [B,H,W,C] `images`, clamped to 0..1."""
    # Transpose after the transfer; in one step, the CPU would do it. MPS has no float64.
    pixels = images.detach().to(device, torch.float32).permute(0, 3, 1, 2)
    return pixels.clone(memory_format=torch.contiguous_format).clamp_(0, 1)


def convert_to_channels_last(name: str, images: Tensor) -> Tensor:
    """Convert like `convert_to_bchw`, but to channels-last CPU memory, as OpenCV requires."""
    check_images(name, images)
    copy = allocate_image(*images.shape).copy_(images.detach())
    check_finite(name, copy)
    return copy.clamp_(0, 1).permute(0, 3, 1, 2)


def _is_float_tensor(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point() and value.numel() > 0


def _describe_value(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a {value.dtype} tensor of shape {list(value.shape)}"
    return f"a {type(value).__name__}"
