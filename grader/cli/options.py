"""The options that several commands take."""

import argparse
from pathlib import Path
from typing import Any

from grader.errors import InputError

_SHARED: dict[str, dict[str, Any]] = {
    "assignment": {"metavar": "NAME", "help": "which assignment this is (default: told from the files)"},
    "quick": {"action": "store_true", "help": "leave out whatever trains on a data set"},
    "data": {
        "metavar": "DIR",
        "type": Path,
        "help": "the folder of the real data sets (default: those fetched)",
    },
    "course": {
        "metavar": "DIR",
        "type": Path,
        "help": "the course's folder: its secret, its settings and its own assignments",
    },
    "seed": {"metavar": "N", "type": int, "help": "use this in place of the course secret"},
    "engine": {
        "choices": ("tfstyle", "tensorflow"),
        "default": "tfstyle",
        "help": "what TensorFlow code runs on",
    },
    "unconfined": {"action": "store_true", "help": "grade even where students' code cannot be confined"},
}
GRADING = ("quick", "data", "course", "seed", "engine")


def add_options(parser: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name}", **_SHARED[name])


def expect_writable(*files: Path | None) -> None:
    """Refuse a path that cannot be written now, and not after two hours of training."""
    for file in filter(None, files):
        if file.is_dir() or not file.parent.is_dir():
            raise InputError(f"Cannot write {file}: it must be a file in a folder that exists.")


def expect_data(folder: Path | None) -> None:
    if folder and not folder.exists():
        raise InputError(f"The data folder {folder} does not exist.")
