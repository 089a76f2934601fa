"""Fine-tuning the shipped LiteStyleFusion weights, and installing the result in ComfyUI."""

from pathlib import Path

from ..core.base.errors import InputError
from ..core.files.atomic_write import write_atomically
from ..core.files.image_writer import translate_write_errors
from ..core.models.specs import LITE_KIND
from ..core.models.weights import MODEL_DIRECTORY_NAME
from .job import TrainingJob
from .lite.train import train_lite
from .outputs import create_overwrite_error
from .recipe import LiteRecipe


def fine_tune_weights(job: TrainingJob, recipe: LiteRecipe, comfy_directory: Path | None) -> Path:
    """Return the path of the weights: the installed copy's, if `comfy_directory` is given."""
    if comfy_directory is None:
        return train_lite(job, recipe)
    if not (comfy_directory / "models").is_dir():
        raise InputError(
            f"comfy is {comfy_directory}, which has no models directory. "
            "Specify ComfyUI's root directory."
        )
    weights_path = job.get_weights_path(LITE_KIND)
    installed_path = comfy_directory / "models" / MODEL_DIRECTORY_NAME / weights_path.name
    run_versions = [weights_path.read_bytes()] if weights_path.exists() else []
    _check_replaceable(installed_path, run_versions)
    run_versions.append(train_lite(job, recipe).read_bytes())
    _check_replaceable(installed_path, run_versions)  # It may have been created during training.
    with translate_write_errors(installed_path):
        write_atomically(installed_path, run_versions[-1])
    return installed_path


def _check_replaceable(path: Path, run_versions: list[bytes]) -> None:
    if path.exists() and path.read_bytes() not in run_versions:
        raise create_overwrite_error(path)
