"""The entry point of LiteStyleFusion's training."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from ...core.lite.decoder import Decoder
from ...core.lite.network import LiteStyleFusion
from ...core.models.specs import LITE_KIND
from ..dataset import PairDataset
from ..job import TrainingJob
from ..recipe import LiteRecipe
from .objective import LiteObjective
from .paper_objective import PaperObjective
from .prepare import prepare_windows

PAPER_SCALE_RANGE = (512 / 520,) * 2


def train_lite(job: TrainingJob, recipe: LiteRecipe) -> Path:
    network = job.load_initial_network(LITE_KIND)
    assert isinstance(network, LiteStyleFusion)
    job.check_run(LITE_KIND, recipe)
    torch.manual_seed(recipe.seed)
    if not job.start_from:
        network.decoder = Decoder(network.config)
    objective, dataset = set_up_lite_training(network, job, recipe)
    return job.train_network(network, objective, dataset, recipe, job.start_from)


def set_up_lite_training(
    network: LiteStyleFusion, job: TrainingJob, recipe: LiteRecipe
) -> tuple[LiteObjective, PairDataset]:
    """Freeze all but the decoder, and return its objective and dataset."""
    network.requires_grad_(False).decoder.requires_grad_()
    prepare_inputs = partial(prepare_windows, deepcopy(network).cpu(), recipe.window_side)
    dataset = PairDataset(
        job.content_paths, job.style_paths, recipe, recipe.image_side, prepare_inputs
    )
    job.move_to_device(network)
    if recipe.has_paper_losses:
        dataset = replace(
            dataset, style_scale_range=PAPER_SCALE_RANGE, content_scale_range=PAPER_SCALE_RANGE
        )
        return PaperObjective(network, job.vgg, recipe, job.cache_directory), dataset
    return LiteObjective(network, job.vgg, recipe, job.cache_directory), dataset
