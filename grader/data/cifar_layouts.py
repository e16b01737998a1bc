"""The three versions of CIFAR-10 on disk. In memory, a batch's images are planes: (N, 3, 32, 32)."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grader.data import python2_pickle
from grader.data.files import require_size, unusable
from grader.data.hiding import Rows

BATCH_ROWS = 10_000
PIXELS = 3 * 32 * 32
CLASSES = 10
TRAIN_BATCHES = tuple(f"data_batch_{number}" for number in range(1, 6))
TEST_BATCH = "test_batch"
BATCHES = (*TRAIN_BATCHES, TEST_BATCH)


@dataclass(frozen=True)
class Layout:
    folder_name: str
    suffix: str
    write_batch: Callable[[Path, Rows], None]
    write_names: Callable[[Path, tuple[str, ...]], None]

    def path(self, folder: Path, batch: str) -> Path:
        return folder / self.folder_name / f"{batch}{self.suffix}"

    def start(self, folder: Path, class_names: tuple[str, ...]) -> None:
        """Make this version's folder, with its file of class names."""
        (folder / self.folder_name).mkdir(parents=True, exist_ok=True)
        self.write_names(folder / self.folder_name, class_names)


def check_batch(path: Path) -> None:
    size = BATCH_ROWS * (1 + PIXELS)
    # A pickle also holds a file name for each row.
    require_size(path, size, size if path.suffix == ".bin" else size + BATCH_ROWS * 200)


def read_batch(path: Path) -> Rows:
    """A batch of the Python or the binary version, in arrays that the caller may change."""
    check_batch(path)
    try:
        pixels, labels = _read_binary(path) if path.suffix == ".bin" else _read_python(path)
        if not all(type(label) is int and 0 <= label < CLASSES for label in labels):
            raise ValueError(f"its labels are not all whole numbers from 0 to {CLASSES - 1}")
    except (OSError, ValueError) as error:
        raise unusable(path, f"cannot be read as a batch: {error}") from error
    return Rows(pixels.reshape(-1, 3, 32, 32), np.array(labels, np.int64))


def _read_binary(path: Path) -> tuple[np.ndarray, list[int]]:
    records = np.fromfile(path, np.uint8).reshape(BATCH_ROWS, 1 + PIXELS)
    return records[:, 1:], records[:, 0].tolist()


def _read_python(path: Path) -> tuple[np.ndarray, list[int]]:
    fields = python2_pickle.decode(path.read_bytes())
    pixels, labels = fields.get("data"), fields.get("labels")
    if not isinstance(pixels, np.ndarray) or pixels.shape != (BATCH_ROWS, PIXELS):
        raise ValueError(f"its 'data' is not an array of {BATCH_ROWS} × {PIXELS}")
    if not isinstance(labels, list) or len(labels) != BATCH_ROWS:
        raise ValueError(f"its 'labels' is not a list of {BATCH_ROWS}")
    return pixels.copy(), labels


def _batch_label(path: Path) -> str:
    if path.stem == TEST_BATCH:
        return "testing batch 1 of 1"
    return f"training batch {path.stem[-1]} of {len(TRAIN_BATCHES)}"


def _write_pickle(path: Path, **fields: object) -> None:
    with path.open("wb") as file:
        file.writelines(python2_pickle.encode(fields))


def _write_python(path: Path, rows: Rows) -> None:
    _write_pickle(
        path,
        batch_label=_batch_label(path),
        labels=rows.labels.tolist(),
        data=rows.images.reshape(-1, PIXELS),
        # The official names, such as "tabby_s_000074.png", would give the class away.
        filenames=[f"image_{row:05}.png" for row in range(len(rows.labels))],
    )


def _write_python_names(folder: Path, names: tuple[str, ...]) -> None:
    _write_pickle(
        folder / "batches.meta", num_cases_per_batch=BATCH_ROWS, label_names=list(names), num_vis=PIXELS
    )


def _write_binary(path: Path, rows: Rows) -> None:
    path.write_bytes(np.column_stack([rows.labels.astype(np.uint8), rows.images.reshape(-1, PIXELS)]).data)


def _write_binary_names(folder: Path, names: tuple[str, ...]) -> None:
    (folder / "batches.meta.txt").write_text("\n".join(names) + "\n", encoding="ascii")


def _write_matlab(path: Path, rows: Rows) -> None:
    from scipy.io import savemat

    fields = {
        "data": rows.images.reshape(-1, PIXELS),
        "labels": rows.labels.astype(np.uint8),
        "batch_label": _batch_label(path),
    }
    savemat(path, fields, oned_as="column")


def _write_matlab_names(folder: Path, names: tuple[str, ...]) -> None:
    from scipy.io import savemat

    savemat(folder / "batches.meta.mat", {"label_names": np.array(names, dtype=object)}, oned_as="column")


LAYOUTS = {
    "python": Layout("cifar-10-batches-py", "", _write_python, _write_python_names),
    "binary": Layout("cifar-10-batches-bin", ".bin", _write_binary, _write_binary_names),
    "matlab": Layout("cifar-10-batches-mat", ".mat", _write_matlab, _write_matlab_names),
}
