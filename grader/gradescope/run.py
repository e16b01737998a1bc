"""What runs on Gradescope: `python -m grader.gradescope.run prepare|grade /autograder`."""

import contextlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.data.source import Source
from grader.errors import InputError
from grader.gradescope.plan import COURSE, DATA, Plan
from grader.grading import Grader
from grader.reports import gradescope
from grader.sandbox.host import Sandbox
from grader.selfcheck.selection import without_training
from grader.selfcheck.withheld import without_labels
from grader.submission.unpack import read_files
from grader.views import View, Views

LATER = "This check needs a data set, so your instructor runs it later, with `python -m grader class`."
_CUT_SHORT = (
    "Training did not finish within Gradescope's limits of time and memory. "
    "Your instructor grades this later, with `python -m grader class`."
)
_UNCONFINED = "This machine cannot keep a submission from the answers, so none is run. Tell your instructor."


class _RealLabelsOnly(Views):
    """Gradescope shows every score as a grade, so none may come from practice data."""

    def view(self, source: Source, layout: str) -> View:
        view = super().view(source, layout)
        return view if source.kind == "real" else without_labels(source, view.folder, LATER)


def prepare(home: Path) -> None:
    """Load the rubric and fetch the data, once, for the image. Only the instructor sees a failure here."""
    from grader.data.fetch import fetch

    plan = Plan.read(home / "source")
    rubric = Course(home / "source" / COURSE, plan.seed).rubric(plan.assignment)
    for dataset in plan.fetch:
        fetch(dataset)
    print(f"Ready to grade {rubric.name}.")


def grade(home: Path) -> None:
    started, source = time.monotonic(), home / "source"
    plan = Plan.read(source)
    course = Course(source / COURSE, plan.seed)
    course.rubric(plan.assignment)  # a fault in it is not the student's to mend

    def write(results: dict[str, Any]) -> None:
        results["execution_time"] = round(time.monotonic() - started)
        draft = home / "results" / "draft.json"
        draft.write_text(json.dumps(results, allow_nan=False), encoding="utf-8")
        draft.replace(draft.with_name("results.json"))

    try:
        rubric, submission = course.prepare("submission", read_files(home / "submission"), plan.assignment)
    except InputError as error:
        reason = str(error).replace(str(home / "submission"), "Your submission")
        return write(gradescope.ungraded(f"{reason} Put that right, and submit again."))
    with Sandbox() as sandbox:
        if sandbox.confinement == "none":
            return write(gradescope.ungraded(_UNCONFINED))
        sandbox.hide(home / name for name in ("source", "submission", "results", "submission_metadata.json"))
        data = source / DATA if (source / DATA).is_dir() else None
        # The quick result comes first, and stands if training is cut short.
        for trains in [False, True] if plan.train else [False]:
            marked = rubric if trains else without_training(rubric, _CUT_SHORT if plan.train else LATER)
            with contextlib.closing(Grader(sandbox, course.secret, not trains, data, plan.engine)) as grader:
                grader.views = _RealLabelsOnly(sandbox, course.secret, data)
                result = grader.grade(marked, submission)
            write(gradescope.render(result, plan.visibility, rubric.ranking))
            if notes := gradescope.for_the_instructor(result):
                print(f"For the instructor, after the {'full' if trains else 'quick'} checks:", flush=True)
                print(*notes, sep="\n", flush=True)
    return None


if __name__ == "__main__":
    action, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    os.environ["GRADER_CACHE"] = str(folder / "source" / "cache")
    {"prepare": prepare, "grade": grade}[action](folder)
