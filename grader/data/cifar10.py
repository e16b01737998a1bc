"""CIFAR-10: reading it, and its view. One batch is in memory at a time."""

from pathlib import Path

import numpy as np

from grader.data import hiding
from grader.data.cifar_layouts import (
    BATCH_ROWS,
    BATCHES,
    LAYOUTS,
    TEST_BATCH,
    TRAIN_BATCHES,
    Layout,
    check_batch,
    read_batch,
)
from grader.data.source import HeldOut, Source, manifest


def check(folder: Path) -> None:
    stored = _stored_layout(folder)
    for batch in BATCHES:
        check_batch(stored.path(folder, batch))


def load(source: Source, split: str) -> tuple[np.ndarray, np.ndarray]:
    batches = {"train": TRAIN_BATCHES, "test": (TEST_BATCH,)}[split]
    stored = _stored_layout(source.folder)
    images = np.empty((len(batches), BATCH_ROWS, 32, 32, 3), np.uint8)
    labels = np.empty((len(batches), BATCH_ROWS), np.int64)
    for number, batch in enumerate(batches):
        planes, labels[number] = read_batch(stored.path(source.folder, batch))
        np.stack([planes[:, colour] for colour in range(3)], axis=-1, out=images[number])
    return images.reshape(-1, 32, 32, 3), labels.ravel()


def write_view(source: Source, folder: Path, rng: np.random.Generator, layout: str) -> HeldOut:
    class_names = _class_names(source)
    withheld_per_batch = manifest("cifar10")["splits"]["view_validation"] // len(TRAIN_BATCHES)
    stored, wanted = _stored_layout(source.folder), LAYOUTS[layout]
    wanted.start(folder, class_names)

    validation = []
    for batch in TRAIN_BATCHES:
        train = read_batch(stored.path(source.folder, batch))
        rows = rng.choice(BATCH_ROWS, withheld_per_batch, replace=False)
        validation.append(hiding.withhold(train, rows, rng, vary=lambda planes: planes[..., ::-1]))
        wanted.write_batch(wanted.path(folder, batch), train)
        del train

    test = read_batch(stored.path(source.folder, TEST_BATCH))
    shown, held_out = hiding.disguise(hiding.join(validation), test, class_names, rng)
    wanted.write_batch(wanted.path(folder, TEST_BATCH), shown)
    return held_out


def write_copy(source: Source, folder: Path, layout: str) -> None:
    stored, wanted = _stored_layout(source.folder), LAYOUTS[layout]
    wanted.start(folder, _class_names(source))
    for batch in BATCHES:
        wanted.write_batch(wanted.path(folder, batch), read_batch(stored.path(source.folder, batch)))


def write_practice(folder: Path) -> None:
    from grader.data.practice_photos import batches

    class_names = tuple(manifest("cifar10")["practice"]["class_names"])
    layout = LAYOUTS["python"]
    layout.start(folder, class_names)
    for batch, rows in zip(BATCHES, batches(class_names, BATCH_ROWS), strict=False):
        layout.write_batch(layout.path(folder, batch), rows)


def _class_names(source: Source) -> tuple[str, ...]:
    facts = manifest("cifar10")
    return tuple((facts if source.kind == "real" else facts["practice"])["class_names"])


def _stored_layout(folder: Path) -> Layout:
    """The version with the most files. Of two whole ones, the binary version is quicker to read."""

    def presence(layout: Layout) -> tuple[int, bool]:
        files = sum(layout.path(folder, batch).is_file() for batch in BATCHES)
        return files, (folder / layout.folder_name).is_dir()

    return max(LAYOUTS["binary"], LAYOUTS["python"], key=presence)
