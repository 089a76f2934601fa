"""Identify a style by its pixel values, so that an in-place edit invalidates its cache entry."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.progress import InterruptCheck
from ..base.tensor_cache import get_fixed_noise
from ..image.readers import iterate_bands
from ..image.resample import PIXELS_PER_READ

PROJECTION_COUNT = 2


class Fingerprint:
    """A copy of [N,H,W,C] pixels or, if they are many, random projections of each row."""

    def __init__(self, image: Tensor, check_interrupt: InterruptCheck) -> None:
        self._layout = image.shape, image.dtype, image.device
        if image[..., 0].numel() <= PIXELS_PER_READ:
            self._data = image.clone()
            return
        # Unlike a hash, this runs on the image's device, at the speed of its memory.
        axes = get_fixed_noise(torch.Size([PROJECTION_COUNT, image[0, 0].numel()]), image.device)
        bands = iterate_bands(image, check_interrupt)
        self._data = torch.cat([F.linear(x.flatten(2).float(), axes) for x in bands], 1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fingerprint):
            return NotImplemented
        return self._layout == other._layout and torch.equal(self._data, other._data)


class StyleImage:
    """One style of [N,H,W,C] references. It is constant in a call, so is fingerprinted once."""

    def __init__(self, pixels: Tensor) -> None:
        self.pixels = pixels
        self._fingerprint: Fingerprint | None = None

    def get_fingerprint(self, check_interrupt: InterruptCheck) -> Fingerprint:
        self._fingerprint = self._fingerprint or Fingerprint(self.pixels, check_interrupt)
        return self._fingerprint
