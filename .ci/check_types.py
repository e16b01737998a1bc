"""Runs mypy on the source. Each reference is a program of its own, and their modules' names clash."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def mypy(folder: Path, *arguments: str) -> int:
    options = ["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(ROOT / ".mypy_cache")]
    command = [sys.executable, "-m", "mypy", *options, *arguments]
    return subprocess.run(command, cwd=folder, env={**os.environ, "MYPYPATH": str(ROOT)}).returncode


statuses = [mypy(ROOT, "--explicit-package-bases", "grader", "tfstyle", "benchmarks", "examples/course")]
for reference in sorted(path for path in (ROOT / "reference").iterdir() if any(path.glob("*.py"))):
    statuses.append(mypy(reference, "--explicit-package-bases", "."))
sys.exit(max(statuses))
