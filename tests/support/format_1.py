"""Format-1 weights with the tensor shapes of release 0.1.0, and seeded values in every layer."""

import json
import math
import zlib

import numpy as np
import torch
from images import ROOT
from safetensors.torch import save_file

HEADER_DIRECTORY = ROOT / "tests/stored/0.1.0/weights"
# With these, each layer changes the image visibly, and none saturates it.
GAINS = {"decoder.head.weight": 0.1, "contour_head.output.weight": 2, "attention.log_sharpness": 8}
GAINS |= {"attention.gate.0.weight": 2, "attention.gate.2.weight": 5}
OFFSETS = {"attention.log_sharpness": 2.5, "contour_head.output.bias": 3}


def create_tensor(name, shape):
    values = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    values *= GAINS.get(name, 1) * (math.sqrt(4.5 / math.prod(shape[1:])) if shape[1:] else 0.2)
    if "backbone" in name and name.endswith("bias"):
        values /= 100  # Larger biases would make all tokens equal.
    offset = OFFSETS.get(name, name.endswith(("norm.weight", "running_var")))
    return torch.tensor(values + offset).half()


def write_format_1_weights(path, kind="litestylefusion"):
    header = json.loads((HEADER_DIRECTORY / f"{kind}.json").read_text())
    tensors = {name: create_tensor(name, shape) for name, shape in header["shapes"].items()}
    save_file(tensors, path, header["metadata"])
    return path
