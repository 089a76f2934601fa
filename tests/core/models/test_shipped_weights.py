"""The shipped weights pass output checks that the same networks fail with untrained weights."""

from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F
from images import SAMPLE_PAIRS, load_sample

from styleloom import StyleModel, stylize
from styleloom.core.cta.network import Cta
from styleloom.core.lite import geometry
from styleloom.core.lite.decoder import Decoder
from styleloom.core.refinement.vgg import load_vgg

pytestmark = pytest.mark.slow


def test_painterly_weights_match_style_features_better_than_untrained_weights(model, monkeypatch):
    """Patches are matched in closed form; the decoder learns to bring them closer to the style."""
    vgg = load_vgg()

    def extract_features(image):
        return vgg(image.movedim(3, 1), "relu3_1")["relu3_1"][0].flatten(1).T

    def compute_distance(model, content, style):
        output = stylize(content, style, model)
        queries, keys = (F.normalize(extract_features(x)) for x in (output, style))
        return float(1 - (queries @ keys.T).amax(1).mean())

    # Neither image is resampled.
    monkeypatch.setattr(geometry, "WORKING_SIDE", 256)
    untrained = deepcopy(model.network)
    untrained.decoder = Decoder(untrained.config)
    pairs = [(load_sample(x, (256, 256)), load_sample(y, (256, 256))) for x, y in SAMPLE_PAIRS]
    trained_distance, untrained_distance = (
        sum(compute_distance(x, *pair) for pair in pairs)
        for x in (StyleModel(model.network), StyleModel(untrained))
    )
    assert trained_distance < 0.97 * untrained_distance


def test_photo_weights_separate_sky_from_land_better_than_untrained_weights(photo_model):
    images = torch.cat([load_sample(x, (192, 256)) for x in ("content_lake", "content_castle")])

    def compute_margin(network):
        """Return a sky's cosine to the other image's sky, minus that to its land."""
        lake, castle = network(images.movedim(3, 1))
        cosines = torch.einsum("c,cyx->yx", lake[:, 0, 8], castle)
        return cosines[0].mean() - cosines[6:].mean()

    torch.manual_seed(0)
    untrained = Cta(photo_model.network.config)
    untrained.backbone = photo_model.network.backbone
    assert compute_margin(photo_model.network) > 0.8 > compute_margin(untrained)
