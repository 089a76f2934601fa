import json

import pytest
import timm
import torch
from stub_loss_networks import create_timm_model

from styleloom import read_image
from styleloom.cli import main
from styleloom.core.models.weights import SHIPPED_WEIGHTS
from styleloom.evaluation.metrics import (
    InceptionExtractor,
    compute_frechet_distance,
    compute_hue_gap,
)


@pytest.mark.slow
@pytest.mark.usefixtures("training_directories")
@pytest.mark.parametrize("kind", SHIPPED_WEIGHTS)
def test_evaluate_writes_scores_and_contact_sheet(tmp_path, kind):
    def compute_scores(strength):
        command = f"evaluate content style -o out --side 128 --strength {strength} --pairs 2"
        assert main([*command.split(), "--model", kind]) == 0
        return json.loads((tmp_path / "out/scores.json").read_text())

    unchanged, stylized = compute_scores(0), compute_scores(1)
    assert [unchanged[name] for name in ("pairs", "ssim", "psnr", "boundary")] == [2, 1, 100, 1]
    assert all(0 < stylized[name] < unchanged[name] for name in ("ssim", "psnr", "boundary"))
    assert stylized["fid"] != unchanged["fid"]
    assert read_image("out/sheet.jpg").shape[2] > 6 * 320


@pytest.mark.slow
@torch.no_grad()
def test_inception_stages_have_standard_channel_counts(monkeypatch):
    def create_random_model(name, pretrained, **options):
        return create_timm_model(name, pretrained=False, **options)

    monkeypatch.setattr(timm, "create_model", create_random_model)
    extractor, image = InceptionExtractor(torch.device("cpu")), torch.zeros(1, 128, 128, 3)
    spatial, pooled = extractor.extract_fid_features(image)
    assert (spatial.shape[1], pooled.shape) == (192, (1, 2048))
    assert len(extractor.extract_embeddings(image)) == 768


@pytest.mark.parametrize("sample_count", [500, 4])
def test_frechet_distance_equals_closed_form_for_scaled_and_shifted_samples(sample_count):
    samples = torch.randn(sample_count, 6, generator=torch.Generator().manual_seed(0))
    samples -= samples.mean(0)
    expected = float(6 * 2**2 + samples.var(0).sum() * (3 - 1) ** 2)
    assert compute_frechet_distance(samples, 3 * samples + 2) == pytest.approx(expected, rel=1e-5)


def test_hue_gap_matches_positions_by_embedding():
    embeddings = torch.eye(4).view(4, 2, 2)
    style = torch.tensor([[[[0.8, 0.2, 0.2], [0.2, 0.2, 0.8]]] * 2])
    assert compute_hue_gap(style.flip(2), style, embeddings.flip(2), embeddings) == 0
    hue_gap = compute_hue_gap(style, style, embeddings.flip(2), embeddings)
    assert hue_gap == pytest.approx(0.6 * 2**0.5, abs=1e-3)
