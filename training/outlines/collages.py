"""Collages of labeled images, whose pasted shapes have exact contours."""

from collections.abc import Sequence

import cv2
import numpy as np

COLLAGE_SIDE = 256
LAYER_COUNT = 4
FLAT_PROBABILITY, NOISE_PROBABILITY = 0.15, 0.25


def draw_contour_collage(samples: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Return an 8-bit image. Like each of the `samples`, it has RGB and then the label."""
    canvas = _sample_layer(samples, rng)
    for _ in range(rng.integers(1, LAYER_COUNT)):
        mask = _draw_shape(rng)
        alpha = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.4, 1.1))[..., None]
        canvas += alpha * (_sample_layer(samples, rng) - canvas)
        canvas[
            cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((2, 2)), anchor=(0, 0)) > 0, 3
        ] = 255
    return canvas.clip(0, 255).astype(np.uint8)


def _sample_layer(samples: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    size, choice = (COLLAGE_SIDE, COLLAGE_SIDE), rng.random()
    if choice > FLAT_PROBABILITY + NOISE_PROBABILITY:
        sample = samples[int(rng.integers(len(samples)))]
        top, left = (rng.integers(side // 4) for side in sample.shape[:2])
        crop = sample[top:, left:][:COLLAGE_SIDE, :COLLAGE_SIDE]
        return cv2.resize(crop, size).astype(np.float32)
    layer = np.zeros((*size, 4), np.float32)
    layer[..., :3] = rng.uniform(0, 255, 3)
    if choice > FLAT_PROBABILITY:
        noise = _draw_noise(rng.integers(40, COLLAGE_SIDE, 2), rng)
        layer[..., :3] += rng.uniform(5, 55) * noise[..., None]
    return layer


def _draw_shape(rng: np.random.Generator) -> np.ndarray:
    """Return a binary mask: a polygon, or the blobs of thresholded noise."""
    if rng.random() < 0.3:
        corners = rng.integers(-32, COLLAGE_SIDE + 32, (rng.integers(3, 6), 2), np.int32)
        mask = np.zeros((COLLAGE_SIDE, COLLAGE_SIDE), np.float32)
        return cv2.fillPoly(mask, [corners], (1,))
    field = _draw_noise(rng.integers(3, 7, 2), rng)
    field += rng.uniform(0, 0.4) ** 2 * _draw_noise(rng.integers(12, 40, 2), rng)
    return (field > rng.uniform(0.2, 0.8)).astype(np.float32)


def _draw_noise(grid_size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grid = rng.standard_normal(tuple(grid_size), np.float32)
    return cv2.resize(grid, (COLLAGE_SIDE, COLLAGE_SIDE), interpolation=cv2.INTER_CUBIC)
