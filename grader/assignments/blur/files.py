"""Judges the reader and the Kaggle writer."""

import re
from typing import Any

import numpy as np

from grader.assignments.blur import probes
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import Clues
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

TEST_ROWS = 8000
_LISTED = [5, 2, 9, 0, 7, 3, 8]  # of ten files in the folder
_LABELS = np.array([-1, 1, 1, -1, 1, -1, -1])
_IN_NAME_ORDER = np.argsort(_LISTED)


def name_of_test_image(row: int) -> str:
    return f"test_{row:05d}.png"


def _folder(trial: Trial) -> np.ndarray:
    return trial.rng("pictures").integers(0, 256, (10, 28, 28), dtype=np.uint8)


def _read(trial: Trial, folder_ending: str = "") -> dict[str, Any]:
    images = {f"train_{row:05d}.png": image for row, image in enumerate(_folder(trial))}
    lines = "".join(f"train_{row:05d}.png\t{label}\n" for row, label in zip(_LISTED, _LABELS, strict=True))
    answer = trial.student.ask(probes.read, images, lines, folder_ending)
    return as_dict(answer, ["image", "label"], "read_dataset")


def pixel_type(trial: Trial) -> np.dtype[Any]:
    """The type in which this student's own reader gives pixels to the rest of the code."""
    if trial.first_failed("data.read", "api.read_dataset"):
        return np.dtype(float)
    return np.asarray(_read(trial)["image"]).dtype


def reader(trial: Trial) -> Passed:
    try:
        data = _read(trial)
    except Failed as failure:
        if "FileNotFoundError" in failure.message:
            failure.message = re.sub(r"/\S*/tmp\w+/", "", failure.message)
            failure.diagnosis = _explain_missing_file(trial)
        raise
    folder = _folder(trial).astype(float)
    images = folder[_LISTED]
    lookalikes = {
        "The images are in the order of their names, not of the lines.": images[_IN_NAME_ORDER],
        "The first line is skipped, but a label file has no header.": images[1:],
        "The last line is skipped.": images[:-1],
        "The images are flattened. That is preprocess_data's job.": images.reshape(len(images), -1),
        "The images are read in colour. They are grey.": np.stack([images] * 3, axis=-1),
        "Each image is transposed.": images.swapaxes(1, 2),
    }
    got = as_array(data["image"], "'image'")
    if got.shape == folder.shape:
        raise Failed(
            f"The label file lists {len(images)} images; {len(folder)} came back.",
            "It reads the whole folder, which also holds the other splits.",
        )
    scaled = {1 / 255: "pixels keep their values here, and preprocess_data scales them"}
    expect_close(got, images, "'image'", Clues({"N": len(images)}, scaled, lookalikes))
    if isinstance(data["label"], list) and any(isinstance(label, str) for label in data["label"]):
        raise Failed(f"'label' starts with {repr(data['label'][0])[:20]}.", "The labels are still text.")
    lookalikes = {
        "The labels are in the order of the names, not of the lines.": _LABELS[_IN_NAME_ORDER],
        "The labels are sorted, and no longer belong to their images.": np.sort(_LABELS),
        "The labels have become 0 and 1. They stay −1 and 1.": _LABELS > 0,
        "The minus signs are lost.": np.abs(_LABELS),
    }
    return expect_close(data["label"], _LABELS, "'label'", Clues({"N": len(images)}, lookalikes=lookalikes))


def _explain_missing_file(trial: Trial) -> str | None:
    try:
        _read(trial, "/")
    except Failed:
        return None
    return "It works only if the folder's path ends in a slash. Join paths with os.path.join or pathlib."


def writer(trial: Trial) -> Passed:
    """The labels are floats, as those of `np.sign` are."""
    labels = trial.rng().choice([-1, 1], TEST_ROWS)
    text = trial.student.ask(probes.write, labels.astype(float))
    if not isinstance(text, str):
        raise Failed("write_dataset wrote nothing to the file that it was given.")
    lines = text.rstrip("\n").split("\n")
    expected = ["Id,Prediction", *(f"{name_of_test_image(row)},{label}" for row, label in enumerate(labels))]
    for number, (line, right) in enumerate(zip(lines, expected, strict=False), 1):
        if line != right:
            raise Failed(
                f"Line {number} should be {right!r}; it is {line[:60]!r}.", _explain_line(line, right)
            )
    if len(lines) != len(expected):
        raise Failed(f"{TEST_ROWS:,} predictions need {len(expected):,} lines; there are {len(lines):,}.")
    return Passed()


def _explain_line(line: str, right: str) -> str | None:
    causes = {
        "It appends to the file, where it should replace it.": line == "earlier",
        "The header is missing.": right.startswith("Id") and line.startswith("test_"),
        "The prediction is written as a float, not as an integer.": re.fullmatch(rf"{right}\.0*", line),
        "The lines are not ended.": line.startswith(right) and "test_" in line[len(right) :],
        "There is a space in it.": line.replace(" ", "") == right,
        "The columns are separated by a comma.": re.sub(r"\s", ",", line) == right,
        "The numbers in the names count from 0.": "00000" in right and "test_00001.png" in line,
        "The number in a name has five digits.": re.match(r"test_(\d{1,4}|\d{6,})\.png", line),
        "The Id is the image's name, not its number.": re.match(r"\d+,", line),
    }
    return next((text for text, fits in causes.items() if fits), None)
