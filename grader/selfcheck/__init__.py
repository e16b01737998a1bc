"""The students' self-check: the instructor's checks, on recorded answers for public inputs."""

import os
import sys
from typing import Any

# Each self-check installs into a folder whose name starts so, and overwrites no other package's files.
HOME = "ml_grader_selfcheck"


def check(*only: str, folder: str = ".", train: bool = False) -> None:
    """For a notebook's cell: check the files as they were last saved, and print the report."""
    import subprocess

    options = [*(f"--only={name}" for name in only), *(["--train"] if train else [])]
    command = [sys.executable, "-X", "utf8", "-m", "grader.cli.student", *options, "--", str(folder)]
    # In a process of its own, which leaves the kernel's threads and modules as they are.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as run:
        for line in run.stdout or ():
            print(line, end="", flush=True)


def replay(id: str | None = None, folder: str = ".") -> Any:
    """For a notebook's cell: make a failed check's call again, here, with the functions as they are now.

    The result has the `function` that was called, its `inputs`, what was `expected` and what it `got`.
    """
    from pathlib import Path

    from grader.selfcheck import replaying

    return replaying.replay_in_notebook(replaying.failing_question(Path(folder), id))


def warn_if_shadowed() -> None:
    """Say so if the instructor's package hides an installed self-check."""
    if any(os.path.basename(entry).startswith(HOME) for entry in sys.path):
        print(
            "note: this is the instructor's grader. It hides the students' self-check, which is installed "
            "here too. To use that, install it in a virtual environment of its own.",
            file=sys.stderr,
        )
