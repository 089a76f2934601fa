"""Supported file formats, their extensions and their limits."""

from pathlib import Path

from PIL import Image

from ..base.errors import InputError

RAW_EXTENSIONS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef"}
    | {".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2"}
    | {".srf", ".srw", ".x3f"}
)
# Images that cannot be decoded. Directory listings include them, so that each is reported.
UNSUPPORTED_EXTENSIONS = RAW_EXTENSIONS | {
    *(".heic", ".heics", ".heif", ".hif"),
    *(".exr", ".hdr", ".jxl", ".kra", ".psb", ".svg", ".xcf"),
}
# The remaining constants use Pillow's format names.
UNDECODABLE_FORMATS = ("BUFR", "GRIB", "HDF5", "MPEG")
OPAQUE_FORMATS = ("BMP", "DIB", "EPS", "JPEG", "MPO", "PCX", "PPM")
DPI_FORMATS = ("AVIF", "BMP", "DIB", "JPEG", "MPO", "PDF", "PNG", "TIFF", "WEBP")
LOSSLESS_FORMATS = ("PNG", "TIFF")  # Those that are written at 8 or 16 bits.
MAX_SIDES = {"GIF": 65535, "JPEG": 65500, "MPO": 65500, "TGA": 65535, "WEBP": 16383}


def get_readable_extensions() -> frozenset[str]:
    """Return lowercase extensions, each with its dot."""
    return frozenset(
        extension
        for extension, name in Image.registered_extensions().items()
        if name in Image.OPEN and name not in UNDECODABLE_FORMATS
    )


def get_output_format(path: Path) -> str:
    """Return Pillow's name for the format that the extension of `path` selects."""
    name = Image.registered_extensions().get(path.suffix.lower())
    if name not in Image.SAVE:
        raise InputError(f"Cannot write {path}: end its name in .png, .jpg, .webp or .tiff.")
    return str(name)
