"""Retrain the shipped face and contour heads from scratch, on images that DINOv2 labels."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from styleloom.core.color.spaces import normalize_for_imagenet
from styleloom.core.lite.heads import ContourHead, FaceHead
from styleloom.core.lite.network import LiteStyleFusion
from styleloom.core.models.specs import LITE_KIND
from styleloom.core.models.weights import SHIPPED_WEIGHTS, load_network, save_network
from styleloom.training.dataset_files import find_images
from styleloom.training.dependencies import create_pretrained_model
from styleloom.training.faces.dataset import group_images
from styleloom.training.faces.labels import append_face_label, fit_face_classifier
from styleloom.training.faces.train import encode_collages, train_face_head
from styleloom.training.job import TrainingJob
from styleloom.training.outlines.collages import draw_contour_collage
from styleloom.training.outlines.labels import compute_contour_label
from styleloom.training.outlines.train import train_outlines
from styleloom.training.recipe import OutlineRecipe

TEACHER_MODEL, TEACHER_SIDE = "vit_small_patch14_dinov2.lvd142m", 224
SHORT_SIDE = 320
FACE_COLLAGE_COUNT, FACE_STEP_COUNT = 3000, 1000
CONTOUR_COLLAGE_COUNT = 200
# The labels include boundaries between an object's parts, such as locks of fur. This drops them.
CONTOUR_LOGIT_OFFSET = -0.6


def read_images(directory: Path) -> list[np.ndarray]:
    images = []
    for path in find_images(directory):
        with Image.open(path) as image:
            size = [round(side * SHORT_SIDE / min(image.size)) for side in image.size]
            images.append(np.array(image.convert("RGB").resize((size[0], size[1]))))
    return images


@torch.no_grad()
def extract_teacher_features(images: list[np.ndarray]) -> Tensor:
    """Return [N,384,16,16] unit vectors."""
    model = create_pretrained_model(TEACHER_MODEL, img_size=TEACHER_SIDE).eval()
    features = []
    for image in tqdm(images, desc="teacher"):
        pixels = torch.from_numpy(image).permute(2, 0, 1)[None] / 255
        pixels = F.interpolate(pixels, TEACHER_SIDE, mode="bilinear", antialias=True)
        tokens = model.forward_features(normalize_for_imagenet(pixels))  # type: ignore[operator]
        features.append(tokens[:, 1:].mT.unflatten(2, (16, 16)))
    return F.normalize(torch.cat(features))


def write_contour_dataset(images: list[np.ndarray], features: Tensor, directory: Path) -> None:
    labels = map(compute_contour_label, tqdm(images, desc="contours"), features)
    samples = [
        np.dstack([image, (255 * label).astype(np.uint8)])
        for image, label in zip(images, labels, strict=True)
    ]
    rng = np.random.default_rng(0)
    samples += [draw_contour_collage(samples, rng) for _ in range(CONTOUR_COLLAGE_COUNT)]
    for name, channels in (("images", slice(3)), ("labels", 3)):
        (directory / name).mkdir(parents=True, exist_ok=True)
        for index, sample in enumerate(samples):
            Image.fromarray(sample[..., channels]).save(directory / name / f"{index}.tif")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path, help="a directory of head-and-shoulders photos")
    parser.add_argument("scenes", type=Path, help="a directory of any photos and paintings")
    parser.add_argument("faceless", type=Path, help="a directory of images without faces")
    parser.add_argument("output", type=Path, help="a new directory for the labels and weights")
    options = parser.parse_args()
    portraits, faceless = read_images(options.portraits), read_images(options.faceless)
    images = portraits + read_images(options.scenes)
    features = extract_teacher_features(images)
    write_contour_dataset(images, features, options.output)

    torch.manual_seed(0)
    network = load_network(SHIPPED_WEIGHTS[LITE_KIND])
    assert isinstance(network, LiteStyleFusion)
    network.face_head, network.contour_head = FaceHead(), ContourHead()
    classifier = fit_face_classifier(portraits, features[: len(portraits)])
    groups = group_images(list(map(append_face_label, images, classifier(features))), faceless)
    samples = encode_collages(network.encoder, groups, FACE_COLLAGE_COUNT)
    train_face_head(network.face_head, samples, FACE_STEP_COUNT)
    save_network(network, weights_path := options.output / "faces.safetensors", {})

    directories = options.output / "images", options.output / "labels", options.output / "run"
    job = TrainingJob(*directories, torch.device("cpu"), save_every=500, start_from=weights_path)
    network = load_network(train_outlines(job, OutlineRecipe()))
    assert isinstance(network, LiteStyleFusion)
    assert network.contour_head.output.bias is not None
    network.contour_head.output.bias.add_(CONTOUR_LOGIT_OFFSET)
    save_network(network, weights_path := options.output / "heads.safetensors", {})
    sys.stdout.write(f"{weights_path}\n")


if __name__ == "__main__":
    main()
