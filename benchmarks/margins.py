"""How far a plain right solution is from each threshold, under ten course secrets.

python -m benchmarks.margins [NAME ...] [--data DIR] [--seeds 10]
"""

import argparse
import contextlib
import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from grader.assignments import load_rubric, names
from grader.grading import Grader
from grader.result import CheckResult
from grader.sandbox.host import Sandbox
from grader.secret import Secret
from tests.assignments.plain import PLAIN
from tests.support import grade


def measure(name: str, data: Path | None, seed: int) -> list[CheckResult]:
    rubric = load_rubric(name)
    rubric = replace(
        rubric,
        checks=[check for check in rubric.checks if check.threshold or not check.trains],
        training_limits=replace(rubric.training_limits, threads=1),  # so that two runs can share two cores
    )
    with (
        Sandbox() as sandbox,
        contextlib.closing(Grader(sandbox, Secret(f"seed {seed}"), data=data)) as grader,
    ):
        result = grade(grader, rubric, PLAIN[name]())
    return [result[check.id] for check in rubric.checks if check.threshold and check.trains]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=names())
    parser.add_argument("--data", type=Path, help="the real data; without it, practice data")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.assignments:
        runs = defaultdict(list)
        for seed in range(arguments.seeds):
            for check in measure(name, arguments.data, seed):
                print(f"  seed {seed}: {check.id} {check.status}: {check.message}", flush=True)
                runs[check.id].append(check)
        for id, checks in runs.items():
            values = [check.measured for check in checks if check.measured is not None] or [float("nan")]
            passed = sum(check.status == "passed" for check in checks)
            span = f"{min(values):.2%} to {max(values):.2%}"
            spread = f"mean {statistics.mean(values):.2%}, deviation {statistics.pstdev(values):.2%}"
            print(f"{name} {id}: {passed} of {len(checks)} pass; {span}, {spread}")


if __name__ == "__main__":
    main()
