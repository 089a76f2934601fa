"""Render an analyzed image window by window, and bring it to the content's size."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

from ..base.progress import InterruptCheck, Progress, scale_progress
from ..image.lazy_image import LazyImage
from ..image.resample import resize_image
from ..image.windows import ImageWindow, Window, crop_window, offset_window, split_into_windows
from .analysis import Analysis
from .cells import scale_window
from .conditions import Conditions, RestorationGains, enforce_outlines, restore_content
from .decoder import Decoder
from .synthesis import upsample_state
from .upscaling import RenderedWindow, upscale_window

MARGIN_CELLS = 4
FINAL_GAINS = RestorationGains(0, 0.45, 0.05, 1.3, is_final=True)
# A draft's coarse patches follow edges less closely.
DRAFT_GAINS = RestorationGains(0, 0.7, 0.15, 1.1, is_final=True)
SMALL_DRAFT_GAINS = DRAFT_GAINS._replace(low_frequency=0.4)

# Returns the full-strength image of a window of cells, its positions and the stacked conditions.
type WindowDrawer = Callable[[Window], Sequence[Tensor]]


def render_image(
    decoder: Decoder, analysis: Analysis, max_pixels: int, progress: Progress
) -> Iterator[ImageWindow]:
    """Yield the stylized image, not clamped."""
    return render_drawing(
        partial(_decode_window, decoder, analysis), analysis, max_pixels, progress
    )


def decode_image(
    decoder: Decoder, analysis: Analysis, check_interrupt: InterruptCheck
) -> LazyImage:
    """Return the decoder's whole output, at the working size."""

    def decode_maps(*maps: Tensor) -> list[Tensor]:
        image, _, stacked = _prepare_inputs(analysis, *maps)
        return [_apply_decoder(decoder, analysis, image, stacked)]

    sources = *analysis.state, analysis.conditions
    return analysis.grid.map_blocks(decode_maps, sources, MARGIN_CELLS, check_interrupt)[0]


def render_drawing(
    draw_window: WindowDrawer, analysis: Analysis, max_pixels: int, progress: Progress
) -> Iterator[ImageWindow]:
    """Apply the outlines and the strength to a working-size image, and yield it at full size."""
    grid, content, size = analysis.grid, analysis.content, analysis.conditions.size
    max_side = max(MARGIN_CELLS, math.isqrt(max_pixels) // analysis.cell_side - 2 * MARGIN_CELLS)
    windows = split_into_windows(grid.extent, max_side)
    is_upscaled = analysis.working.mean_square and all(
        working <= 2 * side for working, side in zip(size, content.size, strict=True)
    )
    # An image that is smaller than its working size has a bounded one.
    whole = (
        None
        if is_upscaled
        else analysis.style.colors.new_empty(len(analysis.statistics.edge_gain), 3, *size)
    )
    for index, window in enumerate(windows):
        report = scale_progress(progress, index / len(windows), (index + 1) / len(windows))
        report(0)
        rendered = _render_window(draw_window, analysis, grid.expand_window(window, MARGIN_CELLS))
        target = scale_window(window, analysis.cell_side)
        if whole is None:
            yield from upscale_window(rendered, target, analysis, max_pixels, report)
        else:
            source = scale_window(offset_window(window, rendered.cells), analysis.cell_side)
            crop_window(whole, *target).copy_(crop_window(rendered.image, *source))
        del rendered
    if whole is not None:
        yield ImageWindow(*content.extent, resize_image(whole, content.size, grid.repeat))


def build_decoder_inputs(analysis: Analysis, cells: Window) -> tuple[Tensor, Tensor, Tensor]:
    """Return the blended patches, their positions and the stacked conditions."""
    sources = *analysis.state, analysis.conditions
    return _prepare_inputs(analysis, *(analysis.grid.read_window(x, cells) for x in sources))


def _prepare_inputs(
    analysis: Analysis, image: Tensor, positions: Tensor, conditions: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    level, factor = analysis.style.finest_level, conditions.shape[2] // image.shape[2]
    image, positions = upsample_state(image, positions, analysis.style.atlas[level], factor)
    gains = DRAFT_GAINS if analysis.controls.is_draft else FINAL_GAINS
    gains = SMALL_DRAFT_GAINS if level else gains
    maps, structure = Conditions.from_channels(conditions), analysis.controls.structure
    return restore_content(image, maps, level, gains, structure), positions, conditions


def get_decoder_scalars(analysis: Analysis) -> Tensor:
    """Return [B,3]: the style's local contrast, the content's, and the structure."""
    content = 10 * analysis.statistics.detail_std.flatten() - 1
    style = (15 * analysis.style.detail_std - 1).expand_as(content)
    structure = torch.full_like(content, 3 * analysis.controls.structure - 2.5)
    # A blank frame's `detail_std` is huge.
    return torch.stack([style, content, structure], 1).clamp_(-2, 2)


def _decode_window(decoder: Decoder, analysis: Analysis, cells: Window) -> Sequence[Tensor]:
    image, positions, stacked = build_decoder_inputs(analysis, cells)
    if not analysis.controls.is_draft:
        image = _apply_decoder(decoder, analysis, image, stacked)
    return image, positions, stacked


def _apply_decoder(decoder: Decoder, analysis: Analysis, image: Tensor, stacked: Tensor) -> Tensor:
    conditions, covariance = (
        Conditions.from_channels(stacked),
        analysis.style.color_covariance[None],
    )
    return decoder(image, conditions, covariance, get_decoder_scalars(analysis))


def _render_window(draw_window: WindowDrawer, analysis: Analysis, cells: Window) -> RenderedWindow:
    image, positions, stacked = draw_window(cells)
    conditions, controls = Conditions.from_channels(stacked), analysis.controls
    image = enforce_outlines(image, conditions, analysis.statistics.edge_gain)
    if controls.strength < 1:
        image = conditions.guide.lerp(image, controls.strength)
    return RenderedWindow(cells, image, positions, conditions)
