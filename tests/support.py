"""Making submissions, and saying what their results must be."""

import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader import paths
from grader.assignments import load_rubric
from grader.result import FAILURES
from grader.secret import Secret
from grader.solvers.recording import Recorder, Replay
from grader.submission.arrange import arrange
from grader.submission.unpack import read_files


def reference_files(name):
    return read_files(paths.REFERENCE / name)


def edited(text, *edits):
    """Each edit is (old, new), and `old` must occur exactly once."""
    text = text.decode() if isinstance(text, bytes) else text
    for old, new in edits:
        assert text.count(old) == 1, f"{old!r} occurs {text.count(old)} times"
        text = text.replace(old, new)
    return text


def grade(grader, rubric, files, **options):
    rubric = load_rubric(rubric) if isinstance(rubric, str) else rubric
    content = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    return grader.grade(rubric, arrange("submission", content, rubric), **options)


def with_seed(grader, seed):
    """The same grader, and so the same reference worker, under another course secret."""
    other = replace(grader, secret=Secret(f"seed {seed}"))
    other._references = grader._references
    return other


def only(rubric, *groups, **changes):
    """The rubric with only these groups of checks, or checks."""
    rubric = load_rubric(rubric)
    kept = [check for check in rubric.checks if check.id in groups or check.id.split(".")[0] in groups]
    return replace(rubric, checks=kept, **changes)


def failed(result, but=("report", "extra", "advice")):
    """The ids of the checks that failed. A grader's error fails the test."""
    assert not [check for check in result.checks if check.status == "grader_error"]
    return {check.id for check in result.checks if check.status in FAILURES and check.group not in but}


_recordings = {}


def recording(grader, name):
    """The reference's answers, as recorded while grading the reference itself."""
    if name not in _recordings:
        recorder = Recorder(grader.reference(load_rubric(name)))
        grade(grader, name, reference_files(name), reference=recorder)
        _recordings[name] = recorder.recording()
    return Replay(_recordings[name])


@dataclass
class Mistake:
    """Edits to right work, the checks that they must cost and no others, and words of the explanation."""

    name: str
    edits: list
    costs: set
    says: str
    file: str = ""
    ignored: tuple = field(default=("report", "extra", "advice"))

    def __str__(self):
        return self.name


def assert_named(result, mistake):
    """It costs its own checks and no others, and is explained."""
    assert failed(result, mistake.ignored) == mistake.costs, failed(result, mistake.ignored)
    said = " ".join(f"{result[id].message} {result[id].diagnosis} {result[id].where}" for id in mistake.costs)
    assert mistake.says in said


def assert_caught_alike(grader, rubric, files, mistake):
    """From the reference's recorded answers as from the live ones."""
    live = grade(grader, rubric, files, reference=grader.reference(rubric))
    assert_named(live, mistake)
    assert grade(grader, rubric, files, reference=recording(grader, rubric.name)).checks == live.checks


def assert_caught(grader, name, right_files, mistake):
    rubric = load_rubric(name)
    file = mistake.file or rubric.files[0]
    assert_caught_alike(
        grader, rubric, {**right_files, file: edited(right_files[file], *mistake.edits)}, mistake
    )


def command(*arguments, **options):
    """`python -m grader …`, as a process of its own."""
    words = [sys.executable, "-m", "grader", *map(str, arguments)]
    options.setdefault("cwd", Path(__file__).parents[1])
    return subprocess.run(words, capture_output=True, text=True, timeout=280, check=False, **options)


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
