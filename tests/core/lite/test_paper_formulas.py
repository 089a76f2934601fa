"""The paper's formulas, against small hand-computed cases."""

import math

import pytest
import timm
import torch
from images import make_noise

from styleloom.core.backbones.mobilenet import MobileNet
from styleloom.core.lite.attention import GATE_BIAS, GATE_SLOPE, EntropyGate
from styleloom.training import losses
from styleloom.training.lite.pretrained import BACKBONE_MODEL, fuse_backbone_weights
from styleloom.training.trainer import compute_lr_factor


def test_gate_favors_the_head_with_lower_entropy():
    focused, uniform = torch.tensor([[0.0], [1.0]]), torch.tensor([[3.0], [3.0]])
    # The normalized entropies are 0 and 1. The gate is the weight of the second head.
    for first, second, entropy_difference in ((focused, uniform, -1), (uniform, focused, 1)):
        gate = 1 / (1 + math.exp(-GATE_BIAS - GATE_SLOPE * entropy_difference))
        combined = EntropyGate()(torch.stack([first, second]))
        torch.testing.assert_close(combined, (1 - gate) * first + gate * second)
        assert (combined - focused).norm() < (combined - uniform).norm()


@pytest.mark.slow
@torch.no_grad()
def test_mobilenet_with_fused_norms_matches_timm():
    torch.manual_seed(0)
    reference = timm.create_model(BACKBONE_MODEL, features_only=True, out_indices=(2, 3, 4))
    for _ in range(30):  # Updates the running statistics of the batch norms.
        reference.train()(make_noise(4, 3, 64, 64))
    pixels, backbone = make_noise(1, 3, 64, 64), MobileNet()
    expected = reference.eval()(pixels)
    backbone.load_state_dict(fuse_backbone_weights(reference))
    stages = list(backbone(pixels))
    torch.testing.assert_close(
        [stages[index] for index in (2, 4, 6)], expected, atol=1e-3, rtol=1e-3
    )


def test_content_and_identity_losses_are_mean_squares():
    first, second = torch.tensor([[[[1.0, 2.0]], [[3.0, 4.0]]]]), torch.ones(1, 2, 1, 2)
    assert losses.compute_content_loss(first, second).item() == (0 + 1 + 4 + 9) / 4
    assert losses.compute_identity_loss(first, 2 * second).item() == (1 + 0 + 1 + 4) / 4


def test_gram_matrix_and_loss():
    features = torch.tensor([[[1.0, 2.0], [3.0, 4.0]]])
    gram = losses.compute_gram_matrix(features)
    assert gram[0].tolist() == [[10 / 4, 14 / 4], [14 / 4, 20 / 4]]
    assert losses.compute_gram_loss(gram, gram - torch.tensor([[1.0, 2], [2, 0]])).item() == 9
    torch.testing.assert_close(
        losses.compute_gram_matrix(features, torch.tensor([[0.5, 0.5]])), gram
    )
    assert losses.compute_gram_matrix(features, torch.tensor([[1.0, 0]]))[0].tolist() == [
        [0.5, 1],
        [1, 2],
    ]


def test_pattern_loss_sums_gradient_errors_only_within_the_mask():
    content = torch.zeros(1, 1, 2, 3)
    output = torch.tensor([[[[0.0, 2, 9], [3, 5, 9]]]])
    mask = torch.tensor([[[[1.0, 0, 0], [0, 0, 0]]]])
    assert losses.compute_pattern_loss(output, content, mask).item() == 2**2 + 3**2
    assert losses.compute_pattern_loss(content + 7, content, torch.ones_like(mask)).item() == 0


def test_learning_rate_has_cosine_decay_to_one_percent():
    assert [compute_lr_factor(step, 1001, 1.0) for step in (250, 500, 1000)] == pytest.approx(
        [0.01 + 0.99 * 0.853553, 0.505, 0.01], abs=1e-5
    )
