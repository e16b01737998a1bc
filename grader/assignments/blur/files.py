"""Judges the reader and the Kaggle writer."""

import re
from typing import Any

import numpy as np

from grader.assignments.blur import probes
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import Clues, matches
from grader.checks.hints import hints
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


def _read(trial: Trial, folder_ending: str = "", last_newline: bool = True) -> dict[str, Any]:
    images = {f"train_{row:05d}.png": image for row, image in enumerate(_folder(trial))}
    lines = "".join(f"train_{row:05d}.png\t{label}\n" for row, label in zip(_LISTED, _LABELS, strict=True))
    answer = trial.student.ask(probes.read, images, lines if last_newline else lines[:-1], folder_ending)
    return as_dict(answer, ["image", "label"], "read_dataset")


def pixel_type(trial: Trial) -> np.dtype[Any]:
    """The type in which this student's own reader gives pixels to the rest of the code."""
    if trial.first_failed("data.read", "api.read_dataset"):
        return np.dtype(float)
    return np.asarray(_read(trial)["image"]).dtype


@hints(
    {
        r"for /: 'str' and 'str'|'str' object has no attribute": "The paths may be plain strings.",
        r"expected a dict": "It must return a dict with exactly these keys.",
    }
)
def reader(trial: Trial) -> Passed:
    try:
        data = _read(trial)
    except Failed as failure:
        failure.message = re.sub(r"/\S*/tmp\w+/", "", failure.message)
        if "It raised" in failure.message:
            failure.diagnosis = _explain_exception(trial, failure.message) or failure.diagnosis
        raise
    folder = _folder(trial).astype(float)
    images = folder[_LISTED]
    lookalikes = {
        "The images are in the order of their names, not of the lines.": images[_IN_NAME_ORDER],
        "The first line is skipped, but a label file has no header.": images[1:],
        "The last line is skipped.": images[:-1],
        "The images are flattened. That is preprocess_data's job.": images.reshape(len(images), -1),
        "The images are read in colour. They are grey.": np.stack([images] * 3, axis=-1),
        "Each image has an extra axis for its channel.": images[..., None],
        "Only the first line is read: does the loop return early?": images[:1],
        "Only the last image is kept.": images[-1:],
        "Every entry is the last image.": images[[-1] * len(images)],
        "The files are taken from the folder or by the line's number, not by the names listed.": folder[:7],
        "The images are joined into one tall image, where they should be stacked.": images.reshape(-1, 28),
        "The examples are on the last axis. They belong on the first.": np.moveaxis(images, 0, -1),
        "The pixels are stored as signed bytes, so those above 127 turn negative.": (images + 128) % 256
        - 128,
        "The pixels are turned into black and white.": images > 127,
        "Each image is transposed.": images.swapaxes(1, 2),
    }
    got = as_array(data["image"], "'image'")
    if got.shape == folder.shape:
        raise Failed(
            f"The label file lists {len(images)} images; {len(folder)} came back.",
            "It reads the whole folder, which also holds the other splits.",
        )
    if got.ndim == 3 and len(got) > len(folder):
        message = f"The label file lists {len(images)} images; {len(got)} came back."
        raise Failed(message, "Their number is fixed, or earlier calls' images are kept. Count the lines.")
    in_known_order = matches(got, images) or matches(got, images[_IN_NAME_ORDER])
    if got.ndim == 3 and not in_known_order and sorted(map(bytes, got)) == sorted(map(bytes, images)):
        raise Failed("The right images came back, in another order.", "Keep the order of the lines.")
    scaled = {1 / 255: "pixels keep their values here, and preprocess_data scales them"}
    expect_close(got, images, "'image'", Clues({"N": len(images)}, scaled, lookalikes))
    if isinstance(data["label"], list) and any(isinstance(label, str) for label in data["label"]):
        raise Failed(f"'label' starts with {repr(data['label'][0])[:20]}.", "The labels are still text.")
    lookalikes = {
        "The labels are in the order of the names, not of the lines.": _LABELS[_IN_NAME_ORDER],
        "The labels are sorted, and no longer belong to their images.": np.sort(_LABELS),
        "The labels have become 0 and 1. They stay −1 and 1.": _LABELS > 0,
        "Every label is 1: the minus sign is lost, or the text is compared wrongly.": np.abs(_LABELS),
        "Every label is −1: is the text compared with its newline still on it, or with a number?": -np.abs(
            _LABELS
        ),
        "The labels are stored as unsigned bytes, so −1 becomes 255.": _LABELS % 256,
    }
    return expect_close(data["label"], _LABELS, "'label'", Clues({"N": len(images)}, lookalikes=lookalikes))


