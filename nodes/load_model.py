from . import host
from .hosted_model import HostedModel
from .widgets import CATEGORY, MODEL_TYPE, InputTypes, declare_choice


class LoadModel:
    DESCRIPTION = "Loads StyleLoom weights: a shipped file, or your own from models/styleloom."
    SEARCH_ALIASES = ("style transfer model", "litestylefusion weights", "cta weights")
    CATEGORY = CATEGORY
    FUNCTION = "run"
    RETURN_TYPES = (MODEL_TYPE,)
    RETURN_NAMES = ("model",)
    OUTPUT_TOOLTIPS = ("Connect this to a StyleLoom stylize node.",)

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        tooltip = "Custom weights, or either shipped file: each node then selects its own weights."
        return {"required": {"model_name": declare_choice(host.list_model_names(), tooltip)}}

    @classmethod
    def IS_CHANGED(cls, model_name: str) -> str:
        """Invalidate the host's cache when the file changes, as after further training."""
        return host.get_file_fingerprint(host.get_model_path(model_name))

    def run(self, model_name: str) -> tuple[HostedModel]:
        return (HostedModel(host.get_model_path(model_name)),)
