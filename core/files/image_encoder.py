"""Encoding of integer samples as the contents of an image file, with progress and cancellation."""

import io
import json
import multiprocessing
import struct
from collections.abc import Buffer, Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ExifTags import Base as Tag

from ..base.errors import InputError
from ..base.progress import Progress
from ..base.units import DPI, UNITS_PER_INCH, Resolution
from ..image.vips import VipsImage, attach_profile, import_pyvips
from .image_formats import LOSSLESS_FORMATS, MAX_SIDES
from .image_header import INCH
from .parallel_encoding import encode_in_parallel

LOSSY_QUALITY = 95
PNG_COMPRESSION = 3  # Level 4 takes a third longer, and saves 2%.
PNG_HEADER_LENGTH = 33  # The signature and IHDR.
PNG_RESOLUTION_START = b"\0\0\0\x09pHYs"  # The chunk's length and type.
PNG_RESOLUTION_REMAINDER = 13  # Its data and CRC, in bytes.
MAX_JPEG_TEXT_LENGTH = 65000  # One EXIF segment, less its structure.
BIGTIFF_BYTES = 3 * 2**30  # Classic TIFF ends at 4 GiB, and compression can expand noise.


@dataclass(frozen=True)
class Encoding:
    format: str  # Pillow's name.
    resolution: Resolution | None = None
    # Embed an sRGB profile, compress TIFF, and keep JPEG's chroma at full resolution.
    is_for_print: bool = False
    metadata: dict[str, object] = field(default_factory=dict)

    @property
    def description(self) -> str:
        """`metadata` as JSON, or an empty string if there is none or it does not fit."""
        text = json.dumps(self.metadata) if self.metadata else ""
        return "" if self.format == "JPEG" and len(text) > MAX_JPEG_TEXT_LENGTH else text


def encode_samples(samples: np.ndarray, encoding: Encoding, progress: Progress) -> bytes:
    """Encode [H,W,1, 3 or 4] samples of 8 bits, or of 16 bits as PNG or TIFF."""
    height, width, channel_count = samples.shape
    if max(height, width) > (max_side := MAX_SIDES.get(encoding.format, 2**31)):
        raise InputError(
            f"The image is {width} x {height} px, and {encoding.format} holds at most "
            f"{max_side} px a side. Use PNG or TIFF."
        )
    needs_vips = encoding.resolution or samples.itemsize == 2
    # libvips writes PNG twice as fast as Pillow, but its thread pool deadlocks in a forked process.
    prefers_vips = encoding.format == "PNG" and not multiprocessing.parent_process()
    if prefers_vips or (needs_vips and encoding.format in LOSSLESS_FORMATS):
        return _run_encoder(partial(_encode_with_vips, samples, encoding), encoding, progress)
    image = Image.fromarray(samples[..., 0] if channel_count == 1 else samples)
    return encode_pillow_image(image, encoding, progress)


def encode_pillow_image(image: Image.Image, encoding: Encoding, progress: Progress) -> bytes:
    """Encode an image in any of Pillow's modes, such as indexed or 1-bit."""
    return _run_encoder(partial(_encode_with_pillow, image, encoding), encoding, progress)


def _run_encoder(
    encode: Callable[[Progress], bytes], encoding: Encoding, progress: Progress
) -> bytes:
    """Encode in a worker thread, since a C callback would swallow what `progress` raises."""

    def encode_or_raise(worker_progress: Progress) -> bytes:
        try:
            return encode(worker_progress)
        except (OSError, ValueError, RuntimeError, struct.error) as error:
            raise InputError(
                f"The image cannot be encoded as {encoding.format}: {error}. Use PNG or TIFF."
            ) from error

    (data,) = encode_in_parallel([encode_or_raise], progress)
    return _insert_png_text(data, encoding.metadata) if encoding.format == "PNG" else data


