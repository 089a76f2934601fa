"""Find the usable images of a dataset directory."""

import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..core.base.errors import InputError
from ..core.files.image_formats import UNSUPPORTED_EXTENSIONS, get_readable_extensions
from ..core.files.image_reader import read_image
from .outputs import is_generated_sheet

logger = logging.getLogger(__name__)

MIN_SIDE = 32
MAX_REPORTED_FILES = 10


def find_images(root: Path) -> list[Path]:
    """Return the usable images in `root` and its subdirectories, and log why others are skipped."""
    candidates = sorted(_list_candidates(root))
    with ThreadPoolExecutor() as executor:
        reasons = dict(zip(candidates, executor.map(_get_skip_reason, candidates), strict=True))
    paths = [path for path, reason in reasons.items() if reason is None]
    for reason in list(filter(None, reasons.values()))[:MAX_REPORTED_FILES]:
        logger.warning("Skipped: %s", reason)
    if not paths:
        raise InputError(
            f"{root} has no readable image of at least {MIN_SIDE} px a side. "
            "Name a directory of JPEG or PNG files."
        )
    logger.info("%s: %d images, %d skipped", root, len(paths), len(candidates) - len(paths))
    return paths


def _list_candidates(root: Path) -> list[Path]:
    def report_error(error: OSError) -> None:
        message = f"Cannot read the directory {error.filename}: {error.strerror}."
        if Path(error.filename) == root:
            raise InputError(f"{message} Name a readable directory of images.") from error
        logger.warning("Skipped: %s", message)

    extensions = get_readable_extensions() | UNSUPPORTED_EXTENSIONS
    paths = (
        parent / name for parent, _, names in root.walk(on_error=report_error) for name in names
    )
    return [x for x in paths if x.suffix.lower() in extensions and not is_generated_sheet(x)]


def _get_skip_reason(path: Path) -> str | None:
    try:
        if not path.is_file():  # Reading a named pipe would block.
            return f"{path} is not a regular file."
        height, width = read_image(path).shape[1:3]
    except (InputError, OSError) as error:
        return str(error)
    return f"{path} is only {width}x{height} px." if min(height, width) < MIN_SIDE else None
