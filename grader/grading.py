"""Submission → checks → result."""

import contextlib
import os
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from grader.checks.conduct import CONDUCT_CHECKS
from grader.errors import GraderError, InputError
from grader.result import FAILURES, CheckResult, DataKind, Result, Status, printable
from grader.rubric import Check, Rubric
from grader.sandbox.host import Sandbox
from grader.sandbox.worker import Job
from grader.secret import Secret
from grader.solvers.base import Solver
from grader.solvers.live import LiveSolver, ReferenceSolver, UnaskableSolver
from grader.submission.arrange import Submission
from grader.submission.reference import reference_submission
from grader.trial import Trial
from grader.verdicts import Failed, NotRun, Passed, Pending
from grader.views import Views

Progress = Callable[[Check], None]

# Under decoy labels a printed test accuracy is at chance, and would only alarm.
_TEST_ACCURACY = re.compile(r"test.*(acc|err)|(acc|err).*test", re.IGNORECASE)


@dataclass
class Grader:
    """Grades submissions one after another. The reference's worker and the data are made only once."""

    sandbox: Sandbox
    secret: Secret
    quick: bool = False
    data: Path | None = None
    engine: str = "tfstyle"
    _references: dict[str, ReferenceSolver] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.engine == "tensorflow" and not find_spec("tensorflow"):
            raise InputError(
                "TensorFlow is not installed. In the grader's folder, run: pip install '.[tensorflow]'"
            )
        self.views = Views(self.sandbox, self.secret, self.data)
        self.sandbox.hide([self.data] if self.data else [])

    def grade(
        self,
        rubric: Rubric,
        submission: Submission,
        progress: Progress = lambda _: None,
        reference: Solver | None = None,
    ) -> Result:
        """With a `reference` of its own, such as a recording, every submission gets the same inputs."""
        inputs_key = "fixed" if reference else submission.digest
        job = self.job(rubric, submission)
        solver = UnaskableSolver if submission.language else LiveSolver
        with contextlib.closing(solver(self.sandbox, job)) as student:
            trial = Trial(
                self, rubric, submission, job, student, reference or self.reference(rubric), inputs_key
            )
            causes: dict[str, str] = {}
            for check in (*rubric.checks, *CONDUCT_CHECKS):
                trial.check = check
                trial.results[check.id] = self._skip(trial) or _judge(trial, causes, progress)
        return self._result(trial)

    def job(self, rubric: Rubric, submission: Submission) -> Job:
        # A notebook imports only what its graded functions use.
        modules = [
            name for name in rubric.files[:1] if name.endswith(".py") and name not in submission.notebooks
        ]
        plots = any(b"plt." in submission.files.get(name, b"") for name in modules)
        preload = (*rubric.preload, *(["matplotlib.pyplot"] if plots else []))
        seed = self.secret.derive("student's generators") % (1 << 31)
        return Job(submission.files, rubric.imports, rubric.call_limits, preload, self.engine, seed)

    def reference(self, rubric: Rubric) -> ReferenceSolver:
        if rubric.name not in self._references:
            self.sandbox.hide(part.reference for part in rubric.members)
            job = replace(self.job(rubric, reference_submission(rubric)), engine="tfstyle", trusted=True)
            self._references[rubric.name] = ReferenceSolver(self.sandbox, job)
        self._references[rubric.name].forget()
        return self._references[rubric.name]

    def close(self) -> None:
        for reference in self._references.values():
            reference.close()

    def _skip(self, trial: Trial) -> CheckResult | None:
        """The result of a check that is not to be judged."""
        check = trial.check
        unmet = [trial.results[id] for id in check.needs if id in trial.results]
        unmet = sorted((r for r in unmet if r.status != "passed"), key=lambda r: r.status not in FAILURES)
        if check.trains and self.quick:
            return _outcome(check, "not_run", "--quick leaves out whatever trains on a data set.")
        if not unmet:
            return None
        if unmet[0].status in FAILURES:
            message = f"It cannot be checked until {unmet[0].id} passes."
            return _outcome(check, "blocked", message, follows=unmet[0].follows or unmet[0].id)
        return _outcome(check, unmet[0].status, unmet[0].message, follows=unmet[0].id)

    def _result(self, trial: Trial) -> Result:
        sources = sorted(trial.sources, key=lambda source: source.kind != "practice")
        data: DataKind = sources[0].kind if sources else "none"
        lines = re.split(r"[\r\n]+", trial.observations.output.strip())
        excerpt = [line[:160] for line in lines if not _TEST_ACCURACY.search(line[:160])][-8:]
        return Result(
            assignment=trial.rubric.name,
            title=trial.rubric.title,
            submission=printable(trial.submission.name),
            checks=tuple(trial.results.values()),
            data=data,
            data_title=sources[0].title if sources else None,
            confinement=self.sandbox.confinement,
            secret_fingerprint=self.secret.fingerprint,
            submission_hash=trial.submission.digest,
            output=printable("\n".join(excerpt)),
            alerts=tuple(map(printable, trial.observations.alerts)),
            exhibits=tuple(trial.exhibits),
            group_titles=trial.rubric.group_titles,
        )


def _judge(trial: Trial, causes: dict[str, str], progress: Progress) -> CheckResult:
    check = trial.check
    progress(check)
    try:
        with np.errstate(all="ignore"):  # answers may be NaN or huge
            passed = check.judge(trial)
        if not isinstance(passed, Passed):
            raise GraderError("The check returned no verdict.")
        return _outcome(check, "passed", passed.message, measured=passed.measured)
    except Failed as failed:
        first = causes.setdefault(failed.cause, check.id) if failed.cause else check.id
        follows = failed.follows or (first if first != check.id else None)
        if follows in trial.results:
            follows = trial.results[follows].follows or follows
        details = {"diagnosis": failed.diagnosis, "measured": failed.measured, "where": failed.where}
        return _outcome(check, failed.status, failed.message, follows=follows, **details)
    except Pending as pending:
        if trial.submission.language and not check.points:
            return _outcome(check, "passed", f"This does not apply to {trial.submission.language.name}.")
        return _outcome(check, "pending", pending.message, measured=pending.measured)
    except NotRun as reason:
        return _outcome(check, "not_run", str(reason))
    except InputError:
        raise
    except Exception as error:
        if os.environ.get("GRADER_DEBUG"):
            traceback.print_exc()
        # Any other error's text or frames could show the reference's answers or the rubric's source.
        known = isinstance(error, GraderError | OSError)
        reason_shown = str(error) if known else f"The check itself failed ({type(error).__name__})."
        return _outcome(check, "grader_error", reason_shown)


def _outcome(check: Check, status: Status, message: str, **details: Any) -> CheckResult:
    score = check.points if status == "passed" else 0
    return CheckResult(check.id, check.title, status, score, check.points, message, **details)
