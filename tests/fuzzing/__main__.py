"""Fuzz the parsers with atheris, on Linux: python -m tests.fuzzing [--seconds N] [TARGET ...]

A parser gives a result or its own error, soon and in little memory. An input that breaks this promise is
saved under build/fuzzing, and the next run starts with it.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import psutil

FINDINGS = Path("build/fuzzing")
LIMITS = ["-max_len=8192", "-timeout=10", "-rss_limit_mb=1024"]
STEERED_BY = ["grader", "gzip", "pickletools", "tarfile", "zipfile", "IPython.core.inputtransformer2"]


def fuzz(name, folder, seconds):
    """libFuzzer ends the process, so each target has one of its own."""
    import atheris

    for module in STEERED_BY:
        sys.modules.pop(module, None)  # only what is imported from now on reports its coverage
    with atheris.instrument_imports(include=STEERED_BY):
        from tests.fuzzing.targets import TARGETS

        target = TARGETS[name]
        warnings.simplefilter("ignore")
        (corpus := folder / "corpus").mkdir()
        for number, seed in enumerate(target.seeds):
            (corpus / str(number)).write_bytes(seed)
            target(seed, folder)  # so that its imports are not counted as its memory

    process, usual = psutil.Process(), resource.getrlimit(resource.RLIMIT_DATA)

    def attempt(data):
        # libFuzzer's -malloc_limit_mb needs a sanitiser, and -rss_limit_mb misses memory that is not touched.
        resource.setrlimit(resource.RLIMIT_DATA, (process.memory_info().data + target.memory, usual[1]))
        try:
            target(data, folder)
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, usual)

    (found := FINDINGS / name).mkdir(parents=True, exist_ok=True)
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={found}/", *LIMITS]
    atheris.Setup([sys.argv[0], *options, str(corpus), str(found)], attempt)
    atheris.Fuzz()


def survives(name, seconds):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tests.fuzzing", name, f"--seconds={seconds}", f"--inside={folder}"]
        run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    log = run.stdout.decode(errors="replace")
    if run.returncode == 0 and (done := re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log)):
        print(f"{name:<22}{int(done[1]):>10,} inputs{int(done[2]):>7,} edges", flush=True)
        return True
    print(f"{name} FAILED\n{log[-3000:]}", flush=True)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="default: all of tests/fuzzing/targets.py")
    parser.add_argument("--seconds", type=int, default=45, help="for each target")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        fuzz(*options.targets, options.inside, options.seconds)
    from tests.fuzzing.targets import TARGETS

    failures = sum(not survives(name, options.seconds) for name in options.targets or TARGETS)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
