"""Judges `update_step`, `train_model` and `eval_model`, on a model that only records what is done to it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grader.assignments.blur import graph_probes
from grader.assignments.blur.halves import GRAPHS, Half
from grader.checks import batches
from grader.checks.answers import as_array, as_dict, as_items, as_number, describe
from grader.checks.diagnosis import Clues, matches
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_SLOPE = np.array([0.5, -0.75, 0.25, 1.25])  # the recording model's gradient


def _data(count: int) -> dict[str, np.ndarray]:
    """An example's first feature is its row. The labels follow no pattern that a batch could repeat."""
    rows = np.arange(count, dtype=float)
    return {
        "image": np.column_stack([rows, rows + 100, -rows]),
        "label": np.where(np.sin(rows**2) > 0, 1, -1),
    }


def _entries(answer: Any) -> list[dict[str, np.ndarray]]:
    if not isinstance(answer, list):
        raise Failed(f"The record of updates is {describe(answer)}.")
    entries = [as_dict(entry, ["rows", "y", "w", "move"], "An update") for entry in answer]
    return [{key: as_array(value, "A batch") for key, value in entry.items()} for entry in entries]


def update(trial: Trial, half: Half) -> Passed:
    data, rate = _data(7), round(trial.rng().uniform(0.26, 0.32), 3)
    made = _entries(trial.student.ask(half.probes.update, half.model(), half.loop(trial), _SLOPE, data, rate))
    if len(made) != 1:
        unmoved = "The model's weights do not change: the step must reach `model.w` itself."
        raise Failed(f"update_step should make one update; it made {len(made)}.", None if made else unmoved)
    entry, rows = made[0], data["image"][:, 0]
    if not (matches(entry["rows"], rows) and matches(entry["y"], data["label"])):
        swapped = "backward takes the scores first, then the labels." if matches(entry["y"], rows) else None
        raise Failed("The update was not made on the batch's images and labels.", swapped)
    if not matches(entry.get("f", rows), rows):
        hard = matches(entry["f"], np.ones(len(rows)))
        diagnosis = "It gets the hard predictions, where it needs the scores." if hard else None
        raise Failed("backward was not given the scores that forward returned.", diagnosis)
    factors = {
        -1: "it goes up the gradient, not down",
        1 / len(rows): "the gradient is a mean already",
        1 / rate: "the learning rate is left out",
        0.001 / rate: "it uses a learning rate of its own",
    }
    clues = Clues({"N": len(rows)}, factors, regions={"for the bias": [0, 0, 0, 1]}, strays={"w": np.ones(4)})
    return expect_close(entry["move"], -rate * _SLOPE, "The change of w", clues)


def _train(trial: Trial, half: Half, settings: batches.Settings) -> dict[str, Any]:
    answer = trial.student.ask(
        half.probes.train,
        half.model(),
        half.loop(trial),
        _SLOPE,
        _data(settings.count),
        bool(trial.first_failed(half.update_check)),
        learning_rate=settings.rate,
        batch_size=settings.batch_size,
        num_steps=settings.steps,
        shuffle=settings.shuffle,
    )
    return as_dict(answer, ["updates", "returned"], "train_model")


def _record(trial: Trial, half: Half, settings: batches.Settings) -> list[batches.Update]:
    labels, updates = _data(settings.count)["label"], []
    for entry in _entries(_train(trial, half, settings)["updates"]):
        rows = entry["rows"].ravel()
        if not np.isin(rows, np.arange(settings.count)).all() or entry["move"].shape != _SLOPE.shape:
            raise Failed("The model was trained on rows that are not in the data.", cause="strange rows")
        rows = rows.astype(int)
        rate = -float(entry["move"] @ _SLOPE / (_SLOPE @ _SLOPE))
        updates.append(batches.Update(rows.tolist(), np.array_equal(entry["y"], labels[rows]), rate))
    return updates


def loop(trial: Trial, half: Half, expect: Callable[[batches.Record], Passed]) -> Passed:
    return expect(partial(_record, trial, half))


def trained_model(trial: Trial, half: Half) -> Passed:
    loop(trial, half, batches.expect_rate)
    found = _train(trial, half, batches.Settings())
    if any(not matches(first["w"], np.ones(len(_SLOPE))) for first in _entries(found["updates"])[:1]):
        raise Failed("The first update did not start from the model's weights.", "train_model resets them.")
    if found["returned"] is not True:
        raise Failed("train_model does not return the model.")
    return Passed()


def evaluation(trial: Trial, half: Half) -> Passed:
    """37 rows, so that a mean of batches' means is not the mean."""
    rng = trial.rng("evaluation")
    x = rng.normal(size=(37, 3)).round(3) + 0.0005
    data = {"image": x, "label": np.where((x[:, 0] > 0) == (rng.permutation(37) < 26), 1, -1)}
    right = trial.reference.ask(half.probes.evaluate, half.model(), half.plain_loop, data, False)["answer"]
    in_a_column = half is GRAPHS and _predicts_a_column(trial)
    answer = trial.student.ask(half.probes.evaluate, half.model(), half.loop(trial), data, in_a_column)
    found = as_dict(answer, ["answer", "moved"], "eval_model")
    if found["moved"] is not False:
        raise Failed("eval_model changed the model's weights.")
    loss, accuracy = (as_number(item, "eval_model") for item in as_items(found["answer"], 2, "eval_model"))
    if matches(np.array([accuracy, loss]), right):
        raise Failed("eval_model returns (accuracy, loss).", "The loss comes first.")
    signs, y = np.sign(x[:, 0]), data["label"]
    every_pair = np.mean(signs[:, None] == y)
    broadcast = "Every prediction is compared with every label: (N, 1) broadcasts against (N,)."
    lookalikes = {
        "It is in percent, where it should be a fraction.": 100 * right[1],
        "It is the number of right predictions, not their share.": 37 * right[1],
        "It is the share of wrong predictions.": 1 - right[1],
        "It is 0: are the scores compared with the labels, instead of the predictions?": 0,
        broadcast: every_pair if accuracy < 1 else 37 * every_pair,
    }
    expect_close(accuracy, right[1], "The accuracy", Clues(lookalikes=lookalikes))
    hard = {"It is the loss of the predictions, not of the scores.": np.mean(np.abs(signs - 2 * y))}
    return expect_close(loss, right[0], "The loss", Clues({"N": 37}, lookalikes=hard))


def _predicts_a_column(trial: Trial) -> bool:
    try:
        return as_array(trial.student.ask(graph_probes.predict, GRAPHS.model(), np.ones(3)), "").ndim == 2
    except Failed:
        return False
