"""Reading image files as [1,H,W,C] tensors in 0..1."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms, TiffImagePlugin
from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.units import Resolution
from ..image.arrays import allocate_image
from ..image.vips import import_pyvips
from .image_decoder import decode_image
from .image_formats import RAW_EXTENSIONS
from .image_header import RAW_MESSAGE, Header
from .pillow_header import parse_pillow_header
from .tiff_header import parse_tiff_header

# Pillow reports a damaged file with any of these.
DECODING_ERRORS = (
    *(OSError, EOFError, SyntaxError, LookupError, TypeError, RuntimeError, struct.error),
    *(ImageCms.PyCMSError, Image.DecompressionBombError),
)
# For each EXIF orientation: whether to transpose, then the axes to flip.
ORIENTATIONS = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}


class ImageFile(NamedTuple):
    image: Tensor
    resolution: Resolution | None  # None if the file states none.
    bit_depth: int  # 8, or 16 for anything deeper.

    @property
    def dpi(self) -> float | None:
        """The resolution of square pixels."""
        return max(self.resolution) if self.resolution else None


def read_image(path: str | Path) -> Tensor:
    """Return the image as a viewer shows it: upright, in sRGB, with alpha if it has any."""
    return read_image_file(path).image


def read_image_file(
    path: str | Path, *, square_pixels: bool = True, max_side: int | None = None
) -> ImageFile:
    """Read an image with its resolution and bit depth.

    `square_pixels` repeats rows or columns if the horizontal and vertical DPI differ.
    `max_side` subsamples a larger image for a preview; `resolution` is still the whole image's.
    """
    pyvips = import_pyvips()
    try:
        samples, resolution, bit_depth = _read_samples(Path(path))
    except (ValueError, pyvips.Error, *DECODING_ERRORS) as error:
        raise InputError(f"Cannot read the image {path}: {_describe_error(error)}.") from error
    if square_pixels and resolution:
        samples, resolution = (
            _resample_to_square_pixels(path, samples, resolution),
            (max(resolution),) * 2,
        )
    if max_side:
        step = -(-max(samples.shape[:2]) // max_side)
        samples = samples[::step, ::step]
    if samples.shape[2] == 2:
        samples = samples[..., [0, 0, 0, 1]]
    image = allocate_image(1, *samples.shape[:2], max(3, samples.shape[2]))
    np.divide(samples, np.float32(np.iinfo(samples.dtype).max), out=image.numpy()[0])
    return ImageFile(image, resolution, bit_depth)


def _read_samples(path: Path) -> tuple[np.ndarray, Resolution | None, int]:
    """Return upright [H,W,C] integer samples, their resolution and the file's bit depth."""
    if path.suffix.lower() in RAW_EXTENSIONS:
        raise ValueError(RAW_MESSAGE)
    data = path.read_bytes()
    is_tiff = data[:4] in TiffImagePlugin.PREFIXES
    header = parse_tiff_header(data) if is_tiff else parse_pillow_header(data)
    if header.frame_count > 1:
        raise ValueError(
            f"it has {header.frame_count} frames or pages. Export each as a separate file"
        )
    check_pixel_count("it", 1, *header.size[::-1])
    samples, bit_depth = decode_image(data, header)
    return *_apply_orientation(samples, header), bit_depth


def _apply_orientation(samples: np.ndarray, header: Header) -> tuple[np.ndarray, Resolution | None]:
    is_transposed, flipped_axes = ORIENTATIONS.get(header.orientation, (False, ()))
    resolution = header.resolution
    if is_transposed and resolution:
        resolution = resolution[::-1]
    if header.format == "AVIF" or header.requires_pillow:  # Their decoders have applied it.
        return samples, resolution
    return np.flip(samples.swapaxes(0, 1) if is_transposed else samples, flipped_axes), resolution


def _resample_to_square_pixels(
    path: str | Path, samples: np.ndarray, resolution: Resolution
) -> np.ndarray:
    """Resample to the higher DPI by nearest neighbor, which neither mixes inks nor adds a seam."""
    axis = int(resolution[0] < resolution[1])
    length = samples.shape[axis]
    new_length = round(length * max(resolution) / min(resolution))
    if new_length == length:
        return samples
    check_pixel_count(f"{path}, with square pixels,", 1, new_length, samples.shape[1 - axis])
    return samples.take((2 * np.arange(new_length) + 1) * length // (2 * new_length), axis)


def _describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Check the path and its permissions"
    if isinstance(error, ValueError):
        return str(error).rstrip(".")
    detail = str(getattr(error, "detail", "") or error).strip().partition("\n")[0]
    return f"it is damaged, truncated or unsupported ({detail}). Save it again as PNG"
