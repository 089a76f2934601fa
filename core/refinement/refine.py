"""Refine an image at the working size, from the coarsest pyramid level to the finest."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ..base.progress import InterruptCheck, Progress, scale_progress
from ..color.spaces import Moments, sample_colors
from ..image.lazy_image import MAX_CACHED_PIXELS, LazyImage
from ..lite.analysis import Analysis
from ..lite.conditions import Conditions
from ..lite.filters import dilate_lines, pool_blocks
from ..lite.geometry import CELL_SIDE
from ..lite.style import Style
from ..lite.synthesis import State
from .descent import LevelInput, optimize_level
from .objective import LevelModel
from .targets import LayerTarget, encode_targets
from .upsampling import UPSAMPLING_MARGIN, upsample_with_patches
from .vgg import Vgg

SHALLOW_LAYERS = ("relu1_2", "relu2_2", "relu3_1")
# A larger level only gets patches, which bounds the time and the optimizer's memory.
MAX_OPTIMIZED_PIXELS = MAX_CACHED_PIXELS
BACKGROUND_DILATION = 3
COLOR_SPREAD_EXPONENT = 0.35


class Stage(NamedTuple):
    level: int  # The resolution is 1 / 2**level of the working size.
    step_count: int
    layers: tuple[str, ...]
    progress_fraction: float


STAGES = (
    Stage(2, 25, (*SHALLOW_LAYERS, "relu4_1"), 0.1),
    Stage(1, 35, (*SHALLOW_LAYERS, "relu4_1"), 0.4),
    Stage(0, 20, SHALLOW_LAYERS, 0.5),
)


@dataclass(frozen=True, kw_only=True)
class RefinementStyle:
    network_style: Style
    targets: list[dict[str, LayerTarget]]  # By stage.
    color_axes: Tensor

    @property
    def byte_count(self) -> int:
        target_bytes = sum(x.byte_count for layers in self.targets for x in layers.values())
        return self.network_style.byte_count + target_bytes


@torch.inference_mode(False)
def encode_refinement_style(
    vgg: Vgg, style: Style, check_interrupt: InterruptCheck
) -> RefinementStyle:
    atlas = style.atlas
    colors = sample_colors(atlas[0].pixels, atlas[0].visibility)
    # No step leaves the span of the style's colors, so a monochrome style stays monochrome.
    variances, axes = torch.linalg.eigh(Moments.from_colors(colors.cpu()).covariance)
    spreads = (variances.relu() / (variances[-1] + 1e-8)) ** COLOR_SPREAD_EXPONENT
    return RefinementStyle(
        network_style=style,
        targets=[encode_targets(vgg, atlas[x.level], x.layers, check_interrupt) for x in STAGES],
        color_axes=(axes * spreads @ axes.T).to(colors.device),
    )


def refine_image(
    initial: LazyImage,
    analysis: Analysis,
    style: RefinementStyle,
    vgg: Vgg,
    max_pixels: int,
    progress: Progress,
) -> State:
    """Return the redrawn `initial`, the network's result, and the positions of its patches."""
    grid, atlas, positions = analysis.grid, analysis.style.atlas, None
    working_conditions = grid.map_lazily(_widen_background, [analysis.conditions], 1)
    bounds = pairwise(accumulate((x.progress_fraction for x in STAGES), initial=0.0))
    image: LazyImage | None = None
    for stage, targets, (start, stop) in zip(STAGES, style.targets, bounds, strict=True):
        map_blocks = partial(grid.map_blocks, check_interrupt=partial(progress, start))
        maps = [initial, working_conditions, analysis.working.color]
        if stage.level:
            maps = map_blocks(partial(_pool_maps, 2**stage.level), maps, 0)
        level_initial, conditions, content = maps
        if image is None:
            image = level_initial
        else:
            upsample = partial(upsample_with_patches, atlas[stage.level + 1], atlas[stage.level])
            margin = (UPSAMPLING_MARGIN << stage.level) // CELL_SIDE
            image, positions = map_blocks(upsample, [image, level_initial, conditions], margin)
        if positions is None or math.prod(image.size) <= MAX_OPTIMIZED_PIXELS:
            image = optimize_level(
                image,
                LevelInput(conditions.cache_if_small(), content, style.color_axes),
                LevelModel(vgg, targets, analysis.controls.structure),
                stage.step_count,
                max_pixels,
                scale_progress(progress, start, stop),
            )
    assert image
    assert positions
    return State(image, positions)


def _widen_background(stacked: Tensor) -> Tensor:
    """Extend `flatness` up to the edges beside it, where a halo would form."""
    conditions = Conditions.from_channels(stacked)
    flatness = dilate_lines(conditions.flatness, BACKGROUND_DILATION)
    return torch.cat(conditions._replace(flatness=flatness), 1)


def _pool_maps(factor: int, *maps: Tensor) -> list[Tensor]:
    return [pool_blocks(x, factor) for x in maps]
