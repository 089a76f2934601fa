"""Gradient descent on the pixels of one pyramid level.

Each step takes a window's gradient with a margin of current pixels, from across the seams of a
repeat too, and updates only the interior. Windows and tiles therefore join without blending.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.progress import Progress
from ..image.lazy_image import LazyImage
from ..image.windows import Window, crop_window, expand_range, split_into_windows
from ..lite.conditions import Conditions
from ..lite.filters import apply_blur, pool_blocks, sum_channels
from .losses import compute_background_shifts
from .objective import LevelModel, WindowObjective

MARGIN = 16
WINDOW_MULTIPLE = 8  # The deepest layer's stride.
MEMORY_RATIO = 2  # Autograd's bytes per pixel, relative to those that `max_pixels` allows for.
LEARNING_RATE = 0.025  # The root mean square of a step, until it decays.
MOMENTUM, VARIANCE_DECAY = 0.8, 0.9
VARIANCE_FLOOR = 0.05  # Relative to the mean.
# VGG's gradient is mostly high frequencies. These weights add it at 1/2 and 1/4 resolution.
LOW_FREQUENCY_GAINS = (2, 3)


class LevelInput(NamedTuple):
    conditions: LazyImage
    content: LazyImage
    color_axes: Tensor  # [3,3]: scales a step to the spread of the style's colors.


class _WindowOptimizer:
    """Adam with one variance per neighborhood: one per pixel makes the first steps noisy."""

    def __init__(self, window: Window, inputs: LevelInput, model: LevelModel) -> None:
        self.window, self._color_axes = window, inputs.color_axes
        self._outer = expand_range(window[0], MARGIN), expand_range(window[1], MARGIN)
        conditions, content = (x.read_periodic(*self._outer).clone() for x in inputs[:2])
        self._objective = WindowObjective(model, Conditions.from_channels(conditions), content)
        self._momentum = torch.zeros_like(content)
        self._variance = torch.zeros_like(pool_blocks(content[:, :1], 2))

    def compute_update(self, image: LazyImage, background_shifts: Tensor, step: int) -> Tensor:
        pixels = image.read_periodic(*self._outer).clone().requires_grad_()
        loss = self._objective.compute_loss(pixels, background_shifts, step)
        gradient = self._precondition_gradient(torch.autograd.grad(loss, pixels)[0])
        self._momentum.lerp_(gradient, 1 - MOMENTUM)
        energy = apply_blur(pool_blocks(sum_channels(gradient.square()), 2))
        self._variance.lerp_(energy, 1 - VARIANCE_DECAY)
        scale = (self._variance + (VARIANCE_FLOOR * self._variance.mean() + 1e-24)).rsqrt_()
        scale *= math.sqrt(3 * (1 - VARIANCE_DECAY ** (step + 1))) / (1 - MOMENTUM ** (step + 1))
        update = self._momentum * F.interpolate(scale, scale_factor=2, mode="bilinear")
        return update[..., MARGIN:-MARGIN, MARGIN:-MARGIN]

    def _precondition_gradient(self, gradient: Tensor) -> Tensor:
        pooled = gradient = (self._color_axes @ gradient.flatten(2)).view(gradient.shape)
        for gain in LOW_FREQUENCY_GAINS:
            pooled = pool_blocks(pooled, 2)
            gradient.add_(F.interpolate(pooled, gradient.shape[2:], mode="bilinear"), alpha=gain)
        return gradient


@torch.inference_mode(False)  # This also enables gradients.
def optimize_level(
    initial: LazyImage,
    inputs: LevelInput,
    model: LevelModel,
    step_count: int,
    max_pixels: int,
    progress: Progress,
) -> LazyImage:
    """Return the refined image. Its sides must be multiples of 4."""
    windows, window_pixels = [initial.extent], max_pixels // MEMORY_RATIO
    if math.prod(side + 2 * MARGIN for side in initial.size) > window_pixels:
        max_side = math.isqrt(window_pixels) - 2 * MARGIN
        windows = split_into_windows(initial.extent, max_side, WINDOW_MULTIPLE)
    optimizers = []
    for window in windows:
        progress(0)
        optimizers.append(_WindowOptimizer(window, inputs, model))
    pixels = initial.materialize().clone()
    conditions = Conditions.from_channels(inputs.conditions.materialize())
    for step in range(step_count):
        image = LazyImage.from_tensor(pixels.clone(), initial.repeat)
        background_shifts = compute_background_shifts(pixels, conditions)
        rate = LEARNING_RATE * min(1, 2 * (1 - step / step_count))
        for index, optimizer in enumerate(optimizers):
            progress((step + index / len(windows)) / step_count)
            update = optimizer.compute_update(image, background_shifts, step)
            crop_window(pixels, *optimizer.window).sub_(update, alpha=rate).clamp_(0, 1)
    return LazyImage.from_tensor(pixels, initial.repeat)
