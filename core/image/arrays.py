"""Large CPU images: allocation, zero-copy NumPy conversion and multithreaded bands."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from ..base.errors import InputError
from ..base.progress import Progress, ignore_progress

PIXELS_PER_BAND = 2**17


def allocate_image(*shape: int) -> Tensor:
    """Allocate uninitialized float32. NumPy requests huge pages, which fill three times as fast."""
    try:
        return torch.from_numpy(np.empty(shape, np.float32))
    except MemoryError as error:
        raise InputError(
            f"There is no memory for a result of shape {list(shape)}, or "
            f"{4 * math.prod(shape) / 1e9:.1f} GB. Reduce the image size or the batch size."
        ) from error


def convert_to_array(image: Tensor) -> np.ndarray:
    """Convert [1,C,H,W] to [H,W,C], without a copy if `image` is channels-last."""
    return np.ascontiguousarray(image[0].permute(1, 2, 0).numpy())


def convert_to_tensor(array: np.ndarray) -> Tensor:
    """Return a [1,C,H,W] view of an [H,W,C] or [H,W] array."""
    return torch.from_numpy(np.atleast_3d(array)).permute(2, 0, 1)[None]


def downsample_area(image: Tensor, size: tuple[int, int]) -> Tensor:
    """Downsample by area averaging, which reads nothing beyond the edges and suits any repeat."""
    import cv2  # Slow to import, and the host loads this module at startup.

    if image.stride(2) < image.stride(3):  # Avoid a transposing copy, the slowest step.
        return downsample_area(image.mT, size[::-1]).mT
    return convert_to_tensor(
        cv2.resize(convert_to_array(image), size[::-1], interpolation=cv2.INTER_AREA)
    )


def run_in_bands(
    process_band: Callable[[slice], object],
    height: int,
    width: int,
    min_rows: int = 1,
    progress: Progress = ignore_progress,
) -> None:
    """Call `process_band` on cache-sized row slices, in a thread pool.

    `progress` is called on the calling thread after each band; raising cancels the pending bands.
    """
    band_height = max(min_rows, PIXELS_PER_BAND // width)
    bands = [slice(top, min(height, top + band_height)) for top in range(0, height, band_height)]
    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        for band, _ in zip(bands, pool.map(process_band, bands), strict=True):
            progress(band.stop / height)
    finally:
        pool.shutdown(cancel_futures=True)


def gather_rows(
    table: np.ndarray, indices: np.ndarray, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return `table[indices]`, computed in parallel bands."""
    result = np.empty((*indices.shape, *table.shape[1:]), table.dtype)
    flat_indices, flat_result = indices.reshape(-1), result.reshape(-1, *table.shape[1:])

    def gather_band(band: slice) -> None:
        table.take(flat_indices[band], 0, flat_result[band], "clip")

    run_in_bands(gather_band, len(flat_indices), 1, progress=progress)
    return result
