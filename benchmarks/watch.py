"""How long after a save `--watch` shows its report: python -m benchmarks.watch [ASSIGNMENT ...]"""

import json
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.handout.bundle import write_handout
from grader.sandbox.host import Sandbox
from tests.assignments.work import WORK
from tests.handout.bundles import environment_with, own_environment
from tests.support import write_folder

SAVES = 5


def seconds_after_saves(python: Path, folder: Path, saved: Path) -> list[float]:
    words, times = [str(python), "-m", "grader", "--watch"], []
    with subprocess.Popen(words, cwd=folder, env=own_environment(), stdout=subprocess.PIPE) as watch:
        assert watch.stdout
        start = time.perf_counter()
        for save in range(SAVES + 1):
            next(line for line in watch.stdout if line.startswith(b"Watching"))
            times.append(time.perf_counter() - start)
            time.sleep(0.3 + save / 97)  # at a new moment between two looks
            (draft := folder.parent / "draft").write_bytes(saved.read_bytes() + b"\n")
            draft.replace(saved)
            start = time.perf_counter()
        watch.send_signal(signal.SIGINT)
    return times[1:]


def ten_times(name: str, content: str | bytes) -> str | bytes:
    if name.endswith(".ipynb"):
        notebook = json.loads(content)
        return json.dumps({**notebook, "cells": notebook["cells"] * 10})
    return content * 10 if name.endswith(".py") else content


def states(work: Any) -> dict[str, dict[str, Any]]:
    """Return the files that a student has at each stage, besides the handout's."""
    mistake = work.mistakes[0]
    right = work.with_mistake(replace(mistake, edits=[]))
    return {
        "template": {},
        "right": right,
        "10× the code": {name: ten_times(name, content) for name, content in right.items()},
        "a mistake": work.with_mistake(mistake),
    }


def main() -> None:
    chosen = [work for work in WORK if work.name in sys.argv[1:] or not sys.argv[1:]]
    print(f"{'Median, longest':<16}" + "".join(f"{title:>14}" for title in states(chosen[0])))
    for work in chosen:
        with tempfile.TemporaryDirectory() as scratch, Sandbox() as sandbox:
            handout, row = Path(scratch, "handout"), f"{work.name:<16}"
            write_handout(sandbox, Course(Path(scratch), seed=0), work.name, handout)
            python = environment_with(*handout.glob("selfcheck/*.whl"), Path(scratch, "venv"))
            for title, files in states(work).items():
                folder = write_folder(shutil.copytree(handout, Path(scratch, title)), files)
                times = seconds_after_saves(python, folder, folder / work.rubric.files[0])
                row += f"{statistics.median(times):>8.2f},{max(times):5.2f}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
