"""Submission → checks → result."""

import contextlib
import os
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader import libraries
from grader.assignment import Feedback
from grader.attempts import Attempts
from grader.checks.conduct import CONDUCT_CHECKS
from grader.checks.elsewhere import doubt_about
from grader.environment import Environment
from grader.errors import GraderError, InputError
from grader.result import FAILURES, CheckResult, DataKind, Result, Status, printable
from grader.rubric import Check, Rubric
from grader.sandbox.worker import Job
from grader.solvers.base import Solver
from grader.solvers.live import LiveSolver, ReferenceSolver, UnaskableSolver
from grader.submission.arrange import Submission, module_name
from grader.submission.reference import reference_submission
from grader.trial import Trial
from grader.verdicts import Absent, Failed, Misfit, NotAttempted, NotRun, Passed, Pending, Raised

Progress = Callable[[Check], None]

_LINES_SHOWN, _LONGEST_LINE = 8, 160  # of what the submission printed
# Under decoy labels a printed test accuracy is at chance, and would only alarm.
_TEST_ACCURACY = re.compile(r"test.*(acc|err)|(acc|err).*test", re.IGNORECASE)


@dataclass
class Grader(Environment):
    """Grades submissions one after another. The reference's worker and the data are made only once."""

    _references: dict[str, ReferenceSolver] = field(default_factory=dict, init=False)

    def grade(
        self,
        rubric: Rubric,
        submission: Submission,
        progress: Progress = lambda _: None,
        reference: Solver | None = None,
    ) -> Result:
        """Run every check of the rubric on the submission, and then explain the failures.

        With a `reference` of its own, such as a recording, every submission gets the same inputs.
        """
        inputs_key = "fixed" if reference else submission.digest
        job = self.job(rubric, submission)
        solver = UnaskableSolver if submission.language else LiveSolver
        with contextlib.closing(solver(self.sandbox, job)) as student:
            solution = reference or self.reference(rubric)
            trial = Trial(
                environment=self,
                rubric=rubric,
                submission=submission,
                job=job,
                submitted=student,
                solution=solution,
                observations=student.observations,
                inputs_key=inputs_key,
                generator=solution.generator,
            )
            with contextlib.closing(Attempts(trial)) as attempts:
                judging = _Judging(trial, attempts, progress)
                for check in (*rubric.checks, *CONDUCT_CHECKS):
                    trial.results[check.id] = judging.outcome(check)
                _add_explanations(trial, rubric, attempts)
        return self._result(trial)

    def job(self, rubric: Rubric, submission: Submission) -> Job:
        seed = self.secret.derive("student's generators") % (1 << 31)
        job = Job(
            submission.files,
            imports=rubric.allowed_imports,
            limits=rubric.call_limits,
            preload=rubric.preload,
            engine=self.engine,
            seed=seed,
            notebooks=submission.notebooks,
            forbidden=rubric.forbidden,
        )
        main = submission.source_of(module_name(rubric.files[0]))
        if main.endswith(".py"):  # a notebook imports only what its graded functions use
            job = job.ready_to_plot([main])
        return job.preloading(*libraries.slow_imports(rubric, job))

    def reference(self, rubric: Rubric) -> ReferenceSolver:
        if rubric.name not in self._references:
            self.sandbox.hide(part.reference for part in rubric.members)
            job = replace(self.job(rubric, reference_submission(rubric)), engine="tfstyle", trusted=True)
            # The project's own notebooks are tested to give the same answers by the shortcut.
            job = replace(job, shortcut=not any(part.folder for part in rubric.members))
            self._references[rubric.name] = ReferenceSolver(self.sandbox, job)
        self._references[rubric.name].forget()
        return self._references[rubric.name]

    def close(self) -> None:
        for reference in self._references.values():
            reference.close()

    def _result(self, trial: Trial) -> Result:
        sources = sorted(trial.sources, key=lambda source: source.kind != "practice")
        data: DataKind = sources[0].kind if sources else "none"
        feedback = trial.rubric.feedback
        return Result(
            assignment=trial.rubric.name,
            title=trial.rubric.title,
            submission=printable(trial.submission.name),
            checks=tuple(_within_feedback_limit(check, feedback) for check in trial.results.values()),
            data=data,
            data_title=sources[0].title if sources else None,
            confinement=self.sandbox.confinement,
            secret_fingerprint=self.secret.fingerprint,
            submission_hash=trial.submission.digest,
            output=_last_lines(trial.observations.output),
            alerts=tuple(map(printable, trial.observations.alerts)),
            exhibits=tuple(trial.exhibits),
            group_titles=trial.rubric.group_titles,
        )


def _last_lines(output: str) -> str:
    lines = (line[:_LONGEST_LINE] for line in re.split(r"[\r\n]+", output.strip()))
    shown = [line for line in lines if not _TEST_ACCURACY.search(line)]
    return printable("\n".join(shown[-_LINES_SHOWN:]))


