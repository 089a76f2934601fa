"""Upscale to print size, restoring the fine detail of both the content and the style."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.progress import Progress
from ..color.spaces import compute_luma
from ..image.filters import (
    apply_periodic_box_blur,
    compute_central_differences,
    downsample_2x,
    upsample_bilinear,
)
from ..image.resample import resample_window
from ..image.windows import ImageWindow, Window, crop_window, split_into_bands
from .analysis import Analysis
from .canvas import Overlaps
from .decoder import DecoderInput, DecoderOutput, EdgeConstraint
from .outlines import compute_missing_luma
from .print_detail import DetailAtlas, compute_detail_weights

# Working pixels beyond a window that upscaling reads.
UPSCALE_MARGIN = 8
BAND_PIXELS = 2**18
# Below this squared gradient the guide has no edge, and the decoder's gate sets the gain.
FAINT_EDGE = 0.03
MAX_GAIN = 2.0
# Finer detail of this contrast is drawing, such as lettering, and not texture.
DRAWN_CONTRAST = 0.11
LEGIBLE_CONTRAST = 0.85


class RenderedWindow(NamedTuple):
    window: Window
    inputs: DecoderInput
    overlaps: Overlaps
    decoded: DecoderOutput
    constraint: EdgeConstraint | None


def upscale_window(
    rendered: RenderedWindow,
    target: Window,
    analysis: Analysis,
    window_pixels: int,
    progress: Progress,
) -> Iterator[ImageWindow]:
    """Yield the part of the print that `target`, in working pixels, covers."""
    grid, content, detail_atlas = analysis.grid, analysis.content, analysis.style.detail_atlas
    size = content.size
    palette, guide = analysis.statistics.palette, rendered.inputs.guide
    working = grid.read(analysis.working.color, rendered.window)
    gain, style_gain = _compute_detail_gains(rendered, working, analysis)
    base, masks = rendered.decoded.image, []
    if rendered.constraint:
        masks = [upsample_bilinear(rendered.constraint.weight, 2)]
        gain, style_gain = (
            gain + masks[0] * (1 - gain),
            style_gain * (1 - masks[0]),
        )
        masks[0] *= min(1, analysis.controls.strength)
        base = base.addcmul(masks[0], compute_missing_luma(guide, working, palette), value=-1)
    maps = torch.cat([base.addcmul(gain, guide, value=-1), gain, *masks], 1)
    weights = (
        compute_detail_weights(rendered.overlaps, downsample_2x(style_gain))
        if detail_atlas
        else maps
    )

    def offset_ranges(rows: range, columns: range, factor: int = 1) -> Window:
        top, left = ((span.start - grid.margin) * factor for span in rendered.window)
        return range(rows.start - top, rows.stop - top), range(
            columns.start - left, columns.stop - left
        )

    def read_maps(rows: range, columns: range) -> Tensor:
        return crop_window(maps, *offset_ranges(rows, columns))

    def read_detail(atlas: DetailAtlas, rows: range, columns: range) -> Tensor:
        return atlas.render_detail(
            rendered.overlaps, weights, *offset_ranges(rows, columns, atlas.factor)
        )

    all_rows, columns = (
        range(span.start * new // old, span.stop * new // old)
        for span, old, new in zip(target, grid.size, size, strict=True)
    )
    if not (all_rows and columns):
        return
    for rows in split_into_bands(
        (all_rows, columns), BAND_PIXELS if maps.is_cpu else window_pixels
    ):
        progress((rows.start - all_rows.start) / len(all_rows))
        upscaled, original = (
            resample_window(read_maps, grid.size, size, rows, columns),
            content.read(rows, columns),
        )
        print_guide = palette(original)
        pixels = upscaled[:, :3].addcmul(upscaled[:, 3:4], print_guide)
        if masks:
            pixels.addcmul_(upscaled[:, 4:], compute_missing_luma(print_guide, original, palette))
        if detail_atlas:
            detail_size = grid.size[0] * detail_atlas.factor, grid.size[1] * detail_atlas.factor
            pixels += resample_window(
                partial(read_detail, detail_atlas), detail_size, size, rows, columns
            )
        yield ImageWindow(rows, columns, pixels)


def _compute_detail_gains(
    rendered: RenderedWindow, working: Tensor, analysis: Analysis
) -> tuple[Tensor, Tensor]:
    """Return the per-pixel gains on the content's fine detail and on the style's."""
    image, guide_gate, canvas_gate = rendered.decoded
    grid, guide = analysis.grid, rendered.inputs.guide
    assert analysis.working.mean_square
    luma = compute_luma(working)
    variance = apply_periodic_box_blur(
        grid.read(analysis.working.mean_square, rendered.window) - luma.square_()
    )
    line_weight = variance.clamp_min_(0).square_()
    line_weight /= line_weight + DRAWN_CONTRAST**4

    # Restore each edge of the guide as far as the output correlates with it.
    gradients = [torch.cat(compute_central_differences(x), 1) for x in (image, guide)]
    correlation, energy = (
        apply_periodic_box_blur((x * gradients[1]).sum(1, keepdim=True)) for x in gradients
    )
    gain = ((correlation + FAINT_EDGE * guide_gate) / (energy + FAINT_EDGE)).clamp_(0, MAX_GAIN)
    # A palette of little contrast must not fade lettering.
    min_gain = min(
        MAX_GAIN, max(1, LEGIBLE_CONTRAST / max(0.1, analysis.statistics.palette.contrast))
    )
    gain.lerp_(gain.clamp_min(min_gain), line_weight)
    return gain, canvas_gate * (1 - rendered.inputs.edge_weight**2) * (1 - line_weight)
