"""What a student should do next."""

from grader.reports.outline import Outline
from grader.result import Result
from grader.selfcheck.checker import ADD_TRAIN


def next_step(result: Result, is_whole: bool = True) -> str:
    """Return the advice. The code comes first, then training, then the report, then packing."""
    outline = Outline(result)
    if any(p.lost and p.check.group != "report" for p in (*outline.problems, *outline.unwritten)):
        return str(outline.next_step)
    if any(check.status == "grader_error" for check in result.checks):
        return "show the grader's own errors, below, to your instructor."
    if any(check.message == ADD_TRAIN for check in result.checks):
        return "run the checks that train: python -m grader . --train"
    if outline.next_step:
        return outline.next_step
    if not is_whole:
        return "run all the checks: python -m grader ."
    return "make the file to hand in: python -m grader pack --name YOUR_NAME"
