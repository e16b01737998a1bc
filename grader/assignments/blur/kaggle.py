"""Judges the Kaggle file: its format, and its score on the hidden test labels."""

import contextlib

import numpy as np

from grader.assignments.blur.accuracy import expect_no_timeout
from grader.assignments.blur.files import TEST_IMAGES
from grader.authoring import Failed, Passed, Trial, expect_accuracy
from grader.authoring.data import file_handed_in, file_written_by, read_predictions

_FILE = "kaggle.csv"


def _predictions(trial: Trial) -> np.ndarray:
    """Read the file that was handed in, or else the one that main.py writes."""
    content = file_handed_in(trial, _FILE)
    return trial.once(_from_main) if content is None else read_predictions(content, TEST_IMAGES, _FILE)


def _from_main(trial: Trial) -> np.ndarray:
    if culprit := trial.first_failed("data.read", "data.write", "train.steps"):
        raise Failed(f"No {_FILE} was handed in, and main.py cannot make one yet.", follows=culprit)
    if "main.py" not in trial.submission.files:
        raise Failed(f"There is no {_FILE} and no main.py.")
    expect_no_timeout(trial, [id for id in trial.results if not id.startswith("tf.")])
    return read_predictions(file_written_by(trial, "main.py", _FILE, dataset="blur"), TEST_IMAGES, _FILE)


def _is_at_chance(predictions: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the predictions vary, and still do no better than guessing."""
    return bool(np.ptp(predictions) and abs(np.mean(predictions == labels) - 0.5) < 0.03)


def file_format(trial: Trial) -> Passed:
    predictions = trial.once(_predictions)
    if others := predictions[np.abs(predictions) != 1].tolist():
        raise Failed(f"Each prediction in {_FILE} must be 1 or -1. One prediction is {others[0]:g}.")
    return Passed()


def score(trial: Trial) -> Passed:
    """Score the entry. One at chance may be for another secret's images, so main.py makes it again."""
    predictions, held_out = trial.once(_predictions), trial.view("blur").held_out
    if _is_at_chance(predictions, held_out.labels):
        with contextlib.suppress(Failed):
            predictions = trial.once(_from_main)
    try:
        return expect_accuracy(trial, predictions, held_out, "test", "blur")
    except Failed as failure:
        if (predictions == 1).all():
            failure.diagnosis = "Every row says 1, as test_lab.txt does. Write your model's predictions."
        elif _is_at_chance(predictions, held_out.labels):
            failure.diagnosis = (
                "That is no better than guessing. Is the file made from this course's test images, in order?"
            )
        raise
