"""Batches of augmented images and their contour labels."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset

from ...core.files.image_reader import read_image
from ...core.image.alpha import composite_on_white
from ..dataset import Batch

CROP_SIDE = 128
SCALE_RANGE = (0.8, 1.5)


@dataclass(frozen=True)
class ContourDataset(Dataset[Batch]):
    """The labels are returned in `Batch.styles`."""

    pairs: list[tuple[Path, Path]]
    batch_size: int
    seed: int

    def __getitem__(self, index: int) -> Batch:
        rng = random.Random(f"{self.seed}/{index}")
        pairs = rng.choices(self.pairs, k=self.batch_size)
        crops = torch.cat([_sample_crop(*pair, rng) for pair in pairs])
        return Batch(crops[:, :3].contiguous(), crops[:, 3:].contiguous(), 0, {})


def _sample_crop(image_path: Path, label_path: Path, rng: random.Random) -> Tensor:
    """Return a [1,4,H,W] crop, whose last channel is the label."""
    image, label = (read_image(path).permute(0, 3, 1, 2) for path in (image_path, label_path))
    image = composite_on_white(image)
    if label.shape[1] == 4:  # A transparent pixel is not a contour.
        label = label * label[:, 3:]
    side = min(*image.shape[2:], round(CROP_SIDE / rng.uniform(*SCALE_RANGE)))
    top, left = (rng.randint(0, length - side) for length in image.shape[2:])
    crop = torch.cat([image, label[:, :1]], 1)[..., top : top + side, left : left + side]
    crop = F.interpolate(crop, (CROP_SIDE, CROP_SIDE), mode="bilinear", antialias=True)
    crop[:, :3] = crop[:, :3] ** rng.uniform(0.7, 1.4) * rng.uniform(0.7, 1)
    crop = crop.rot90(rng.choice((0, 0, 0, 1, 2, 3)), (2, 3))
    return crop.flip(3) if rng.random() < 0.5 else crop
