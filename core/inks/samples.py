"""A seeded sample of the printed pixels, with access to their neighbors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from .codes import pack_rgb
from .unique_colors import UniqueColors

MAX_SAMPLE_COUNT = 2**17


@dataclass(frozen=True)
class Samples:
    unique_colors: UniqueColors
    is_printed: np.ndarray | None  # [B,H,W], or None without alpha.
    indices: np.ndarray  # [N] flat indices into [B,H,W], in random order.

    @classmethod
    def from_unique_colors(cls, unique_colors: UniqueColors) -> Self:
        is_printed = unique_colors.printed_mask
        if (
            is_printed is not None
            and unique_colors.transparent_mask is not None
            and not is_printed.any()
        ):
            is_printed = ~unique_colors.transparent_mask
        population = unique_colors.colors.size if is_printed is None else np.flatnonzero(is_printed)
        population_size = population if isinstance(population, int) else len(population)
        rng = np.random.default_rng(0)
        indices = rng.choice(population, min(population_size, MAX_SAMPLE_COUNT), replace=False)
        return cls(unique_colors, is_printed, indices)

    def select_subset(self, selection: np.ndarray | slice) -> Self:
        return replace(self, indices=self.indices[selection])

    def gather_colors(self, offsets: np.ndarray) -> np.ndarray:
        """Return [K,N] 0xRRGGBB colors at [K,2] row and column offsets from the samples."""
        return self.unique_colors.colors.take(self._find_neighbors(offsets))

    def gather_bfloat16_colors(self, offsets: np.ndarray) -> np.ndarray:
        """Like `gather_colors`, but equal for a float32 image and its bfloat16 copy."""
        indices = np.unravel_index(self._find_neighbors(offsets), self.unique_colors.colors.shape)
        pixels = self.unique_colors.image.detach()[tuple(map(torch.from_numpy, indices))][..., :3]
        return pack_rgb(pixels.cpu().bfloat16().float().expand(-1, -1, 3).numpy())

    def _find_neighbors(self, offsets: np.ndarray) -> np.ndarray:
        """Return flat indices, clamped to the image. Unprinted neighbors map to the sample."""
        _, height, width = shape = self.unique_colors.colors.shape
        batch_indices, rows, columns = np.unravel_index(self.indices, shape)
        rows = (rows + offsets[:, :1]).clip(0, height - 1)
        columns = (columns + offsets[:, 1:]).clip(0, width - 1)
        neighbors = (batch_indices * height + rows) * width + columns
        if self.is_printed is not None:
            neighbors = np.where(self.is_printed.take(neighbors), neighbors, self.indices)
        return neighbors
