"""The questions put to the lab's data handling and training loop. They run in the worker."""

import contextlib
import itertools
import os
import pickle
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

Code = Callable[[str], Any]

LAB = "run_nn_tf"
BATCH_SIZE, LEARNING_RATE = 64, 3e-3
BRIGHT_IMAGES = 100  # whose sum passes 2²⁴, beyond which float32 skips the odd numbers
_FOLDER = "cifar-10-batches-py"
_FILES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]


class _Enough(BaseException):
    """Stops the submission's code once it has shown what was asked."""


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _either_way(batches: Path) -> str:
    """A path that is both the folder of the batches and the folder above it: loaders differ."""
    folder = Path(tempfile.mkdtemp())
    for file in batches.iterdir():
        (folder / file.name).symlink_to(file.absolute())
    (folder / _FOLDER).symlink_to(batches.absolute())
    return f"{folder}{os.sep}"


def load(code: Code, images: np.ndarray, labels: np.ndarray, sizes: list[int], from_files: bool) -> Any:
    """`images` and `labels` have one entry for each of CIFAR-10's six files."""
    if not from_files:
        combined = np.concatenate(images[:5]), labels[:5].ravel(), images[5], labels[5]
        with _replaced(code(LAB), "combine_batches", lambda *_, **__: combined):
            return code(f"{LAB}.load_cifar10")("", *sizes)
    folder = Path(tempfile.mkdtemp())
    for name, rows, classes in zip(_FILES, images, labels, strict=True):
        batch = {"data": rows.transpose(0, 3, 1, 2).reshape(len(rows), -1), "labels": classes.tolist()}
        # The real files' keys are bytes or text, depending on how they are read.
        (folder / name).write_bytes(pickle.dumps({**batch, **{k.encode(): v for k, v in batch.items()}}))
    return code(f"{LAB}.load_cifar10")(_either_way(folder), *sizes)


def bright_means(code: Code) -> Any:
    """The channels' means after normalising bytes that a float32 sum rounds the same way each time."""
    pixels = np.array([[245, 241, 249], [249, 245, 253]], np.uint8)
    X, y = np.tile(pixels, (BRIGHT_IMAGES + 2, 32, 16, 1)), np.arange(BRIGHT_IMAGES + 2) % 10
    with _replaced(code(LAB), "combine_batches", lambda *_, **__: (X, y, X[:2].copy(), y[:2])):
        return np.mean(code(f"{LAB}.load_cifar10")("", BRIGHT_IMAGES, 2, 2)[0][0], (0, 1), float)


def batches(code: Code, sizes: list[int]) -> list[Any]:
    """Each Dataset that `main` first hands to `train`. An image and its label both hold the row's number."""
    rows = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    splits = [
        part for y in rows for part in (np.tile(y.astype(np.float32)[:, None, None, None], (32, 32, 3)), y)
    ]
    lab, main, found = code(LAB), code(f"{LAB}.main"), []

    def note(*arguments: Any, **keywords: Any) -> None:
        named = [keywords.pop(name) for name in ("train_dset", "val_dset") if name in keywords]
        for dset in (*arguments, *named, *keywords.values()):
            if isinstance(dset, lab.Dataset):
                epoch = [[np.reshape(part, (len(part), -1))[:, 0] for part in batch] for batch in dset]
                axes = [np.ndim(part) for batch in itertools.islice(dset, 1) for part in batch]
                shuffles = getattr(dset, "shuffle", None) is True
                found.append({"batches": epoch, "asked_to_shuffle": shuffles, "axes": axes})
        raise _Enough

    with (
        _replaced(lab, "load_cifar10", lambda *_, **__: tuple(splits)),
        _replaced(lab, "train", note),
        _replaced(sys, "argv", [f"{LAB}.py", "dataset"]),
        open(os.devnull, "w") as nowhere,
        contextlib.redirect_stdout(nowhere),  # it would report the shapes of this made-up data
        contextlib.suppress(_Enough),
    ):
        main()
    return found


