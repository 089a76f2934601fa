"""The order of batches, and the learning rate schedule."""

from collections import Counter

import pytest
import torch
from torch.utils.data import Dataset

from styleloom.training.data_loader import get_batch_index, iterate_batches
from styleloom.training.dataset import Batch
from styleloom.training.presets import LITE_PRESETS
from styleloom.training.trainer import compute_lr_factor


def test_echoed_batch_is_loaded_once_and_not_repeated_within_eight_steps():
    loaded_indices = []

    class RecordingDataset(Dataset):
        def __getitem__(self, index):
            loaded_indices.append(index)
            return Batch(torch.ones(1), torch.ones(2), index, {})

    indices = [get_batch_index(step, 3) for step in range(90)]
    seeds = [x.seed for x in iterate_batches(RecordingDataset(), indices, torch.device("cpu"))]
    assert seeds == indices
    assert sorted(loaded_indices) == sorted(set(seeds))
    assert max(Counter(seeds).values()) == 3
    assert all(len(set(seeds[start : start + 8])) == 8 for start in range(80))


def test_paper_learning_rate_is_constant_for_50_epochs_then_decays_to_one_percent():
    recipe = LITE_PRESETS["paper"]
    epoch_steps = 80_000 // recipe.batch
    steps = (epoch_steps, 50 * epoch_steps - 1, 55 * epoch_steps, 60 * epoch_steps - 1)
    factors = [compute_lr_factor(step, recipe.steps, recipe.decay_share) for step in steps]
    assert factors == pytest.approx([1, 1, 0.505, 0.01], abs=1e-3)
