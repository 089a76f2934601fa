"""Thumbnails for the browser, which cannot display TIFF and has no CMYK color management."""

import asyncio
import hashlib
from pathlib import Path
from typing import Any

from torch import Tensor

from ..core.base.errors import StyleLoomError, check_choice
from ..core.base.paths import SAMPLES_DIRECTORY
from ..core.files.image_reader import read_image_file
from ..core.files.image_writer import write_image
from ..core.image.preview import SAMPLES_PER_PIXEL, downsample_preview
from . import host
from .sample_image import list_sample_names

THUMBNAIL_SIDE = 768
# Decoding needs memory for the whole image, and a workflow requests all its previews at once.
_decode_lock = asyncio.Lock()


def write_thumbnail(image: Tensor, key: str) -> Path:
    """Write a thumbnail of [1,H,W,C] `image` to the host's temp directory."""
    path = _get_thumbnail_path(key)
    write_image(downsample_preview(image, THUMBNAIL_SIDE**2), path)
    return path


async def serve_preview(request: Any) -> Any:
    """Respond to web/previews.js with the image that a `sample` or `image` parameter names."""
    from aiohttp import web  # A dependency of the host only.

    try:
        if "sample" in request.query:
            check_choice("sample", request.query["sample"], list_sample_names())
            return web.FileResponse(SAMPLES_DIRECTORY / request.query["sample"])
        source = host.get_input_path(request.query.get("image", ""))
        key = hashlib.sha256(bytes(source) + host.get_file_fingerprint(source).encode()).hexdigest()
        async with _decode_lock:
            if not (path := _get_thumbnail_path(key)).exists():
                await asyncio.to_thread(_write_file_thumbnail, source, key)
    except StyleLoomError as error:
        return web.Response(status=400, text=str(error))
    return web.FileResponse(path)


def _write_file_thumbnail(source: Path, key: str) -> None:
    file = read_image_file(source, max_side=THUMBNAIL_SIDE * SAMPLES_PER_PIXEL)
    write_thumbnail(file.image, key)


def _get_thumbnail_path(key: str) -> Path:
    return host.get_directory("temp") / f"styleloom_{key}.png"
