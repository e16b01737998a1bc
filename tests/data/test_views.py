"""A view looks like the real data set, and gives no held-out label away."""

import os
import pickle
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

from grader import paths
from grader.data import cifar_layouts, hiding, mnist, practice_digits, practice_photos
from grader.data.cifar_layouts import LAYOUTS, read_batch
from grader.data.source import load, locate, manifest, write_view
from grader.errors import GraderError


def numbered(first, count):
    """Rows whose pixels still tell their number under faint noise; the label is its last digit."""
    numbers = np.arange(first, first + count)
    images = np.full((count, 64), 100, np.uint8)
    images[:, :4] = 5 + 10 * (numbers[:, None] // 10 ** np.arange(4) % 10)
    return hiding.Rows(images, numbers % 10)


def numbers_of(images):
    return (images[:, :4] // 10) @ 10 ** np.arange(4)


def hashes(images):
    return [hash(image.tobytes()) for image in images]


def test_withheld_rows_leave_training_and_labels_stay_paired():
    train, rows = numbered(0, 500), np.arange(0, 500, 7)
    withheld = hiding.withhold(train, rows, np.random.default_rng(0))
    assert list(numbers_of(withheld.images)) == list(rows)
    assert set(numbers_of(train.images)) == set(range(500)) - set(rows)
    assert (numbers_of(train.images) % 10 == train.labels).all()


def test_the_test_file_is_shuffled_noisy_and_wrongly_labelled():
    validation, test = numbered(0, 400), numbered(400, 2000)
    shown, held_out = hiding.disguise(validation, test, mnist.CLASS_NAMES, np.random.default_rng(0))
    numbers = numbers_of(shown.images)
    assert (held_out.labels == numbers % 10).all()
    assert len(set(numbers)) == 2000
    assert list(held_out.splits["validation"]) == list(np.flatnonzero(numbers < 400))
    assert list(held_out.splits["test"]) == list(np.flatnonzero(numbers >= 400))

    assert abs(np.corrcoef(numbers, np.arange(2000))[0, 1]) < 0.1
    assert 0.07 < np.mean(shown.labels == held_out.labels) < 0.13
    originals = numbered(0, 2400).images
    assert np.abs(shown.images.astype(int) - originals[numbers]).max() == 1
    assert not set(hashes(shown.images)) & set(hashes(originals))


def test_noise_neither_wraps_around_nor_touches_black():
    images = np.tile(np.array([0, 1, 255], np.uint8), (1000, 1))
    hiding.add_faint_noise(images, np.random.default_rng(0))
    assert [set(column) for column in images.T] == [{0}, {1, 2}, {254, 255}]


def test_only_the_secret_decides_the_view():
    def shown(seed):
        rng = np.random.default_rng(seed)
        return hiding.disguise(numbered(0, 10), numbered(10, 50), mnist.CLASS_NAMES, rng)[0]

    np.testing.assert_equal(shown(1), shown(1))
    assert (numbers_of(shown(1).images) != numbers_of(shown(2).images)).any()


def assert_sound_view(source, folder):
    held_out = write_view(source, folder, np.random.default_rng(0))
    view = replace(source, folder=folder)
    (train, labels), (seen, seen_labels) = load(source, "train"), load(view, "train")
    assert seen.shape == train.shape
    changed = np.flatnonzero([not np.array_equal(*pair) for pair in zip(train, seen, strict=True)])
    assert len(changed) == len(held_out.splits["validation"]) == 2000

    kept = dict(zip(hashes(train), labels, strict=True))
    refills = seen[changed, :, ::-1] if source.dataset == "cifar10" else seen[changed]
    assert [kept[key] for key in hashes(refills)] == list(seen_labels[changed])
    assert not set(hashes(refills)) & set(hashes(train[changed]))

    shown, decoys = load(view, "test")
    assert len(shown) == 10_000
    assert 0.08 < np.mean(decoys == held_out.labels) < 0.12
    for split, (images, truth) in {
        "validation": (train[changed], labels[changed]),
        "test": load(source, "test"),
    }.items():
        for row in held_out.splits[split][::1000]:
            # A line of pixels narrows the search for the row's original.
            alike = np.abs(images[:, 14, :, ...].astype(np.int16) - shown[row, 14]) <= 1
            close = np.flatnonzero(alike.reshape(len(images), -1).all(axis=1))
            (original,) = [n for n in close if np.abs(images[n].astype(int) - shown[row]).max() == 1]
            assert truth[original] == held_out.labels[row]
    shutil.rmtree(folder)


@pytest.mark.parametrize("dataset", ["cifar10", "mnist"])
def test_a_view_of_practice_data(practice, dataset, tmp_path):
    assert_sound_view(practice(dataset), tmp_path)


@pytest.mark.real_data
@pytest.mark.parametrize("dataset", ["cifar10", "mnist"])
def test_a_view_of_real_data(dataset, tmp_path):
    assert_sound_view(locate(dataset, Path(os.environ["GRADER_DATA"])), tmp_path)


def test_a_view_that_cannot_be_written_is_the_graders_fault(practice, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GraderError, match="Cannot write"):
        write_view(practice("cifar10"), tmp_path / "file", np.random.default_rng(0))


def test_each_layout_is_what_its_usual_loader_expects(tmp_path, monkeypatch):
    monkeypatch.setattr(cifar_layouts, "BATCH_ROWS", 3)
    rows = hiding.Rows(
        np.random.default_rng(0).integers(256, size=(3, 3, 32, 32), dtype=np.uint8), np.arange(3)
    )
    flat = rows.images.reshape(3, 3072)
    for layout in LAYOUTS.values():
        layout.start(tmp_path, ("ant", "bee"))
        layout.write_batch(layout.path(tmp_path, "test_batch"), rows)

    python = tmp_path / "cifar-10-batches-py"
    load_batch = runpy.run_path(str(paths.REFERENCE / "two_layer_net/data_utils.py"))["load_CIFAR_batch"]
    np.testing.assert_equal(
        load_batch(python / "test_batch"), (rows.images.transpose(0, 2, 3, 1), rows.labels)
    )
    assert pickle.loads((python / "batches.meta").read_bytes())["label_names"] == ["ant", "bee"]

    binary = tmp_path / "cifar-10-batches-bin"
    assert (binary / "test_batch.bin").read_bytes() == b"".join(bytes([n, *flat[n]]) for n in range(3))
    assert (binary / "batches.meta.txt").read_text().split() == ["ant", "bee"]

    matlab = loadmat(tmp_path / "cifar-10-batches-mat/test_batch.mat")
    np.testing.assert_equal((matlab["data"], matlab["labels"]), (flat, [[0], [1], [2]]))
    assert loadmat(tmp_path / "cifar-10-batches-mat/batches.meta.mat")["label_names"].shape == (2, 1)

    for path in (python / "test_batch", binary / "test_batch.bin"):
        np.testing.assert_equal(read_batch(path), rows)


def test_practice_images_are_the_same_every_time():
    class_names = tuple(manifest("cifar10")["practice"]["class_names"])
    first, again = (next(practice_photos.batches(class_names, 50)) for _ in range(2))
    np.testing.assert_equal(first, again)
    assert list(np.bincount(first.labels)) == [5] * 10


def test_no_original_digit_serves_two_splits(practice, monkeypatch):
    # With each original's number as its label, every row tells where it came from.
    from sklearn import datasets

    digits = datasets.load_digits()
    digits.target = np.arange(len(digits.target))
    monkeypatch.setattr(datasets, "load_digits", lambda: digits)
    originals = [set(split.labels) for split in practice_digits.distorted_splits(2000, 1000, 1000)]
    assert len(set.union(*originals)) == sum(map(len, originals))
    withheld = mnist.validation_rows(practice("mnist"), np.random.default_rng(0))
    assert list(withheld) == list(range(58_000, 60_000))
