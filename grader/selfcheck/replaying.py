"""Runs the call that fails a check once more, in the student's own process, where a debugger can stop it."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from grader.attempts import Attempt
from grader.errors import InputError
from grader.explain import by_values
from grader.explain.rehearsal import Asked, Relay, passes
from grader.kit import copied
from grader.result import FAILURES, CheckResult
from grader.rubric import Check, Rubric
from grader.sandbox.inside import engines, loader, seeding
from grader.sandbox.inside.serve import usable
from grader.selfcheck.checker import Checker
from grader.selfcheck.installed import installed
from grader.selfcheck.sandbox import students_sandbox
from grader.selfcheck.withheld import Answers
from grader.submission.arrange import Submission
from grader.submission.writing import write_files
from grader.trial import Trial
from grader.verdicts import Failed, Passed


@dataclass
class Replayed:
    """One call of your code, as the check made it."""

    check: CheckResult = field(repr=False)
    function: str = ""
    inputs: dict[str, Any] = field(default_factory=dict)  # its arguments, by name
    expected: Any = None  # None if the check compares with no fixed answer
    got: Any = None
    error: BaseException | None = None


@dataclass(frozen=True)
class Question:
    check: CheckResult
    asked: Asked
    expected: Any
    seed: int
    submission: Submission
    rubric: Rubric


def failing_question(folder: Path, id: str | None) -> Question:
    """Find the call that fails this check, or the first check that fails. It runs in a worker."""
    found: dict[str, tuple[Asked, Any, int]] = {}

    def noting(check: Check) -> Check:
        def judge(trial: Trial) -> Passed:
            try:
                return check.judge(trial)
            except Failed as failure:
                if check.id not in found and (call := _call_to_replay(Attempt(check, trial, failure))):
                    found[check.id] = (*call, trial.job.seed)
                raise

        return replace(check, judge=judge) if check.calls_code and id in (None, check.id) else check

    package = installed()
    submission = package.submission(folder, package.read(folder))
    rubric = replace(package.rubric, checks=list(map(noting, package.rubric.checks)), feedback="verdict")
    if id and id not in (check.id for check in rubric.checks):
        raise InputError(f"There is no check {id}. A report shows each check's id beside its title.")
    with students_sandbox() as sandbox:
        checker = Checker(sandbox, rubric, Answers(package.recording), folder)
        results = checker.check(submission, [id] if id else ()).checks
    for result in results:
        if result.status in FAILURES and result.id in found and (id or not result.is_unwritten):
            return Question(result, *found[result.id], submission, rubric)
    if not id:
        raise InputError("No check of code that you have written fails, so there is nothing to replay.")
    (result,) = (result for result in results if result.id == id)
    why = "it passes." if result.status == "passed" else result.message
    raise InputError(f"{id} has no failing call to replay: {why}")


def _call_to_replay(attempt: Attempt) -> tuple[Asked, Any] | None:
    """Return the first question with a wrong answer, and the right answer. Else return the last question."""
    student = attempt.trial.submitted
    comparison = by_values.compare(attempt, student)
    for asked in comparison.wrong:
        return asked, comparison.expected[asked]
    relay = Relay(lambda asked: asked.put_to(student))
    passes(attempt.again(), attempt.check, relay)
    last = next(reversed(relay.asked), None)
    return (last, comparison.expected.get(last)) if last else None


def replay_on_files(question: Question, folder: Path) -> Replayed:
    """Make the call in this process. Modules run from the student's folder, so that breakpoints work."""
    submission, folder = question.submission, folder.resolve()
    with _in_a_copy(submission) as copy:
        is_in_place = all((folder / name).is_file() for name in submission.files if name.endswith(".py"))
        home = str(folder if is_in_place and not submission.notebooks else copy)
        os.chdir(home)
        engines.install("tfstyle", question.rubric.imports)
        os.chdir(copy)
        sys.path.insert(0, home)
        return _replay(question, loader.Code(home, submission.notebooks, lambda *_: None), None)


def replay_in_notebook(question: Question) -> Replayed:
    """Make the call with the definitions that the kernel has now."""
    main, home = sys.modules["__main__"], os.getcwd()
    with _in_a_copy(question.submission):
        return _replay(question, _KernelNames(main, question.submission, home), main)


class _KernelNames:
    """What a probe needs of `Code`."""

    def __init__(self, main: ModuleType, submission: Submission, folder: str) -> None:
        self._main, self._submission, self.folder = main, submission, folder + os.sep

    def __call__(self, dotted_name: str) -> Any:
        module = self._submission.module_of(dotted_name)
        names = dotted_name.removeprefix(module).split(".")[1:]
        is_notebook = module in self._submission.notebooks
        return reduce(getattr, names, self._main if is_notebook else __import__(module, fromlist=["*"]))

    def modules(self) -> list[ModuleType]:
        loaded = (module for module in sys.modules.values() if type(module) is ModuleType)
        return [module for module in loaded if str(vars(module).get("__file__")).startswith(self.folder)]


@contextlib.contextmanager
def _in_a_copy(submission: Submission) -> Iterator[Path]:
    """Work in a copy of the submission, since a probe may write files."""
    before = os.getcwd()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as copy:
        write_files(dict(submission.files), Path(copy))
        os.chdir(copy)
        try:
            yield Path(copy).resolve()
        finally:
            os.chdir(before)


def _replay(question: Question, code: Any, notebook: ModuleType | None) -> Replayed:
    replayed, asked = Replayed(question.check, expected=question.expected), question.asked

    def is_own(frame: FrameType | None) -> bool:
        in_a_cell = bool(frame and notebook and frame.f_globals is vars(notebook))
        return in_a_cell or bool(frame and frame.f_code.co_filename.startswith(code.folder))

    def note_call(frame: FrameType, event: str, _: Any) -> None:
        """Keep the arguments of the last function that was called from outside the student's code."""
        if event == "call" and is_own(frame) and frame.f_code.co_name.isidentifier():
            caller = frame.f_back
            while caller and caller.f_code is not _replay.__code__ and not is_own(caller):
                caller = caller.f_back
            if not is_own(caller):
                replayed.function, replayed.inputs = frame.f_code.co_name, copied(dict(frame.f_locals))

    seeding.reseed(question.seed)
    sys.setprofile(note_call)
    try:
        replayed.got = asked.probe(code, *usable(asked.arguments), **usable(asked.keywords))
    except Exception as error:
        replayed.error = error
    finally:
        sys.setprofile(None)
    return replayed
