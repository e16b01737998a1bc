"""Judges Part 2 from Caffe's files, where those are handed in instead of lenet.py and part2.py."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from grader.assignments.mnist_backprop import lenet_prototxt, public_example, results
from grader.assignments.mnist_backprop.caffe.files import Files, Setup, net_files, solver_files
from grader.assignments.mnist_backprop.caffe.prototxt import MOST_BYTES, Invalid, Lacking, Problem
from grader.assignments.mnist_backprop.lenet_prototxt import Difference
from grader.authoring import (
    Absent,
    Check,
    Failed,
    GraderError,
    Passed,
    Pending,
    Raised,
    Trial,
    as_array,
    show_lines,
)

Comparison = Callable[[Setup], Iterable[Difference]]

_MODULES = ("lenet", "part2")
_MOST_FILES, _MOST_SHOWN = 100, 3
_FOR_A_PERSON = "A person must judge it."
_USES_CAFFE = re.compile(rb"^[ \t]*(import|from) caffe\b", re.MULTILINE)
_CODE_IN_A_BODY = re.compile(rb"^[ \t]+([^#\s].*)", re.MULTILINE)
_COMPARISONS: dict[str, Comparison] = {
    "lenet.layers": lambda setup: lenet_prototxt.layers(setup.net),
    "lenet.init": lambda setup: lenet_prototxt.first_weights(setup.net),
    "lenet.learning_rate": lambda setup: lenet_prototxt.schedule(setup.solver),
    "lenet.solver": lambda setup: lenet_prototxt.update(setup.solver, setup.net),
}


def or_from_prototxt(check: Check) -> Check:
    """Return the check, which now judges Caffe's files if Part 2 is in those."""

    def judge(trial: Trial) -> Passed:
        if trial.once(_files) and not _written_in_python(trial):
            return _from_prototxt(trial)
        try:
            return check.judge(trial)
        except Failed as failure:
            if doubt := _doubt_about_python(trial, failure):
                raise Pending(f"{failure.message} {doubt} {_FOR_A_PERSON}") from None
            raise

    return replace(check, judge=judge) if check.id in _JUDGES else check


def _from_prototxt(trial: Trial) -> Passed:
    if len(trial.once(_files)) > _MOST_FILES:
        raise Pending(f"There are more than {_MOST_FILES} prototxt files. Which of them should be graded?")
    try:
        return _JUDGES[trial.check.id](trial)
    except Invalid as problem:
        raise Failed(str(problem), where=_lines(trial, [problem]), cause=str(problem)) from None
    except Lacking as problem:
        raise Pending(f"{problem} {_FOR_A_PERSON}") from None


def _doubt_about_python(trial: Trial, failure: Failed) -> str | None:
    """Return why the Python files may not be the student's Part 2, if they may not."""
    if not trial.once(_files):
        uses_caffe = any(_USES_CAFFE.search(_source(trial, module)) for module in _MODULES)
        return "But Part 2 uses Caffe itself, which the grader does not run." if uses_caffe else None
    try:
        if not isinstance(failure, Absent):
            _from_prototxt(trial)
    except Failed:
        return None
    except Pending:
        pass
    return "But there are prototxt files too, which may be right."


def _files(trial: Trial) -> Files:
    files = trial.submission.files
    named = (name for name in files if name.lower().endswith(".prototxt"))
    # One byte more than is read shows that a file is too large.
    return {name: files[name][: MOST_BYTES + 1] for name in (*solver_files(files), *net_files(files), *named)}


def _setups(trial: Trial) -> list[Setup]:
    """Return each solver with its net. Copies of the public example come after the student's own."""
    files = trial.once(_files)
    if not (names := solver_files(files) or net_files(files)):
        raise Pending(f"The grader found no solver and no net to train in {', '.join(files)}.")
    setups = (Setup(files, name) for name in names)
    return sorted(setups, key=lambda setup: public_example.sign_of_a_copy(setup) is not None)


def _source(trial: Trial, module: str) -> bytes:
    return trial.submission.files.get(trial.submission.source_of(module), b"")


def _written_in_python(trial: Trial) -> bool:
    """Whether a file of Part 2 has been worked on. One that drives Caffe itself does not count."""
    for module in _MODULES:
        text, given = _source(trial, module), trial.environment.template(trial.rubric)[f"{module}.py"]
        own = (line for line in _CODE_IN_A_BODY.findall(text) if line.strip() not in given)
        if any(own) and not _USES_CAFFE.search(text):
            return True
    return False


def _expect_own_work(setup: Setup, passed: Passed) -> Passed:
    """Leave the points to a person if the files may be Caffe's public example."""
    if sign := public_example.sign_of_a_copy(setup):
        raise Pending(
            f"{passed.message} {sign} of Caffe's public example. A person must judge whose work it is.",
            passed.measured,
        )
    return passed


