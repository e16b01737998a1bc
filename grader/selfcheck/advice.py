"""What a student should do next."""

from grader.reports.outline import Outline
from grader.result import Result
from grader.selfcheck.checker import ADD_TRAIN


def next_step(result: Result, is_whole: bool = True) -> str:
    """In the rubric's order, which is that of the work: the report waits until the code is right."""
    costly = [p.check for p in Outline(result).problems if any(c.lost for c in (p.check, *p.followers))]
    if in_code := [check for check in costly if check.group != "report"]:
        check = in_code[0]
        places = [line for line in (check.where or "").splitlines() if not line.startswith(" ")]
        place = f", at {places[-1]}" if places else ""
        return f"work on {check.id} ({check.title}){place}."
    if any(check.status == "grader_error" for check in result.checks):
        return "show the grader's own errors, above, to your instructor."
    if any(check.message == ADD_TRAIN for check in result.checks):
        return "run the checks that train: python -m grader . --train"
    if costly:
        return f"work on {costly[0].id} ({costly[0].title})."
    if not is_whole:
        return "run all the checks: python -m grader ."
    return "make the file to hand in: python -m grader pack --name YOUR_NAME"
