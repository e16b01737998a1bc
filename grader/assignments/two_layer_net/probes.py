"""The questions put to a TwoLayerNet. They run in the worker."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

Code = Callable[[str], Any]
Params = dict[str, np.ndarray]

NET = "neural_net.TwoLayerNet"


def _net(code: Code, params: Params, **options: Any) -> Any:
    net = code(NET)(*params["W1"].shape, len(params["b2"]), **options)
    for name, value in params.items():
        net.params[name] = value.copy()
    return net


def initial_spread(code: Code, sizes: list[int], **options: Any) -> dict[str, Any]:
    params = code(NET)(*sizes, **options).params
    return {name: np.sqrt(np.mean(np.square(params[name]))) for name in ("W1", "W2")}


def scores(code: Code, params: Params, X: np.ndarray, **options: Any) -> Any:
    return _net(code, params, **options).loss(X)


def loss(code: Code, params: Params, X: np.ndarray, y: np.ndarray, reg: float, **options: Any) -> Any:
    return _net(code, params, **options).loss(X, y=y, reg=reg)


def dropping_loss(code: Code, params: Params, X: np.ndarray, y: np.ndarray) -> Any:
    return _net(code, params).loss(X, y=y, dropout=0.5)[0]


def changed_by_loss(code: Code, params: Params, X: np.ndarray, y: np.ndarray, reg: float) -> list[str]:
    net, given = _net(code, params), {"X": X.copy(), "y": y.copy()}
    net.loss(given["X"], y=given["y"], reg=reg)
    before, after = {**params, "X": X, "y": y}, {**net.params, **given}
    return [
        name
        for name, value in before.items()
        if np.shape(after[name]) != value.shape or not np.allclose(after[name], value)
    ]


def scores_twice(code: Code, params: Params, X: np.ndarray) -> Any:
    net = _net(code, params)
    return [net.loss(X.copy()), net.loss(X.copy())]


def predict(code: Code, params: Params, X: np.ndarray, known: Any = None, **options: Any) -> Any:
    """`known` scores stand in for a broken `loss`."""
    net = _net(code, params, **options)
    if known is not None:
        net.loss = lambda *_, **__: known.copy()
    return net.predict(X)


def _mended(code: Code, params: Params, replaced: list[str]) -> Any:
    """A net with working stand-ins for the `replaced` methods, so that their mistakes cost nothing here."""
    net = _net(code, params)
    if "loss" in replaced:
        net.loss = functools.partial(_least_squares, net)
    if "predict" in replaced:
        net.predict = lambda X, *_, **__: np.argmax(net.loss(X), axis=1)
    return net


def _copied(value: Any) -> Any:
    """copy.deepcopy would take as long as the steps that it watches."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list | tuple) else value


def _noting_calls(net: Any) -> list[dict[str, Any]]:
    """From now on, each call of `loss` that has labels is added to this list."""
    original, calls = net.loss, []

    def noted(X: Any, y: Any = None, *arguments: Any, **keywords: Any) -> Any:
        call = {"X": np.array(X), "y": np.array(y), "params": _copied(net.params)}
        answer = original(X, y, *arguments, **keywords)
        if y is not None:
            reg = arguments[0] if arguments else keywords.get("reg", 0.0)
            calls.append({**call, "reg": reg, "answer": _copied(answer)})
        return answer

    net.loss = noted
    return calls


def train(
    code: Code,
    params: Params,
    X: np.ndarray,
    y: np.ndarray,
    y_val: np.ndarray,
    replaced: list[str],
    measure: bool,
    again: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The validation rows are the first rows of X. With `measure`, the loss is taken before and after.

    With `again`, the net has been trained once already, and has been given its first parameters back.
    """
    net, X = _mended(code, params, replaced), X.astype(float)
    found: dict[str, Any] = {}
    if measure:
        found["before"] = _copied(net.loss(X.copy(), y=y.copy(), reg=0.0))
    calls = _noting_calls(net) if "dropout" in options else []
    for _ in range(1 + again):
        net.params.update(_copied(params))
        found["history"] = net.train(X.copy(), y.copy(), X[: len(y_val)].copy(), y_val, **options)
    found["params"] = {name: net.params[name] for name in params}
    if measure:
        found["after"] = net.loss(X.copy(), y=y.copy(), reg=0.0)
    if "dropout" in options:
        found["first loss"] = calls[0]["answer"][0] if calls else None
        found["scores"] = [net.loss(X.copy()), net.loss(X.copy())]
    return found


def trace(code: Code, params: Params, data: list[np.ndarray], replaced: list[str], **options: Any) -> Any:
    """What `train` asks of `loss`, and the parameters each time. Lists are stacked, to be sent quickly."""
    net = _mended(code, params, replaced)
    calls = _noting_calls(net)
    history = net.train(*data, **options)

    def flat(arrays: Params) -> np.ndarray:
        return np.concatenate([np.ravel(arrays[name]) for name in params])

    calls = calls[:100]
    return {
        "history": history,
        "rows": [np.column_stack([call["X"][:, 0], np.resize(call["y"], len(call["X"]))]) for call in calls],
        "regs": [call["reg"] for call in calls],
        "gradients": np.array([flat(call["answer"][1]) for call in calls]),
        "positions": np.array([*(flat(call["params"]) for call in calls), flat(net.params)]),
    }


def _least_squares(
    net: Any, X: np.ndarray, y: np.ndarray | None = None, reg: float = 0.0, *_: Any, **__: Any
) -> Any:
    """Another model in the same parameters: linear in W1, with the others pulled gently towards 1."""
    classes = len(net.params["b2"])
    outputs = X @ net.params["W1"][:, :classes]
    if y is None:
        return outputs
    errors = outputs - 2 * np.eye(classes)[y]  # far enough that every row's loss is much the same
    grads = {name: (value - 1) / 50 for name, value in net.params.items()}
    grads["W1"] = reg * net.params["W1"]
    grads["W1"][:, :classes] += X.T @ errors / (2 * len(X))
    return float(np.sum(errors**2)) / (4 * len(X)), grads


def watch(code: Code, seen: dict[str, Any]) -> None:
    """Note the losses that `train` returns, and what `predict` returns for as many rows as the test batch."""
    net = code(NET)
    original_train, original_predict = net.train, net.predict
    if hasattr(original_train, "watched"):  # a notebook is watched anew after each class that it defines
        return
    seen.update(losses=np.zeros(0), predictions=[])
    last_trained = None

    @functools.wraps(original_train)
    def watched_train(self: Any, *arguments: Any, **keywords: Any) -> Any:
        nonlocal last_trained
        history = original_train(self, *arguments, **keywords)
        try:
            earlier = seen["losses"] if last_trained == id(self) else []
            seen["losses"] = np.append(earlier, np.asarray(history["loss_history"], float))[-1_000_000:]
            last_trained = id(self)
        except (TypeError, ValueError, LookupError):
            pass  # no curve, then; the history has a check of its own
        return history

    @functools.wraps(original_predict)
    def watched_predict(self: Any, *arguments: Any, **keywords: Any) -> Any:
        labels = original_predict(self, *arguments, **keywords)
        if isinstance(labels, np.ndarray | list) and len(labels) == 10_000 == np.size(labels):
            seen["predictions"] = [*seen["predictions"][-15:], np.array(labels).ravel()]
        return labels

    vars(watched_train)["watched"] = True
    net.train, net.predict = watched_train, watched_predict
