"""Check that Repeat Crop's input is the padded image, which may have been scaled and edited."""

from collections.abc import Iterator
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.errors import InputError
from ..image.alpha import composite_on_white
from ..image.filters import apply_gaussian_blur
from ..image.repeat import NO_REPEAT, Repeat, read_pattern_window
from ..image.resample import downsample_batch
from ..image.windows import Size, Window, crop_window, offset_window

THUMBNAIL_SIZE = (96, 96)
# Resizers round each side, to a multiple of up to 64.
MAX_STRETCH = 1.12
CROP_FRACTIONS = (0.03, 0.06, 0.12, 0.25)
# Report a wrong transform if its mismatch is below this fraction of the identity's mismatch.
MAX_MISMATCH_RATIO = 0.4
MIN_CORRELATION_GAIN = 0.03
# An edited image keeps MIN_CORRELATION with an original whose detail exceeds MIN_DETAIL_STD.
MIN_CORRELATION = 0.3
MIN_DETAIL_STD = 0.02
REMEDY = (
    "Pass the image from Repeat Pad with its own padding. "
    "Intermediate nodes may scale and edit it, but not crop, pad, flip or rotate it."
)


def create_thumbnails(images: Tensor) -> Tensor:
    """Return [B,1,96,96] gray thumbnails of [B,C,H,W] images."""
    thumbnails = downsample_batch(images, THUMBNAIL_SIZE)
    return composite_on_white(thumbnails.clamp_(0, 1)).mean(1, keepdim=True)


def check_padded_image(
    images: Tensor, padded_size: Size, tile_window: Window, repeat: Repeat, originals: Tensor
) -> None:
    """Raise InputError unless [B,C,H,W] `images` derive from those with thumbnails `originals`."""
    height, width = images.shape[2:]
    stretch = height * padded_size[1] / (width * padded_size[0])
    if not 1 / MAX_STRETCH <= stretch <= MAX_STRETCH:
        raise InputError(
            f"image is {width}x{height}, but padding is for an image with the aspect ratio of "
            f"{padded_size[1]}x{padded_size[0]}. {REMEDY}"
        )
    original_details = _extract_detail(originals)
    for image in images.split(1):
        detail = _extract_detail(create_thumbnails(image))
        # Nodes may select from a batch or repeat it, so indices need not correspond.
        correlation, index = _compute_correlations(detail, original_details).max(0)
        descriptions, variants = zip(
            *_create_variants(originals[index][None], tile_window, (height, width)), strict=True
        )
        best_correlation, best_index = _compute_correlations(
            detail, _extract_detail(torch.cat(variants))
        ).max(0)
        if (
            1 - best_correlation < MAX_MISMATCH_RATIO * (1 - correlation)
            and best_correlation > correlation + MIN_CORRELATION_GAIN
        ):
            raise InputError(f"image {descriptions[int(best_index)]}. {REMEDY}")
        if (
            correlation < MIN_CORRELATION
            and original_details[index].std() > MIN_DETAIL_STD
            and _correlate_margins(image, tile_window, repeat) < MIN_CORRELATION
        ):
            raise InputError(
                f"image does not resemble the padded image, and its margins do not repeat. {REMEDY}"
            )


def _create_variants(
    original: Tensor, tile_window: Window, size: Size
) -> Iterator[tuple[str, Tensor]]:
    """Yield each wrong input's description and thumbnail. `tile_window` lies within `size`."""

    def crop_thumbnail(top: float, left: float, height: float, width: float) -> Tensor:
        affine = torch.tensor(
            [[[width, 0, 2 * left + width - 1], [0, height, 2 * top + height - 1]]]
        )
        grid = F.affine_grid(affine, list(original.shape), align_corners=False)
        return F.grid_sample(original, grid, padding_mode="border", align_corners=False)

    rows, columns = tile_window
    yield (
        "is the tile without its padding",
        crop_thumbnail(
            rows.start / size[0],
            columns.start / size[1],
            len(rows) / size[0],
            len(columns) / size[1],
        ),
    )
    for rotation_count in range(4):
        yield "has been flipped", original.flip(3).rot90(rotation_count, (2, 3))
        if rotation_count:
            yield "has been rotated", original.rot90(rotation_count, (2, 3))
    for fraction, anchor in product(CROP_FRACTIONS, (0, 0.5, 1)):
        start, length = fraction * anchor, 1 - fraction
        for window in (start, start, length, length), (start, 0, length, 1), (0, start, 1, length):
            yield "has been cropped", crop_thumbnail(*window)


def _correlate_margins(image: Tensor, tile_window: Window, repeat: Repeat) -> float:
    """Return the lower correlation of the bottom and right margins with the tile's pattern."""
    rows, columns = tile_window
    margins = (
        (range(rows.stop, image.shape[2]), columns),
        (rows, range(columns.stop, image.shape[3])),
    )
    correlations = [1.0]
    for margin in (x for x in margins if all(x)):
        expected = read_pattern_window(
            crop_window(image, *tile_window), repeat, *offset_window(margin, tile_window)
        )
        pair = torch.cat([crop_window(image, *margin), expected])
        details = _extract_detail(create_thumbnails(pair))
        correlations.append(float(_compute_correlations(details[:1], details[1:])))
    return min(correlations)


def _extract_detail(thumbnails: Tensor) -> Tensor:
    """Band-pass and flatten, because editing mostly changes the highest and lowest frequencies."""
    return (
        apply_gaussian_blur(thumbnails, 1.0, NO_REPEAT)
        - apply_gaussian_blur(thumbnails, 6.0, NO_REPEAT)
    ).flatten(1)


def _compute_correlations(detail: Tensor, references: Tensor) -> Tensor:
    """Return [N] correlations, unsigned because recoloring may invert tones. Flat images give 1."""
    epsilon = 1e-4
    return ((references @ detail[0]).abs() + epsilon) / (
        references.norm(dim=1) * detail.norm() + epsilon
    )