def _add_explanations(trial: Trial, rubric: Rubric, attempts: Attempts) -> None:
    failures = {
        id: attempt
        for id, attempt in attempts.failed.items()
        if trial.results[id].status == attempt.failure.status
        and not isinstance(attempt.failure, Absent | NotAttempted)
        and not attempt.check.is_advice
    }
    if rubric.feedback == "verdict" or not (failures or trial.solution.is_recording):
        return
    from grader.explain import explainer  # work that is right does not wait for this import

    if trial.solution.is_recording:
        explainer.record_for_explanations(trial, rubric.checks)
    trial.results |= explainer.explained(trial, rubric.checks, failures)


def _within_feedback_limit(check: CheckResult, feedback: Feedback) -> CheckResult:
    if feedback == "cause":
        return check
    if feedback == "line":
        return replace(check, diagnosis=None)
    return replace(check, diagnosis=None, lines=(), where=None)


@dataclass
class _Judging:
    """Turns each check's ending into its result."""

    trial: Trial
    attempts: Attempts
    progress: Progress
    _causes: dict[str, str] = field(default_factory=dict)  # each with the first check that it failed
    _misfits: set[str] = field(default_factory=set)  # the signature checks that found other parameters

    def outcome(self, check: Check) -> CheckResult:
        if check.trains and self.trial.environment.quick:
            return _outcome(check, "not_run", "--quick leaves out whatever trains on a data set.")
        needed = (self.trial.results[id] for id in check.needs if id in self.trial.results)
        unmet = [result for result in needed if result.status != "passed"]
        if not unmet:
            return self._judged(check)
        # A wrong signature blocks only those checks that then fail.
        if all(result.id in self._misfits for result in unmet):
            causes = dict(self._causes)
            if (tried := self._judged(check)).status not in FAILURES:
                return tried
            self._causes = causes
        if failed := next((result for result in unmet if result.status in FAILURES), None):
            message = f"This check cannot run until {failed.id} passes."
            return _outcome(check, "blocked", message, follows=failed.follows or failed.id)
        return _outcome(check, unmet[0].status, unmet[0].message, follows=unmet[0].id)

    def _judged(self, check: Check) -> CheckResult:
        self.progress(check)
        try:
            return self._verdict(check)
        except Pending as pending:
            if (language := self.trial.submission.language) and not check.points:
                return _outcome(check, "passed", f"This does not apply to {language.name}.")
            return _outcome(check, "pending", pending.message, measured=pending.measured)
        except NotRun as reason:
            return _outcome(check, "not_run", str(reason))
        except InputError:
            raise
        except Exception as error:
            # Any other error's text or frames could show the reference's answers or the rubric's source.
            known = isinstance(error, GraderError | OSError)
            if os.environ.get("GRADER_DEBUG") or (self.trial.environment.shows_tracebacks and not known):
                print(f"The check {check.id} has an error of its own:", file=sys.stderr)
                traceback.print_exc()
            reason_shown = str(error) if known else f"The check itself failed ({type(error).__name__})."
            return _outcome(check, "grader_error", reason_shown)

    def _verdict(self, check: Check) -> CheckResult:
        try:
            with np.errstate(all="ignore"):  # answers may be NaN or huge
                passed = self.attempts.judge(check)
        except Failed as failure:
            if isinstance(failure, Misfit):
                self._misfits.add(check.id)
            if not check.is_advice and self.trial.environment.has_a_marker:
                _doubt_the_machine(failure)
            if not check.is_advice and (doubt := doubt_about(self.trial, check, failure)):
                if self.trial.environment.has_a_marker:
                    raise Pending(f"{failure.message} {doubt} A person must judge it.") from None
                failure = replace(failure, message=f"{failure.message} {doubt} Only a person can grade that.")
            return self._failure(check, failure)
        if not isinstance(passed, Passed):
            raise GraderError("The check returned no verdict.")
        if self.trial.solution.is_recording:
            self.attempts.record_stand_ins(check)
        return _outcome(check, "passed", passed.message, measured=passed.measured)

    def _failure(self, check: Check, failed: Failed) -> CheckResult:
        first = self._causes.setdefault(failed.cause, check.id) if failed.cause else check.id
        follows = failed.follows or (first if first != check.id else None)
        if follows in self.trial.results:
            follows = self.trial.results[follows].follows or follows
        diagnosis = None if callable(failed.diagnosis) else failed.diagnosis
        details = {"diagnosis": diagnosis, "measured": failed.measured, "where": failed.where}
        is_unwritten = isinstance(failed, Absent | NotAttempted)
        return _outcome(
            check, failed.status, failed.message, follows=follows, is_unwritten=is_unwritten, **details
        )


def _doubt_the_machine(failure: Failed) -> None:
    """Raise Pending if the code needs something that its author's machine may have."""
    if isinstance(failure, Raised) and failure.lacking:
        doubt = f"It may work where `{failure.lacking}` is at hand. A person must judge it."
        raise Pending(f"{failure.message}\n{doubt}\n{failure.where or ''}".strip())


def _outcome(check: Check, status: Status, message: str, **details: Any) -> CheckResult:
    score = check.points if status == "passed" else 0
    return CheckResult(check.id, check.title, status, score, check.points, message, **details)
