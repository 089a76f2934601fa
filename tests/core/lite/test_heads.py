"""The face head and the contour head, with the shipped weights."""

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from images import load_sample, make_disk, make_noise, resize_bicubic
from skimage.data import astronaut

from styleloom import InputError, StyleModel, pattern_mask, tile_pattern
from styleloom.core.lite_v1.config import LiteConfig
from styleloom.core.lite_v1.network import LiteStyleFusion

pytestmark = pytest.mark.slow

# Rows and columns in scikit-image's 512 px portrait, which is not a training image.
FACE_BOX, HEAD_BOX = np.s_[100:150, 200:245], np.s_[40:210, 140:310]


def detect_faces(model, image):
    faces = model.network.detect_faces(image.permute(0, 3, 1, 2))
    return F.interpolate(faces, (512, 512), mode="bilinear")[0, 0]


@pytest.mark.parametrize("side", [96, 256, 512])
@pytest.mark.parametrize("is_gray", [False, True])
def test_face_map_covers_only_the_face(model, side, is_gray):
    portrait = resize_bicubic(torch.from_numpy(astronaut())[None] / 255, (side, side))
    if is_gray:
        portrait = portrait.mean(3, keepdim=True).expand_as(portrait)
    faces = detect_faces(model, portrait)
    assert faces[FACE_BOX].mean() > 0.8
    assert faces[HEAD_BOX].sum() > 0.95 * faces.sum()


@pytest.mark.parametrize("name", ["content_castle", "content_lake", "content_butterfly_motif"])
@pytest.mark.parametrize("size", [(216, 296), (8, 8), (8, 520)])
def test_face_map_is_zero_without_faces(model, name, size):
    assert not detect_faces(model, load_sample(name, size)).any()


def test_learned_outlines_detect_the_object_and_ignore_texture():
    texture = resize_bicubic(make_noise(1, 128, 128, 1), (384, 384))
    is_inside = make_disk(384)[..., :1] < 0.5
    image = 0.6 * texture + torch.where(
        is_inside, torch.tensor([0.4, 0.2, 0]), torch.tensor([0, 0.25, 0.1])
    )
    edges = cv2.Canny((make_disk(384)[0].mean(2) * 255).byte().numpy(), 80, 160)
    rim = torch.from_numpy(cv2.dilate(edges, np.ones((5, 5), np.uint8)) > 0)
    learned, canny = (pattern_mask(image, method=x, coverage=0.02)[0] for x in ("learned", "auto"))
    assert learned[rim].sum() > 0.7 * learned.sum() > 0
    assert canny[rim].sum() < 0.2 * canny.sum()


@pytest.mark.parametrize("name", ["content_castle", "content_lake"])
def test_learned_outlines_have_fewer_components_than_canny(name):
    image = load_sample(name, (384, 512))
    learned = pattern_mask(image, method="learned")
    canny = pattern_mask(image, coverage=float(learned.mean()))
    learned_count, canny_count = (
        cv2.connectedComponents(x[0].byte().numpy())[0] for x in (learned, canny)
    )
    assert canny.mean() == pytest.approx(float(learned.mean()), rel=0.15)
    assert learned_count < 0.7 * canny_count


def test_learned_outlines_are_continuous_across_seams():
    tile = make_disk(256).roll((128, 128), (1, 2))
    mask = pattern_mask(tile, method="learned", repeat="straight")
    pattern = tile_pattern(mask[..., None], columns=2, rows=2).pattern[0, 128:384, 128:384, 0]
    component_count, _ = cv2.connectedComponents(1 - pattern.byte().numpy(), connectivity=4)
    assert component_count - 1 == 2  # A closed contour separates the interior from the exterior.


def test_format_1_weights_without_a_contour_head_are_rejected(content_image):
    with pytest.raises(InputError, match="model has no head"):
        pattern_mask(
            content_image, method="learned", model=StyleModel(LiteStyleFusion(LiteConfig()))
        )
