"""Judges `update_step`, `train_model` and `eval_model`, on a model that only records what is done to it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from grader.assignments.blur import batches, graph_probes
from grader.assignments.blur.versions import GRAPHS, NUMPY, Version
from grader.authoring import (
    Clues,
    Failed,
    Passed,
    Raised,
    Trial,
    as_array,
    as_dict,
    as_items,
    as_number,
    expect_close,
    matches,
)

MODEL_CHECKS = ("forward", "predict", "gradient.square")
_SLOPE = np.array([0.5, -0.75, 0.25, 1.25])  # the recording model's gradient
_START = np.ones(4)  # and its first weights


def _data(count: int) -> dict[str, np.ndarray]:
    """Make examples.

    An example's first feature is its row. The labels follow no pattern that a batch could repeat.
    """
    rows = np.arange(count, dtype=float)
    labels = np.where(np.sin(rows**2) > 0, 1, -1)
    return {"image": np.column_stack([rows, rows + 100, -rows]), "label": labels}


def _ask(trial: Trial, version: Version, probe: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Ask the student's training module. It may have been written for the shapes of a wrong model."""
    if version is NUMPY and trial.first_failed(*MODEL_CHECKS):
        options["own_shapes"] = True
    return trial.student.ask(probe, version.model(), version.own_loop(trial), *arguments, **options)


def _entries(answer: Any) -> list[dict[str, np.ndarray]]:
    if not isinstance(answer, list | tuple):
        raise Failed("The updates could not be recorded.")
    entries = [as_dict(entry, ["rows", "y", "w", "move"], "An update") for entry in answer]
    return [{key: as_array(value, "A batch") for key, value in entry.items()} for entry in entries]


def update(trial: Trial, version: Version) -> Passed:
    arguments = (_SLOPE, _data(7), round(trial.rng().uniform(0.26, 0.32), 3))
    (right,) = trial.reference.ask(version.probes.update, version.model(), version.loop, *arguments)
    try:
        made = _entries(_ask(trial, version, version.probes.update, *arguments))
    except Raised as failure:
        if version is GRAPHS:
            failure.diagnosis = lambda: _unfed_rate(trial, arguments)
        raise
    if len(made) != 1:
        meaning = "one call of `backward`, and then a change of `model.w`"
        if version is GRAPHS:
            meaning = "one run of `model.update_op_tensor` in `model.session`"
        raise Failed(f"update_step should make one update; it made {len(made)}. An update is {meaning}.")
    (own,) = made
    if not matches(own["w"], right["w"]):
        raise Failed("The update did not start from the model's weights: update_step resets them.")
    if not (matches(own["rows"], right["rows"]) and matches(own["y"], right["y"])):
        raise Failed("The update was not made on the batch's images and labels.")
    if version is NUMPY and not matches(own.get("f", []), right["f"]):
        raise Failed("backward was not given the scores that forward returned.")
    return expect_close(own["move"], right["move"], "The change of w", Clues({"N": 7}))


def _unfed_rate(trial: Trial, arguments: tuple[Any, ...]) -> str | None:
    is_fed = _ask(trial, GRAPHS, graph_probes.rate_is_fed, *arguments)
    return None if is_fed else "The learning rate's placeholder is not fed."


def _train(trial: Trial, version: Version, settings: batches.Settings) -> dict[str, Any]:
    answer = _ask(
        trial,
        version,
        version.probes.train,
        _SLOPE,
        _data(settings.count),
        learning_rate=settings.rate,
        batch_size=settings.batch_size,
        num_steps=settings.steps,
        shuffle=settings.shuffle,
    )
    return as_dict(answer, ["updates", "returned"], "train_model")


def _record(trial: Trial, version: Version, settings: batches.Settings) -> list[batches.Update]:
    labels, updates = _data(settings.count)["label"], []
    for entry in _entries(_train(trial, version, settings)["updates"]):
        rows = entry["rows"].ravel()
        if not set(rows) <= set(range(settings.count)) or entry["move"].shape != _SLOPE.shape:
            raise Failed("The model was trained on rows that are not in the data.")
        rows = rows.astype(int)
        rate = -float(entry["move"] @ _SLOPE / (_SLOPE @ _SLOPE))
        updates.append(batches.Update(rows.tolist(), np.array_equal(entry["y"], labels[rows]), rate))
    return updates


def loop(trial: Trial, version: Version, expect: Callable[[batches.Record], Passed]) -> Passed:
    try:
        return expect(partial(_record, trial, version))
    except Failed as failure:
        failure.cause = failure.cause or failure.message  # the two versions may share their loop
        raise


def trained_model(trial: Trial, version: Version) -> Passed:
    loop(trial, version, batches.expect_rate)
    found = _train(trial, version, batches.Settings())
    if not all(matches(first["w"], _START) for first in _entries(found["updates"])[:1]):
        raise Failed(
            "The first update did not start from the model's weights.",
            "train_model initialises them again. It must continue from the model's current weights.",
        )
    if found["returned"] is not True:
        raise Failed("train_model does not return the model.")
    return Passed()


def graph_loop(trial: Trial) -> Passed:
    for expect in (
        batches.expect_batches,
        batches.expect_steps,
        batches.expect_order,
        batches.expect_pairing,
    ):
        loop(trial, GRAPHS, expect)
    return trained_model(trial, GRAPHS)


def evaluation(trial: Trial, version: Version) -> Passed:
    rng, N = trial.rng("evaluation"), 37  # so that a mean of batches' means is not the mean
    x, rank = np.abs(rng.normal(size=(N, 3))).round(3) + 0.0005, rng.permutation(N)
    x[(rank >= 17) & (rank < 30)] *= -1  # with these counts, no two mistakes give the same accuracy
    data = {"image": x, "label": np.where((x[:, 0] > 0) == (rank < 26), 1, -1)}
    right = trial.reference.ask(version.probes.evaluate, version.model(), version.loop, data)["answer"]
    options = {"in_a_column": True} if version is GRAPHS and _predicts_a_column(trial) else {}
    answer = _ask(trial, version, version.probes.evaluate, data, **options)
    found = as_dict(answer, ["answer", "moved"], "eval_model")
    if found["moved"] is not False:
        raise Failed("eval_model changed the model's weights.")
    loss, accuracy = (as_number(item, "eval_model") for item in as_items(found["answer"], 2, "eval_model"))
    if matches([accuracy, loss], right):
        raise Failed("eval_model returns (accuracy, loss).", "The loss should come first.")
    expect_close(accuracy, right[1], "The accuracy", Clues({"N": N}))
    return expect_close(loss, right[0], "The loss", Clues({"N": N}))


def _predicts_a_column(trial: Trial) -> bool:
    try:
        labels = trial.student.ask(graph_probes.predict, GRAPHS.model(), np.ones(3), flatten=False)
        return as_array(labels, "predict").ndim == 2
    except Failed:
        return False
