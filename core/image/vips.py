"""Lazy import and configuration of pyvips."""

import logging
from functools import cache
from typing import Any

import numpy as np

PIXELS_PER_FETCH = 2**18

type VipsImage = Any  # pyvips has no type annotations.


@cache
def import_pyvips() -> Any:
    """Import on first use: it is slow, and the host loads this package at startup."""
    logging.getLogger("pyvips").setLevel(logging.ERROR)  # It logs each operation at INFO.
    import pyvips

    # Cached operations would keep whole images in memory, and point into freed arrays.
    pyvips.cache_set_max(0)
    return pyvips


def attach_profile(image: VipsImage, icc_profile: bytes) -> VipsImage:
    tagged = image.copy()
    tagged.set_type(import_pyvips().GValue.blob_type, "icc-profile-data", icc_profile)
    return tagged


def fetch_samples(image: VipsImage) -> np.ndarray:
    """Compute [H,W,C] in the calling thread: libvips' thread pool deadlocks in a forked process."""
    pyvips = import_pyvips()
    dtype = pyvips.vimage.FORMAT_TO_TYPESTR[image.format]
    samples = np.empty((image.height, image.width, image.bands), dtype)
    region, row_count = pyvips.Region.new(image), max(1, PIXELS_PER_FETCH // image.width)
    for top in range(0, image.height, row_count):
        band = samples[top : top + row_count]
        data = region.fetch(0, top, image.width, len(band))
        band[:] = np.frombuffer(data, dtype).reshape(band.shape)
    return samples
