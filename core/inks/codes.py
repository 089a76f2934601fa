"""Convert inks between hex codes, packed 0xRRGGBB integers, RGB and CIELAB."""

import numpy as np

MAX_INKS = 32
NO_INK = MAX_INKS  # The label of an unprinted pixel.
CHANNEL_SHIFTS = np.array([16, 8, 0], np.int32)


def format_hex_codes(inks: np.ndarray) -> list[str]:
    return [f"#{ink:06X}" for ink in inks.tolist()]


def unpack_bytes(inks: np.ndarray) -> np.ndarray:
    return np.stack([(inks >> shift).astype(np.uint8) for shift in CHANNEL_SHIFTS], -1)


def unpack_rgb(inks: np.ndarray) -> np.ndarray:
    return unpack_bytes(inks) / np.float32(255)


def pack_rgb(colors: np.ndarray) -> np.ndarray:
    """Pack [...,3] RGB values in 0..1 into 0xRRGGBB integers."""
    return ((colors.clip(0, 1) * 255).round().astype(np.int32) << CHANNEL_SHIFTS).sum(
        -1, dtype=np.int32
    )


def convert_to_lab(inks: np.ndarray) -> np.ndarray:
    """Convert [N] packed colors to [N,3] CIELAB, which is about perceptually uniform."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    if not len(inks):
        return np.empty((0, 3), np.float32)
    return cv2.cvtColor(unpack_rgb(inks)[:, None], cv2.COLOR_RGB2Lab)[:, 0]


def sort_light_to_dark(inks: np.ndarray) -> np.ndarray:
    """Sort `inks` by descending lightness, which is the printing order."""
    return inks[np.argsort(-convert_to_lab(inks)[:, 0], kind="stable")]


def compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the [N,M] squared Euclidean distances between [N,3] and [M,3] colors."""
    x, y, z = (first[:, None, axis] - second[:, axis] for axis in range(3))
    return x * x + y * y + z * z
