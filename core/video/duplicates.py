"""Find frames whose inputs equal an earlier frame's, such as repeated cells of a sprite sheet."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from ..image.alpha import premultiply_alpha


class DuplicateFinder:
    """Compares frames of [B,H,W,C] `content`, and the items of each batch in `other_inputs`."""

    def __init__(self, content: Tensor, other_inputs: Sequence[Tensor | None]) -> None:
        self._content = content.permute(0, 3, 1, 2)
        self._other_inputs = [x for x in other_inputs if x is not None and len(x) > 1]
        self._indices_by_checksum: defaultdict[int, list[int]] = defaultdict(list)

    def find_original(self, index: int, view: Tensor) -> int | None:
        """Return the earlier frame that equals frame `index`, whose thumbnail is `view`, if any."""
        candidates = self._indices_by_checksum[zlib.crc32(view.contiguous().cpu().numpy())]
        for candidate in candidates:
            if self._has_equal_inputs(index, candidate):
                return candidate
        candidates.append(index)
        return None

    def _has_equal_inputs(self, first: int, second: int) -> bool:
        # Editors leave arbitrary colors in transparent pixels.
        pixels = (premultiply_alpha(self._content[index, None]) for index in (first, second))
        return torch.equal(*pixels) and all(
            torch.equal(batch[first], batch[second]) for batch in self._other_inputs
        )
