"""Conversion of decoded samples to sRGB."""

import io
import struct
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from ..image.vips import VipsImage, attach_profile, import_pyvips
from .image_header import Header
from .matrix_profile import D50_XYZ, parse_matrix_profile

COLOR_CHANNEL_COUNTS = {"GRAY": 1, "RGB": 3, "LAB": 3, "CMYK": 4}
# The xy chromaticities of white, red, green and blue.
SRGB_CHROMATICITIES = np.array([[0.3127, 0.329], [0.64, 0.33], [0.3, 0.6], [0.15, 0.06]])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
PNG_FIXED_POINT = 100_000
SRGB_GAMMA = 1 / 2.2  # What PNG writers store for sRGB.
SRGB_CICP = b"\x01\x0d"  # BT.709 primaries and the sRGB transfer function.


def get_color_space(image: VipsImage) -> str:
    """Return a key of COLOR_CHANNEL_COUNTS."""
    match image.interpretation:
        case "b-w" | "grey16":
            return "GRAY"
        case "srgb" | "rgb" | "rgb16" | "scrgb":
            return "RGB"
        case "lab" | "labq" | "labs":
            return "LAB"
        case "cmyk":
            return "CMYK"
    raise ValueError("its color space is not gray, RGB, CMYK or CIELAB. Save it again as RGB")


def convert_to_srgb(color: VipsImage, color_space: str, header: Header) -> VipsImage:
    """Convert 8-bit or 16-bit gray, RGB or CMYK, without alpha, to 1 or 3 channels."""
    is_8_bit = color.format == "uchar"
    maximum, rgb_interpretation = (255, "srgb") if is_8_bit else (65535, "rgb16")
    if profile := header.icc_profile:
        profile_space = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space.strip()
        if (profile_space, color_space) == ("RGB", "GRAY"):
            color, color_space = _expand_gray(color), "RGB"
        # A profile for another color space is left over from an earlier conversion.
        if profile_space == color_space and not (color_space == "RGB" and _is_srgb(profile)):
            return _apply_profile(color, color_space, profile)
    if color_space == "CMYK":
        return ((maximum - color[:3]) * (1 - color[3] / maximum)).rint().cast(color.format)
    if profile or b"sRGB" in header.png_chunks:
        return color
    gamma, chromaticities = _parse_png_color_chunks(header.png_chunks)
    if gamma is None and chromaticities is SRGB_CHROMATICITIES:
        return color
    color = _expand_gray(color).copy(interpretation=rgb_interpretation)
    linear = color.colourspace("scrgb") if gamma is None else (color / maximum) ** (1 / gamma)
    return _encode_srgb(linear, _compute_xyz_matrix(chromaticities), rgb_interpretation)


def convert_lab_to_srgb(lab: VipsImage) -> VipsImage:
    """Return 16-bit sRGB. Lab files are relative to D50, and libvips would assume D65."""
    relative_xyz = lab.colourspace("lab").Lab2XYZ(temp=[1.0, 1.0, 1.0])
    return _encode_srgb(relative_xyz, np.diag(D50_XYZ), "rgb16")


def _expand_gray(color: VipsImage) -> VipsImage:
    return color.bandjoin([color, color]) if color.bands == 1 else color


def _apply_profile(color: VipsImage, color_space: str, profile: bytes) -> VipsImage:
    bit_depth, rgb_interpretation = (8, "srgb") if color.format == "uchar" else (16, "rgb16")
    is_exact_in_vips = (color_space, bit_depth) == ("RGB", 8)
    if not is_exact_in_vips and (matrix := parse_matrix_profile(profile, 2**bit_depth)):
        table = import_pyvips().Image.new_from_array(matrix.curves[None].astype(np.float32))
        return _encode_srgb(color.maplut(table), matrix.to_xyz, rgb_interpretation)
    interpretation = {"GRAY": "b-w", "RGB": rgb_interpretation, "CMYK": "cmyk"}[color_space]
    tagged = attach_profile(color.copy(interpretation=interpretation), profile)
    return tagged.icc_transform("srgb", embedded=True, intent="perceptual", depth=bit_depth)


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    """Compare by effect, since converting between variants of sRGB would shift exact ink colors."""
    probe = np.mgrid[0:256:15, 0:256:15, 0:256:15].reshape(3, 1, -1).T.astype(np.uint8)
    converted = ImageCms.profileToProfile(
        Image.fromarray(probe), io.BytesIO(profile), ImageCms.createProfile("sRGB")
    )
    return bool(np.abs(np.asarray(converted, int) - probe).max() <= 1)


def _parse_png_color_chunks(chunks: dict[bytes, bytes]) -> tuple[float | None, np.ndarray]:
    """Return the gamma, or None for the sRGB curve, and the chromaticities."""
    if b"cICP" in chunks:
        if not chunks[b"cICP"].startswith(SRGB_CICP):
            raise ValueError(
                "its cICP chunk declares an HDR or wide-gamut color space. "
                "Export it as sRGB, or with an ICC profile"
            )
        return None, SRGB_CHROMATICITIES
    gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / PNG_FIXED_POINT
    chromaticities = SRGB_CHROMATICITIES
    if b"cHRM" in chunks:
        stored = np.reshape(struct.unpack(">8I", chunks[b"cHRM"]), (4, 2)) / PNG_FIXED_POINT
        if stored[0].all() and not np.allclose(stored, SRGB_CHROMATICITIES, atol=0.002):
            chromaticities = stored
    return (gamma if gamma and abs(gamma - SRGB_GAMMA) > 0.005 else None), chromaticities


def _compute_xyz_matrix(chromaticities: np.ndarray) -> np.ndarray:
    """Return the matrix from linear RGB to XYZ, where white has Y = 1."""
    xyz = np.column_stack([chromaticities, 1 - chromaticities.sum(1)])
    primaries = xyz[1:].T
    return primaries * np.linalg.solve(primaries, xyz[0] / xyz[0, 1])


def _encode_srgb(linear: VipsImage, to_xyz: np.ndarray, interpretation: str) -> VipsImage:
    """Convert linear samples to sRGB, mapping (1, 1, 1) to white by Bradford adaptation."""
    source, target = BRADFORD @ to_xyz, BRADFORD @ _compute_xyz_matrix(SRGB_CHROMATICITIES)
    matrix = np.linalg.solve(target, (target.sum(1) / source.sum(1))[:, None] * source)
    return linear.recomb(matrix.tolist()).copy(interpretation="scrgb").colourspace(interpretation)