def _explain_exception(trial: Trial, message: str) -> str | None:
    def works(**changes: Any) -> bool:
        try:
            return bool(_read(trial, **changes))
        except Failed:
            return False

    if works():
        return None
    if works(last_newline=False):
        return "The empty string after the file's last newline is taken for a line."
    if "FileNotFoundError" in message:
        if works(folder_ending="/"):
            return "It works only if the folder's path ends in a slash. Join paths with os.path.join or Path."
        return "The image's path is wrong: join `image_data_path` and the name, as the line gives it."
    if re.search("values to unpack|list index out of range|invalid literal", message):
        return "A line is not split at its tab into the name and the label."
    return None


@hints(
    {
        r"index 3 is out of bounds": "The number of predictions is fixed. Take it from data['label'].",
        r"format code 'd' for object of type 'float'": "The labels may be floats: convert each with `int`.",
        r"can only concatenate str|ufunc 'add'": "A number is added to text without being converted to text.",
    }
)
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
        causes = {
            1: "Only the header is written.",
            2: "Only the first prediction is written: does the loop end early?",
            3: "It loops over the dict's two keys, not over data['label'].",
            TEST_ROWS: "The last prediction is left out: the loop ends one early.",
        }
        message = f"{TEST_ROWS:,} predictions need {len(expected):,} lines; there are {len(lines):,}."
        raise Failed(message, causes.get(len(lines)))
    few = trial.student.ask(probes.write, labels[:3].astype(float))
    if not isinstance(few, str) or few.split() != expected[:4]:
        raise Failed("Three predictions need four lines.", "It is right only for 8,000 predictions.")
    return Passed()


def _explain_line(line: str, right: str) -> str | None:
    causes = {
        "It appends to the file, where it should replace it.": line == "earlier",
        "Each row replaces the file: open it once, outside the loop.": len(line) > 0
        and right.startswith("Id")
        and line.startswith(name_of_test_image(TEST_ROWS - 1)),
        "The header starts with '# ', as np.savetxt writes it unless comments=''.": line == f"# {right}",
        "The header's letter case is wrong.": line != right and line.lower() == right.lower(),
        "The header is missing.": right.startswith("Id") and line.startswith("test_"),
        "The prediction is written as a float, not as an integer.": re.fullmatch(rf"{right}\.0*", line),
        "The lines are not ended.": line.startswith(right) and "test_" in line[len(right) :],
        "There is a space in it.": line.replace(" ", "") == right,
        "The columns must be separated by a comma.": re.sub(r"[\s;]", ",", line) == right,
        "The numbers in the names start at 1. They must count from 0.": "00000" in right
        and "test_00001.png" in line,
        "The number in a name must have five digits, with zeros in front.": re.match(
            r"test_(\d{1,4}|\d{6,})\.png", line
        ),
        "The name lacks its ending, .png.": line == right.replace(".png", ""),
        "The name is padded with spaces, not with zeros.": re.match(r"test_ +\d", line),
        "A blurry image is written as 0. It is −1.": line == right.replace(",-1", ",0"),
        "The prediction's sign is lost or reversed.": line.replace("-", "") == right.replace("-", ""),
        "The two columns are swapped.": line.split(",")[::-1] == right.split(","),
        "There is an empty line.": not line,
        "The header is written again for each row.": line == "Id,Prediction",
        "The Id must be the image's name, not its number.": re.match(r"\d+,", line),
    }
    return next((text for text, fits in causes.items() if fits), None)
