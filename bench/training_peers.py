"""Training samples a second in Keras and PyTorch, for the networks of training.cpp: one thread, batch 32, Adam.

Usage: python training_peers.py keras|torch [NETWORK ...]
Each figure is the best of the tuned set-ups that are tried.
"""

import os
import sys
import time
from collections.abc import Callable

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TF_CPP_MIN_LOG_LEVEL="3")
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

BATCH = 32
EXAMPLES = 2048
# Input shape, classes, and the widths of the hidden layers.
NETWORKS: dict[str, tuple[tuple[int, ...], int, list[int]]] = {
    "dense_small": ((32,), 7, [5, 5]),
    "dense_medium": ((32,), 7, [64, 32]),
    "dense_large": ((384,), 6, [128, 64]),
    "cnn_1d": ((128, 6), 6, [24, 32, 32]),
    "cnn_2d": ((40, 100, 1), 5, [8, 16, 32]),
    "gru": ((50, 3), 3, [16]),
    "lstm_stacked": ((50, 3), 3, [32, 16]),
    "gru_wide": ((200, 6), 3, [64]),
}
CELLS = {"gru": "GRU", "lstm_stacked": "LSTM", "gru_wide": "GRU"}


def best_rate(run: Callable[[], object], samples: int) -> float:
    run()  # compiles
    seconds = []
    for _ in range(3):
        start = time.process_time()
        run()
        seconds.append(time.process_time() - start)
    return samples / min(seconds)


def keras_rate(shape: tuple[int, ...], classes: int, widths: list[int], cell: str | None, tuned: bool) -> float:
    """`tuned` turns on XLA."""
    import keras
    import numpy as np
    from keras import layers

    stack = [keras.Input(shape), *([layers.BatchNormalization()] if cell else [])]
    for depth, width in enumerate(widths, 1):
        if cell:
            stack += [getattr(layers, cell)(width, return_sequences=depth < len(widths))]
        elif len(shape) == 1:
            stack += [layers.Dense(width, activation="relu")]
        elif len(shape) == 2:
            stack += [layers.Conv1D(width, 5, strides=2), layers.BatchNormalization(), layers.ReLU()]
        else:
            stack += [layers.Conv2D(width, 3, activation="relu"), layers.MaxPool2D()]
    ends = [[], [layers.GlobalAveragePooling1D()], [layers.Flatten(), layers.Dense(32, activation="relu")]]
    stack += [layers.Dropout(0.2)] if cell else ends[len(shape) - 1]
    model = keras.Sequential([*stack, layers.Dense(classes)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile("adam", loss, steps_per_execution=32, jit_compile=tuned)
    count = EXAMPLES * (32 if len(shape) == 1 else 1)  # so that the cost of starting a fit does not count
    inputs = np.random.randn(count, *shape).astype("float32")
    labels = np.random.randint(classes, size=count)
    return best_rate(lambda: model.fit(inputs, labels, batch_size=BATCH, verbose=0), count)


def torch_rate(shape: tuple[int, ...], classes: int, widths: list[int], cell: str | None, tuned: bool) -> float:
    """`tuned` puts the channels last."""
    import torch
    from torch import nn

    torch.set_num_threads(1)

    class Steps(nn.Module):
        """Picks a part of what the layer before it gives."""

        def __init__(self, pick: Callable[[object], torch.Tensor]) -> None:
            super().__init__()
            self.forward = pick

    stack: list[nn.Module] = [nn.BatchNorm2d(shape[-1]), Steps(lambda x: x[..., 0].permute(2, 0, 1))] if cell else []
    for before, width in zip([shape[-1], *widths], widths):
        if cell:
            stack += [getattr(nn, cell)(before, width), Steps(lambda both: both[0])]
        elif len(shape) == 1:
            stack += [nn.Linear(before, width), nn.ReLU(True)]
        elif len(shape) == 2:
            stack += [nn.Conv2d(before, width, (5, 1), (2, 1)), nn.BatchNorm2d(width), nn.ReLU(True)]
        else:
            stack += [nn.Conv2d(before, width, 3), nn.ReLU(True), nn.MaxPool2d(2)]
    ends = [[], [nn.AdaptiveAvgPool2d(1), nn.Flatten()], [nn.Flatten(), nn.Linear(960, 32), nn.ReLU(True)]]
    stack += [Steps(lambda x: x[-1]), nn.Dropout(0.2)] if cell else ends[len(shape) - 1]
    model = nn.Sequential(*stack, nn.Linear(widths[-1], classes))
    inputs = torch.randn(EXAMPLES, *(shape if len(shape) == 1 else (shape[-1], *shape[:-1], 1)[:3]))
    if tuned and len(shape) > 1:
        model = model.to(memory_format=torch.channels_last)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
    labels = torch.randint(classes, (EXAMPLES,))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def epoch() -> None:
        for batch, answers in zip(inputs.split(BATCH), labels.split(BATCH)):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch), answers).backward()
            optimizer.step()

    return best_rate(epoch, EXAMPLES)


if __name__ == "__main__":
    rate = {"keras": keras_rate, "torch": torch_rate}[sys.argv[1]]
    for name in sys.argv[2:] or NETWORKS:
        best = max(rate(*NETWORKS[name], CELLS.get(name), tuned) for tuned in (False, True))
        print(f"{name:14}{best:12,.0f}", flush=True)
