import json

import pytest
import torch

from styleloom.cli import main
from styleloom.core.lite import geometry
from styleloom.core.lite.network import LiteStyleFusion
from styleloom.evaluation.ablations import study
from styleloom.evaluation.ablations.claims import Claim, get_verdict
from styleloom.evaluation.ablations.cta_variants import CTA_CLAIMS, CTA_VARIANTS
from styleloom.evaluation.ablations.lite_variants import LITE_CLAIMS, LITE_VARIANTS


@pytest.mark.slow
@pytest.mark.usefixtures("training_directories")
def test_ablate_scores_every_cta_variant_and_reports_every_claim(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "SEEDS", (0,))
    command = "ablate content style content style -o out --steps 2 --batch 2 --pairs 1 --side 128"
    command += " --cache cache --device cpu --stylizer cta"
    checkpoint_path = tmp_path / "out/retrained-head-seed-0/checkpoint.safetensors"

    assert main(f"{command} --only unknown".split()) == 1
    assert main(f"{command} --only retrained-head".split()) == 0
    assert [path.name for path in tmp_path.glob("out/*")] == ["retrained-head-seed-0"]
    checkpoint_path.unlink()
    assert main(f"{command} --steps 3 --only retrained-head".split()) == 1
    assert main(command.split()) == 0
    assert not checkpoint_path.exists()  # The variant was not trained again.

    scores = json.loads((tmp_path / "out/scores.json").read_text())
    assert len({rows[0]["psnr"] for rows in scores.values()}) == len(scores) > len(CTA_VARIANTS)
    assert len((tmp_path / "out/claims.md").read_text().splitlines()) == 2 + len(CTA_CLAIMS)


@pytest.mark.slow
@pytest.mark.usefixtures("training_directories")
def test_every_painterly_ablation_changes_the_output(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "SEEDS", (0,))
    monkeypatch.setattr(geometry, "WORKING_SIDE", 128)
    # No sample contains a face.
    monkeypatch.setattr(LiteStyleFusion, "detect_faces", lambda _, x: torch.ones_like(x[:, :1]))
    command = "ablate content style content style -o out --pairs 1 --side 128 --device cpu"
    assert main([*command.split(), "--stylizer", "litestylefusion"]) == 0

    scores = json.loads((tmp_path / "out/scores.json").read_text())
    assert len({rows[0]["psnr"] for rows in scores.values()}) == len([*LITE_VARIANTS, "draft"])
    assert scores["shuffled"][0]["ssim"] < 0.9 * scores["lite"][0]["ssim"]
    assert len((tmp_path / "out/claims.md").read_text().splitlines()) == 2 + len(LITE_CLAIMS)


@pytest.mark.parametrize(
    ("metric", "allows_tie", "better", "expected"),
    [
        ("ssim", False, [7, 8], "**held**"),
        ("ssim", False, [5, 6], "no effect"),
        ("ssim", False, [3, 10], "no effect"),
        ("sifid", False, [7, 8], "**failed**"),
        ("sifid", True, [5, 6], "**held**"),
        ("sifid", True, [7, 8], "**failed**"),
    ],
)
def test_verdict_requires_effect_larger_than_seed_range(metric, allows_tie, better, expected):
    assert get_verdict(Claim("", metric, "a", "b", allows_tie), better, [4, 6]) == expected


def test_verdict_requires_minimum_effect_when_seeds_are_equal():
    assert get_verdict(Claim("", "ssim", "a", "b"), [0.889] * 2, [0.887] * 2) == "no effect"
