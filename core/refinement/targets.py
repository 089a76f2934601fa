"""A style's VGG features at one pyramid level: samples to match, and their moments."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.progress import InterruptCheck
from ..color.spaces import sample_stratified_indices
from ..image.lazy_image import LazyImage
from ..image.windows import crop_window, expand_range, split_into_windows
from ..lite.atlas import AtlasLevel
from ..lite.filters import apply_blur
from .matching import KEY_GROUP_SIZE, compute_key_biases, find_best_keys
from .vgg import Vgg

SAMPLE_COUNTS = {"relu1_2": 4096, "relu2_2": 4096, "relu3_1": 8192, "relu4_1": 4096}
KEY_DIMENSIONS = {"relu1_2": 15, "relu2_2": 31, "relu3_1": 63, "relu4_1": 63}  # Plus the bias.
WINDOW_SIDE, WINDOW_MARGIN = 512, 8
VISIBILITY_EXPONENT = 8  # Suppresses features that see a transparent area or a gap in the atlas.
NORM_FLOOR = 0.3  # Relative to the mean norm. The direction of a weaker feature counts less.


@dataclass(frozen=True, kw_only=True)
class LayerTarget:
    mean: Tensor
    covariance: Tensor
    directions: Tensor  # [K,C] centered samples of unit norm.
    projection: Tensor  # [C,D] principal axes of `directions`, for a faster search.
    keys: Tensor  # [K,D]
    norm_floor: Tensor

    @property
    def byte_count(self) -> int:
        return sum(x.nbytes for x in vars(self).values())

    def match_tokens(self, tokens: Tensor, diversity: Tensor) -> Tensor:
        """Return an index into `directions` per token. [N,1] `diversity` scales the key biases."""
        queries = F.normalize(tokens - self.mean, dim=1, eps=1e-3) @ self.projection
        biases = compute_key_biases(queries, self.keys)
        return find_best_keys(
            torch.cat([queries, diversity.to(queries)], 1),
            torch.cat([self.keys, biases[:, None]], 1),
        )


def flatten_tokens(features: Tensor) -> Tensor:
    """Convert [1,C,H,W] to [H*W,C]. For channels-last, neither pass of autograd copies."""
    return features.permute(0, 2, 3, 1).flatten(0, 2)


def encode_targets(
    vgg: Vgg, atlas: AtlasLevel, layers: tuple[str, ...], check_interrupt: InterruptCheck
) -> dict[str, LayerTarget]:
    """Sample each window and its mirror image, then all those samples, by visibility."""
    pixels = LazyImage.from_tensor(atlas.pixels)
    samples: dict[str, list[tuple[Tensor, Tensor]]] = {name: [] for name in layers}
    for window in split_into_windows(pixels.extent, WINDOW_SIDE):
        image = pixels.read_periodic(*(expand_range(x, WINDOW_MARGIN) for x in window))
        visibility = crop_window(atlas.visibility, *window)
        visibility = F.pad(visibility, (WINDOW_MARGIN,) * 4, mode="replicate")
        for axes in ((), (3,)):
            check_interrupt()
            features = vgg(image.flip(axes), layers[-1])
            for name in layers:
                stride = image.shape[2] // features[name].shape[2]
                weights = apply_blur(F.avg_pool2d(visibility.flip(axes), stride))
                weights = weights.flatten() ** VISIBILITY_EXPONENT + 1e-9
                samples[name].append(_sample_tokens(flatten_tokens(features[name]), weights, name))
    targets = {}
    for name, parts in samples.items():
        tokens, weights = map(torch.cat, zip(*parts, strict=True))
        targets[name] = _create_target(_sample_tokens(tokens, weights, name)[0], name)
    return targets


def _sample_tokens(tokens: Tensor, weights: Tensor, layer: str) -> tuple[Tensor, Tensor]:
    """Return the samples, and equal weights with the same sum as `weights`."""
    count = min(SAMPLE_COUNTS[layer], math.ceil(len(tokens) / KEY_GROUP_SIZE) * KEY_GROUP_SIZE)
    return tokens[sample_stratified_indices(weights, count)], (weights.sum() / count).expand(count)


def _create_target(samples: Tensor, layer: str) -> LayerTarget:
    mean = samples.float().mean(0)
    centered = samples - mean
    directions = F.normalize(centered, dim=1, eps=1e-3)
    # Not every device has eigh.
    axes = torch.linalg.eigh((directions.T @ directions).cpu()).eigenvectors
    projection = axes[:, -KEY_DIMENSIONS[layer] :].to(mean.device)
    return LayerTarget(
        mean=mean.to(samples),
        covariance=centered.T @ centered / len(samples),
        directions=directions.to(samples),
        projection=projection.to(samples),
        keys=(directions @ projection).to(samples),
        norm_floor=(NORM_FLOOR * centered.norm(dim=1).mean() + 1e-3).to(samples),
    )
