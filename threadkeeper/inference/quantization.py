"""Quantize weight matrices to 8 bits for integer matrix multiplication.

The base model's activations have a few very large channels, which ruin plain 8-bit quantization. A block Hadamard
rotation of both the activations and the weights spreads them over their block and leaves the product unchanged.
"""

import numpy as np
from numpy.typing import NDArray

from threadkeeper.inference.tensors import FloatArray

ROTATION_BLOCK_SIZE = 64
# AVX2 adds two products in 16 bits with saturation. Below 127, saturation is rare enough to cost less than a bit would.
MAX_WEIGHT_LEVEL = 100


def build_rotation() -> FloatArray:
    """Return the orthonormal Hadamard matrix of order `ROTATION_BLOCK_SIZE`."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < ROTATION_BLOCK_SIZE:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    rotation: FloatArray = matrix / np.float32(ROTATION_BLOCK_SIZE**0.5)
    return rotation


def quantize_weight(weight: FloatArray) -> tuple[NDArray[np.int8], FloatArray]:
    """Rotate and quantize `weight` (outputs by inputs) into levels (inputs by outputs) and each output's scale."""
    rotated = (weight.reshape(-1, ROTATION_BLOCK_SIZE) @ build_rotation()).reshape(weight.shape)
    scales = np.abs(rotated).max(axis=1) / np.float32(MAX_WEIGHT_LEVEL)
    return np.ascontiguousarray(np.rint(rotated / scales[:, None]).astype(np.int8).T), scales
