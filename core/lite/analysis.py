"""Everything about one content that needs the whole image. Rendering is then strictly local."""

import math
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from ..base.progress import Progress, scale_progress
from ..base.tensor_cache import get_constant, get_fixed_noise
from ..color.spaces import LUMA_WEIGHTS, compute_luma, sample_batch_colors, sample_pixel_indices
from ..color.transfer import PaletteMap, compute_non_blankness, fit_palette_map
from ..image.filters import compute_weighted_mean
from ..image.lazy_image import LazyImage
from ..image.resample import TRIANGLE, resample_lazily
from ..image.stylizer_input import StylizerInput
from ..image.windows import Size
from .cells import CellGrid
from .conditions import (
    EDGE_GAIN_RANGE,
    ContentStatistics,
    compute_conditions,
    compute_luma_detail,
)
from .filters import apply_blur, pool_blocks, sum_channels
from .geometry import CELL_SIDE
from .network import LiteStyleFusion
from .style import LEVEL_COUNT, Style
from .synthesis import (
    DRAFT_STAGES,
    SMALL_DRAFT_STAGES,
    STAGES,
    State,
    SynthesisInput,
    synthesize_image,
)
from .working_image import WorkingImage, create_working_image, resize_lazily, resize_outlines

OVERVIEW_PIXELS = 256**2
QUERY_SAMPLE_COUNT = 320
FLAT_AREA_WEIGHT = 0.25  # Relative to a detailed area's, in statistics.
SAME_COLOR_DISTANCE, MAX_COLOR_MASS = 0.03, 0.3
ACTIVITY_SCALE = 0.02
MIN_DETAIL_STD = 0.015  # Fainter local contrast is not amplified in full.
DETAIL_GAIN, DETAIL_GAIN_RANGE = 2.3, (0.14, 0.3)
MIN_LUMA_SLOPE, MAX_LUMA_CORRECTION = 0.55, 0.18
COLOR_JITTER = 0.008
CONDITIONS_MARGIN = 2
STRUCTURE_PER_STRENGTH = 0.6


@dataclass(frozen=True, kw_only=True)
class Controls:
    strength: float
    outline_strength: float
    seed: int
    is_draft: bool = False

    @property
    def structure(self) -> float:
        return 1 - STRUCTURE_PER_STRENGTH * max(0, self.strength - 1)


@dataclass(frozen=True, kw_only=True)
class Analysis:
    content: LazyImage
    working: WorkingImage
    grid: CellGrid
    style: Style
    controls: Controls
    statistics: ContentStatistics
    conditions: LazyImage  # At the style's finest level. Windows must be aligned to cells.
    state: State  # At the last stage's level.

    @property
    def cell_side(self) -> int:
        return CELL_SIDE >> self.style.finest_level


