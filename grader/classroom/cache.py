"""Results that need not be made again."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from grader.classroom import fingerprints
from grader.classroom.store import Store
from grader.classroom.tasks import Graded, GradingOptions
from grader.course import Course
from grader.result import OPEN, Result


class ResultCache:
    """Outcomes by all that they depend on. None is ever replaced by one made under other conditions."""

    def __init__(self, store: Store, course: Course, grading: GradingOptions) -> None:
        self._store, self._grading = store, grading
        scheme = fingerprints.of_scheme(course, grading.assignment)
        self.conditions = f"{scheme} {grading.secret.fingerprint} {grading.quick} {grading.engine}"
        self._points = {check.id: check.points for check in course.rubric(grading.assignment).checks}
        self._installed = fingerprints.of_installation()
        self._data: dict[str, str] = {}

    def recall(self, digest: str) -> Graded | None:
        key = self._key(digest)
        if not (index := self._store.recall(key)):
            return None
        datasets = tuple(index["datasets"])
        record = self._store.recall(self._key(digest, datasets)) if datasets else index
        if not record or (record["result"]["confinement"] == "none" and not self._grading.unconfined):
            return None
        if not (result := reweighted(Result.from_json(record["result"]), self._points)):
            return None
        incomplete = any(check.status == "not_run" for check in result.checks)
        return None if incomplete and record["installed"] != self._installed else Graded(result, datasets)

    def remember(self, digest: str, graded: Graded) -> None:
        """Which data sets matter is known only afterwards, so a second record leads to the first."""
        record = {
            "datasets": graded.datasets,
            "installed": self._installed,
            "result": graded.result.to_json(),
        }
        self._store.remember(self._key(digest, graded.datasets), record)
        if graded.datasets:
            self._store.remember(self._key(digest), {"datasets": graded.datasets})

    def place(self, digest: str, graded: Graded) -> str:
        """Return the name under which the store has it."""
        return self._key(digest, graded.datasets)

    def _key(self, digest: str, datasets: Sequence[str] = ()) -> str:
        for dataset in set(datasets) - self._data.keys():
            self._data[dataset] = fingerprints.of_data(dataset, self._grading.data)
        data = [self._data[dataset] for dataset in datasets]
        return hashlib.sha256(f"{self.conditions} {digest} {data}".encode()).hexdigest()[:32]


def reweighted(result: Result, points: Mapping[str, float]) -> Result | None:
    """Return the result under today's points, or None if a check had none, so that its share is unknown."""
    checks = []
    for check in result.checks:
        if (now := points.get(check.id, check.max_score)) != check.max_score:
            if check.status not in OPEN and not check.max_score:
                return None
            check = replace(check, score=round(check.score / (check.max_score or 1) * now, 6), max_score=now)
        checks.append(check)
    return replace(result, checks=tuple(checks))