def flatten(code: Code, x: np.ndarray, batch_is_known: bool) -> Any:
    import tfstyle as tf

    function = code("util.flatten")
    with tf.Graph().as_default():
        placeholder = tf.placeholder(tf.float32, [len(x) if batch_is_known else None, *x.shape[1:]])
        flat = function(placeholder)
        if not isinstance(flat, tf.Tensor):
            return flat
        with tf.Session() as session:
            return session.run(flat, {placeholder: x})


def _one_epoch(
    code: Code, splits: list[np.ndarray], model_fn: Any, init_fn: Any, rate: float, shuffle: bool
) -> dict[str, Any]:
    """Runs `train` for one pass over the data, then borrows its session to score the last split."""
    import tfstyle as tf

    X_train, y_train, X_val, y_val, X_test = splits
    seen: dict[str, Any] = {"runs": 0}
    found: dict[str, Any] = {"init_fn": 0, "model_fn": 0}
    sessions: Any = next(kind for kind in tf.Session.__mro__ if "run" in vars(kind))
    run, close = sessions.run, sessions.close

    def watched_init(*arguments: Any, **keywords: Any) -> Any:
        found["init_fn"] += 1
        return init_fn(*arguments, **keywords)

    def watched_model(x: Any, *arguments: Any, **keywords: Any) -> Any:
        found["model_fn"] += 1
        seen.update(x=x, scores=model_fn(x, *arguments, **keywords))
        return seen["scores"]

    def watched_run(session: Any, *arguments: Any, **keywords: Any) -> Any:
        result = run(session, *arguments, **keywords)
        seen.update(session=session, runs=seen["runs"] + 1)
        return result

    def score() -> None:
        if "scores" in seen and "session" in seen and "scores" not in found:
            parts = np.split(X_test, range(BATCH_SIZE, len(X_test), BATCH_SIZE))
            scores = [run(seen["session"], seen["scores"], {seen["x"]: part}) for part in parts]
            found["scores"] = np.concatenate(scores)

    def score_and_close(session: Any) -> None:
        try:
            # After an error, TensorFlow closes the session from another thread.
            ended_well = sys.exc_info()[0] is None and threading.current_thread() is threading.main_thread()
            if session is seen.get("session") and ended_well:
                score()
        finally:
            close(session)

    dataset = code(f"{LAB}.Dataset")

    class FirstEpoch(dataset):  # type: ignore[misc, valid-type]
        def __iter__(self) -> Iterator[Any]:
            runs_before = seen["runs"]
            yield from super().__iter__()
            if seen["runs"] > runs_before:  # otherwise the batches were only counted or collected
                score()
                raise _Enough

    datasets = FirstEpoch(X_train, y_train, BATCH_SIZE, shuffle), dataset(X_val, y_val, BATCH_SIZE)
    tf.reset_default_graph()
    with (
        _replaced(sessions, "run", watched_run),
        _replaced(sessions, "close", score_and_close),
        contextlib.suppress(_Enough),
    ):
        code(f"{LAB}.train")(*datasets, watched_model, watched_init, rate)
        score()
    return found


def train_small_model(code: Code, colours: np.ndarray, labels: np.ndarray, rate: float) -> dict[str, Any]:
    """A linear model of plain images' colours. The scores of pure red, green and blue are its weights."""
    import tfstyle as tf

    def model_fn(x: Any, params: Any) -> Any:
        return tf.matmul(tf.reduce_mean(x, axis=[1, 2]), tf.cast(tf.stack(list(params)), x.dtype))

    def init_fn() -> list[Any]:
        return [tf.Variable(tf.zeros([10])) for _ in range(3)]

    X, pure = (np.ones((1, 32, 32, 1), np.float32) * c[:, None, None, :] for c in (colours, np.eye(3)))
    splits = [X, labels, X[:5], labels[:5], pure]
    return _one_epoch(code, splits, model_fn, init_fn, rate, shuffle=False)


