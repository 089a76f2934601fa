"""The working image's outlines (all, and those on flat backgrounds), and their weights."""

import torch
from torch import Tensor

from ..color.spaces import compute_luma
from ..color.transfer import PaletteMap
from ..image.filters import apply_box_blur, downsample_2x, upsample_bilinear
from ..image.lazy_image import LazyImage
from ..image.windows import crop_window, expand_range, offset_window, split_into_windows
from ..lite.filters import dilate_lines
from ..masks.outlines import REPEAT_MARGIN, detect_outlines, find_thresholds
from .patch_sample import PatchSample

OUTLINE_FEATHER = 0.8
COVERAGE_TOLERANCE = 0.3
# Fixed, so that free memory never changes the result.
BLOCK_SIDE = 1024
LINE_PEAK = 0.85  # The maximum of a feathered line.
# The constraint applies only near `outline_strength` 1.
CONSTRAINT_POWER = 5
# Lettering and flat motifs have only their edges, so they get the strength to this power.
DRAWN_POWER = 0.3
MIN_CONSTRAINT = 0.08
EDGE_CONTRAST = (0.65, 1.1)


def detect_working_outlines(working: LazyImage, sample: PatchSample | None) -> LazyImage:
    """With a `sample`, the image is too large to materialize, and is traced in blocks."""
    if sample is None:
        mask = detect_outlines(
            working.materialize(),
            tolerance=COVERAGE_TOLERANCE,
            feather=OUTLINE_FEATHER,
            include_flat_edges=True,
            repeat=working.repeat,
        )
        return LazyImage.from_tensor(mask, working.repeat)
    thresholds = find_thresholds(sample.image, sample.inside)
    levels = sample.image.new_empty(1, 2, *working.size, dtype=torch.uint8)
    for block in split_into_windows(working.extent, BLOCK_SIDE):
        outer = expand_range(block[0], REPEAT_MARGIN), expand_range(block[1], REPEAT_MARGIN)
        mask = detect_outlines(
            working.read_periodic(*outer),
            thresholds=thresholds,
            feather=OUTLINE_FEATHER,
            include_flat_edges=True,
        )
        crop_window(levels, *block).copy_(
            crop_window(mask, *offset_window(block, outer)).mul_(255).round_()
        )
    return LazyImage.from_tensor(levels, working.repeat).map_pixels(lambda x: x / 255)


def compute_edge_weights(outlines: Tensor, strength: float, scale: float) -> tuple[Tensor, Tensor]:
    """Return the decoder's edge weight, and the constraint's weight at half size."""
    edge_weight = (strength * outlines[:, :1]).maximum(strength**DRAWN_POWER * outlines[:, 1:])
    rows = edge_weight[:, :, 0::2].maximum(edge_weight[:, :, 1::2])
    peaks = rows[..., 0::2].maximum(rows[..., 1::2])
    # A band of about 7 of the content's pixels, so that the edge's whole slope is inside.
    peaks = dilate_lines(peaks, round(min(4, max(1, 2 * scale))))
    max_weight = strength**DRAWN_POWER
    weight = (peaks / LINE_PEAK).clamp_max_(max_weight).pow_(CONSTRAINT_POWER)
    return edge_weight, weight.sub_(MIN_CONSTRAINT).relu_().div_(1 - MIN_CONSTRAINT)


def compute_missing_luma(guide: Tensor, content: Tensor, palette: PaletteMap) -> Tensor:
    """A palette flattens some edges and steepens others. With this added, all have one gain."""
    gain = min(EDGE_CONTRAST[1], max(EDGE_CONTRAST[0], palette.contrast))
    return compute_luma(content).mul_(gain).sub_(compute_luma(guide))


def compute_edge_correction(missing_luma: Tensor) -> Tensor:
    """Keep only the high frequencies, so that broad color stays the palette's."""
    return missing_luma - upsample_bilinear(
        apply_box_blur(apply_box_blur(downsample_2x(downsample_2x(missing_luma)))), 4
    )
