"""Reads Q4_K blocks from standard input, and writes the f32 weights that the gguf package makes of them."""

import sys

import numpy as np
from gguf import GGMLQuantizationType, dequantize

blocks = np.frombuffer(sys.stdin.buffer.read(), dtype=np.uint8)
weights = dequantize(blocks, GGMLQuantizationType.Q4_K)
sys.stdout.buffer.write(weights.astype("<f4").tobytes())
