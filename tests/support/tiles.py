"""Seamless test tiles, and seam measurements that are independent of the product's seam metric."""

import math
import random

import torch

from styleloom import tile_pattern

# Per layout: vertical offset, horizontal offset, wraps vertically, wraps horizontally.
WRAPPING_LAYOUTS = {
    "straight": (0, 0, True, True),
    "half-drop": (1 / 2, 0, True, True),
    "half-brick": (0, 1 / 2, True, True),
    "third-drop": (1 / 3, 0, True, True),
    "quarter-drop": (1 / 4, 0, True, True),
    "horizontal": (0, 0, False, True),
    "vertical": (0, 0, True, False),
}


def generate_tile_sizes(seed, size_count, min_side, max_side):
    rng = random.Random(seed)
    return [
        (rng.randint(min_side, max_side), rng.randint(min_side, max_side))
        for _ in range(size_count)
    ]


def make_wave_tile(size, repeat):
    """Return a smooth tile that is seamless in `repeat` and has no shorter period."""
    drop, slide, _, _ = WRAPPING_LAYOUTS[repeat]
    y, x = ((torch.arange(side) + 0.5) / side for side in size)
    rng, tile = random.Random(repeat), torch.full((*size, 3), 0.5)
    for _ in range(9):
        y_frequency, x_frequency = rng.randint(-3, 3), rng.randint(-3, 3)
        phase = (
            (y_frequency - x_frequency * slide) * y[:, None]
            + (x_frequency - y_frequency * drop) * x
            + rng.random()
        )
        color = torch.tensor([rng.uniform(-0.08, 0.08) for _ in range(3)])
        tile += (2 * math.pi * phase).sin()[..., None] * color
    return tile.clamp(0, 1)[None]


def create_flat_tile(name):
    """Return a 128 px tile that repeats straight, with an edge of its design on the border."""
    y, x = torch.meshgrid(torch.arange(128), torch.arange(128), indexing="ij")
    indices = {
        "bricks": (y % 32 < 3) | ((x + y // 32 * 32) % 64 < 3),
        "checks": (y // 64 + x // 64) % 2,
        "stripes": x // 32,
        "gingham": y // 16 % 2 + x // 16 % 2,
        "grid": ((y + 1) % 32 < 2) | ((x + 1) % 32 < 2),
    }[name]
    palette = torch.tensor([[0.9, 0.9, 0.8], [0.8, 0.5, 0.2], [0.6, 0.2, 0.1], [0.1, 0.1, 0.3]])
    return palette[indices.long()][None]


def add_frame(tile, width, level):
    framed = torch.full_like(tile, level)
    framed[:, width:-width, width:-width] = tile[:, width:-width, width:-width]
    return framed


def _measure_seam_steps(tile, repeat, radius=16):
    """Yield, for each seam, the mean pixel steps within `radius` of it and in the interior."""
    _, _, wraps_y, wraps_x = WRAPPING_LAYOUTS[repeat]
    pattern = tile_pattern(tile, repeat=repeat, columns=2, rows=2).pattern[0]
    height, width = tile.shape[1:3]
    views = [(pattern[:, :width], height)] if wraps_y else []
    views += [(pattern[:height].transpose(0, 1), width)] if wraps_x else []
    for view, side in views:
        steps = view.diff(dim=0).abs().mean((1, 2))
        yield steps[side - 1 - radius : side + radius], steps[radius : side - 1 - radius]


def has_invisible_seams(tile, repeat, radius=16):
    """Return whether the steps near each seam are within 15% of the interior's range."""
    return all(
        0.85 * interior_steps.min() <= seam_steps.min()
        and seam_steps.max() <= 1.15 * interior_steps.max()
        for seam_steps, interior_steps in _measure_seam_steps(tile, repeat, radius)
    )