def _readable(trial: Trial, read: Callable[[Setup], object]) -> Passed:
    """Pass if one setup is well formed. The checks with points send what the grader lacks to a person."""
    problems = []
    for setup in trial.once(_setups):
        try:
            read(setup)
        except Invalid as problem:
            problems.append(problem)
            continue
        except Lacking:
            pass
        return Passed("Part 2 is handed in as prototxt files.")
    raise problems[0]


def _as_specified(trial: Trial, compare: Comparison) -> Passed:
    """Pass if one setup is right, since experiments may be handed in too. Otherwise show the closest."""
    wrong, problems = [], list[Problem]()
    for setup in trial.once(_setups):
        try:
            wrong.append(list(dict.fromkeys(compare(setup))))
        except Problem as problem:
            problems.append(problem)
        else:
            if not wrong[-1]:
                return _expect_own_work(setup, Passed(f"{setup.file} is as specified."))
    if lacking := [problem for problem in problems if isinstance(problem, Lacking)]:
        raise lacking[0]
    if not wrong:
        raise problems[0]
    shown = min(wrong, key=len)[:_MOST_SHOWN]
    message = "\n".join(each.text for each in shown)
    unread = f"Another of your files cannot be read. {problems[0]}" if problems else None
    raise Failed(message, unread, where=_lines(trial, shown))


def _lines(trial: Trial, found: Iterable[Difference | Problem]) -> str | None:
    return show_lines([(each.field.file, each.field.line, "") for each in found], trial.submission.files)


def _candidates(trial: Trial) -> list[Setup]:
    """Return the setups that may be meant for training: those with "best" in their name, or else all."""
    setups = trial.once(_setups)
    return [setup for setup in setups if "best" in setup.file.lower()] or setups


def _to_train(trial: Trial) -> Setup:
    """Return the candidate that is closest to the handout's."""

    def distance(setup: Setup) -> float:
        try:
            return sum(len(set(compare(setup))) for compare in _COMPARISONS.values())
        except Problem:
            return np.inf

    return min(_candidates(trial), key=distance)


def _trained(trial: Trial) -> tuple[np.ndarray, float]:
    """Return the predictions, and the seconds that they took."""
    from grader.assignments.mnist_backprop.caffe import probes  # it loads tfstyle, which takes a while

    setup, view = trial.once(_to_train), results.PART2.view(trial)
    # No file of the student's enters the worker's folder, where it could be imported.
    job = replace(trial.job, files={}, notebooks={}, engine="tfstyle")
    contents = {name: np.frombuffer(content, np.uint8) for name, content in setup.files.items()}
    start = time.monotonic()
    with replace(trial, job=job).trainer(view) as worker:
        try:
            answer = worker.ask(probes.predictions, contents, setup.file)
        except Raised as raised:
            reason = raised.exception.partition(": ")[2]
            if Invalid.__name__ in raised.kinds:
                raise Failed(reason, cause=reason) from None
            if Lacking.__name__ in raised.kinds:
                raise Pending(f"{reason} {_FOR_A_PERSON}") from None
            if raised.status == "crashed":
                raise
            raise GraderError(f"{setup.file} could not be trained: {raised.exception}") from None
    return as_array(answer, "The predictions"), time.monotonic() - start


def _runtime(trial: Trial) -> Passed:
    _, seconds = trial.once(_trained)
    return Passed(f"{trial.once(_to_train).file} was trained in {seconds:.0f} s.", round(seconds, 1))


def _accuracy(trial: Trial) -> Passed:
    predictions, _ = trial.once(_trained)
    return _expect_own_work(trial.once(_to_train), results.expect_to_beat_part1(trial, predictions))


def _unless_guessed(trial: Trial, judge: Callable[[Trial], Passed]) -> Passed:
    """Leave a failure to a person if the student may have meant another solver to be trained."""
    try:
        return judge(trial)
    except Failed as failure:
        if len(_candidates(trial)) == 1:
            raise
        raise Pending(
            f"{failure.message} But the grader chose {trial.once(_to_train).file} among several solvers. "
            "To choose another, put `best` in its name alone. Otherwise a person must judge it.",
            failure.measured,
        ) from None


_JUDGES: dict[str, Callable[[Trial], Passed]] = {
    "api.lenet": partial(_readable, read=lambda setup: setup.net),
    "api.learning_rate": partial(_readable, read=lambda setup: setup.solver),
    "api.solver_step": partial(_readable, read=lambda setup: setup.solver),
    **{id: partial(_as_specified, compare=compare) for id, compare in _COMPARISONS.items()},
    "runtime.part2": partial(_unless_guessed, judge=_runtime),
    "accuracy.part2": partial(_unless_guessed, judge=_accuracy),
}
