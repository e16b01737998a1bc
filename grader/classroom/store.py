"""The output folder. Whenever the command is killed, each file in it is whole."""

import contextlib
import json
import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from grader.errors import InputError

FORMAT = 1

RESULTS, FEEDBACK, STATE = "results", "feedback", "state"
GRADES, CANVAS, PAGE, MARKS = "grades.csv", "canvas.csv", "class.html", "marks.csv"
_LABEL = f"{STATE}/class.json"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def claimed(self, assignment: str) -> Iterator[None]:
        """Make sure that the folder is this assignment's, and that no other run is using it."""
        self._expect_own(assignment)
        try:
            for name in (STATE, RESULTS, FEEDBACK):
                (self.folder / name).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {self.folder}: {error.strerror}.") from error
        with (self.folder / STATE / "lock").open("w") as lock:
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # unlike flock, jobs do not inherit it
                except (BlockingIOError, PermissionError):
                    raise InputError(f"Another run is grading into {self.folder}.") from None
            self.write(_LABEL, json.dumps({"format": FORMAT, "assignment": assignment}), durable=True)
            yield

    def write(self, name: str, content: str | bytes, durable: bool = False) -> None:
        """A file that already says this is left alone. A durable one also outlasts a power cut."""
        path, content = self.folder / name, content.encode() if isinstance(content, str) else content
        with contextlib.suppress(FileNotFoundError):
            if path.read_bytes() == content:
                return
        with (draft := self.folder / STATE / "draft").open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        try:
            draft.replace(path)
        except PermissionError as error:
            raise InputError(f"Cannot write {path}. If a spreadsheet has it open, close it there.") from error

    def remember(self, key: str, record: dict[str, Any]) -> None:
        self.write(f"{STATE}/{key}.json", json.dumps({"format": FORMAT, **record}, allow_nan=False))

    def recall(self, key: str) -> dict[str, Any] | None:
        """A record that a power cut has spoilt is as good as none."""
        try:
            record: dict[str, Any] = json.loads((self.folder / STATE / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return record

    def withdraw_gradebooks(self) -> None:
        """So that a run that is cut short leaves no old grades to be taken for its own."""
        for name in (CANVAS, GRADES, PAGE):
            (self.folder / name).unlink(missing_ok=True)

    def keep_only(self, students: Collection[str]) -> None:
        for folder, ending in ((RESULTS, "json"), (FEEDBACK, "html")):
            for path in (self.folder / folder).glob(f"*.{ending}"):
                if path.stem not in students:
                    path.unlink()

    def _expect_own(self, assignment: str) -> None:
        label = self.recall("class")
        if label is None and not (self.folder / STATE / "lock").exists():
            for path in (self.folder / name for name in (RESULTS, FEEDBACK, GRADES, CANVAS, PAGE)):
                if path.is_file() or any(path.glob("*")):
                    raise InputError(f"{path} is not this grader's, and would be lost. Choose another --out.")
        elif label and label["format"] > FORMAT:
            raise InputError(f"{self.folder} was written by a later grader: this one reads format {FORMAT}.")
        elif label and label["assignment"] != assignment:
            raise InputError(
                f"{self.folder} holds the grades of {label['assignment']}. Choose another --out."
            )
