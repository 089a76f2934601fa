"""Write numbered files atomically as a group, without overwriting any file."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path, PureWindowsPath

from ..base.errors import InputError
from .atomic_write import FileTransaction
from .file_names import sanitize_name
from .image_writer import translate_write_errors

DEFAULT_PREFIX = "StyleLoom"
PREFIX_HELP = "The start of each file's name. It may be a relative path: spring/rose."
# Matches what follows the prefix in our file names and in those of ComfyUI's Save Image.
COUNTER_PATTERN = r"_([0-9]{5})(_|(_[0-9]{2}(_.+)?)?_[0-9A-F]{6}|_[a-z]+)?\.\w+"


def write_numbered_files(
    root: Path, filename_prefix: str, files: Iterable[tuple[int, str, bytes]]
) -> list[Path]:
    """Write all of `files` or none. Each has a counter offset, a name suffix and its contents."""
    directory, prefix = split_prefix(root, filename_prefix)
    destination = f"filename_prefix {filename_prefix!r} in {root}"
    with FileTransaction() as transaction:
        staged_files, name_suffixes = [], []
        for offset, suffix, data in files:
            with translate_write_errors(destination):
                staged_files.append(transaction.stage_file(directory, data))
            name_suffixes.append((offset, suffix))
        with translate_write_errors(destination):
            return transaction.create_files(
                staged_files, _generate_paths(directory, prefix, name_suffixes)
            )


def split_prefix(root: Path, prefix: str) -> tuple[Path, str]:
    """Split `prefix` by Windows' rules, so that a workflow gives the same paths on any system."""
    if not isinstance(prefix, str) or re.search(r"[:\x00-\x1f\ud800-\udfff]", prefix):
        raise InputError(f"filename_prefix is {prefix!r}; use one line of text, without a colon.")
    *parents, name = re.split(r"[/\\]", prefix)
    directory = root.joinpath(*(sanitize_name(parent) for parent in parents if parent != "."))
    is_inside = Path(os.path.realpath(directory)).is_relative_to(os.path.realpath(root))
    if PureWindowsPath(prefix).anchor or ".." in (*parents, name) or not is_inside:
        raise InputError(
            f"filename_prefix {prefix!r} resolves outside the output directory. "
            "Use a name, or a subdirectory and a name."
        )
    # With the counter's separator, since "con_" is valid where "con" is not.
    return directory, sanitize_name(f"{name or DEFAULT_PREFIX}_")[:-1]


def _generate_paths(
    directory: Path, prefix: str, name_suffixes: list[tuple[int, str]]
) -> Iterator[list[Path]]:
    """Yield the paths of all files, for each initial counter above the highest in `directory`."""
    pattern = re.compile(re.escape(prefix) + COUNTER_PATTERN, re.IGNORECASE)
    matches = (pattern.fullmatch(path.name) for path in directory.iterdir())
    for start in count(1 + max((int(match[1]) for match in matches if match), default=0)):
        yield [
            directory / f"{prefix}_{start + index:05}{suffix}" for index, suffix in name_suffixes
        ]
