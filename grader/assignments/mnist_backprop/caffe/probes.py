"""The training run. It takes place in a worker, for the limits on time and memory."""

import gzip
from pathlib import Path

import numpy as np

from grader.assignments.mnist_backprop.caffe.files import Setup
from grader.assignments.mnist_backprop.caffe.training import Training
from grader.authoring.probing import Code


def predictions(code: Code, contents: dict[str, np.ndarray], solver_file: str) -> np.ndarray:
    setup = Setup({name: content.tobytes() for name, content in contents.items()}, solver_file)
    training = Training(setup.solver, setup.net)
    images, labels = _last_values("train-images", 60_000, 28, 28), _last_values("train-labels", 60_000)
    for step in range(training.steps):
        training.step(step, images, labels)
    return training.scores(_last_values("t10k-images", 10_000, 28, 28)).argmax(axis=1)


def _last_values(stem: str, *shape: int) -> np.ndarray:
    """Return the values at the end of an IDX file. Reading its header is the students' task."""
    content = gzip.decompress(next(Path("dataset", "mnist").glob(f"{stem}-*")).read_bytes())
    return np.frombuffer(content, np.uint8)[-np.prod(shape) :].reshape(shape)
