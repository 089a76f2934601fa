"""Writing [1,H,W,C] tensors in 0..1 as image files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from torch import Tensor

from ..base.errors import InputError
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.units import Resolution, convert_to_resolution
from ..image.alpha import composite_on_white
from ..image.inputs import check_images, convert_to_channels_last
from .atomic_write import write_atomically
from .image_encoder import Encoding, encode_samples
from .image_formats import LOSSLESS_FORMATS, OPAQUE_FORMATS, get_output_format

PIXELS_PER_PASS = 2**18
QUANTIZATION_PROGRESS_FRACTION = 0.2  # Of the time that saving takes.


def write_image(
    image: Tensor, path: str | Path, dpi: float | None = None, *, bit_depth: int = 8
) -> None:
    """Save one [1,H,W,C] image or [1,H,W] mask, in the format that the extension names."""
    path = Path(path)
    if bit_depth != 8 and (bit_depth != 16 or get_output_format(path) not in LOSSLESS_FORMATS):
        raise InputError(f"bit_depth is {bit_depth!r} for {path}; use 8, or 16 for PNG and TIFF.")
    data = encode_image(image, path, None if dpi is None else convert_to_resolution(dpi), bit_depth)
    with translate_write_errors(path):
        write_atomically(path, data)


def encode_image(
    image: Tensor,
    path: Path,
    resolution: Resolution | None = None,
    bit_depth: int = 8,
    progress: Progress = ignore_progress,
) -> bytes:
    """Return what `write_image` would write to `path`."""
    if isinstance(image, Tensor) and image.ndim in (2, 3):
        image = image.reshape(-1, *image.shape[-2:], 1)
    check_images("image", image)
    if len(image) != 1:
        raise InputError(f"image has shape {list(image.shape)}; pass one image, as [1,H,W,C].")
    encoding = Encoding(get_output_format(path), resolution)
    samples = quantize_image(
        "image", image, bit_depth, scale_progress(progress, 0, QUANTIZATION_PROGRESS_FRACTION)
    )
    if encoding.format in OPAQUE_FORMATS:
        samples = drop_opaque_alpha(samples)
        if samples.shape[2] == 4:
            raise InputError(
                f"Cannot write {path}: the image has transparency, which {encoding.format} "
                "cannot store. Use .png, .tiff or .webp."
            )
    return encode_samples(
        samples, encoding, scale_progress(progress, QUANTIZATION_PROGRESS_FRACTION, 1)
    )


def quantize_image(
    name: str, image: Tensor, bit_depth: int, progress: Progress, flatten: bool = False
) -> np.ndarray:
    """Round [1,H,W,C] to [H,W,C] integers. `flatten` composites RGBA onto white."""
    _, height, width, channel_count = image.shape
    channel_count = min(3, channel_count) if flatten else channel_count
    samples = np.empty((height, width, channel_count), f"uint{bit_depth}")
    white_level, row_count = 2**bit_depth - 1, max(1, PIXELS_PER_PASS // width)
    for top in range(0, height, row_count):
        progress(top / height)
        rows = convert_to_channels_last(name, image[:, top : top + row_count])
        rows = (composite_on_white(rows) if flatten else rows).mul_(white_level).round_()
        band = samples[top : top + row_count]
        band[:] = rows[0].permute(1, 2, 0).numpy()
        if channel_count == 4:
            # Erased content must not be recoverable. White is unprinted if alpha is ignored.
            pixels = band.view(f"uint{4 * bit_depth}")[..., 0]
            transparent_white = np.array([white_level] * 3 + [0], band.dtype).view(pixels.dtype)
            np.copyto(pixels, transparent_white, where=band[..., 3] == 0)
    return samples


def drop_opaque_alpha(samples: np.ndarray) -> np.ndarray:
    is_opaque = samples.shape[2] == 4 and samples[..., 3].min() == np.iinfo(samples.dtype).max
    return samples[..., :3] if is_opaque else samples


@contextmanager
def translate_write_errors(destination: object) -> Iterator[None]:
    """Raise InputError, naming `destination`, in place of OSError."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot save {destination}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error
