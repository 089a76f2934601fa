"""Save Look and Load Look."""

from itertools import combinations
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..color.lut import create_identity_table
from ..files.atomic_write import write_atomically
from ..files.cube_lut import CUBE_EXTENSION, encode_cube, read_cube
from ..files.image_writer import translate_write_errors
from ..files.numbered_files import write_numbered_files
from .look import Look, check_look

RESAMPLED_CUBE_SIZE = 65
MAX_INTERPOLATION_ERROR = 0.9 / 255


def load_look(path: str | Path) -> Look:
    """Read a .cube file with a 3D LUT, a 1D LUT, or a 1D shaper and a 3D LUT."""
    luts = read_cube(Path(path))
    return Look(lambda: luts)


def save_look(look: Look, path: str | Path) -> None:
    """Create or replace a .cube file."""
    path = Path(path)
    if path.suffix.lower() != CUBE_EXTENSION:
        raise InputError(f"Cannot save a look as {path}. End the name with {CUBE_EXTENSION}.")
    data = _encode_look(look)
    with translate_write_errors(path):
        write_atomically(path, data)


def save_numbered_look(look: Look, output_directory: Path, filename_prefix: str) -> Path:
    """Write a .cube file with the next unused number, and return its path."""
    files = [(0, CUBE_EXTENSION, _encode_look(look))]
    return write_numbered_files(output_directory, filename_prefix, files)[0]


def _encode_look(look: Look) -> bytes:
    """Resample shapers, domains and sharply curved tables, on which programs disagree."""
    check_look(look)
    first = look.luts[0]
    is_plain = first.table.ndim == 4 and (first.domain.T == (0, 1)).all()
    if is_plain and (len(first.table) >= RESAMPLED_CUBE_SIZE or _is_smooth(first.table)):
        return encode_cube(first.table)
    table = create_identity_table(RESAMPLED_CUBE_SIZE)
    colors = table.reshape(RESAMPLED_CUBE_SIZE, -1, 3)
    for lut in look.luts:
        colors = lut.interpolate_colors(colors)
    return encode_cube(colors.reshape(table.shape))


def _is_smooth(table: np.ndarray) -> bool:
    """Return whether tetrahedral interpolation, the usual one, stays close to trilinear."""
    twists = (np.diff(np.diff(table, axis=i), axis=j) for i, j in combinations(range(3), 2))
    return sum(float(abs(twist).max()) for twist in twists) / 4 < MAX_INTERPOLATION_ERROR
