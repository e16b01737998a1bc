"""Choose a classifier on the validation split and predict the test split: `python main.py dataset`.

Writes kaggle.csv and figures/validation.png. Change this file as you like: only kaggle.csv is scored.
"""

import argparse
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from models.linear_model import LinearModel
from models.linear_regression import LinearRegression
from models.logistic_regression import LogisticRegression
from models.support_vector_machine import SupportVectorMachine
from train_eval_model import eval_model, train_model
from utils.data_tools import preprocess_data
from utils.io_tools import Data, read_dataset, write_dataset

MODELS: list[type[LinearModel]] = [LinearRegression, LogisticRegression, SupportVectorMachine]
METHODS = ["raw", "default", "custom"]
LEARNING_RATES = {model_class: [0.001] for model_class in MODELS}
BATCH_SIZE = 16
STEPS = [300, 1000]  # The validation split is consulted after each of these totals.


@dataclass
class Trial:
    """One setting of the hyperparameters, with its weights and validation accuracy at each of STEPS."""

    method: str
    model: LinearModel
    learning_rate: float
    weights: list[np.ndarray] = field(default_factory=list)
    accuracies: list[float] = field(default_factory=list)

    def run(self, train: Data, validation: Data) -> None:
        for num_steps in np.diff(STEPS, prepend=0):
            train_model(train, self.model, self.learning_rate, BATCH_SIZE, int(num_steps))
            self.weights.append(np.copy(self.model.w))
            self.accuracies.append(eval_model(validation, self.model)[1])

    def __str__(self) -> str:
        return f"{self.method} features, {type(self.model).__name__}, rate {self.learning_rate}"


def run_trials(train: Data, validation: Data) -> list[Trial]:
    """Train every combination of features, loss and learning rate."""
    trials = []
    for method in METHODS:
        # Copies, because `preprocess_data` may change the dict that it is given.
        features = [preprocess_data(deepcopy(split), method) for split in (train, validation)]
        ndims = features[0]["image"].shape[1]
        for model_class in MODELS:
            for learning_rate in LEARNING_RATES[model_class]:
                trial = Trial(method, model_class(ndims), learning_rate)
                trial.run(*features)
                print(f"{max(trial.accuracies):7.2%}  {trial}", flush=True)
                trials.append(trial)
    return trials


def select(trials: list[Trial]) -> Trial:
    """Return the trial that did best on validation, with its model set to the weights that did it."""
    raise NotImplementedError("write this part")


def plot_trials(trials: list[Trial], path: Path) -> None:
    """Draw validation accuracy against steps, for each model at its best learning rate."""
    figure, axes = plt.subplots(
        1, len(METHODS), figsize=(10, 3.2), sharey=True, squeeze=False, layout="constrained"
    )
    for axis, method in zip(axes[0], METHODS, strict=True):
        for model_class in MODELS:
            rivals = [trial for trial in trials if (trial.method, type(trial.model)) == (method, model_class)]
            best = max(rivals, key=lambda trial: max(trial.accuracies))
            axis.semilogx(STEPS, best.accuracies, "o-", label=f"{model_class.__name__}, {best.learning_rate}")
        axis.set(title=f"{method} features", xlabel="steps")
        axis.legend(title="model, learning rate", fontsize="small", title_fontsize="small")
    axes[0, 0].set_ylabel("validation accuracy")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="the folder that holds blur/")
    folder = parser.parse_args().dataset / "blur"
    train, validation, test = (
        read_dataset(str(folder / f"{split}_lab.txt"), str(folder / "image_data"))
        for split in ("train", "val", "test")
    )

    trials = run_trials(train, validation)
    best = select(trials)
    print(f"Selected: {best}\nValidation accuracy: {max(best.accuracies):.2%}")

    test = preprocess_data(test, best.method)
    test["label"] = best.model.predict(best.model.forward(test["image"]))
    write_dataset("kaggle.csv", test)
    plot_trials(trials, Path("figures/validation.png"))


if __name__ == "__main__":
    main()
