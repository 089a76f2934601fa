"""The header of any format but TIFF, parsed by Pillow without decoding pixels."""

import io
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PIL import Image, ImageFile, PngImagePlugin
from PIL.ExifTags import Base as Tag

from ..base.units import Resolution
from .image_header import Header, get_tag_resolution, validate_resolution

HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
PNG_SIGNATURE_LENGTH = 8
PNG_METADATA_CHUNKS = (b"cHRM", b"cICP", b"eXIf", b"gAMA", b"sRGB")
PSD_RESOLUTION_RESOURCE = 1005
MPO_ENTRIES_TAG = 0xB002


def open_with_pillow(data: bytes) -> ImageFile.ImageFile:
    """Like `Image.open`, without its limit of 179 MP, a global that belongs to the host."""
    Image.init()
    for name in Image.ID:
        factory, accept = Image.OPEN[name]
        with suppress(SyntaxError, IndexError, TypeError, struct.error):  # Another format.
            if accept is None or accept(data[:16]):
                return factory(io.BytesIO(data), "")
    if data[4:8] == b"ftyp" and data[8:12] in HEIC_BRANDS:
        raise ValueError("HEIC is not supported. Export it as JPEG, PNG or TIFF")
    if data.startswith(b"8BPS"):
        raise ValueError("only 8-bit Photoshop files are supported. Save a copy as TIFF")
    raise ValueError("it is damaged, or its format is not supported. Save it again as PNG or TIFF")


def parse_pillow_header(data: bytes) -> Header:
    image = open_with_pillow(data)
    chunks = _read_png_chunks(data) if image.format == "PNG" else {}
    if b"eXIf" in chunks:
        image.info["exif"] = chunks[b"eXIf"]
    exif: Mapping[int, Any] = {}
    with suppress(SyntaxError, ValueError, struct.error):  # Viewers ignore damaged EXIF.
        exif = dict(Image.Image.getexif(image))  # PNG's override decodes the pixels.
    return Header(
        format=str(image.format),
        size=image.size,
        resolution=_get_resolution(image, exif),
        orientation=exif.get(Tag.Orientation, 1),
        icc_profile=image.info.get("icc_profile"),
        frame_count=_count_frames(image),
        png_chunks=chunks,
    )


def _read_png_chunks(data: bytes) -> dict[bytes, bytes]:
    """Return the metadata chunks, including those that follow the pixels."""
    file = io.BytesIO(data)
    file.seek(PNG_SIGNATURE_LENGTH)
    stream, chunks = PngImagePlugin.ChunkStream(file), {}
    with suppress(SyntaxError, struct.error):  # The end of the file.
        while True:
            name, offset, length = stream.read()
            if name in PNG_METADATA_CHUNKS:
                chunks[name] = data[offset : offset + length]
            file.seek(offset + length + 4)  # Skip the checksum.
    return chunks


def _count_frames(image: Any) -> int:
    if image.format == "PSD":  # Pillow counts layers, and decodes their composite.
        return 1
    if image.format != "MPO":
        return getattr(image, "n_frames", 1)
    # Cameras append previews, gain maps and depth maps to a single photograph.
    primary, frame_count = (image.size, image.mode), 1
    for index, entry in enumerate(image.mpinfo[MPO_ENTRIES_TAG][1:], 1):
        image_type = entry["Attribute"]["MPType"]
        if image_type.startswith("Multi-Frame"):
            frame_count += 1
        elif image_type == "Undefined":
            with suppress(SyntaxError, ValueError, OSError):  # Editors strip appended images.
                image.seek(index)
                is_gain_map = b"gainmap" in image.info.get("xmp", b"").lower().replace(b"-", b"")
                frame_count += (image.size, image.mode) == primary and not is_gain_map
    return frame_count


def _get_resolution(image: Any, exif: Mapping[int, Any]) -> Resolution | None:
    native = image.info.get("dpi")
    if image.format in ("JPEG", "MPO") and image.info.get("jfif_unit") not in (1, 2):
        native = None  # Pillow substitutes 72, or the horizontal EXIF value for both axes.
    if image.format == "PSD":
        for resource_id, _, content in image.resources:
            if resource_id == PSD_RESOLUTION_RESOURCE:
                native = [fixed / 2**16 for fixed in struct.unpack_from(">I4xI", content)]
    from_exif = get_tag_resolution(exif)
    from_header = validate_resolution(*native) if isinstance(native, tuple | list) else None
    # EXIF is often left over from the camera, but it holds the fraction that JFIF rounds.
    if from_header and not (from_exif and abs(from_exif[0] - from_header[0]) < 1):
        return from_header
    return from_exif
