"""The same questions as in probes.py, for the TensorFlow-style models. They run in the worker.

A constructor calls every method, so those that a question is not about are replaced by stand-ins.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Code = Callable[[str], Any]
Data = dict[str, np.ndarray]

_MOST_UPDATES = 500


class _Enough(BaseException):
    """Ends a loop that would go on recording."""


def _engine() -> Any:
    import tfstyle

    return tfstyle


@contextlib.contextmanager
def _model(
    code: Code, kind: str, w: np.ndarray, own: str = "", w_init: str = "zeros", **replacements: Any
) -> Iterator[Any]:
    """Only the method `own` is the student's. The stand-in's score is the first feature."""
    tf = _engine()
    methods = {
        "initial_weights": lambda _: tf.zeros([len(w), 1]),  # not `w`, so that starting afresh shows
        "forward": lambda _, x: x[:, :1],
        "loss": lambda _, f, y: tf.reduce_mean(tf.abs(f[:, 0] - 2 * y)),
        "predict": lambda _, f: tf.sign(f[:, 0]),
        "update_op": lambda *_: tf.no_op(),
        **replacements,
    }
    methods.pop(own, None)
    with tf.Graph().as_default():
        model = type("RecordingModel", (code(kind),), methods)(len(w) - 1, w_init)
        with model.session.graph.as_default(), contextlib.closing(model.session):
            if own != "initial_weights":
                model.w.load(w.reshape(model.w.shape.as_list()), model.session)
            yield model


def first_weights(code: Code, kind: str, ndims: int, w_init: str) -> Any:
    with _model(code, kind, np.zeros(ndims + 1), "initial_weights", w_init) as model:
        return model.session.run(model.w)


def scores(code: Code, kind: str, w: np.ndarray, x: np.ndarray, width: int = 0) -> Any:
    extra = max(width - x.shape[1], 0)
    w, x = np.insert(w, -1, np.zeros(extra)), np.pad(x, [(0, 0), (0, extra)])
    with _model(code, kind, w) as model:
        output = code(kind).forward(model, model.x_placeholder)
        return _value(model, output, {model.x_placeholder: x})


def predict(code: Code, kind: str, f: np.ndarray) -> Any:
    with _model(code, kind, np.ones(2), "predict") as model:
        return _value(model, model.predict_tensor, {model.x_placeholder: f[:, None]})


def loss(code: Code, kind: str, w: np.ndarray, x: np.ndarray, y: np.ndarray, f: np.ndarray) -> Any:
    with _model(code, kind, w, "loss") as model:
        feed = {model.x_placeholder: np.column_stack([f, x[:, 1:]]), model.y_placeholder: y}
        return _value(model, model.loss_tensor, feed)


def each_loss(code: Code, kind: str, w: np.ndarray, x: np.ndarray, y: np.ndarray, f: np.ndarray) -> Any:
    return np.array([loss(code, kind, w, x[[row]], y[[row]], f[[row]]) for row in range(len(y))])


def _value(model: Any, tensor: Any, feed: dict[Any, Any]) -> Any:
    return None if tensor is None else model.session.run(tensor, feed)


def descend(code: Code, kind: str, w: np.ndarray, slope: np.ndarray, rates: list[float]) -> Any:
    """Each run's change of the weights, under a loss whose gradient is always `slope`."""
    tf = _engine()

    def tilted(self: Any, *_: Any) -> Any:
        return tf.reduce_sum(tf.reshape(self.w, [-1]) * slope.astype(np.float32))

    with _model(code, kind, w, "update_op", loss=tilted) as model:
        if model.update_op_tensor is None:
            return None
        positions = [w]
        for rate in rates:
            model.session.run(model.update_op_tensor, {model.learning_rate_placeholder: rate})
            positions.append(np.ravel(model.session.run(model.w)))
    return np.diff(positions, axis=0)


@contextlib.contextmanager
def _recording_model(code: Code, kind: str, slope: np.ndarray, log: list[Any], **more: Any) -> Iterator[Any]:
    """Its session notes what was fed whenever a run changes the weights."""
    tf = _engine()

    def update_op(self: Any, _: Any, rate: Any) -> Any:
        step = rate * slope.reshape(self.w.shape.as_list()).astype(np.float32)
        return tf.group(tf.assign_sub(self.w, step), self.x_placeholder * 1, self.y_placeholder * 1)

    with _model(code, kind, np.ones(len(slope)), update_op=update_op, **more) as model:
        run, before = model.session.run, np.ones(len(slope))

        def recording_run(fetches: Any, feed_dict: Any = None, **options: Any) -> Any:
            nonlocal before
            if len(log) == _MOST_UPDATES and feed_dict:
                raise _Enough
            fetched = run(fetches, feed_dict, **options)
            after = np.array(run(model.w), float).ravel()
            fed = {getattr(key, "name", key): value for key, value in (feed_dict or {}).items()}
            if model.x_placeholder.name in fed and (after != before).any():
                x, y = (np.array(fed.get(p.name)) for p in (model.x_placeholder, model.y_placeholder))
                log.append({"rows": x[:, 0], "y": y, "w": before, "move": after - before})
            before = after
            return fetched

        model.session.run = recording_run
        yield model


def update(code: Code, kind: str, loop: str, slope: np.ndarray, data: Data, rate: float) -> Any:
    log: list[Any] = []
    with _recording_model(code, kind, slope, log) as model:
        code(f"{loop}.update_step")(data["image"], data["label"], model, rate)
        model.session.run(model.w)  # the session must still be open
    return log


def train(
    code: Code, kind: str, loop: str, slope: np.ndarray, data: Data, stand_in: bool, **settings: Any
) -> dict[str, Any]:
    log: list[Any] = []
    function, names = code(f"{loop}.train_model"), code(loop).__dict__
    own = dict(names)

    def update_step(image_batch: Any, label_batch: Any, model: Any, learning_rate: float) -> None:
        if len(log) == _MOST_UPDATES:
            raise _Enough
        rows, y = np.array(image_batch)[:, 0], np.array(label_batch)
        log.append({"rows": rows, "y": y, "w": np.ones(len(slope)), "move": learning_rate * -slope})

    with _recording_model(code, kind, slope, log) as model:
        if stand_in:
            names["update_step"] = update_step
        try:
            returned = function(data, model, **settings)
        except _Enough:
            returned = model
        finally:
            names.update(own)
        model.session.run(model.w)  # the session must still be open
    return {"updates": log, "returned": returned is model}


def evaluate(code: Code, kind: str, loop: str, data: Data, in_a_column: bool) -> dict[str, Any]:
    """`in_a_column` gives the predictions the shape that the student's own have."""
    log: list[Any] = []
    shaped = {"predict": lambda _, f: _engine().sign(f)} if in_a_column else {}
    with _recording_model(code, kind, np.ones(data["image"].shape[1] + 1), log, **shaped) as model:
        answer = code(f"{loop}.eval_model")(data, model)
        return {"answer": answer, "moved": bool(np.any(model.session.run(model.w) != 1))}
