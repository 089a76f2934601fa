"""Decoding of file contents to integer sRGB samples."""

import re

import numpy as np
from PIL import ImageFile

from ..image.vips import VipsImage, fetch_samples, import_pyvips
from .color_conversion import (
    COLOR_CHANNEL_COUNTS,
    convert_lab_to_srgb,
    convert_to_srgb,
    get_color_space,
)
from .image_header import Header
from .pillow_header import open_with_pillow

# The libvips loader for each of Pillow's format names. That for WebP hangs in a forked process.
VIPS_LOADERS = {
    "AVIF": "heifload_source",
    "GIF": "gifload_source",
    "JPEG": "jpegload_source",
    "MPO": "jpegload_source",
    "PNG": "pngload_source",
    "TIFF": "tiffload_source",
}
# The value of white in each sample format. Pillow stores 16-bit samples as "int".
WHITE_LEVELS = {"char": 127, "short": 32767, "int": 65535, "uint": 2**32 - 1, "float": 1}
MAX_OVERSHOOT = 2  # Filters leave samples slightly above white; more is HDR, or another scale.
# The libjpeg warnings after which pixels are missing. Others, such as extraneous bytes, are benign.
JPEG_DATA_LOSS_PATTERN = re.compile(r"premature end|instead of RST|bad \w+ code", re.IGNORECASE)
JPEG2000_CODESTREAM_START = b"\xff\x4f\xff\x51"
JPEG2000_PRECISION_OFFSET = 42


def decode_image(data: bytes, header: Header) -> tuple[np.ndarray, int]:
    """Return [H,W,C] gray or sRGB, with alpha if the file has it, and the file's bit depth."""
    if header.format not in VIPS_LOADERS or header.requires_pillow:
        return _convert_to_samples(_load_with_pillow(data, header), header)
    if header.format in ("JPEG", "MPO"):
        # Truncated data before an end marker only warns. libjpeg reports only its first warning.
        try:
            return _convert_to_samples(_load_with_vips(data, header, "warning"), header)
        except import_pyvips().Error as error:
            if JPEG_DATA_LOSS_PATTERN.search(error.detail):
                raise
    fail_on = "warning" if header.format == "TIFF" else "error"  # A missing TIFF tile only warns.
    return _convert_to_samples(_load_with_vips(data, header, fail_on), header)


def _convert_to_samples(image: VipsImage, header: Header) -> tuple[np.ndarray, int]:
    color_space = get_color_space(image)
    color_count = COLOR_CHANNEL_COUNTS[color_space]
    if color_space == "LAB":
        bit_depth = image.get("bits-per-sample")
        if image.coding == "labq":
            image = image.LabQ2LabS()
        color = convert_lab_to_srgb(image[:color_count])
        image = (image.cast("int") & 0xFFFF).cast("ushort")  # libvips labels its alpha as signed.
    else:
        bit_depth = 8 if image.format == "uchar" else 16
        image = _convert_to_unsigned(image, header)
        color = convert_to_srgb(image[:color_count], color_space, header)
    if header.alpha_index is not None and color_count + header.alpha_index < image.bands:
        color = color.bandjoin(image[color_count + header.alpha_index])
    return fetch_samples(color), bit_depth


def _load_with_vips(data: bytes, header: Header, fail_on: str) -> VipsImage:
    pyvips = import_pyvips()
    options: dict[str, object] = {"access": "sequential", "fail_on": fail_on}
    if header.format in ("PNG", "TIFF"):
        options["unlimited"] = True  # Allow long text chunks and large strips.
    if header.format == "TIFF":
        options["page"] = header.page_index
    # From memory, because libvips caches by file name and parses brackets in it as options.
    source = pyvips.Source.new_from_memory(data)
    return getattr(pyvips.Image, VIPS_LOADERS[header.format])(source, **options)


def _load_with_pillow(data: bytes, header: Header) -> VipsImage:
    image = open_with_pillow(data)
    if header.format == "TIFF":
        image.seek(header.page_index)
    white_level = _get_white_level(image, data)
    if image.mode[0] in "IF":
        samples = np.asarray(image)
        samples = samples.astype(samples.dtype.newbyteorder("="))
    elif white_level > 255:
        samples = _decode_16_bit_color(data, white_level)
    elif image.mode == "CMYK":
        samples = np.asarray(image)
    else:
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        samples = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
    is_gray = samples.ndim == 2 or samples.shape[2] == 2
    interpretation = "cmyk" if image.mode == "CMYK" else "b-w" if is_gray else "srgb"
    return import_pyvips().Image.new_from_array(samples, interpretation=interpretation)


def _get_white_level(image: ImageFile.ImageFile, data: bytes) -> int:
    """Return the stored value of white, for the formats whose color Pillow reduces to 8 bits."""
    match image.format:
        case "JPEG2000":
            offset = data.index(JPEG2000_CODESTREAM_START) + JPEG2000_PRECISION_OFFSET
            return 2 ** (data[offset] % 128 + 1) - 1
        case "PPM" if image.tile[0].codec_name != "raw" and isinstance(image.tile[0].args, tuple):
            return image.tile[0].args[-1]
        case "SGI" if data[3] == 2:  # Bytes per sample.
            return 65535
    return 255


def _decode_16_bit_color(data: bytes, white_level: int) -> np.ndarray:
    import cv2  # Slow to import, and the host loads this module at startup.

    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16 or samples.ndim != 3:
        raise ValueError("its 16-bit samples cannot be decoded. Save it again as PNG")
    rgb = samples[..., [2, 1, 0, 3][: samples.shape[2]]]
    return (rgb * np.float32(65535 / white_level)).round().clip(0, 65535).astype(np.uint16)


def _convert_to_unsigned(image: VipsImage, header: Header) -> VipsImage:
    """Scale signed, 32-bit and floating-point samples to 16 bits."""
    if image.format not in WHITE_LEVELS:
        return image
    scaled = fetch_samples(image / WHITE_LEVELS[image.format])
    if not np.isfinite(scaled).all():
        raise ValueError("it holds NaN or infinite samples. Export it at 8 or 16 bits")
    if (maximum := scaled.max()) > MAX_OVERSHOOT:
        raise ValueError(
            f"its samples reach {maximum:.3g} times white, and would be clipped. "
            "Export it at 8 or 16 bits"
        )
    if header.is_white_zero and image.format == "float":  # libvips inverts only integers.
        scaled = 1 - scaled
    samples = (scaled.clip(0, 1) * 65535).round().astype(np.uint16)
    return import_pyvips().Image.new_from_array(samples)
