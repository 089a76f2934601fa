"""The steps common to every stylizer, in the order in which they run."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from ..base.chunks import get_pixel_limit
from ..base.memory import check_pixel_count, retry_on_oom, use_device_windows
from ..base.progress import Progress, create_interrupt_check, scale_progress
from ..image.arrays import allocate_image
from ..image.inputs import get_frame, has_out_of_range_values
from ..image.readers import has_empty_frame
from ..image.windows import split_range
from ..models.style_cache import StyleCache
from ..video.tracker import create_tracker
from .batch import Batch
from .frames import FrameRenderer
from .out_of_range import restore_out_of_range_
from .protocol import Stylizer
from .reuse import FramePlan, FrameReuse

EMPTY_MASK_NOTICE = (
    "The mask selects nothing, so the content is unchanged. Check it, and invert_mask."
)


@torch.no_grad()
def stylize_batch(
    batch: Batch,
    stylizer: Stylizer[Any, Any] | None,
    cache: StyleCache,
    *,
    video: str,
    progress: Progress,
    notify: Callable[[str], None] | None,
    output_device: torch.device | None,
) -> Tensor:
    """Return the [B,H,W,C] results. If `stylizer` is None, they equal the content."""
    tracker, count = create_tracker(video, batch.repeat), batch.frame_count
    results = _allocate_results(batch, output_device or batch.content.device)
    progress, check_interrupt = create_interrupt_check(progress)
    reuse = None
    if stylizer and tracker and len(batch.content) > 1:
        reuse = FrameReuse(batch, tracker, check_interrupt)
    renderer = FrameRenderer(stylizer, cache, batch.device, check_interrupt)
    read_frames = lru_cache(1)(partial(batch.read_frames, check_interrupt=check_interrupt))

    def render_run(renderer: FrameRenderer, run: range, max_pixels: int) -> None:
        # After an out-of-memory error, each pass has one frame.
        for indices in _split_into_passes(batch, stylizer, run):
            start, stop = indices.start, indices.stop
            report = scale_progress(progress, start / count, stop / count)
            renderer.render_frames_(results[start:stop], read_frames(indices), max_pixels, report)

    with use_device_windows(batch.device):
        for indices in _split_into_passes(batch, stylizer, range(count)):
            progress(indices.start / count)
            mask = None if batch.mask is None else read_frames(indices).mask
            if notify and mask and has_empty_frame(mask):
                notify(EMPTY_MASK_NOTICE)
            plans = [FramePlan()] * len(indices)
            if reuse:
                plans = reuse.plan_frames(indices, frames := read_frames(indices))
            for needs_stylizer, run in _group_frames(indices, plans):
                run_renderer = renderer if needs_stylizer else replace(renderer, stylizer=None)
                retry_on_oom(partial(render_run, run_renderer, run), batch.device)
            if reuse:
                reuse.apply_plans_(results, indices, frames, plans)

    # After the loop, because video reads the clamped results of earlier frames.
    if (stylizer is None or batch.mask is not None) and has_out_of_range_values(batch.content):
        for index, result in enumerate(results):
            mask = read_frames(range(index, index + 1)).mask if stylizer else None
            restore_out_of_range_(result, get_frame(batch.content, index)[0], mask)
    progress(1)
    return results


def _split_into_passes(
    batch: Batch, stylizer: Stylizer[Any, Any] | None, indices: range
) -> list[range]:
    """A CPU gets one frame per pass, because several would not fit its cache."""
    size = batch.content.shape[1], batch.content.shape[2]
    limit = get_pixel_limit(0) // math.prod(size)
    if limit < 2 or not (stylizer and batch.has_shared_styles):
        return split_range(indices, 1)
    return split_range(indices, min(limit, stylizer.get_batch_limit(size, batch.repeat)))


def _group_frames(indices: range, plans: list[FramePlan]) -> Iterator[tuple[bool, range]]:
    """Yield each run of frames that all need the stylizer, or all do not."""
    start = indices.start
    for needs_stylizer, run in groupby(plan.needs_stylizer for plan in plans):
        stop = start + len(list(run))
        yield needs_stylizer, range(start, stop)
        start = stop


def _allocate_results(batch: Batch, device: torch.device) -> Tensor:
    _, height, width, channel_count = batch.content.shape
    check_pixel_count("content", batch.frame_count, height, width)
    shape = batch.frame_count, height, width, max(3, channel_count)
    return allocate_image(*shape) if device.type == "cpu" else torch.empty(shape, device=device)
