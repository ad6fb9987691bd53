"""Prints PyTorch's figures for the float cases in src/train/lstm/suite.rs. Needs torch."""

import torch

# The embedding's width, hidden size, layers, lanes, steps and the embedding's reach.
CASES = [
    (32, 192, 2, 8, 24, 1.0),
    (32, 192, 2, 1, 100, 8.0),
    (16, 32, 1, 33, 64, 1.0),
    (24, 50, 3, 7, 32, 4.0),
    (16, 64, 2, 9, 48, 64.0),
]
GOLDEN = 0x9E3779B97F4A7C15


def noise(stream: int, index: int) -> int:
    mixed = ((stream << 24 | index) + 1) * GOLDEN % 2**64
    return (mixed ^ mixed >> 32) * GOLDEN % 2**64 >> 48


def filled(stream: int, shape: tuple[int, ...], size: float) -> torch.Tensor:
    count = torch.Size(shape).numel()
    values = [(noise(stream, index) / 32768 - 1) * size for index in range(count)]
    return torch.tensor(values).reshape(shape)


torch.set_grad_enabled(False)
print("PyTorch", torch.__version__)
for width, hidden, layers, lanes, steps, reach in CASES:
    lstm = torch.nn.LSTM(width, hidden, layers)
    for layer in range(layers):
        for number, name in enumerate(["weight_ih", "weight_hh", "bias_ih"]):
            tensor = getattr(lstm, f"{name}_l{layer}")
            tensor.copy_(filled(3 + 3 * layer + number, tensor.shape, 0.125))
        getattr(lstm, f"bias_hh_l{layer}").zero_()
    text = torch.tensor([noise(100, index) % 256 for index in range(lanes * steps)])
    inputs = filled(0, (256, width), reach)[text.reshape(steps, lanes)]
    found = lstm(inputs)[0].double()
    exact = lstm.double()(inputs.double())[0]
    error = found - exact
    relative = error.norm() / exact.norm()
    print(f"[{exact.sum():.10f}, {relative:.2e}, {error.abs().max():.2e}]")
