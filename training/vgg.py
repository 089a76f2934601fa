"""The VGG-16 of the perceptual losses: the shipped layers, or those in a `--vgg` file."""

from pathlib import Path

from ..core.base.errors import WeightsError
from ..core.files.image_writer import translate_write_errors
from ..core.files.tensor_file import read_tensors, write_tensors
from ..core.refinement.vgg import VGG_KIND, Vgg, load_vgg

__all__ = ["Vgg", "load_loss_network"]

REMEDY = "Omit --vgg to use the shipped layers."


def load_loss_network(path: Path | None) -> Vgg:
    """If `path` does not exist, the shipped layers are written to it."""
    vgg = load_vgg()
    if path and path.exists():
        tensors, _ = read_tensors(path, None, REMEDY)
        try:
            vgg.layers.load_state_dict(tensors)
        except RuntimeError as error:
            raise WeightsError(f"{path} does not contain VGG-16's layers. {REMEDY}") from error
        if not all(parameter.isfinite().all() for parameter in vgg.parameters()):
            raise WeightsError(f"{path} contains NaN or infinite weights. {REMEDY}")
    elif path:
        with translate_write_errors(path):
            write_tensors(path, vgg.layers.state_dict(), {"kind": VGG_KIND})
    return vgg
