"""Everything about one content that needs the whole image. Rendering is then strictly local."""

import math
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from ..base.progress import Progress, ignore_progress, scale_progress
from ..image.lazy_image import MAX_CACHED_PIXELS, LazyImage
from ..image.readers import fill_unweighted
from ..image.resample import TRIANGLE, resample_lazily
from ..image.stylizer_input import StylizerInput
from ..image.windows import crop_window, expand_range, limit_size, offset_window, split_into_windows
from ..lite.analysis import Controls
from ..lite.working_image import WorkingImage, create_working_image, resize_lazily, resize_outlines
from .atlas import Atlas
from .base_layer import (
    BASE_RADIUS,
    BaseLayer,
    ContentStatistics,
    compute_statistics,
    sample_area_colors,
)
from .canvas import FINE_CELL, get_match_colors
from .color_correction import fit_color_correction
from .descriptors import MAP_STRIDE, compute_texture_map
from .geometry import COARSE_CELL, PaddedGrid
from .matching import MatchBias, Matches, create_noise, match_patches
from .network import LiteStyleFusion
from .outlines import BLOCK_SIDE, detect_working_outlines
from .patch_sample import sample_patches
from .style import Style

OVERVIEW_PIXELS = 1024**2
MATCH_RADIUS = BASE_RADIUS + COARSE_CELL
MATCH_STRIDES = COARSE_CELL, FINE_CELL, MAP_STRIDE  # Of the fields of `Matches`.


@dataclass(frozen=True, kw_only=True)
class Analysis:
    content: LazyImage
    working: WorkingImage
    grid: PaddedGrid
    style: Style
    controls: Controls
    outlines: LazyImage | None
    statistics: ContentStatistics
    base_layer: BaseLayer | None  # None if the working image is too large to materialize.
    matches: Matches
    color_correction: Tensor
    context: LazyImage  # The fused tokens, with one value per fine cell.
    code: Tensor


def analyze_image(
    network: LiteStyleFusion,
    stylizer_input: StylizerInput,
    style: Style,
    grid: PaddedGrid,
    controls: Controls,
    progress: Progress,
) -> Analysis:
    content, features, atlas = stylizer_input.color, style.features, style.features.atlas
    mask = stylizer_input.weight if stylizer_input.is_masked else None
    working = create_working_image(content, mask, grid.size)
    weight = stylizer_input.weight and resize_lazily(stylizer_input.weight, grid.size)
    is_large = math.prod(map(len, grid.extent)) > MAX_CACHED_PIXELS
    size = limit_size(grid.size, OVERVIEW_PIXELS) if is_large else grid.size
    is_cached = math.prod(grid.size) <= MAX_CACHED_PIXELS
    source = working.color if is_cached else fill_unweighted(content, mask)
    overview = resize_lazily(source, size).materialize()
    colors = sample_area_colors(
        overview, resize_lazily(weight, size).materialize() if weight else None
    )

    progress(0)
    sample = sample_patches(working.color, weight) if is_large else None
    image = sample.image if sample else grid.read(working.color, grid.extent)
    weights = sample.weight if sample else grid.read(weight, grid.extent) if weight else None
    statistics, base_layer = compute_statistics(image, colors, features, weights, controls.strength)
    progress(0)
    noise = create_noise(grid.cell_counts, controls.seed, grid.repeat)
    jitter = grid.read(noise, (range(image.shape[2]), range(image.shape[3])), FINE_CELL, extra=1)
    texture = compute_texture_map(base_layer.enhanced)
    texture = texture if sample else grid.wrap_margin(texture, MAP_STRIDE)
    report = ignore_progress if sample else progress
    matches, bias = match_patches(texture, jitter.to(image.device), atlas, weights, None, report)
    match_colors = get_match_colors(matches, atlas)
    if sample:
        matches = _match_in_blocks(grid, working.color, noise, statistics, atlas, bias, progress)
    else:
        start = grid.margin // FINE_CELL
        match_colors = crop_window(
            match_colors, *(range(start, start + n) for n in grid.cell_counts)
        )
        weights = weight.materialize() if weight else None
    amount = statistics.non_blankness * min(1, controls.strength) ** 2

    outlines = None
    if controls.outline_strength and stylizer_input.pattern_mask:
        outlines = resize_outlines(stylizer_input.pattern_mask, grid.size)
        outlines = outlines.map_pixels(lambda x: F.pad(x, (0, 0, 0, 0, 0, 1)))
    elif controls.outline_strength:
        outlines = detect_working_outlines(working.color, sample)

    fused, code = network(overview, style.keys_and_values, features.profile, statistics.profile)
    if is_large or grid.repeat.wraps:
        context = LazyImage.from_tensor(fused.float(), grid.repeat)
        context = resample_lazily(context, grid.cell_counts, TRIANGLE)
    else:
        context = LazyImage.from_tensor(F.interpolate(fused, grid.cell_counts, mode="bilinear"))
    return Analysis(
        content=content,
        working=working,
        grid=grid,
        style=style,
        controls=controls,
        outlines=outlines,
        statistics=statistics,
        base_layer=None if sample else base_layer,
        matches=Matches(*map(grid.wrap_margin, matches, MATCH_STRIDES)),
        color_correction=fit_color_correction(match_colors, weights, features.moments, amount),
        context=context,
        code=code,
    )


def _match_in_blocks(
    grid: PaddedGrid,
    working: LazyImage,
    noise: LazyImage,
    statistics: ContentStatistics,
    atlas: Atlas,
    bias: MatchBias,
    progress: Progress,
) -> Matches:
    extras = 1, 1, 0  # Positions are on the corners of cells, and activity is inside them.
    positions = atlas.indexes[0].positions
    results = [
        like.new_empty([len(span) // stride + extra for span in grid.extent])
        for like, stride, extra in zip(
            (positions, positions, atlas.energy), MATCH_STRIDES, extras, strict=True
        )
    ]
    blocks = split_into_windows(grid.extent, BLOCK_SIDE, COARSE_CELL)
    for index, block in enumerate(blocks):
        outer = expand_range(block[0], MATCH_RADIUS), expand_range(block[1], MATCH_RADIUS)
        texture = compute_texture_map(
            statistics.compute_base_layer(grid.read(working, outer)).enhanced
        )
        jitter = grid.read(noise, outer, FINE_CELL, extra=1).to(texture.device)
        report = scale_progress(progress, index / len(blocks), (index + 1) / len(blocks))
        parts, _ = match_patches(texture, jitter, atlas, None, bias, report)
        for result, part, stride, extra in zip(results, parts, MATCH_STRIDES, extras, strict=True):
            target, source = (
                [range(span.start // stride, span.stop // stride + extra) for span in window]
                for window in (block, offset_window(block, outer))
            )
            crop_window(result, *target).copy_(crop_window(part, *source))
    return Matches(*results)
