"""One submission's grading, as a check sees it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from grader.assignment import Assignment
from grader.environment import Environment
from grader.errors import GraderError
from grader.result import FAILURES, CheckResult, Exhibit
from grader.sandbox.worker import Job
from grader.solvers.base import Solver
from grader.solvers.live import LiveSolver, Observations, ReferenceSolver
from grader.solvers.stand_ins import StandIn, WithStandIns
from grader.submission.arrange import Submission, arrange
from grader.verdicts import Failed, NotRun, Pending

if TYPE_CHECKING:
    from grader.data.source import Source
    from grader.views import View

T = TypeVar("T")


class CheckFacts(Protocol):
    """What a trial needs to know of a check."""

    @property
    def id(self) -> str: ...

    @property
    def title(self) -> str: ...

    @property
    def threshold(self) -> float | None: ...


@dataclass
class Trial:
    environment: Environment
    rubric: Assignment
    submission: Submission
    job: Job
    submitted: Solver  # the student's code as it is
    solution: Solver  # the reference as it is
    observations: Observations
    inputs_key: str  # with the course secret, decides every input
    generator: Callable[[int], np.random.Generator] = np.random.default_rng  # from a seed
    stand_ins: tuple[StandIn, ...] = ()
    round: int = 0  # in later rounds, inputs have other sizes, and large and negative values
    check: CheckFacts = field(init=False)  # the one being judged
    results: dict[str, CheckResult] = field(default_factory=dict)
    exhibits: list[Exhibit] = field(default_factory=list)
    sources: list["Source"] = field(default_factory=list)
    _made: dict[Any, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.student, self.reference = map(self._with_stand_ins, (self.submitted, self.solution))

    def _with_stand_ins(self, solver: Solver) -> Solver:
        return WithStandIns(solver, self.stand_ins) if self.stand_ins else solver

    def rng(self, purpose: str | None = None) -> np.random.Generator:
        """A new generator for fresh inputs: the same each time for one check, or for one purpose."""
        seed = self.environment.secret.derive(self.inputs_key, purpose or self.check.id)
        return self.generator(seed + self.round)

    def once(self, make: Callable[["Trial"], T]) -> T:
        """What `make(trial)` returned or raised when a check of this grading first asked for it."""
        if make not in self._made:
            try:
                self._made[make] = make(self)
            except (Failed, Pending, NotRun, GraderError) as ending:
                self._made[make] = ending
        made = self._made[make]
        if isinstance(made, Exception):
            raise replace(made) if isinstance(made, Failed) else made
        return made

    def first_failed(self, *ids: str) -> str | None:
        """The first of these earlier checks, or of these groups of checks, that failed."""
        failed = (result for result in self.results.values() if result.status in FAILURES)
        return next((result.id for result in failed if result.id in ids or result.group in ids), None)

    def source(self, dataset: str) -> "Source":
        """The data set, real or practice. The result records which."""
        from grader.data import own

        source = own.find(self.rubric.datasets_folder, dataset) or self.environment.views.source(dataset)
        self.sources.append(source)
        return source

    def view(self, dataset: str, layout: str = "python") -> "View":
        """A folder of data that student code may see, and the truth about its held-out rows."""
        return self.environment.views.view(self.source(dataset), layout)

    def threshold(self, dataset: str | None = None) -> float:
        """This check's threshold. On practice data, the data set's manifest may give another."""
        if dataset and self.source(dataset).kind == "practice":
            from grader.data.source import manifest

            practice = manifest(dataset).get("practice_thresholds", {})
            group = self.check.id.partition(".")[0]
            for name in (self.check.id, group):
                for part in self.rubric.members:
                    if (key := f"{part.name}.{name}") in practice:
                        return float(practice[key])
        if self.check.threshold is None:
            raise GraderError(f"The check {self.check.id} has no threshold.")
        return self.check.threshold

    @contextlib.contextmanager
    def trainer(
        self, *views: "View", run: int = 0, added_files: Mapping[str, bytes] | None = None
    ) -> Iterator[Solver]:
        """The submission in a worker of its own, for questions that train. Each `run` has another seed."""
        job = self.training_job(*views)
        job = replace(job, seed=job.seed + run, files={**job.files, **(added_files or {})})
        with contextlib.closing(LiveSolver(self.environment.sandbox, job, self.observations)) as solver:
            yield self._with_stand_ins(solver)

    @contextlib.contextmanager
    def baseline_trainer(self, files: Mapping[str, bytes], *views: "View") -> Iterator[Solver]:
        """The course's own files, such as the template, in a training worker without the submission."""
        baseline = arrange("baseline", dict(files), self.rubric)
        job = replace(self.training_job(*views), files=baseline.files, notebooks=baseline.notebooks)
        with contextlib.closing(ReferenceSolver(self.environment.sandbox, job)) as solver:
            yield solver

    def training_job(self, *views: "View") -> Job:
        """The submission under the training limits, with these views in its folder `dataset`."""
        scripts = [name for name in self.job.files if name.endswith(".py")]
        job = self.job.preloading("threadpoolctl").ready_to_plot(scripts)
        return replace(job, limits=self.rubric.training_limits, data=tuple(view.folder for view in views))
