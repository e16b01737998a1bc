"""Grades an assignment's reference, its template and its mutants, and says what is amiss."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from grader.audit import mutation
from grader.errors import InputError
from grader.grading import Grader
from grader.known_mistakes import KNOWN_MISTAKES, read_known_mistakes
from grader.libraries import is_installed
from grader.result import FAILURES, Result
from grader.rubric import Rubric
from grader.solvers.recording import Recorder, Replay
from grader.submission.arrange import Submission, arrange, module_name
from grader.submission.reference import reference_submission
from grader.template.files import template_files
from grader.toml import read_toml

# In the reference's folder: each reason why a change is no mistake, and the mutants that it covers.
EQUIVALENTS = "equivalent_mutants.toml"

_MUTANT_SECONDS = 1.0
_GRADER_FAULT = 3  # a result's exit status


def flaws(grader: Grader, rubric: Rubric) -> Iterator[str]:
    """Yield what is wrong with the reference, the template, the known mistakes or the recorded answers."""
    reference, solver = reference_submission(rubric), grader.reference(rubric)
    template = arrange("template", template_files(rubric), rubric)
    graded = grader.grade(rubric, reference)
    measuring = {check.id for check in rubric.checks if check.threshold is not None}
    for check in graded.checks:
        if check.status in (*FAILURES, "grader_error") or (
            check.status == "pending" and check.id in measuring
        ):
            yield f"The reference does not pass {check.id}: {check.message}\n{check.where or ''}".strip()
    if graded.exit_status == _GRADER_FAULT:
        yield from solver.faults
    if rubric.alternatives and all(map(is_installed, rubric.optional_imports)):
        for check in grader.grade(rubric, reference_submission(rubric, alternative=True)).checks:
            if check.status in (*FAILURES, "grader_error"):
                yield f"The alternative reference does not pass {check.id}: {check.message}"
    for check in grader.grade(rubric, template).checks:
        if check.score or check.status == "grader_error":
            yield f"On the template, {check.id} is {check.status}. {check.message}"

    quick = replace(rubric, checks=[check for check in rubric.checks if not check.trains])
    yield from _flaws_of_known_mistakes(grader, replace(quick, feedback="cause"), reference)
    recorder = Recorder(grader.reference(rubric))
    recorded = grader.grade(quick, reference, reference=recorder)
    for check in recorded.checks:
        if check.status == "grader_error":
            yield f"The answers to {check.id} cannot be recorded for students' self-check."
    # Some questions only look for partial credit, and the reference may refuse those.
    if recorded.exit_status == _GRADER_FAULT:
        yield from solver.faults
    live, replayed = (
        grader.grade(quick, template, reference=answers).checks
        for answers in (grader.reference(rubric), Replay(recorder.recording()))
    )
    for check in set(replayed) - set(live):
        yield f"{check.id} judges otherwise from recorded answers, so students' self-check would too."


def _flaws_of_known_mistakes(grader: Grader, rubric: Rubric, reference: Submission) -> Iterator[str]:
    """Grade each known mistake, and yield a complaint if it is not told its own message."""
    files = [reference.source_of(module_name(name)) for name in rubric.files]
    sources = {file: reference.files[file].decode() for file in files if file in reference.files}
    for mistake in read_known_mistakes(rubric.reference / KNOWN_MISTAKES):
        name = f"The known mistake {mistake.message!r}"
        if any("".join(sources.values()).count(old) != 1 for old, _ in mistake.edits):
            yield f"{name} has an old text that is not in the reference exactly once."
            continue
        edited = {file: mistake.applied(source).encode() for file, source in sources.items()}
        result = grader.grade(rubric, replace(reference, files={**reference.files, **edited}))
        if not any(check.diagnosis == mistake.message for check in result.checks):
            yield f"{name} fails none of its checks, or gives the same answers as an earlier one."


@dataclass
class MutationScore:
    caught: int = 0
    to_a_person: int = 0
    equivalent: int = 0
    survivors: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # mutants on which a check itself failed
    stale: list[str] = field(default_factory=list)  # recorded as equivalent, but caught or gone
    unreached: list[str] = field(default_factory=list)  # functions that the quick checks do not call


def mutation_score(grader: Grader, rubric: Rubric) -> MutationScore:
    """Grade every mutant. One is caught if a quick check with points fails on it."""
    reference = reference_submission(rubric)
    checks = [c for c in rubric.checks if not c.trains and not c.id.startswith("report.")]
    kept = {check.id for check in checks}
    checks = [check for check in checks if kept.issuperset(check.needs)]
    limits = replace(rubric.call_limits, seconds=_MUTANT_SECONDS)
    rubric = replace(rubric, checks=checks, call_limits=limits, feedback="verdict")
    baseline = grader.grade(rubric, reference).score
    unseen = _equivalents(rubric)
    score = MutationScore()
    for file in (reference.source_of(module_name(name)) for name in rubric.files):
        source = reference.files.get(file, b"").decode()
        for function in mutation.solution_functions(source):
            if (
                _graded(grader, rubric, reference, file, mutation.disabled(source, function)).score
                == baseline
            ):
                score.unreached.append(f"{file}: {function.name}")
                continue
            for mutant in mutation.mutants(source, function):
                name = f"{file.rpartition('.')[0]}.py: {mutant}"
                result = _graded(grader, rubric, reference, file, mutant.source)
                if any(check.status == "grader_error" for check in result.checks):
                    score.errors.append(name)
                elif result.score < baseline and any(check.status in FAILURES for check in result.checks):
                    score.caught += 1
                elif result.score < baseline and name not in unseen:
                    score.to_a_person += 1
                elif name in unseen:
                    unseen.remove(name)
                    score.equivalent += 1
                else:
                    score.survivors.append(name)
    score.stale = sorted(unseen)
    return score


def _graded(grader: Grader, rubric: Rubric, reference: Submission, file: str, source: str) -> Result:
    return grader.grade(rubric, replace(reference, files={**reference.files, file: source.encode()}))


def _equivalents(rubric: Rubric) -> set[str]:
    path = rubric.reference / EQUIVALENTS
    by_reason = read_toml(path) if path.exists() else {}
    if not all(isinstance(names, list) for names in by_reason.values()):
        raise InputError(f'Each entry of {path} must be like "the reason" = ["a mutant", "another"].')
    return {str(name) for names in by_reason.values() for name in names}
