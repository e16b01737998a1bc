"""Time each command as a whole process, as its user waits for it.

    python benchmarks/commands.py [--peers PYTHON] [--data DIR] [--parts single full every]

single  --quick on one two-layer file, beside the peers (benchmarks/classroom.py tells how to install them)
full    what a full grading adds to the submission's own run, and the grader's own memory; needs --data
every   every command for every assignment, on a usual input and on ten times that
"""

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
from classroom import ENVIRONMENT, QUIET, ROOT, make_class, peers

CLASS_SIZE = 4


def seconds(action: Callable[[], object], rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "grader", *map(str, arguments)]


def grader(*arguments: object) -> None:
    status = subprocess.run(command(*arguments), cwd=ROOT, **QUIET).returncode
    if status > 1:
        raise SystemExit(f"{arguments} ended with status {status}.")


def single(scratch: Path, options: argparse.Namespace) -> None:
    download = make_class(scratch / "single", 1)
    graders: dict[str, Callable[[], object]] = {
        "this grader": partial(grader, next(download.iterdir()), "--quick")
    }
    for name, peer in (peers(options.peers.absolute(), scratch) if options.peers else {}).items():
        graders[name] = partial(lambda run: run(download, Path(tempfile.mkdtemp(dir=scratch))), peer)
    times = {name: seconds(run, 7) for name, run in graders.items()}
    for name, taken in times.items():
        print(f"{name:<18}{taken:6.2f} s   ours ÷ theirs {times['this grader'] / taken:.2f}")


def full(scratch: Path, options: argparse.Namespace) -> None:
    if not options.data:
        print("Left out: it needs --data.")
        return
    work, data = (
        shutil.copytree(ROOT / "examples/two_layer_net/textbook", scratch / "full"),
        options.data.absolute(),
    )
    shutil.copy(ROOT / "reference/two_layer_net/data_utils.py", work)
    two_threads = {**QUIET, "env": {**ENVIRONMENT, "OPENBLAS_NUM_THREADS": "2"}}
    peak = 0

    def graded() -> None:
        nonlocal peak
        with psutil.Popen(
            command(work, "--data", data, "--json", scratch / "full.json"), cwd=ROOT, **QUIET
        ) as run:
            while run.poll() is None:
                with contextlib.suppress(psutil.Error):
                    peak = max(peak, run.memory_info().rss)
                time.sleep(0.02)

    alone = partial(subprocess.run, [sys.executable, "redo.py", data], cwd=work, check=True, **two_threads)
    own, whole = (
        statistics.median(times)
        for times in zip(*((seconds(alone), seconds(graded)) for _ in range(3)), strict=True)
    )
    checks = json.loads((scratch / "full.json").read_text())["checks"]
    accuracies = ", ".join(f"{c['id']} {c['measured']:.1%}" for c in checks if c["id"].startswith("accuracy"))
    print(
        f"Alone {own:.1f} s, graded {whole:.1f} s: {whole - own:+.1f} s. Grader {peak >> 20} MB. {accuracies}"
    )


def every(scratch: Path, _: argparse.Namespace) -> None:
    columns = (
        "--quick",
        "×10 code",
        f"class {CLASS_SIZE}",
        f"class {10 * CLASS_SIZE}",
        "similar",
        "×10",
        "handout",
    )
    print(f"{'Seconds':<16}" + "".join(f"{c:>10}" for c in (*columns, "gradescope", "verify")))
    for name in sorted(path.name for path in (ROOT / "student_template").iterdir()):
        home = scratch / name
        classes = [home / "usual", home / "large"]
        for folder, size in zip(classes, (CLASS_SIZE, 10 * CLASS_SIZE), strict=True):
            for number in range(size):
                _copy(name, folder / f"student{number}", number, times=1)
        times = [
            seconds(partial(grader, _copy(name, home / f"one{times}", 0, times), "--quick"), 3)
            for times in (1, 10)
        ]
        times += [
            seconds(partial(grader, "class", folder, "--quick", "--out", f"{folder}-out"))
            for folder in classes
        ]
        times += [seconds(partial(grader, "similarity", folder)) for folder in classes]
        times += [
            seconds(partial(grader, made, name, "--out", home / made)) for made in ("handout", "gradescope")
        ]
        times += [seconds(partial(grader, "verify", name, "--quick"))]
        print(f"{name:<16}" + "".join(f"{taken:>10.2f}" for taken in times), flush=True)
    for words in (["list"], ["data", "list"]):
        print(f"{' '.join(words):<16}{seconds(partial(grader, *words), 3):>10.2f}")


def _copy(name: str, target: Path, student: int, times: int) -> Path:
    """The reference, made distinct, with all its code so many times over."""
    shutil.copytree(ROOT / "reference" / name, target)
    for file in target.rglob("*.py"):
        file.write_text(f"{file.read_text() * times}\nSTUDENT = {student}\n")
    for file in target.rglob("*.ipynb"):
        notebook = json.loads(file.read_text())
        mark = {**notebook["cells"][0], "cell_type": "raw", "source": f"Student {student}"}
        file.write_text(json.dumps({**notebook, "cells": [mark, *notebook["cells"] * times]}))
    return target


def main() -> None:
    parts = {"single": single, "full": full, "every": every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON", type=Path, help="a Python that has the peers")
    parser.add_argument("--data", metavar="DIR", type=Path, help="the folder of the real data sets")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ENVIRONMENT["GRADER_COURSE"] = tempfile.mkdtemp(dir=scratch)
        for name in options.parts:
            print(f"\n{name}, with a load average of {psutil.getloadavg()[0]:.1f} before it")
            parts[name](Path(scratch), options)


if __name__ == "__main__":
    main()
