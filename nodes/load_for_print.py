import numpy as np
import torch
from torch import Tensor

from ..core.base.errors import InputError
from ..core.base.units import DPI, describe_size
from ..core.files.image_formats import get_readable_extensions
from ..core.files.image_reader import read_image_file
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice


class LoadForPrint(ImageNode):
    DESCRIPTION = "Loads an image with its color profile applied, and its alpha, depth and DPI."
    SEARCH_ALIASES = ("load tiff", "cmyk", "icc profile", "16-bit", "load transparent image")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE", "MASK", "FLOAT")
    RETURN_NAMES = ("image", "mask", "dpi")
    OUTPUT_TOOLTIPS = (
        "The image in sRGB, with alpha if the file has it.",
        "1 where the image is transparent, as in Load Image.",
        f"The file's resolution, or {DPI.default} if it stores none. Connect it to any dpi input.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        names, options = declare_choice(
            _list_input_images(), "A file in ComfyUI's input directory."
        )
        return {"required": {"image": (names, options | {"image_upload": True})}}

    @classmethod
    def VALIDATE_INPUTS(cls, image: str | None) -> bool | str:
        """Replace the host's list check, which rejects subdirectories and new uploads."""
        try:
            if image is not None:  # A linked input is None during validation.
                host.get_input_path(image)
        except InputError as error:
            return str(error)
        return True

    @classmethod
    def IS_CHANGED(cls, image: str, **_: object) -> str:
        return host.get_file_fingerprint(host.get_input_path(image))

    def compute_outputs(self, image: str) -> NodeResult:
        file = read_image_file(host.get_input_path(image))
        _, height, width, _ = file.image.shape
        dpi = float(file.dpi or DPI.default)
        notice = describe_size(height, width, dpi)
        if file.dpi is None:
            notice += "\nThe file stores no resolution, so the DPI is a default."
        return NodeResult((file.image, _get_host_mask(file.image), dpi), notice)


def _get_host_mask(image: Tensor) -> Tensor:
    """Return 1 - alpha, which is ComfyUI's convention for a loader's MASK output."""
    if image.shape[3] == 4:
        return 1 - image[..., 3]
    return torch.from_numpy(np.zeros(image.shape[:3], np.float32))  # NumPy allocates zeros lazily.


def _list_input_images() -> list[str]:
    paths = host.get_directory("input").glob("*") if host.IN_HOST else ()
    extensions = get_readable_extensions()
    return sorted(
        path.name for path in paths if path.suffix.lower() in extensions and path.is_file()
    )
