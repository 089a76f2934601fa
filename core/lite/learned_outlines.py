"""Running the contour head on an image of any size."""

import torch
from torch import Tensor

from ..backbones.mobilenet import MobileNet
from ..image.repeat import Repeat, read_pattern_window
from ..image.resample import resize_image
from ..image.windows import limit_size
from .encoder import extract_stages
from .heads import ContourHead

SIDE_MULTIPLE = 16
SHORT_SIDE = 384  # About the size of the training images.
MAX_SCALE = 8  # More upscaling blurs edges until the head misses them.
MAX_PIXELS = 1024**2
MARGIN, REPEAT_MARGIN = 16, 64


@torch.no_grad()
def predict_contours(
    head: ContourHead, backbone: MobileNet, image: Tensor, repeat: Repeat
) -> Tensor:
    """Return the [1,1,H,W] probability that each pixel of `image` is on an object's contour."""
    size = image.shape[2], image.shape[3]
    scale = min(MAX_SCALE, SHORT_SIDE / min(size))
    scaled_size = limit_size((round(size[0] * scale), round(size[1] * scale)), MAX_PIXELS)
    margin = REPEAT_MARGIN if repeat.wraps else MARGIN
    rows, columns = (range(-margin, side + margin + -side % SIDE_MULTIPLE) for side in scaled_size)
    padded = read_pattern_window(resize_image(image, scaled_size, repeat), repeat, rows, columns)
    padded = padded.clamp(0, 1).to(head.output.weight.device)
    logits = head(padded, extract_stages(backbone, padded))
    logits = logits.narrow(2, margin, scaled_size[0]).narrow(3, margin, scaled_size[1])
    return resize_image(logits.sigmoid().to(image), size, repeat)
