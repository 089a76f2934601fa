"""Estimate the ground of a sheet: its color, which varies with the lighting, and its grain."""

from dataclasses import dataclass

import numpy as np

from ..image.windows import Size, limit_size

ANALYSIS_SIDE = 192
# Distances between colors are root-mean-square differences of sRGB values in 0..1.
SEED_DISTANCE = 0.06
MIN_FIT_DISTANCE = 0.012
MAX_GRAIN = 0.03
MIN_GROUND_FRACTION = 0.15
# The ground's grain stays below this multiple of its median.
GRAIN_PEAK_FACTOR = 5
FIT_ITERATIONS = 6
NO_GROUND_MESSAGE = "image has no plain or paper ground. Connect a mask of its motifs."


@dataclass(frozen=True)
class Ground:
    colors: np.ndarray  # [h,w,3], at a reduced size.
    sheet_size: Size
    grain: float  # The median distance of a blurred ground pixel from `colors`.
    is_plain: bool

    def read_window(self, rows: slice, columns: slice) -> np.ndarray:
        import cv2  # Slow to import, and the host loads this module at startup.

        y_scale, x_scale = np.divide(self.colors.shape[:2], self.sheet_size)
        matrix = [
            [x_scale, 0, (columns.start + 0.5) * x_scale - 0.5],
            [0, y_scale, (rows.start + 0.5) * y_scale - 0.5],
        ]
        return cv2.warpAffine(
            self.colors,
            np.array(matrix),
            (columns.stop - columns.start, rows.stop - rows.start),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )


def estimate_ground(sheet: np.ndarray) -> Ground:
    """Fit a smooth surface to the pixels of the [H,W,3] `sheet` that have its commonest color."""
    import cv2

    size = sheet.shape[0], sheet.shape[1]
    height, width = limit_size(size, ANALYSIS_SIDE**2)
    rows, columns = (
        ((np.arange(count) + 0.5) * length / count).astype(int)
        for count, length in zip((height, width), size, strict=True)
    )
    # Sampled 3x3 means keep the grain that detection sees, which area averaging would remove.
    samples = np.mean(
        [
            sheet[np.ix_((rows + dy).clip(0, size[0] - 1), (columns + dx).clip(0, size[1] - 1))]
            for dy in (-1, 0, 1)
            for dx in (-1, 0, 1)
        ],
        0,
    )
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    is_ground = compute_rms(samples - _find_ground_color(samples, y, x)) < SEED_DISTANCE
    basis = np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], 2)
    for _ in range(FIT_ITERATIONS):
        colors = (basis @ np.linalg.lstsq(basis[is_ground], samples[is_ground])[0]).astype("f4")
        is_ground, grain = _select_ground(samples - colors, is_ground)
    # Local corrections follow shadows and cockled paper, which the quadratic cannot.
    for _ in range(FIT_ITERATIONS):
        weight = is_ground.astype(np.float32)[..., None]
        sums = np.concatenate([(samples - colors) * weight, weight], 2)
        sums = cv2.GaussianBlur(sums, (0, 0), max(height, width, ANALYSIS_SIDE) / 32)
        colors += sums[..., :3] / (sums[..., 3:] + 0.02)
        is_ground, grain = _select_ground(samples - colors, is_ground)
    is_plain = grain <= MAX_GRAIN and is_ground.mean() >= MIN_GROUND_FRACTION
    return Ground(colors, size, grain, bool(is_plain))


def compute_dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the channel mean of the product of two [H,W,3] arrays."""
    return (first * second) @ np.full(3, 1 / 3, np.float32)


def compute_rms(difference: np.ndarray) -> np.ndarray:
    return np.sqrt(compute_dot(difference, difference))


def _find_ground_color(samples: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the mode of the colors, favoring the margins, since one motif may fill the center."""
    stride = max(1, samples[..., 0].size // 600) | 1
    colors = samples.reshape(-1, 3)[::stride]
    weights = 0.02 + np.maximum(abs(x), abs(y)).ravel()[::stride] ** 4
    return colors[((compute_rms(colors[:, None] - colors) < SEED_DISTANCE) @ weights).argmax()]


def _select_ground(residuals: np.ndarray, is_ground: np.ndarray) -> tuple[np.ndarray, float]:
    distances = compute_rms(residuals)
    grain = float(np.median(distances[is_ground]))
    return distances <= np.clip(3 * grain, MIN_FIT_DISTANCE, max(grain, 2 * MAX_GRAIN)), grain
