"""An image with its affine placement in the unit."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ...image.arrays import convert_to_array, convert_to_tensor, downsample_area
from ...image.windows import Size
from .groups import CORNERS, make_scaling, make_translation, transform_points


@dataclass(frozen=True)
class PlacedMotif:
    pixels: np.ndarray  # [H,W,C] float32
    placement: np.ndarray  # From unit coordinates to pixels, with centers at half-integers.
    border: Literal["mirror", "wrap"] | tuple[float, ...] = (0,)  # A mode or a fill color.

    def warp_to_frame(self, to_unit: np.ndarray, size: Size, *, cubic: bool = False) -> np.ndarray:
        """Resample to an [H,W,C] frame whose pixels `to_unit` maps to unit coordinates."""
        import cv2  # Slow to import, and the host loads this module at start-up.

        matrix = (
            make_translation(-0.5, -0.5) @ self.placement @ to_unit @ make_translation(0.5, 0.5)
        )
        border_options: dict[str, Any] = {"borderValue": self.border}
        if isinstance(self.border, str):
            border_options = {
                "borderMode": cv2.BORDER_WRAP if self.border == "wrap" else cv2.BORDER_REFLECT
            }
            # OpenCV 5's cubic warp applies the border mode only once, and is wrong beyond that.
            corners = (
                transform_points(matrix, np.array(CORNERS) * size[::-1]) / self.pixels.shape[1::-1]
            )
            cubic = cubic and bool(abs(corners - 0.5).max() < 1.4)
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR)
        warped = cv2.warpAffine(self.pixels, matrix[:2], size[::-1], flags=flags, **border_options)
        return np.atleast_3d(warped)

    def downsample_for_frame(self, to_unit: np.ndarray) -> "PlacedMotif":
        """Return a copy downsampled to the resolution of the frame of `to_unit`, if lower."""
        scale = np.linalg.norm((self.placement @ to_unit)[:2, :2], axis=1)
        old_size = np.array(self.pixels.shape[1::-1])
        new_size = np.clip((old_size / scale).round(), 1, old_size).astype(int)
        if (new_size == old_size).all():
            return self
        pixels = convert_to_array(
            downsample_area(convert_to_tensor(self.pixels), (int(new_size[1]), int(new_size[0])))
        )
        return replace(
            self, pixels=pixels, placement=make_scaling(*new_size / old_size) @ self.placement
        )
