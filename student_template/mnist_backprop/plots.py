"""The figures of Part 2. They are saved in figures/."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from digits import Split
from matplotlib.figure import Figure


def save(figure: Figure, name: str) -> None:
    Path("figures").mkdir(exist_ok=True)
    figure.savefig(Path("figures", name))
    plt.close(figure)


def plot_training(losses: list[float], curves: dict[str, dict[int, float]]) -> None:
    """Draw the loss of every step, and beside it each split's accuracy, given as {step: accuracy}."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    left.semilogy(losses, linewidth=0.3)
    left.set(xlabel="step", ylabel="training loss of the batch")
    for name, curve in curves.items():
        right.plot(list(curve), list(curve.values()), ".-", label=name)
    right.set(xlabel="step", ylabel="accuracy on a sample")
    right.legend()
    save(figure, "lenet_training.png")


def plot_predictions(test: Split, predictions: np.ndarray, columns: int = 12) -> None:
    """Show the first test digits with their predictions, and below them the first mistakes."""
    figure = plt.figure(figsize=(9, 2.5), layout="constrained")
    groups = {
        "The first test digits: prediction (label)": np.arange(len(predictions)),
        "The first mistakes": np.flatnonzero(predictions != test.labels),
    }
    for panel, (title, rows) in zip(figure.subfigures(2, squeeze=False).flat, groups.items(), strict=True):
        panel.suptitle(title)
        axes = panel.subplots(1, columns)
        for axis in axes:
            axis.set_axis_off()
        for axis, row in zip(axes, rows, strict=False):
            axis.imshow(test.images[row], cmap="gray_r")
            axis.set_title(f"{predictions[row]} ({test.labels[row]})", fontsize="medium")
    save(figure, "lenet_predictions.png")