def wiring(code: Code, rate: float) -> dict[str, Any]:
    """What `train` hands to the model and to training_step, as far as it gets."""
    import tfstyle as tf

    found: dict[str, Any] = {}
    made: dict[str, Any] = {"params": [], "scores": None}

    def way_from(source: Any, tensor: Any) -> list[str] | None:
        if tensor is source or (source is None and tensor.op.type == "Placeholder"):
            return []
        ways = (way_from(source, each) for each in tensor.op.inputs)
        return next(([*way, tensor.op.type] for way in ways if way is not None), None)

    def init_fn() -> list[Any]:
        made["params"] = [tf.Variable(tf.zeros([10])) for _ in range(3)]
        return list(made["params"])

    def model_fn(x: Any, params: Any) -> Any:
        found["model_swapped"] = isinstance(x, list)
        found["x"] = {"way": way_from(None, x), "dtype": x.dtype.name, "shape": x.shape.as_list()}
        made["scores"] = tf.cast(tf.reduce_sum(x), tf.float32) + tf.add_n(list(params))[None]
        return made["scores"]

    def training_step(scores: Any, y: Any, params: Any, learning_rate: Any) -> None:
        found["step"] = {
            "swapped": y is made["scores"] or isinstance(y, list) or isinstance(learning_rate, list),
            "uncalled": [function.__name__ for function in (scores, params) if callable(function)],
            "rate": learning_rate,
        }
        found["step"]["scores"] = way_from(made["scores"], scores)
        found["step"]["y"] = {"way": way_from(None, y), "dtype": y.dtype.name}
        found["step"]["params"] = sum(any(w is own for w in params) for own in made["params"])
        raise _Enough

    with contextlib.suppress(_Enough, Exception), _replaced(code(LAB), "training_step", training_step):
        _start_training(code, model_fn, init_fn, rate)
        found["finished"] = True
    return found


def build_network(code: Code, function: str) -> None:
    """Raises if the network cannot be built from its own variables and the placeholder of `train`."""

    def model_fn(x: Any, params: Any) -> None:
        code(function)(x, params)
        raise _Enough

    with contextlib.suppress(_Enough):
        _start_training(code, model_fn, code(f"{function}_init"), LEARNING_RATE)


def _start_training(code: Code, model_fn: Any, init_fn: Any, rate: float) -> None:
    import tfstyle as tf

    tf.reset_default_graph()
    dset = code(f"{LAB}.Dataset")(np.zeros((1, 32, 32, 3), np.float32), np.zeros(1, np.int32), BATCH_SIZE)
    code(f"{LAB}.train")(dset, dset, model_fn, init_fn, rate)


def train_network(code: Code, function: str, data: str) -> dict[str, Any]:
    """`data` is "own" for the submission's loader, "stand-in" for ours, or "blank" for a rehearsal."""
    model_fn, init_fn = code(function), code(f"{function}_init")
    batches = Path("dataset", _FOLDER)
    if data == "blank":
        splits = [np.zeros((2, 32, 32, 3), np.float32), np.zeros(2, np.int32)] * 3
    else:
        splits = code(f"{LAB}.load_cifar10")(_either_way(batches)) if data == "own" else _roughly(batches)
    X_train, y_train, X_val, y_val, X_test, _ = splits
    # Validation only prints, so a few rows of it will do.
    splits = [X_train, y_train, X_val[:BATCH_SIZE], y_val[:BATCH_SIZE], X_test]
    return _one_epoch(code, splits, model_fn, init_fn, LEARNING_RATE, shuffle=True)


def _roughly(batches: Path) -> list[np.ndarray]:
    """Splits that are scaled well enough to learn from, though not as the lab asks."""
    files = [pickle.loads((batches / name).read_bytes(), encoding="latin1") for name in _FILES]
    planes = np.concatenate([file["data"] for file in files]).reshape(-1, 3, 32, 32)
    X = planes.transpose(0, 2, 3, 1).astype(np.float32, order="C")
    X -= np.median(planes[:500])
    X /= 64
    y = np.concatenate([file["labels"] for file in files])
    return [
        part[rows] for rows in (slice(49_000), slice(49_000, 50_000), slice(50_000, None)) for part in (X, y)
    ]
