"""The entry point of CTA's training."""

from pathlib import Path

import torch

from ...core.cta.config import THUMBNAIL_SIDE, CtaConfig
from ...core.cta.network import Cta
from ...core.models.specs import CTA_KIND
from ..dataset import PairDataset
from ..job import TrainingJob
from ..lite.pretrained import download_backbone_weights
from ..recipe import CtaRecipe
from .distillation import DistillationObjective, Teacher

FULL_SCALE_RANGE = (1.0, 1.0)
PCA_BATCH_COUNT = 32  # The teacher's principal components are fitted on these first batches.


def train_cta(job: TrainingJob, recipe: CtaRecipe) -> Path:
    torch.manual_seed(recipe.seed)
    network = job.load_initial_network(CTA_KIND) if job.start_from else Cta(CtaConfig())
    assert isinstance(network, Cta)
    job.check_run(CTA_KIND, recipe)
    if not job.start_from:
        network.backbone.load_state_dict(download_backbone_weights())
    objective, dataset = set_up_cta_training(network, job, recipe)
    return job.train_network(network, objective, dataset, recipe, job.start_from)


def set_up_cta_training(
    network: Cta, job: TrainingJob, recipe: CtaRecipe
) -> tuple[DistillationObjective, PairDataset]:
    job.move_to_device(network)
    paths = job.content_paths + job.style_paths
    dataset = PairDataset(job.content_paths, paths, recipe, THUMBNAIL_SIDE, None, FULL_SCALE_RANGE)
    teacher = Teacher(job.cache_directory and job.cache_directory / "teacher").to(job.device)
    pca_images = torch.cat([dataset[x].styles for x in range(min(PCA_BATCH_COUNT, recipe.steps))])
    return DistillationObjective(network, teacher, pca_images.to(job.device).float()), dataset
