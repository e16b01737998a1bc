"""Counting right and wrong predictions."""

from typing import Any

import numpy as np

from tfstyle.core import dtypes, shapes
from tfstyle.core.coverage import UNSUPPORTED, also
from tfstyle.core.tensor import Tensor, beside, convert_to_tensor, fixed, floating, integers, operation
from tfstyle.ops.indexing import check_range


@also(weights=UNSUPPORTED)
def confusion_matrix(
    labels: Any, predictions: Any, num_classes: Any = None, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """Entry [i, j] counts the examples of class i that were predicted to be j."""
    truth = convert_to_tensor(labels)
    guess = beside(truth, predictions)
    classes = None if num_classes is None else fixed("confusion_matrix", "num_classes", num_classes)
    if not shapes.compatible(truth.dims and truth.dims[:1], guess.dims and guess.dims[:1]):
        raise shapes.mismatch("confusion_matrix", "each label needs one prediction", truth.dims, guess.dims)

    def forward(truth: np.ndarray, guess: np.ndarray) -> np.ndarray:
        pairs = np.stack([truth.ravel(), guess.ravel()]).astype(np.int64)
        size = classes or pairs.max(initial=-1) + 1
        check_range("labels and predictions", pairs, size)
        return np.bincount(pairs[0] * size + pairs[1], minlength=size**2).reshape(size, size)

    dtype = dtypes.as_dtype(dtype)
    return operation(
        "ConfusionMatrix", [truth, guess], forward, dims=(classes, classes), dtype=dtype, name=name
    )


def in_top_k(predictions: Any, targets: Any, k: int, name: str | None = None) -> Tensor:
    """Whether fewer than k classes score higher than the target."""
    scores = floating("InTopKV2", predictions)
    labels = integers("InTopKV2", targets, scores)
    dims = shapes.merge(
        "InTopKV2", shapes.with_rank("InTopKV2", 2, scores.dims, labels.dims)[:1], labels.dims
    )

    def forward(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        higher = scores > np.take_along_axis(scores, labels[:, None], axis=1)
        return (higher.sum(axis=1) < k) & np.isfinite(scores).all(axis=1)

    return operation("InTopKV2", [scores, labels], forward, dims=dims, dtype=dtypes.bool_, name=name)
