"""Collages that vary the size, position, angle and color of labeled faces."""

import random
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

CANVAS_SIDE = 224
MAX_ANGLE = 25
MAX_INSET_COUNT = 5
# The log2 range of an image's side in the collage, relative to CANVAS_SIDE.
BACKGROUND_SCALE_RANGE, INSET_SCALE_RANGE = (0, 1.5), (-2.7, -0.3)
# How often each group is sampled: large faces, other labeled images, and images without faces.
BACKGROUND_WEIGHTS, INSET_WEIGHTS = (2, 4, 4), (5, 3, 2)
GRAY_PROBABILITY = 0.25
MIN_LARGE_FACE_COVERAGE = 0.015

type ImageGroups = Sequence[Sequence[np.ndarray]]


def group_images(labeled: Sequence[np.ndarray], faceless: Sequence[np.ndarray]) -> ImageGroups:
    """Split the `labeled` images by face coverage, and give the `faceless` ones an empty label."""
    large: list[np.ndarray] = []
    other: list[np.ndarray] = []
    for image in labeled:
        (large if image[..., 3].mean() > 255 * MIN_LARGE_FACE_COVERAGE else other).append(image)
    return large, other, [np.pad(image, ((0, 0), (0, 0), (0, 1))) for image in faceless]


def draw_collage(groups: ImageGroups, rng: random.Random) -> Tensor:
    """Return [4,H,W] in 0..1. Like the 8-bit images in `groups`, it has RGB and then the label."""
    canvas = _sample_image(groups, BACKGROUND_WEIGHTS, BACKGROUND_SCALE_RANGE, rng)
    for _ in range(max(0, rng.randint(-2, MAX_INSET_COUNT))):
        inset = _sample_image(groups, INSET_WEIGHTS, INSET_SCALE_RANGE, rng)
        side = len(inset)
        top, left = (rng.randint(0, CANVAS_SIDE - side) for _ in range(2))
        # The border fades out, so that the head cannot use it to locate faces.
        ramp = np.minimum(1, 3 * np.hanning(side), dtype=np.float32)
        window = canvas[top : top + side, left : left + side]
        window += np.outer(ramp, ramp)[..., None] * (inset - window)
    collage = torch.from_numpy(canvas).permute(2, 0, 1)
    if rng.random() < GRAY_PROBABILITY:
        collage[:3] = collage[:3].mean(0)
    gains = torch.tensor([rng.uniform(0.85, 1) for _ in range(3)]) * rng.uniform(0.7, 1.1)
    collage[:3] = (collage[:3] ** rng.uniform(0.7, 1.5) * gains.view(3, 1, 1)).clamp(0, 1)
    return collage


def _sample_image(
    groups: ImageGroups,
    weights: Sequence[float],
    scale_range: tuple[float, float],
    rng: random.Random,
) -> np.ndarray:
    """Return a rotated square crop of at most CANVAS_SIDE pixels."""
    image = rng.choice(rng.choices(groups, weights)[0])
    side = round(CANVAS_SIDE * 2 ** rng.uniform(*scale_range))
    interpolation = cv2.INTER_AREA if side < len(image) else cv2.INTER_LINEAR
    image = cv2.resize(image, (side, side), interpolation=interpolation)
    crop_side = min(side, CANVAS_SIDE)
    matrix = cv2.getRotationMatrix2D((side / 2, side / 2), rng.triangular(-1, 1) * MAX_ANGLE, 1)
    matrix[:, 2] = matrix[:, 2] - [rng.triangular(0, side - crop_side) for _ in range(2)]
    crop = cv2.warpAffine(image, matrix, (crop_side, crop_side), borderMode=cv2.BORDER_REFLECT)
    return crop[:, :: rng.choice((1, -1))] / np.float32(255)
