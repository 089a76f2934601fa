"""For video: decide what each frame reuses from earlier ones, and blend that into its result."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.progress import InterruptCheck
from ..color.spaces import compute_luma
from ..image.lazy_image import LazyImage
from ..image.resample import TRIANGLE, resample_lazily
from ..image.windows import limit_size
from ..video.duplicates import DuplicateFinder
from ..video.shot import BlendSource
from ..video.temporal_blend import VIEW_PIXELS, blend_earlier_frames_
from ..video.tracker import Tracker
from .batch import Batch, Frames


class FramePlan(NamedTuple):
    needs_stylizer: bool = True
    sources: tuple[BlendSource, ...] = ()
    original_index: int | None = None  # Of an earlier frame with equal inputs.


class FrameReuse:
    def __init__(self, batch: Batch, tracker: Tracker, check_interrupt: InterruptCheck) -> None:
        self._batch, self._tracker, self._check_interrupt = batch, tracker, check_interrupt
        self._duplicates = DuplicateFinder(batch.content, batch.paired_inputs)

    def plan_frames(self, indices: range, frames: Frames) -> list[FramePlan]:
        plans = []
        for index, view in zip(indices, _create_tracking_views(frames).split(1), strict=True):
            if self._batch.has_style_change(index):
                self._tracker.restart()
            sources, has_changes = self._tracker.advance(index, view)
            original_index = self._duplicates.find_original(index, view)
            plans.append(
                FramePlan(has_changes and original_index is None, tuple(sources), original_index)
            )
        return plans

    def apply_plans_(
        self, results: Tensor, indices: range, frames: Frames, plans: list[FramePlan]
    ) -> None:
        for offset, (index, plan) in enumerate(zip(indices, plans, strict=True)):
            if plan.original_index is not None:
                results[index] = results[plan.original_index]
            elif plan.sources:
                mask = frames.mask and frames.mask.map_pixels(partial(_select_frame, offset))
                blend_earlier_frames_(results, index, plan.sources, self._read_luma, mask)

    def _read_luma(self, index: int) -> LazyImage:
        color, alpha = self._batch.read_content(range(index, index + 1), self._check_interrupt)
        luma = color.map_pixels(compute_luma)
        return (luma.map_pixels(torch.mul, alpha) if alpha else luma).cache_if_small()


def _select_frame(index: int, pixels: Tensor) -> Tensor:
    return pixels[index, None]


def _create_tracking_views(frames: Frames) -> Tensor:
    """Stack downsampled copies of every map that affects a frame's result."""
    size = limit_size(frames.color.size, VIEW_PIXELS)
    color = frames.color.map_pixels(torch.mul, frames.alpha) if frames.alpha else frames.color
    maps = [color, frames.alpha, frames.mask, frames.pattern_mask, *frames.region_masks]
    return torch.cat([resample_lazily(x, size, TRIANGLE).materialize() for x in maps if x], 1)
