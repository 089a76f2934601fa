from collections.abc import Callable
from typing import Any

from torch import Tensor

from . import host
from .base import ImageNode, NodeResult
from .hosted_model import HostedModel


class StylizerNode(ImageNode):
    """Base class of the two stylize nodes."""

    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES: tuple[str, ...] = ("IMAGE",)
    RETURN_NAMES: tuple[str, ...] = ("image",)

    model_kind: str
    stylize: Callable[..., Tensor]

    def compute_outputs(self, model: HostedModel, **inputs: Any) -> NodeResult:
        notices: list[str] = []
        image = self.stylize(
            model=model.load_model(self.model_kind, needs_vgg=inputs.get("quality") == "fine"),
            progress=host.create_progress_bar(),
            notify=notices.append,
            output_device=host.get_output_device(),
            **inputs,
        )
        return NodeResult((image,), "\n".join(dict.fromkeys(notices)))
