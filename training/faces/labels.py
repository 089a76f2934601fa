"""Face labels, from a classifier on the teacher's features that a frontal face cascade trains."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

CASCADE_NAME = "haarcascade_frontalface_alt2.xml"
MIN_CASCADE_SIDE = 48
# The ellipse from brow to chin, relative to the cascade's box.
ELLIPSE_CENTER, ELLIPSE_AXES = (0.5, 0.57), (0.78, 0.92)
CLASSIFIER_STEPS = 25
WEIGHT_PENALTY = 1e-5
# Animals and small faces score low, so a peak logit above the first value moves toward the second.
MIN_PEAK_LOGIT, TARGET_PEAK_LOGIT, MAX_LOGIT_SHIFT = -1.2, 3.0, 2.0
LOGIT_GAIN = 1.5


def draw_cascade_masks(images: Sequence[np.ndarray], size: tuple[int, int]) -> Tensor:
    """Return [N,1,*size] masks, which are empty where the cascade detects no face."""
    cascade = cv2.CascadeClassifier(str(Path(cv2.__file__).with_name("data") / CASCADE_NAME))
    masks = []
    for image in images:
        gray, mask = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.zeros(image.shape[:2], np.float32)
        for box in cascade.detectMultiScale(gray, 1.15, 4, minSize=(MIN_CASCADE_SIDE,) * 2):
            corner, extent = np.reshape(box, (2, 2))
            ellipse = (corner + extent * ELLIPSE_CENTER).tolist(), (extent * ELLIPSE_AXES).tolist()
            cv2.ellipse(mask, (*ellipse, 0), (1,), -1)
        masks.append(cv2.resize(mask, size, interpolation=cv2.INTER_AREA))
    return torch.from_numpy(np.stack(masks))[:, None]


def fit_face_classifier(portraits: Sequence[np.ndarray], features: Tensor) -> nn.Conv2d:
    """Fit a logistic regression, which generalizes to the poses that the cascade misses."""
    masks = draw_cascade_masks(portraits, (features.shape[3], features.shape[2]))
    has_face = masks.flatten(1).any(1)
    features, masks = features[has_face], masks[has_face]
    classifier = nn.Conv2d(features.shape[1], 1, 1)
    optimizer = torch.optim.LBFGS(classifier.parameters(), max_iter=CLASSIFIER_STEPS)

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        loss = F.binary_cross_entropy_with_logits(classifier(features), masks)
        (loss := loss + WEIGHT_PENALTY * classifier.weight.square().sum()).backward()
        return loss

    optimizer.step(compute_loss)
    return classifier.requires_grad_(False)


def append_face_label(image: np.ndarray, logits: Tensor) -> np.ndarray:
    """Return the 8-bit `image` with a fourth channel, from the classifier's [1,h,w] `logits`."""
    if (peak := float(logits.max())) > MIN_PEAK_LOGIT:
        logits = logits + np.clip(TARGET_PEAK_LOGIT - peak, 0, MAX_LOGIT_SHIFT)
    resized = F.interpolate(logits[None], image.shape[:2], mode="bicubic")[0, 0]
    return np.dstack([image, (255 * (LOGIT_GAIN * resized).sigmoid()).byte().numpy()])
