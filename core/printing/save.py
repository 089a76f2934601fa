"""Save for Print: write images or their screens, with their physical size."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.units import DPI, Resolution, convert_to_resolution, describe_size
from ..files.image_encoder import Encoding
from ..files.numbered_files import DEFAULT_PREFIX, PREFIX_HELP, split_prefix, write_numbered_files
from ..files.parallel_encoding import encode_in_parallel
from ..image.inputs import check_images
from .formats import FORMATS, encode_print_file
from .screens import ScreenOptions, ScreenSet

PRINT_HELP = {
    "filename_prefix": PREFIX_HELP,
    "format": "png-16 and tiff-16 have 16 bits per channel. The screens formats write an indexed "
    "image, and a black and white file for each ink. screens-psd adds a layered PSD to the TIFFs.",
}
UNUSED_OPTIONS_NOTICE = "The ink and screen settings apply only to the screens formats"
METADATA_OMITTED_NOTICE = "The workflow is too long for a JPEG, and was omitted"
PNG_KEYWORD = re.compile(r"[!-~\xa1-\xff]+( [!-~\xa1-\xff]+)*")
MAX_PNG_KEYWORD_LENGTH = 79


class Saved(NamedTuple):
    files: list[Path]
    report: str  # The physical size, and any notices.


def save_for_print(
    images: Tensor,
    folder: str | Path,
    *,
    filename_prefix: str = DEFAULT_PREFIX,
    dpi: float | Resolution = DPI.default,
    format: str = "png",
    metadata: dict[str, object] | None = None,
    inks: str = "",
    ground: str = "",
    print_order: str = "",
    trap_mm: float = 0.0,
    min_line_mm: float = 0.0,
    marks: bool = False,
    repeat: str = "straight",
    progress: Progress = ignore_progress,
) -> Saved:
    """Write [B,H,W,C] images inside `folder`. Each value of `metadata` is embedded as JSON.

    The parameters from `inks` to `repeat` apply to the screens formats.
    """
    check_images("images", images)
    check_choice("format", format, FORMATS)
    pillow_format, extension, bit_depth, has_psd = FORMATS[format]
    resolution = convert_to_resolution(dpi)
    encoding = Encoding(pillow_format, resolution, is_for_print=True, metadata=metadata or {})
    _check_metadata(encoding)
    options = ScreenOptions(inks, ground, print_order, trap_mm, min_line_mm, marks, repeat)
    _, title = split_prefix(Path(folder), filename_prefix)
    report = [describe_size(images.shape[1], images.shape[2], dpi)]
    if bit_depth > 1 and options != ScreenOptions(repeat=repeat):
        report.append(UNUSED_OPTIONS_NOTICE)
    if metadata and not encoding.description:
        report.append(METADATA_OMITTED_NOTICE)

    def encode_images() -> Iterator[tuple[int, str, bytes]]:
        encoders = [partial(encode_print_file, x, bit_depth, encoding) for x in images.split(1)]
        for index, data in enumerate(encode_in_parallel(encoders, progress)):
            yield index, extension, data

    def encode_screens() -> Iterator[tuple[int, str, bytes]]:
        for index, image in enumerate(images.split(1)):
            step = scale_progress(progress, index / len(images), (index + 1) / len(images))
            screens = ScreenSet(image, options, resolution, scale_progress(step, 0, 0.3))
            report.extend(screens.notices)
            for suffix, data in screens.encode_files(
                encoding, extension, has_psd, title, scale_progress(step, 0.3, 1)
            ):
                yield index, suffix, data
        progress(1)

    contents = encode_images() if bit_depth > 1 else encode_screens()
    files = write_numbered_files(Path(folder), filename_prefix, contents)
    return Saved(files, ". ".join(dict.fromkeys(report)))


def _check_metadata(encoding: Encoding) -> None:
    if not isinstance(encoding.metadata, dict):
        raise InputError(f"metadata is {encoding.metadata!r}; pass a dictionary.")
    for key in encoding.metadata:
        is_keyword = isinstance(key, str) and PNG_KEYWORD.fullmatch(key)
        if not is_keyword or len(key) > MAX_PNG_KEYWORD_LENGTH:
            raise InputError(
                f"metadata has the key {key!r}; use 1 to {MAX_PNG_KEYWORD_LENGTH} printable "
                "Latin-1 characters, with single spaces between words."
            )
    try:
        json.dumps(encoding.metadata)
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata cannot be embedded: {error}. Use JSON values.") from error
