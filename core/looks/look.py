"""The Look type, and Apply Look."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..color.lut import Lut
from ..image.arrays import allocate_image, run_in_bands
from ..image.inputs import check_images

LOOK_SETTINGS = {
    "strength": Setting(1.0, 0.0, 2.0, "0 returns the image, 1 applies the look, 2 exaggerates it.")
}
PIXELS_PER_CHUNK = 27_000  # Within remap's width limit. Smaller chunks contend for the GIL.


class Look:
    """A color grade: a function of color alone, as LUTs that are computed on first use."""

    def __init__(self, create_luts: Callable[[], tuple[Lut, ...]]) -> None:
        self._create_luts = create_luts

    @cached_property
    def luts(self) -> tuple[Lut, ...]:
        return self._create_luts()


def check_look(look: object) -> None:
    if not isinstance(look, Look):
        raise InputError(
            f"look is a {type(look).__name__}; pass the result of fit_look or load_look."
        )


def apply_look(
    image: Tensor,
    look: Look,
    *,
    strength: float = LOOK_SETTINGS["strength"].default,
    progress: Progress = ignore_progress,
) -> Tensor:
    """Grade [B,H,W,C] images. The result is float32 RGB in 0..1, with the image's alpha."""
    check_images("image", image)
    check_look(look)
    check_settings(LOOK_SETTINGS, strength=strength)
    image = expand_gray(image)
    if not strength:
        return image.to(torch.float32, copy=True)
    check_pixel_count("image", *image.shape[:3])
    return apply_luts(image, look.luts, strength, progress).to(image.device)


def expand_gray(image: Tensor) -> Tensor:
    return image.expand(-1, -1, -1, max(3, image.shape[3]))


def apply_luts(
    image: Tensor,
    luts: tuple[Lut, ...],
    strength: float = 1.0,
    progress: Progress = ignore_progress,
) -> Tensor:
    """Return [B,H,W,3 or 4] `image` mapped through each of `luts` and clamped, on the CPU."""
    result = allocate_image(*image.shape)
    for index, frame in enumerate(image.detach()):
        sources = frame.to("cpu", torch.float32).flatten(0, 1)[None].numpy()
        targets = result[index].numpy().reshape(sources.shape)
        frame_progress = scale_progress(progress, index / len(image), (index + 1) / len(image))
        map_band = partial(_map_band, sources, targets, luts, strength)
        run_in_bands(map_band, sources.shape[1], 1, progress=frame_progress)
    return result


def _map_band(
    sources: np.ndarray, targets: np.ndarray, luts: tuple[Lut, ...], strength: float, band: slice
) -> None:
    """Map the `band` of [1,N,C] `sources` to `targets`."""
    import cv2  # Slow to import, and the host loads this module at startup.

    for start in range(band.start, band.stop, PIXELS_PER_CHUNK):
        chunk = np.s_[:, start : min(band.stop, start + PIXELS_PER_CHUNK)]
        source = sources[chunk]
        if not source.flags.c_contiguous:  # Upscalers and VAEs return planar images.
            source = cv2.merge(list(source.transpose(2, 0, 1)))
        if not math.isfinite(float(source.min()) + float(source.max())):
            raise InputError("image holds NaN or infinite values. Check what produced it.")
        colors = source
        for lut in luts:
            colors = lut.interpolate_colors(colors)
        if has_alpha := source.shape[2] == 4:
            colors = cv2.cvtColor(colors, cv2.COLOR_RGB2RGBA)
        if strength != 1:
            colors.clip(0, 1, out=colors)
            cv2.addWeighted(colors, strength, source, 1 - strength, 0, colors)
        if has_alpha:
            colors[..., 3] = source[..., 3]
        colors.clip(0, 1, out=targets[chunk])
