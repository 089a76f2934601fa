"""Images as packed 8-bit colors, so that operations run per unique color instead of per pixel."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..image.arrays import PIXELS_PER_BAND, allocate_image, gather_rows, run_in_bands
from ..image.inputs import check_images, convert_to_channels_last
from ..image.windows import split_into_bands
from .codes import MAX_INKS

RGB_COLOR_COUNT = 2**24
# Pixels with a lower alpha are not printed.
MIN_PRINTED_ALPHA = 0.5


@dataclass(frozen=True)
class UniqueColors:
    image: Tensor  # [B,H,W,C], unmodified.
    colors: np.ndarray  # [B,H,W] of 0xRRGGBB
    alpha: Tensor | None  # [B,H,W]
    visible_colors: np.ndarray  # The unique colors with alpha > 0.
    printed_colors: (
        np.ndarray
    )  # Excludes low alpha, where edge colors often differ from the design's.

    @classmethod
    def from_image(
        cls, name: str, image: Tensor, progress: Progress = ignore_progress
    ) -> "UniqueColors":
        import cv2  # Slow to import, and the host loads this module at start-up.

        check_images(name, image)
        batch_size, height, width, channel_count = image.shape
        check_pixel_count(name, batch_size, height, width)
        to_bgra = {1: cv2.COLOR_GRAY2BGRA, 3: cv2.COLOR_RGB2BGRA, 4: cv2.COLOR_RGBA2BGRA}[
            channel_count
        ]
        colors = np.empty((batch_size, height, width), np.int32)
        alpha = allocate_image(batch_size, height, width) if channel_count == 4 else None
        is_visible, is_printed = np.zeros((2, RGB_COLOR_COUNT), bool)
        for index, rows in product(
            range(batch_size), split_into_bands((range(height), range(width)), 4 * PIXELS_PER_BAND)
        ):
            band = np.s_[index, rows.start : rows.stop]
            pixels = convert_to_channels_last(name, image[band][None])[0].permute(1, 2, 0)
            rounded = cv2.convertScaleAbs(pixels.numpy(), alpha=255)
            packed = cv2.cvtColor(rounded, to_bgra).view("<i4")[..., 0] & (RGB_COLOR_COUNT - 1)
            colors[band] = packed
            if alpha is not None:
                alpha[band] = pixels[..., 3]
                is_printed.put(packed[alpha[band].numpy() >= MIN_PRINTED_ALPHA], True)
                packed = packed[alpha[band].numpy() > 0]
            is_visible.put(packed, True)
            progress((index + rows.stop / height) / batch_size)
        visible_colors, printed_colors = (
            np.flatnonzero(x).astype(np.int32) for x in (is_visible, is_printed)
        )
        return cls(
            image,
            colors,
            alpha,
            visible_colors,
            printed_colors if len(printed_colors) else visible_colors,
        )

    @property
    def transparent_mask(self) -> np.ndarray | None:
        return None if self.alpha is None else self.alpha.numpy() == 0

    @property
    def printed_mask(self) -> np.ndarray | None:
        return None if self.alpha is None else self.alpha.numpy() >= MIN_PRINTED_ALPHA

    def check_visible(self, name: str) -> None:
        if not len(self.visible_colors):
            raise InputError(f"{name} is wholly transparent. Use an image with visible pixels.")

    def map_pixels(
        self,
        map_colors: Callable[[np.ndarray], np.ndarray],
        dtype: type,
        progress: Progress = ignore_progress,
    ) -> np.ndarray:
        """Return [B,H,W] `map_colors` of each pixel's color. Transparent pixels may map to 0."""
        lookup_table: np.ndarray = np.zeros(RGB_COLOR_COUNT, dtype)

        def fill_table(band: slice) -> None:
            lookup_table[self.visible_colors[band]] = map_colors(self.visible_colors[band])

        run_in_bands(
            fill_table,
            len(self.visible_colors),
            MAX_INKS // 2,
            progress=scale_progress(progress, 0, 0.5),
        )
        return gather_rows(lookup_table, self.colors, scale_progress(progress, 0.5, 1))

    def attach_alpha(self, rgb: np.ndarray) -> Tensor:
        """Return the [B,H,W,3] `rgb` as a tensor, with the source image's alpha if it has one."""
        images = torch.from_numpy(rgb)
        return images if self.alpha is None else torch.cat([images, self.alpha[..., None]], 3)
