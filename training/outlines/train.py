"""Training the contour head, with the rest of the LiteStyleFusion network frozen."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ...core.image.filters import apply_box_blur
from ...core.lite.network import LiteStyleFusion
from ...core.models.specs import LITE_KIND
from ...core.models.weights import SHIPPED_WEIGHTS
from ..dataset import Batch
from ..job import TrainingJob
from ..recipe import OutlineRecipe
from ..trainer import make_preview_grid
from .dataset import ContourDataset
from .pairing import pair_labels

# Annotators disagree by a pixel or two, so labels are blurred and then amplified by this gain.
LABEL_GAIN = 4.0
POSITIVE_WEIGHT = 2.0


class OutlineObjective:
    def __init__(self, network: LiteStyleFusion) -> None:
        self.head, self.encoder = network.contour_head, network.encoder

    def get_parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.head.parameters())}]

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = self._predict_logits(batch)
        target = (LABEL_GAIN * apply_box_blur(batch.styles)).clamp_max(1)
        cross_entropy = F.binary_cross_entropy_with_logits(
            logits, target, pos_weight=logits.new_tensor(POSITIVE_WEIGHT)
        )
        # Dice favors continuous, confident lines; cross-entropy alone accepts diffuse ones.
        probabilities = logits.sigmoid()
        intersection = (probabilities * target).sum()
        dice = 2 * intersection / (probabilities.square().sum() + target.square().sum() + 1)
        return {"entropy": cross_entropy, "overlap": 0.5 * (1 - dice)}

    def render_preview(self, batch: Batch) -> Tensor:
        maps = batch.styles, self._predict_logits(batch).sigmoid()
        return make_preview_grid(batch.contents, *(x.expand_as(batch.contents) for x in maps))

    def _predict_logits(self, batch: Batch) -> Tensor:
        return self.head(batch.contents, self.encoder(batch.contents))


def train_outlines(job: TrainingJob, recipe: OutlineRecipe) -> Path:
    """Train on the labels in `job.style_directory`, and return the path of the weights."""
    torch.manual_seed(recipe.seed)
    initial_weights = job.start_from or SHIPPED_WEIGHTS[LITE_KIND]
    network = job.load_initial_network(LITE_KIND)
    assert isinstance(network, LiteStyleFusion)
    job.check_run(LITE_KIND, recipe)
    dataset = ContourDataset(pair_labels(job), recipe.microbatch_size, recipe.seed)
    network.requires_grad_(False).contour_head.requires_grad_()
    job.move_to_device(network)
    return job.train_network(network, OutlineObjective(network), dataset, recipe, initial_weights)
