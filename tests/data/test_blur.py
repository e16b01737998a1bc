import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from grader.data import blur, mnist, source
from grader.data.hiding import Rows
from grader.data.source import Source
from grader.errors import GraderError

SIZES = {"train": 30, "val": 10, "test": 40}
WITHHELD = 10
SOURCE = Source("blur", Path("unused"), "real", "noise")


@pytest.fixture
def digits(monkeypatch):
    """A small stand-in for MNIST, whose images all differ, and a data set cut down to fit it."""
    rng = np.random.default_rng(0)
    images = {split: rng.integers(0, 256, (50, 28, 28), dtype=np.uint8) for split in ("train", "test")}
    manifests = {"blur": {"splits": SIZES}, "mnist": {"splits": {"view_validation": WITHHELD}}}
    monkeypatch.setattr(blur, "manifest", manifests.get)
    monkeypatch.setattr(mnist, "load", lambda _, split: Rows(images[split].copy(), np.zeros(50, int)))
    return images


def view(folder, seed):
    return source.write_view(SOURCE, folder, np.random.default_rng(seed))


def read(folder, split):
    lines = [line.split("\t") for line in (folder / "blur" / f"{split}_lab.txt").read_text().splitlines()]
    images = [np.asarray(Image.open(folder / "blur" / "image_data" / name)) for name, _ in lines]
    return Rows(np.array(images), np.array([int(label) for _, label in lines]))


def origins(rows, pool):
    """The row of `pool` behind each image, if its label is true."""
    rendered = {1: pool, -1: blur.blur(pool)}
    return [
        np.flatnonzero((rendered[label] == image).all(axis=(1, 2))).item()
        for image, label in zip(*rows, strict=True)
    ]


def test_blur_is_a_floored_gaussian_of_each_image_with_its_edges_repeated():
    images = np.random.default_rng(0).integers(0, 256, (3, 28, 28), dtype=np.uint8)
    bell = np.exp(-0.5 * (np.arange(-7, 8) / 1.85) ** 2)
    padded = np.pad(images, [(0, 0), (7, 7), (7, 7)], mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, (15, 15), axis=(1, 2))
    expected = np.floor(windows @ bell @ bell / bell.sum() ** 2)
    np.testing.assert_array_equal(blur.blur(images), expected)


def test_view_has_the_layout_of_the_course(digits, tmp_path):
    view(tmp_path, 1)
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    images = {f"blur/image_data/{split}_{row:05d}.png" for split in SIZES for row in range(SIZES[split])}
    assert files == images | {"blur/train_lab.txt", "blur/val_lab.txt", "blur/test_lab.txt"}
    assert read(tmp_path, "test").images.shape == (40, 28, 28)


def test_labels_are_true_and_balanced_and_no_digit_is_used_twice(digits, tmp_path):
    held_out = view(tmp_path, 1)
    train, val = read(tmp_path, "train"), read(tmp_path, "val")
    test = Rows(read(tmp_path, "test").images, held_out.labels)
    assert len(set(origins(train, digits["train"][:-WITHHELD]))) == SIZES["train"]
    assert len(set(origins(val, digits["train"][-WITHHELD:]))) == SIZES["val"]
    assert len(set(origins(test, digits["test"]))) == SIZES["test"]
    assert [rows.labels.sum() for rows in (train, val, test)] == [0, 0, 0]
    assert held_out.splits["test"].tolist() == list(range(SIZES["test"]))


def test_test_file_holds_only_the_decoy(digits, tmp_path):
    view(tmp_path, 1)
    expected = "".join(f"test_{row:05d}.png\t1\n" for row in range(SIZES["test"]))
    assert (tmp_path / "blur" / "test_lab.txt").read_bytes() == expected.encode()


def test_the_generator_decides_the_test_split_and_nothing_else(digits, tmp_path):
    labels, used = {}, {}
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        labels[name] = view(tmp_path / name, seed).labels.tolist()
        used[name] = origins(Rows(read(tmp_path / name, "test").images, labels[name]), digits["test"])
        for split in ("train", "val"):
            shown, public = read(tmp_path / name, split), source.load(SOURCE, split)
            np.testing.assert_array_equal(shown.images, public.images)
            np.testing.assert_array_equal(shown.labels, public.labels)
    assert labels["first"] == labels["again"] != labels["other"]
    assert used["first"] == used["again"]
    assert set(used["first"]) != set(used["other"])
    assert source.load(SOURCE, "test").labels.tolist() not in labels.values()


def test_a_folder_that_cannot_be_written_is_the_graders_fault(digits, tmp_path):
    (tmp_path / "blur").write_text("in the way")
    with pytest.raises(GraderError, match="Cannot write"):
        view(tmp_path, 1)


def test_mnist_has_enough_digits_for_every_split():
    ours, theirs = source.manifest("blur")["splits"], source.manifest("mnist")["splits"]
    assert ours["train"] <= theirs["train"] - theirs["view_validation"]
    assert ours["val"] <= theirs["view_validation"]
    assert ours["test"] == 8000 <= theirs["test"]


@pytest.mark.real_data
def test_real_view(tmp_path):
    real = source.locate("blur", Path(os.environ["GRADER_DATA"]))
    held_out = source.write_view(real, tmp_path, np.random.default_rng(1))
    brightest = read(tmp_path, "test").images.max(axis=(1, 2))
    assert real.kind == "real"
    assert len(brightest) == 8000
    assert np.mean(np.where(brightest > 245, 1, -1) == held_out.labels) > 0.98
