"""From an image at the working size to a print that is sharp at its own.

Two things are finer than the working size: the content's edges and lettering, and the style's
brush marks. Each is added in proportion to its presence in the image.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.progress import Progress
from ..color.spaces import compute_luma
from ..image.filters import compute_central_differences
from ..image.lazy_image import LazyImage
from ..image.repeat import WindowReader
from ..image.resample import resample_window
from ..image.windows import (
    ImageWindow,
    Window,
    crop_window,
    offset_window,
    split_into_bands,
    split_into_windows,
)
from .analysis import Analysis
from .cells import scale_window
from .conditions import Conditions, compute_firmness, compute_missing_luma
from .filters import apply_blur, sum_channels
from .positions import scale_positions
from .voting import create_blend_reader

CPU_WINDOW_SIDE = 512
FAINT_EDGE_ENERGY = 0.03  # Below this squared slope, the guide has no edge to follow.
MAX_EDGE_GAIN = 2.0
# Finer detail of this contrast is drawing, such as lettering, and not texture.
DRAWN_STD = 0.11


class RenderedWindow(NamedTuple):
    cells: Window
    image: Tensor
    positions: Tensor
    conditions: Conditions


def upscale_window(
    rendered: RenderedWindow,
    target: Window,
    analysis: Analysis,
    max_pixels: int,
    progress: Progress,
) -> Iterator[ImageWindow]:
    """Yield the part of the print that `target`, in working pixels, covers."""
    content, size, statistics = analysis.content, analysis.conditions.size, analysis.statistics
    maps = _compute_maps(rendered, analysis)
    gains = _upscale_lazily(partial(crop_window, maps), 1, rendered, analysis)
    brush_marks = _render_brush_marks(rendered, analysis)
    all_rows, all_columns = (
        range(span.start * new // old, span.stop * new // old)
        for span, old, new in zip(target, size, content.size, strict=True)
    )
    if not (all_rows and all_columns):
        return
    if maps.is_cpu:  # Squares overlap fewer patches than bands do.
        windows = split_into_windows((all_rows, all_columns), CPU_WINDOW_SIDE)
    else:
        windows = [(x, all_columns) for x in split_into_bands((all_rows, all_columns), max_pixels)]
    for index, (rows, columns) in enumerate(windows):
        progress(index / len(windows))
        base, guide_gain, luma_gain, stroke_gain = gains.read(rows, columns).split((3, 1, 1, 1), 1)
        color = content.read(rows, columns)
        guide = statistics.palette(color)
        detail = luma_gain * compute_missing_luma(guide, compute_luma(color), statistics.edge_gain)
        if brush_marks:
            detail.addcmul_(stroke_gain, brush_marks.read(rows, columns))
        yield ImageWindow(rows, columns, guide.mul_(guide_gain).add_(base).add_(detail))


def _compute_maps(rendered: RenderedWindow, analysis: Analysis) -> Tensor:
    """Return the image less its content terms, then the gain of each full-size term."""
    statistics, strength = analysis.statistics, min(1, analysis.controls.strength)
    assert analysis.working.mean_square
    color, mean_square = (
        analysis.grid.read_window(x, rendered.cells) for x in analysis.working if x
    )
    guide, luma = statistics.palette(color), rendered.conditions.luma
    drawn = apply_blur(mean_square - luma.square()).clamp_min_(0).square_()
    drawn /= drawn + DRAWN_STD**4
    firmness = compute_firmness(rendered.conditions.protection).maximum(drawn)

    # Where the image follows an edge of the guide, it gets that edge's sharpness in proportion.
    slopes = [torch.cat(compute_central_differences(x), 1) for x in (rendered.image, guide)]
    agreement, energy = (apply_blur(sum_channels(x * slopes[1])) for x in slopes)
    prior = 1 - strength * (1 - rendered.conditions.protection)
    guide_gain = (agreement + FAINT_EDGE_ENERGY * prior) / (energy + FAINT_EDGE_ENERGY)
    guide_gain = guide_gain.clamp_(0, MAX_EDGE_GAIN).lerp_(torch.ones_like(luma), firmness)
    luma_gain = strength * firmness
    missing_luma = compute_missing_luma(guide, luma, statistics.edge_gain)
    base = rendered.image - guide_gain * guide - luma_gain * missing_luma
    return torch.cat([base, guide_gain, luma_gain, strength * (1 - firmness)], 1)


def _render_brush_marks(rendered: RenderedWindow, analysis: Analysis) -> LazyImage | None:
    """Return the print's detail: the same patches, from the style's `print_detail`."""
    style = analysis.style
    if style.print_detail is None:
        return None
    width = style.atlas[style.finest_level].width
    factor = style.print_detail.shape[3] // width
    stride = factor * rendered.image.shape[2] // rendered.positions.shape[2]
    positions = scale_positions(rendered.positions, width, factor)
    read = create_blend_reader(style.print_detail, positions, stride)
    return _upscale_lazily(read, factor, rendered, analysis)


def _upscale_lazily(
    read: WindowReader, factor: int, rendered: RenderedWindow, analysis: Analysis
) -> LazyImage:
    """`read` covers `rendered` at `factor` times its resolution. Only that part can be read."""
    content, (height, width) = analysis.content, analysis.conditions.size
    origin = scale_window(rendered.cells, analysis.cell_side * factor)

    def read_source(rows: range, columns: range) -> Tensor:
        return read(*offset_window((rows, columns), origin))

    sizes = (height * factor, width * factor), content.size
    read_print = partial(resample_window, read_source, *sizes, repeat=content.repeat)
    return LazyImage(content.size, content.repeat, read_print)
