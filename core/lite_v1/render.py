"""Render an analyzed image window by window, and bring it to the content's size."""

import math
from collections.abc import Iterator

import torch

from ..base.progress import Progress, scale_progress
from ..image.resample import resize_image
from ..image.windows import ImageWindow, Window, crop_window, offset_window, split_into_windows
from .analysis import Analysis
from .base_layer import BASE_RADIUS, BaseLayer
from .canvas import FINE_CELL, compute_overlaps, render_canvas
from .color_correction import correct_colors
from .decoder import Decoder, DecoderInput, EdgeConstraint
from .geometry import DECODER_RADIUS
from .outlines import compute_edge_correction, compute_edge_weights, compute_missing_luma
from .upscaling import UPSCALE_MARGIN, RenderedWindow, upscale_window


def render_image(
    decoder: Decoder, analysis: Analysis, max_pixels: int, progress: Progress
) -> Iterator[ImageWindow]:
    """Yield the stylized image, not clamped."""
    grid, content, radius = analysis.grid, analysis.content, DECODER_RADIUS + UPSCALE_MARGIN
    rows, columns = (range(grid.margin, grid.margin + side) for side in grid.size)
    parts = split_into_windows((rows, columns), math.isqrt(max_pixels) - 2 * radius, FINE_CELL)
    is_upscaled = analysis.working.mean_square and all(
        working <= 2 * side for working, side in zip(grid.size, content.size, strict=True)
    )
    result = None if is_upscaled else analysis.code.new_empty(1, 3, *grid.size, dtype=torch.float32)
    for index, part in enumerate(parts):
        report = scale_progress(progress, index / len(parts), (index + 1) / len(parts))
        report(0)
        y, x = (range(span.start, span.stop + -span.stop % FINE_CELL) for span in part)
        rendered = _render_window(decoder, analysis, grid.expand_window((y, x), radius))
        target = offset_window(part, (rows, columns))
        if result is None:
            yield from upscale_window(rendered, target, analysis, max_pixels, report)
        else:
            source = offset_window(part, rendered.window)
            crop_window(result, *target).copy_(crop_window(rendered.decoded.image, *source))
        del rendered
    if result is not None:
        yield ImageWindow(*content.extent, resize_image(result, content.size, grid.repeat))


def _read_base_layer(analysis: Analysis, window: Window) -> BaseLayer:
    if analysis.base_layer:
        return analysis.base_layer.crop_window(window)
    outer = analysis.grid.expand_window(window, BASE_RADIUS)
    content = analysis.grid.read(analysis.working.color, outer)
    return analysis.statistics.compute_base_layer(content).crop_window(offset_window(window, outer))


def _render_window(decoder: Decoder, analysis: Analysis, window: Window) -> RenderedWindow:
    grid, controls, atlas = analysis.grid, analysis.controls, analysis.style.features.atlas
    guide, detail, enhanced = _read_base_layer(analysis, window)
    edge_weight, constraint = torch.zeros_like(detail), None
    if analysis.outlines:
        outlines, scale = (
            grid.read(analysis.outlines, window),
            grid.size[0] / analysis.content.size[0],
        )
        edge_weight, weight = compute_edge_weights(outlines, controls.outline_strength, scale)
        if weight.any():
            content = grid.read(analysis.working.color, window)
            missing_luma = compute_missing_luma(guide, content, analysis.statistics.palette)
            constraint = EdgeConstraint(weight, compute_edge_correction(missing_luma))
    overlaps = compute_overlaps(analysis.matches, *window, enhanced, atlas)
    canvas = correct_colors(render_canvas(overlaps, atlas.blocks), analysis.color_correction)
    inputs = DecoderInput(guide, canvas.lerp_(guide, edge_weight.square()), detail, edge_weight)
    context = grid.read(analysis.context, window, FINE_CELL)
    context = context.to(analysis.code.dtype, memory_format=torch.channels_last)
    decoded = decoder(inputs, context, analysis.code, controls.strength, constraint)
    return RenderedWindow(window, inputs, overlaps, decoded, constraint)
