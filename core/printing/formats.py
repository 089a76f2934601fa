"""The print formats, and the encoding of those that are not screens."""

from typing import NamedTuple

from torch import Tensor

from ..base.progress import Progress, scale_progress
from ..files.image_encoder import Encoding, encode_samples
from ..files.image_writer import QUANTIZATION_PROGRESS_FRACTION, drop_opaque_alpha, quantize_image


class Format(NamedTuple):
    pillow_format: str
    extension: str
    bit_depth: int = 8
    has_psd: bool = False


FORMATS = {
    "png": Format("PNG", ".png"),
    "png-16": Format("PNG", ".png", 16),
    "tiff": Format("TIFF", ".tif"),
    "tiff-16": Format("TIFF", ".tif", 16),
    "jpeg": Format("JPEG", ".jpg"),
    "screens-png": Format("PNG", ".png", 1),
    "screens-tiff": Format("TIFF", ".tif", 1),
    "screens-psd": Format("TIFF", ".tif", 1, has_psd=True),
}


def encode_print_file(
    image: Tensor, bit_depth: int, encoding: Encoding, progress: Progress
) -> bytes:
    """Encode one [1,H,W,C] image with 8 or 16 bits per channel."""
    quantization_progress = scale_progress(progress, 0, QUANTIZATION_PROGRESS_FRACTION)
    samples = quantize_image(
        "images", image, bit_depth, quantization_progress, encoding.format == "JPEG"
    )
    samples = samples.repeat(3, 2) if samples.shape[2] == 1 else drop_opaque_alpha(samples)
    encoding_progress = scale_progress(progress, QUANTIZATION_PROGRESS_FRACTION, 1)
    return encode_samples(samples, encoding, encoding_progress)
