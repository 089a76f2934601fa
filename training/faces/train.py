"""Training the face head on cached encoder features."""

import random

import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import trange

from ...core.lite.encoder import Encoder
from ...core.lite.heads import FACE_STRIDE, FaceHead
from .dataset import ImageGroups, draw_collage

BATCH_SIZE = 16
LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.1
FEATURE_DROPOUT = 0.1
POSITIVE_WEIGHT = 1.5


def encode_collages(encoder: Encoder, groups: ImageGroups, count: int) -> list[Tensor]:
    """Return the head's two inputs and its labels for `count` collages, in float16."""
    rng, batches = random.Random(0), []
    for _ in trange(0, count, 4, desc="collages"):
        collages = torch.stack([draw_collage(groups, rng) for _ in range(4)])
        images = collages[:, :3].contiguous(memory_format=torch.channels_last)
        _, _, shallow, _, deep = encoder(images)
        labels = F.avg_pool2d(collages[:, 3:], FACE_STRIDE)
        batches.append([x.half() for x in (shallow, deep, labels)])
    return [torch.cat(x) for x in zip(*batches, strict=True)]


def train_face_head(head: FaceHead, samples: list[Tensor], step_count: int) -> None:
    optimizer = torch.optim.AdamW(
        head.requires_grad_().parameters(), weight_decay=WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, step_count, pct_start=0.1
    )
    for _ in trange(step_count, desc="face head"):
        indices = torch.randint(len(samples[0]), (BATCH_SIZE,))
        *stages, labels = (x[indices].float() for x in samples)
        logits = head(*(F.dropout2d(x, FEATURE_DROPOUT) for x in stages))
        positive_weight = torch.tensor(POSITIVE_WEIGHT)
        F.binary_cross_entropy_with_logits(logits, labels, pos_weight=positive_weight).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
