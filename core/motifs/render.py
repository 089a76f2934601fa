"""Draw placed motifs, and their copies from the neighboring tiles."""

import math

import numpy as np
from torch import Tensor

from ..base.progress import Progress
from ..image.alpha import unpremultiply_alpha_
from ..image.arrays import allocate_image, convert_to_tensor, run_in_bands
from .packing import Packer
from .placements import Placements

MIN_BAND_ROWS = 96
# Each motif is reduced to the next such level above its size, since warping does not antialias.
LEVELS_PER_OCTAVE = 3
FILTER_RADIUS = 2


def render_tile(
    packer: Packer,
    images: list[np.ndarray],
    placed: Placements,
    ground: np.ndarray | None,
    progress: Progress,
) -> Tensor:
    """Return [1,H,W,3] on the RGB `ground`, or [1,H,W,4]. `images` are premultiplied."""
    import cv2  # Slow to import, and the host loads this module at startup.

    tile = packer.tile
    placed = placed.select_rows(np.argsort(~placed.is_filler, stable=True))  # Fillers go beneath.
    sources = _reduce_images(images, placed)
    centers, radii = packer.get_circles(placed)
    radii = radii + FILTER_RADIUS * np.maximum(1, placed.scales[:, None])
    rows, offsets = tile.list_copies(placed.positions, (abs(centers) + radii).max())
    positions = placed.positions[rows] + offsets
    centers, radii = centers[rows] + positions[:, None], radii[rows]
    transforms, origins = placed.transforms, packer.shapes.origins[placed.kinds]
    result = allocate_image(1, tile.height, tile.width, 4 if ground is None else 3)

    def render_band(band: slice) -> None:
        canvas = np.zeros((band.stop - band.start, tile.width, 4), np.float32)
        if ground is not None:
            canvas[:] = np.tile([*ground, 1], (tile.width, 1))
        is_in_band = (centers.imag + radii > band.start) & (centers.imag - radii < band.stop)
        for index in np.flatnonzero(is_in_band.any(1)):
            points, sizes = centers[index, is_in_band[index]], radii[index, is_in_band[index]]
            left, right = _get_extent(points.real, sizes, 0, tile.width)
            top, bottom = _get_extent(points.imag, sizes, band.start, band.stop)
            if left >= right:
                continue
            row = rows[index]
            source, transform = sources[row], transforms[row]
            y_step, x_step = np.divide(images[placed.kinds[row]].shape[:2], source.shape[:2])
            x_axis, y_axis = x_step * transform, 1j * y_step * transform
            # OpenCV's coordinates are those of pixel centers.
            shift = positions[index] - origins[row] * transform - complex(left, top)
            matrix = np.array([x_axis, y_axis, shift + (x_axis + y_axis - 1 - 1j) / 2])
            layer = cv2.warpAffine(
                source, np.array([matrix.real, matrix.imag]), (right - left, bottom - top)
            )
            target = canvas[top - band.start : bottom - band.start, left:right]
            target *= cv2.merge([1 - layer[..., 3]] * 4)
            target += layer
        if ground is None:
            unpremultiply_alpha_(convert_to_tensor(canvas))
        else:
            canvas = cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB)
        canvas.clip(0, 1, out=result[0, band].numpy())

    run_in_bands(render_band, tile.height, tile.width, MIN_BAND_ROWS, progress)
    return result


def _get_extent(centers: np.ndarray, radii: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    low, high = (centers - radii).min(), (centers + radii).max()
    return max(start, math.floor(low)), min(stop, math.ceil(high))


def _reduce_images(images: list[np.ndarray], placed: Placements) -> list[np.ndarray]:
    """Return the image to warp for each placement."""
    import cv2

    levels = np.ceil(LEVELS_PER_OCTAVE * np.log2(placed.scales.clip(max=1)))
    keys = list(zip(placed.kinds.tolist(), levels.tolist(), strict=True))
    reduced = {}
    for kind, level in set(keys):
        image, scale = images[kind], 2 ** (level / LEVELS_PER_OCTAVE)
        size = [math.ceil(scale * length) for length in image.shape[1::-1]]
        reduced[kind, level] = (
            cv2.resize(image, size, interpolation=cv2.INTER_AREA) if level else image
        )
    return [reduced[key] for key in keys]
