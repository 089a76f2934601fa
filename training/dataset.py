"""Training batches. Each depends only on the seed and its index, so a run resumes exactly."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset

from ..core.files.image_reader import read_image
from ..core.image.alpha import composite_on_white
from ..core.image.filters import downsample_2x
from .recipe import PairRecipe

PREVIEW_BATCH_INDEX = -1  # The index and seed of the batch on sample sheets.
# The range of a crop's side, as a fraction of the image's short side.
CONTENT_SCALE_RANGE = (0.55, 1.0)
STYLE_SCALE_RANGE = (0.45, 0.8)

type PreparedInputs = dict[str, Tensor]


class Batch(NamedTuple):
    """Each content is used with two styles: pair i is contents[i % len(contents)], styles[i]."""

    contents: Tensor
    styles: Tensor
    seed: int
    prepared: PreparedInputs  # Computed from the images without a network.

    def to(self, device: torch.device, dtype: torch.dtype = torch.float32) -> "Batch":
        def convert_tensor(x: Tensor) -> Tensor:
            x = x.to(device, non_blocking=device.type == "cuda")
            return x.to(dtype) if x.is_floating_point() else x

        contents, styles = convert_tensor(self.contents), convert_tensor(self.styles)
        prepared = {name: convert_tensor(x) for name, x in self.prepared.items()}
        return Batch(contents, styles, self.seed, prepared)


@dataclass(frozen=True)
class PairDataset(Dataset[Batch]):
    content_paths: list[Path]
    style_paths: list[Path]
    recipe: PairRecipe
    side: int
    prepare_inputs: Callable[[Batch], PreparedInputs] | None
    style_scale_range: tuple[float, float] = STYLE_SCALE_RANGE
    content_scale_range: tuple[float, float] = CONTENT_SCALE_RANGE

    def __getitem__(self, index: int) -> Batch:
        rng, pair_count = random.Random(f"{self.recipe.seed}/{index}"), self.recipe.microbatch_size
        contents = [
            _sample_crop(path, self.side, self.content_scale_range, rng)
            for path in rng.choices(self.content_paths, k=pair_count // 2)
        ]
        # Each style has a fixed set of crops, so that their loss targets can be cached.
        crops_per_style = math.ceil(self.recipe.style_crops / len(self.style_paths))
        styles = []
        for path in rng.choices(self.style_paths, k=pair_count):
            crop_seed = path.name.encode(errors="replace") * rng.randint(1, crops_per_style)
            crop_rng = random.Random(crop_seed)
            styles.append(_sample_crop(path, self.side, self.style_scale_range, crop_rng))
        seed = index if index == PREVIEW_BATCH_INDEX else rng.getrandbits(63)
        batch = Batch(torch.cat(contents), torch.cat(styles), seed, {})
        if self.prepare_inputs:
            batch = batch._replace(prepared=self.prepare_inputs(batch))
        return batch.to(batch.styles.device, torch.float16)  # Halves the transfer to a GPU.


@lru_cache(64)  # With a few large files, decoding would take longer than the training step.
def _load_downsampled_image(path: Path, side: int) -> Tensor:
    image = composite_on_white(read_image(path).permute(0, 3, 1, 2))
    while min(image.shape[2:]) * STYLE_SCALE_RANGE[0] >= 2 * side:
        image = downsample_2x(image)
    return image


def _sample_crop(
    path: Path, side: int, scale_range: tuple[float, float], rng: random.Random
) -> Tensor:
    image = _load_downsampled_image(path, side)
    short_side = min(image.shape[2:])
    # The lower bound avoids upsampling, which would blur.
    crop_side = max(round(short_side * rng.uniform(*scale_range)), min(short_side, side))
    top, left = (rng.randint(0, length - crop_side) for length in image.shape[2:])
    image = image[..., top : top + crop_side, left : left + crop_side]
    image = F.interpolate(image, (side, side), mode="bicubic", antialias=True).clamp(0, 1)
    return (image.flip(3) if rng.random() < 0.5 else image).contiguous()
