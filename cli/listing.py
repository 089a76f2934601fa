"""Expansion and classification of path arguments."""

import os
import re
from pathlib import Path

from ..core.base.errors import InputError
from ..core.files.image_formats import UNSUPPORTED_EXTENSIONS, get_readable_extensions


def list_image_paths(sources: list[Path]) -> list[Path]:
    """List unique image paths in argument order, expanding directories in natural sort order."""
    groups = (_list_directory(source) if source.is_dir() else [source] for source in sources)
    return list(dict.fromkeys(path for paths in groups for path in paths))


def has_multiple_inputs(sources: list[Path]) -> bool:
    return len(sources) > 1 or sources[0].is_dir()


def is_directory_name(output: str) -> bool:
    """Classify the raw argument, since Path would drop a trailing slash."""
    return output.endswith(("/", os.sep)) or Path(output).is_dir() or not Path(output).suffix


def is_image_name(output: str) -> bool:
    has_image_extension = Path(output).suffix.lower() in get_readable_extensions()
    return has_image_extension and not is_directory_name(output)


def _list_directory(directory: Path) -> list[Path]:
    extensions = get_readable_extensions() | UNSUPPORTED_EXTENSIONS
    try:
        entries = [path for path in directory.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(
            f"Cannot list the directory {directory}: {error.strerror}. Check its permissions."
        ) from error
    paths = [path for path in entries if path.suffix.lower() in extensions and not path.is_dir()]
    if not paths:
        raise InputError(f"{directory} contains no images. Pass a directory of JPEG or PNG files.")
    return sorted(paths, key=_get_natural_sort_key)


def _get_natural_sort_key(path: Path) -> str:
    """Zero-pad numbers, so that frame 2 sorts before frame 10."""
    return re.sub(r"[0-9]+", lambda match: match[0].zfill(12), path.name)
