"""LiteStyleFusion's four losses as its paper defines them (section 3.5)."""

import torch
from torch import Tensor

from ...core.base.precision import disable_autocast
from ...core.masks.outlines import detect_outlines
from .. import losses
from ..dataset import Batch
from .objective import LiteObjective
from .prepare import decode_windows
from .style_targets import STYLE_LAYERS


class PaperObjective(LiteObjective):
    """The paper's two sums over pixels are means here; as sums they would be 1000x too large."""

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        pair_count = len(batch.styles)
        output, content = decode_windows(self.network, batch.prepared), batch.prepared["content"]
        features = self.vgg(output[:pair_count])
        with torch.no_grad():
            content_features = self.vgg(content[:pair_count], "relu3_2")
            style_features = self.vgg(batch.styles)
        with disable_autocast(output):
            mask = torch.cat([detect_outlines(image[None]) for image in content[:pair_count]])
            pattern_error = losses.compute_pattern_loss(
                features["relu1_1"], content_features["relu1_1"], mask
            )
            gram_errors = [
                losses.compute_gram_loss(
                    *(
                        losses.compute_gram_matrix(x[name].flatten(2).mT)
                        for x in (features, style_features)
                    )
                )
                for name in STYLE_LAYERS
            ]
            terms = {
                "content": losses.compute_content_loss(
                    features["relu3_2"], content_features["relu3_2"]
                ),
                "style": torch.stack(gram_errors).mean(0),
                "identity": losses.compute_identity_loss(output[pair_count:], content[pair_count:]),
                "pattern": pattern_error / features["relu1_1"][0].numel(),
            }
        return self.recipe.apply_loss_weights(terms)