def _encode_with_vips(samples: np.ndarray, encoding: Encoding, progress: Progress) -> bytes:
    def report_progress(target: VipsImage, state: Any) -> None:
        try:
            progress(state.npels / state.tpels)
        except CancelledError:
            target.set_kill(True)

    pyvips, is_16_bit = import_pyvips(), samples.itemsize == 2
    interpretations = ("b-w", "grey16") if samples.shape[2] == 1 else ("srgb", "rgb16")
    xres, yres = (dpi / UNITS_PER_INCH["mm"] for dpi in encoding.resolution or (DPI.default,) * 2)
    source = pyvips.Image.new_from_memory(
        np.ascontiguousarray(samples).data,
        *(samples.shape[1], samples.shape[0], samples.shape[2]),
        "ushort" if is_16_bit else "uchar",
    )
    image = source.copy(interpretation=interpretations[is_16_bit], xres=xres, yres=yres)
    if encoding.is_for_print:
        image = attach_profile(image, create_srgb_profile())
    if encoding.description:
        image.set_type(pyvips.GValue.gstr_type, "image-description", encoding.description)
    image.set_progress(True)
    image.signal_connect("eval", report_progress)
    keep = pyvips.ForeignKeep.ICC | pyvips.ForeignKeep.OTHER
    try:
        if encoding.format == "PNG":
            # The low bytes of 16-bit samples are noise, which a higher level cannot compress.
            compression = 1 if is_16_bit else PNG_COMPRESSION
            data = image.pngsave_buffer(compression=compression, filter="up", keep=keep)
            return data if encoding.resolution else _remove_png_resolution(data)
        return image.tiffsave_buffer(
            compression=("deflate" if is_16_bit else "lzw") if encoding.is_for_print else "none",
            level=1,
            resunit="inch",
            bigtiff=samples.nbytes > BIGTIFF_BYTES,
            keep=keep,
        )
    except pyvips.Error as error:
        raise OSError(error.detail.strip()) from error


class _PollingBuffer(io.BytesIO):
    """Pillow reports no progress, but it writes as it encodes."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def write(self, data: Buffer) -> int:
        self._progress(0)
        return super().write(data)


def _encode_with_pillow(image: Image.Image, encoding: Encoding, progress: Progress) -> bytes:
    options: dict[str, Any] = {"dpi": encoding.resolution} if encoding.resolution else {}
    if encoding.is_for_print and image.mode != "1":
        options["icc_profile"] = create_srgb_profile()
    match encoding.format:
        case "PNG":
            options["compress_level"] = PNG_COMPRESSION
        case "TIFF" if encoding.is_for_print:
            options["compression"] = "group4" if image.mode == "1" else "tiff_lzw"
            options |= {"description": encoding.description} if encoding.description else {}
        case "AVIF" | "JPEG" | "MPO" | "WEBP":
            options |= {"quality": LOSSY_QUALITY, "exif": _create_exif(encoding)}
            options |= {"subsampling": 0} if encoding.is_for_print else {}
    file = _PollingBuffer(progress)
    image.save(file, encoding.format, **options)
    return file.getvalue()


def _create_exif(encoding: Encoding) -> bytes:
    """EXIF is the only resolution field of WebP and AVIF, and JPEG's only fractional one."""
    exif = Image.Exif()
    if encoding.description:
        exif[Tag.ImageDescription] = encoding.description
    if encoding.resolution:
        exif[Tag.XResolution], exif[Tag.YResolution] = encoding.resolution
        exif[Tag.ResolutionUnit] = INCH
    return exif.tobytes() if exif else b""


def _remove_png_resolution(data: bytes) -> bytes:
    """libvips always writes a pHYs chunk."""
    before, _, after = data.partition(PNG_RESOLUTION_START)
    return before + memoryview(after)[PNG_RESOLUTION_REMAINDER:]


def _insert_png_text(data: bytes, metadata: dict[str, object]) -> bytes:
    """libvips can write text only as zTXt, from which ComfyUI cannot open a workflow."""
    if not metadata:
        return data
    chunks = io.BytesIO()
    for key, value in metadata.items():
        PngImagePlugin.putchunk(chunks, b"tEXt", f"{key}\0{json.dumps(value)}".encode("latin-1"))
    view = memoryview(data)
    return b"".join([view[:PNG_HEADER_LENGTH], chunks.getvalue(), view[PNG_HEADER_LENGTH:]])


@cache
def create_srgb_profile() -> bytes:
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