def analyze_image(
    network: LiteStyleFusion,
    stylizer_input: StylizerInput,
    style: Style,
    size: Size,
    controls: Controls,
    progress: Progress,
) -> Analysis:
    content, weight = stylizer_input.color, stylizer_input.weight
    grid = CellGrid((size[0] // CELL_SIDE, size[1] // CELL_SIDE), content.repeat)
    level = style.finest_level
    rendered_size = size[0] >> level, size[1] >> level
    mask = weight if stylizer_input.is_masked else None
    working = create_working_image(content, mask, rendered_size)
    scale = math.sqrt(OVERVIEW_PIXELS / math.prod(size))
    height, width = (max(1, min(OVERVIEW_PIXELS // 64, round(x * scale / 8))) * 8 for x in size)
    overview = resize_lazily(working.color, (height, width)).materialize()
    areas = pool_blocks(overview, 2)
    visibility = None
    if weight:
        visibility = (
            resample_lazily(weight, (height // 2, width // 2), TRIANGLE).materialize() + 1e-9
        )
    activity = apply_blur(sum_channels((areas - apply_blur(areas)).abs_()))
    activity /= activity + ACTIVITY_SCALE
    importance = activity + FLAT_AREA_WEIGHT
    colors = sample_batch_colors(areas, visibility)
    detail_weight = importance if visibility is None else visibility * importance
    statistics = _compute_statistics(overview, colors, detail_weight, style, controls.strength)

    faces = LazyImage.from_tensor(network.detect_faces(overview), content.repeat)
    sources = [working.color, resample_lazily(faces, (size[0] // 4, size[1] // 4), TRIANGLE)]
    if stylizer_input.pattern_mask:
        sources.append(resize_outlines(stylizer_input.pattern_mask, rendered_size))
    compute = partial(compute_conditions, statistics, controls.outline_strength, level)
    conditions = [grid.map_lazily(compute, sources, CONDITIONS_MARGIN << level)]
    check_interrupt = partial(progress, 0)
    conditions += grid.map_blocks(partial(_build_pyramid, level), conditions, 0, check_interrupt)

    indices = sample_pixel_indices(areas, visibility, QUERY_SAMPLE_COUNT)
    y, x = indices // areas.shape[3], indices % areas.shape[3]
    inputs = SynthesisInput(
        grid=grid,
        conditions=dict(enumerate(conditions, level)),
        atlas=style.atlas,
        sample_points=torch.stack([(y + 0.5) / areas.shape[2], (x + 0.5) / areas.shape[3]], 2),
        sample_weights=importance.flatten(1).gather(1, indices),
        structure=controls.structure,
        seed=controls.seed,
    )
    stages = SMALL_DRAFT_STAGES if level else DRAFT_STAGES if controls.is_draft else STAGES
    return Analysis(
        content=content,
        working=working,
        grid=grid,
        style=style,
        controls=controls,
        statistics=statistics,
        conditions=conditions[0],
        state=synthesize_image(network.attention, inputs, stages, scale_progress(progress, 0.1, 1)),
    )


def _build_pyramid(level: int, conditions: Tensor) -> list[Tensor]:
    return [conditions := pool_blocks(conditions, 2) for _ in range(level + 1, LEVEL_COUNT)]


def _restore_luma_contrast(palette: PaletteMap, colors: Tensor, weight: Tensor) -> PaletteMap:
    """A palette of nearly equal lumas would hide the subject, so add some of the content's."""
    source = colors.mT[:, :, None]
    lumas = compute_luma(torch.cat([source, palette(source)], 2))[:, 0]
    centered = lumas - (means := lumas.mean(2, keepdim=True))
    variance, covariance = (centered[:, :1] * centered).mean(2, keepdim=True).split(1, 1)
    gain = weight * (MIN_LUMA_SLOPE - covariance / (variance + 1e-6)).clamp(0, MAX_LUMA_CORRECTION)
    weights = get_constant(LUMA_WEIGHTS, colors).expand(len(colors), 1, -1)
    row = torch.cat([weights, -means[:, :1]], 2)
    return replace(palette, linear=palette.linear.addcmul(gain, row))


def _compute_statistics(
    overview: Tensor, colors: Tensor, detail_weight: Tensor, style: Style, strength: float
) -> ContentStatistics:
    # Cap each color's mass; a plain background would take most of the palette, and average it.
    distances = torch.cdist(colors, colors[:, ::8], compute_mode="use_mm_for_euclid_dist")
    densities = (
        distances.div_(SAME_COLOR_DISTANCE).square_().add_(1).square_().reciprocal_().mean(2)
    )
    masses = 1 / (MAX_COLOR_MASS + densities)
    # Any contrast that a blank frame got would come from its noise.
    non_blankness = compute_non_blankness(colors).clamp_min(1e-3)[:, None, None]
    # Jitter separates equal colors, whose order in the transport would depend on rounding.
    jittered = colors.add(
        get_fixed_noise(colors[0, :, :1].shape, colors.device, 1), alpha=COLOR_JITTER
    )
    palette = fit_palette_map(jittered, style.colors, weights=masses)
    palette = palette.scale_contrast(style.mean_color, non_blankness)
    # A smooth map leaves a trace of the content's hues, which would show in a gray style.
    palette = palette.scale_chroma(style.mean_color, style.colorfulness)
    palette = _restore_luma_contrast(palette, colors, non_blankness)
    if strength < 1:
        # Color arrives before strokes, so that a low strength is a light wash and not a faded copy.
        palette = palette.blend_with_identity((1 - strength) ** 2)
    detail = compute_luma_detail(compute_luma(overview), 2)
    content_std = compute_weighted_mean(detail.square_(), detail_weight).sqrt()
    black_and_white = get_constant((0, 1), overview).expand(len(overview), 3, 1, 2)
    return ContentStatistics(
        palette=palette,
        detail_std=content_std[:, None, None, None] + MIN_DETAIL_STD / non_blankness[..., None],
        detail_gain=min(1, strength) * (DETAIL_GAIN * style.detail_std).clamp(*DETAIL_GAIN_RANGE),
        edge_gain=compute_luma(palette(black_and_white)).diff().clamp(*EDGE_GAIN_RANGE),
    )
