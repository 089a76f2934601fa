"""The .cube format: Adobe's specification, and DaVinci Resolve's shapers and input ranges."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from ..color.lut import MAX_CUBE_SIZE, Lut

CUBE_EXTENSION = ".cube"
MAX_SIZES = {1: 65536, 3: MAX_CUBE_SIZE}  # By dimension count.
MAX_FILE_BYTES = 2**28
MAX_MAGNITUDE = 1e30  # Larger values would overflow float32 during interpolation.
MIN_DOMAIN_WIDTH = 1e-6
KEYWORD = re.compile(r"(?!(nan|inf|infinity)$)[a-z_]\w*", re.IGNORECASE)

type Keywords = dict[str, list[str]]


def encode_cube(table: np.ndarray) -> bytes:
    """Encode an [N,N,N,3] table with the domain 0..1, the form that every program reads."""
    rows = "%.6f %.6f %.6f\n" * len(table) ** 3 % tuple(table.ravel().tolist())
    return f'TITLE "StyleLoom look"\nLUT_3D_SIZE {len(table)}\n{rows}'.encode()


def read_cube(path: Path) -> tuple[Lut, ...]:
    """Return the file's 1D LUT, its 3D LUT, or both in that order."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
        return _parse_cube(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}. Check the path and its permissions."
        ) from error
    except ValueError as error:
        raise InputError(
            f"Cannot load {path} as a .cube LUT: {error}. Export it again, as a .cube file."
        ) from error


def _parse_cube(data: bytes) -> tuple[Lut, ...]:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    keywords, rows = _split_lines(text)
    sizes = {n: _parse_size(keywords, n) for n in MAX_SIZES if f"LUT_{n}D_SIZE" in keywords}
    if not sizes:
        raise ValueError("it has no LUT_3D_SIZE or LUT_1D_SIZE line")
    entries = _parse_rows(rows)
    if len(entries) != (expected := sum(size**n for n, size in sizes.items())):
        raise ValueError(f"its size calls for {expected} rows, and it has {len(entries)}")
    luts: list[Lut] = []
    for dimension_count, size in sizes.items():
        table, entries = np.split(entries, [size**dimension_count])
        domain = _parse_domain(keywords, dimension_count, is_first=not luts)
        luts.append(Lut(table.reshape(*[size] * dimension_count, 3), domain))
    return tuple(luts)


def _split_lines(text: str) -> tuple[Keywords, dict[int, str]]:
    """Return the keywords' arguments, and the table's rows by line number."""
    keywords, rows = {}, {}
    # str.splitlines would also split a title at Unicode separators.
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if line := line.partition("#")[0].strip():
            if not line[0].isdigit() and KEYWORD.fullmatch(name := line.split()[0]):
                keywords[name.upper()] = line.split()[1:]
            else:
                rows[number] = line
    return keywords, rows


def _parse_rows(rows: dict[int, str]) -> np.ndarray:
    with suppress(ValueError):  # The loop is 10 times slower, but names the invalid line.
        entries = np.loadtxt(rows.values(), np.float32, ndmin=2) if rows else np.empty((0, 3))
        if entries.shape[1] == 3 and (np.abs(entries) < MAX_MAGNITUDE).all():
            return entries
    entries = np.empty((len(rows), 3), np.float32)
    for index, (number, line) in enumerate(rows.items()):
        entries[index] = _parse_numbers(f"line {number}", line.split(), 3)
    return entries


def _parse_numbers(subject: str, words: list[str], count: int) -> list[float]:
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(abs(number) < MAX_MAGNITUDE for number in numbers):
        raise ValueError(
            f"{subject} is {' '.join(words)[:60]!r}, which is not {count} finite numbers "
            "with decimal points and spaces between them"
        )
    return numbers


def _parse_size(keywords: Keywords, dimension_count: int) -> int:
    name, max_size = f"LUT_{dimension_count}D_SIZE", MAX_SIZES[dimension_count]
    text = " ".join(keywords[name])[:60]
    if not (text.isdecimal() and 2 <= int(text) <= max_size):
        raise ValueError(f"{name} is {text!r}, which is not an integer from 2 to {max_size}")
    return int(text)


def _parse_domain(keywords: Keywords, dimension_count: int, is_first: bool) -> np.ndarray:
    domain = np.array([[0.0] * 3, [1.0] * 3])
    if (name := f"LUT_{dimension_count}D_INPUT_RANGE") in keywords:
        domain.T[:] = _parse_numbers(name, keywords[name], 2)
    for bound, name in zip(domain, ("DOMAIN_MIN", "DOMAIN_MAX"), strict=True):
        if is_first and name in keywords:
            bound[:] = _parse_numbers(name, keywords[name], 3)
    if (domain[1] - domain[0] < MIN_DOMAIN_WIDTH).any():
        low, high = domain.tolist()
        raise ValueError(f"its domain is {low} to {high}, but each maximum must exceed its minimum")
    return domain
