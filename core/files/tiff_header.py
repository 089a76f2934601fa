"""The header of a TIFF file, and the layouts that each decoder supports."""

import io
from collections.abc import Mapping
from typing import Any

from PIL import TiffImagePlugin
from PIL.ExifTags import Base as Tag

from .image_header import RAW_MESSAGE, Header, get_tag_resolution

# Values of TIFF tags.
REDUCED_OR_MASK_BITS = 0b101
ASSOCIATED_ALPHA, UNASSOCIATED_ALPHA = 1, 2
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, CMYK, YCBCR = 0, 1, 2, 5, 6
PLANAR = 2
FLOATING_POINT = 3
RAW_PHOTOMETRICS = (32803, 34892)
JPEG_COMPRESSION = 7
PILLOW_ONLY_COMPRESSIONS = (6, 34925, 50000)  # Old-style JPEG, LZMA and Zstandard.


def parse_tiff_header(data: bytes) -> Header:
    """Parse the tags directly, since Pillow cannot open many of the layouts that libvips reads."""
    pages = _read_tiff_pages(data)
    # Thumbnails and pyramid levels are not pages of the document.
    indices = [
        index
        for index, tags in enumerate(pages)
        if not tags.get(Tag.NewSubfileType, 0) & REDUCED_OR_MASK_BITS
    ]
    page_index = min(indices, default=0)
    tags = pages[page_index]
    photometric = tags.get(Tag.PhotometricInterpretation)
    is_preview = not indices and Tag.SubIFDs in tags
    is_canon_raw = data[8:11] == b"CR\x02"
    if is_preview or is_canon_raw or Tag.DNGVersion in pages[0] or photometric in RAW_PHOTOMETRICS:
        raise ValueError(RAW_MESSAGE)
    extra_samples = tags.get(Tag.ExtraSamples, (UNASSOCIATED_ALPHA,))
    alpha_indices = (
        index
        for index, sample_type in enumerate(extra_samples)
        if sample_type in (ASSOCIATED_ALPHA, UNASSOCIATED_ALPHA)
    )
    return Header(
        format="TIFF",
        size=(tags[Tag.ImageWidth], tags[Tag.ImageLength]),
        resolution=get_tag_resolution(tags),
        orientation=tags.get(Tag.Orientation, 1),
        icc_profile=tags.get(Tag.InterColorProfile),
        frame_count=max(1, len(indices)),
        page_index=page_index,
        alpha_index=next(alpha_indices, None),
        is_white_zero=photometric == WHITE_IS_ZERO,
        requires_pillow=_check_tiff_layout(tags),
    )


def _check_tiff_layout(tags: Mapping[int, Any]) -> bool:
    """Return whether libvips fails on this layout. Raise ValueError if Pillow does too."""
    photometric, compression = tags.get(Tag.PhotometricInterpretation), tags.get(Tag.Compression)
    bit_depth = tags.get(Tag.BitsPerSample, (1,))[0]
    has_one_channel = tags.get(Tag.SamplesPerPixel, 1) == 1
    is_planar = tags.get(Tag.PlanarConfiguration) == PLANAR and not has_one_channel
    is_half_float = bit_depth == 16 and FLOATING_POINT in tags.get(Tag.SampleFormat, ())
    # libvips scrambles any planes whose samples it has to convert.
    if is_planar and (Tag.TileWidth in tags or photometric not in (RGB, CMYK) or is_half_float):
        if bit_depth > 8 or photometric not in (BLACK_IS_ZERO, RGB, CMYK):
            raise ValueError(
                "its planar layout is not supported. Save it with interleaved channels"
            )
        return True
    if compression in PILLOW_ONLY_COMPRESSIONS:
        if bit_depth > 8 and not (has_one_channel and photometric == BLACK_IS_ZERO):
            raise ValueError(
                f"its compression is not supported at {bit_depth} bits. Save it with ZIP or LZW"
            )
        return True
    return photometric == YCBCR and compression != JPEG_COMPRESSION


def _read_tiff_pages(data: bytes) -> list[Mapping[int, Any]]:
    file = io.BytesIO(data)
    file_header = data[: 16 if 43 in data[2:4] else 8]  # BigTIFF is version 43.
    pages: dict[int, Mapping[int, Any]] = {}
    offset = TiffImagePlugin.ImageFileDirectory_v2(file_header).next
    while 0 < offset < len(data) and offset not in pages:
        pages[offset] = tags = TiffImagePlugin.ImageFileDirectory_v2(file_header)
        file.seek(offset)
        tags.load(file)
        offset = tags.next
    if not pages:
        raise ValueError("it is truncated. Copy or save it again")
    return list(pages.values())
