"""The labels that the heads train on, and the face head's training."""

import random

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from images import make_disk, make_noise
from skimage.data import astronaut

from styleloom.core.lite.heads import FaceHead
from styleloom.training.faces.dataset import draw_collage, group_images
from styleloom.training.faces.labels import append_face_label, fit_face_classifier
from styleloom.training.faces.train import encode_collages, train_face_head
from styleloom.training.outlines.collages import draw_contour_collage
from styleloom.training.outlines.labels import compute_contour_label

pytestmark = pytest.mark.slow

IS_DISK = make_disk(96)[0, ..., 0].numpy() < 0.5


def make_disk_groups():
    """Return groups in which a red disk represents a face."""
    labeled = np.where(IS_DISK[..., None], [255, 0, 0, 255], [0, 90, 90, 0]).astype(np.uint8)
    background = np.full_like(labeled, labeled[0, 0])
    return group_images([labeled, background], [background[..., :3]])


def test_face_label_extends_to_a_face_that_the_cascade_misses():
    portrait, features = cv2.resize(astronaut()[:256, 100:356], (160, 160)), torch.zeros(2, 2, 8, 8)
    features[0, 0, 3:5, 3:5] = features[1, 0, 6:, 6:] = 1
    features[:, 1] = 1 - features[:, 0]
    blank = np.zeros_like(portrait)
    classifier = fit_face_classifier([portrait, blank], features)
    label = append_face_label(blank, classifier(features)[1])[..., 3]
    assert label[130:, 130:].min() > 200
    assert label[:100].max() < 20


def test_face_collage_label_follows_the_image():
    groups, rng = make_disk_groups(), random.Random(0)
    collages = torch.stack([draw_collage(groups, rng) for _ in range(12)])
    red, label = collages[:, 0].flatten(1), collages[:, 3].flatten(1)
    has_face = label.std(1) > 0.05
    similarities = torch.cosine_similarity(*(x - x.mean(1, keepdim=True) for x in (red, label)))
    assert has_face.sum() > 3
    assert similarities[has_face].min() > 0.95


def test_face_training_reduces_the_loss(model):
    torch.manual_seed(0)
    head, samples = FaceHead(), encode_collages(model.network.encoder, make_disk_groups(), 4)
    *stages, labels = (x.float() for x in samples)
    initial_loss = F.binary_cross_entropy_with_logits(head(*stages), labels)
    train_face_head(head, samples, 40)
    assert F.binary_cross_entropy_with_logits(head(*stages), labels) < 0.5 * initial_loss


def test_contour_label_marks_only_edges_where_teacher_features_differ():
    noise = 20 * make_noise(96, 96, 3).numpy()
    image = (np.where(IS_DISK[..., None], 40, 200) + noise).astype(np.uint8)
    features = F.adaptive_avg_pool2d(torch.from_numpy(np.stack([IS_DISK, ~IS_DISK])).float(), 8)
    rim = cv2.morphologyEx(IS_DISK.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
    label = compute_contour_label(image, features)
    assert label[rim].sum() > 0.95 * label.sum() > 150
    assert not compute_contour_label(image, torch.ones_like(features)).any()


def test_contour_collage_labels_lie_on_the_pasted_edges(monkeypatch):
    for name, value in (("FLAT_PROBABILITY", 1), ("NOISE_PROBABILITY", 0)):
        monkeypatch.setattr(f"styleloom.training.outlines.collages.{name}", value)
    collage = draw_contour_collage([], np.random.default_rng(0))
    has_edge = cv2.morphologyEx(collage[..., :3].copy(), cv2.MORPH_GRADIENT, np.ones((3, 3))).any(2)
    is_labeled = collage[..., 3] > 127
    assert has_edge[is_labeled].mean() > 0.99
    assert is_labeled.sum() > 0.1 * has_edge.sum()
