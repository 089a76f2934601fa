"""Training gives each network the same inputs as inference does for the same pair."""

from functools import partial

import pytest
import torch
from images import load_sample

from styleloom import StyleModel, stylize
from styleloom.core.lite import geometry
from styleloom.core.lite.analysis import Controls
from styleloom.training.dataset import Batch
from styleloom.training.lite import prepare


def load_batch(side):
    names = "content_castle", "style_van_gogh_starry_night", "style_morris_wandle"
    images = torch.cat([load_sample(name, (side, side)) for name in names]).movedim(3, 1)
    return Batch(images[:1].contiguous(), images[1:].contiguous(), 0, {})


@torch.no_grad()
def capture_arguments(module, run_network):
    """Return the positional arguments of the only call that `run_network` makes to `module`."""
    calls = []
    with module.register_forward_pre_hook(lambda _, arguments: calls.append(arguments)):
        run_network()
    (arguments,) = calls
    return arguments


@pytest.mark.slow
@pytest.mark.parametrize("outline_strength", [0.0, 0.6])
def test_decoder_inputs_equal_those_of_inference(model, monkeypatch, outline_strength):
    side, network = 128, model.network
    batch, controls = (
        load_batch(side),
        Controls(strength=1.5, outline_strength=outline_strength, seed=7),
    )
    batch.contents[..., 30:90, 30:90] = 0.9  # Outlines on a flat background are weighted apart.
    batch.contents[..., 50:70, 50:70] = 0.8
    monkeypatch.setattr(prepare, "sample_controls", lambda _: controls)
    # Neither image is resampled: the style's short side and the working size are its own.
    monkeypatch.setattr(geometry, "WORKING_SIDE", side)
    prepared = prepare.prepare_windows(network, side, batch)
    image, conditions, *vectors = capture_arguments(
        network.decoder, partial(prepare.decode_windows, network, prepared)
    )
    settings = {"strength": 1.5, "outline_strength": outline_strength, "seed": 7}
    # The second pair, and the identity pair.
    for index, *images in ((1, batch.contents, batch.styles[1:]), (2, *[batch.styles[:1]] * 2)):
        images = [x.movedim(1, 3) for x in images]
        expected_image, expected_conditions, *expected_vectors = capture_arguments(
            network.decoder, partial(stylize, *images, StyleModel(network), **settings)
        )
        for actual, expected in zip(
            (image, *conditions, *vectors),
            (expected_image, *expected_conditions, *expected_vectors),
            strict=True,
        ):
            torch.testing.assert_close(actual[index], expected[0], atol=1e-5, rtol=0)
    assert (conditions.protection[1].max() > 0.7) == bool(outline_strength)
