"""A synthetic clip made from one image, as sample input for the video modes."""

import torch
from torch import Tensor

from ..image.resample import resize_image

FRAME_SIZE = (288, 512)
PIXELS_PER_FRAME = 2


def create_pan_clip(image: Tensor, frame_count: int) -> Tensor:
    """Return [frame_count,H,W,C]: a slow pan to the right across one [1,H,W,C] `image`."""
    height, width = FRAME_SIZE
    pan_width = width + PIXELS_PER_FRAME * (frame_count - 1)
    scale = max(height / image.shape[1], pan_width / image.shape[2])
    size = round(image.shape[1] * scale), round(image.shape[2] * scale)
    scene = resize_image(image.movedim(3, 1), size).clamp(0, 1).movedim(1, 3)
    strip = scene[:, (size[0] - height) // 2 :][:, :height]
    return torch.cat(
        [strip[:, :, index * PIXELS_PER_FRAME :][:, :, :width] for index in range(frame_count)]
    )
