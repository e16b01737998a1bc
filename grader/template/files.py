"""Makes an assignment's template from its reference."""

from grader import paths
from grader.assignment import Assignment
from grader.errors import GraderError
from grader.sandbox.confinement.policy import TFSTYLE
from grader.submission import notebooks
from grader.submission.other_markers import marked_cells, marked_text
from grader.template.markers import strip_solutions

HANDOUT_TEXT = "README.md"
# Any rubric may name these in `handout_files`. A file of that name in its reference comes first.
SHARED_FILES = {"TFSTYLE.md": TFSTYLE / "TUTORIAL.md"}


def template_files(assignment: Assignment) -> dict[str, bytes]:
    """Return the files that students start from.

    Only those that the assignment names are taken: the others may be solutions with no markers.
    """
    files = {name: _handout_file(assignment, name) for name in assignment.handout_files}
    if (assignment.reference / HANDOUT_TEXT).exists():
        files[HANDOUT_TEXT] = _stripped(HANDOUT_TEXT, (assignment.reference / HANDOUT_TEXT).read_bytes())
    for name in (*assignment.files, *assignment.alternatives.values()):
        original = (assignment.reference / name).read_bytes()
        files[name] = _stripped(name, original)
        # In the students' self-check, the template stands in for the reference.
        if not _has_secrets(name, original) and not assignment.reference.is_relative_to(paths.TEMPLATES):
            raise GraderError(f"{name} has no solution markers, so students would get all of it.")
    for name, content in assignment.given_files().items():
        if b"BEGIN SOLUTION" in content or (name.endswith((".py", ".ipynb")) and _has_secrets(name, content)):
            raise GraderError(f"{name} is given to students whole, but has a solution in it.")
        files[name] = content
    return files


def _handout_file(assignment: Assignment, name: str) -> bytes:
    own = assignment.reference / name
    return (own if own.exists() else SHARED_FILES.get(name, own)).read_bytes()


def _has_secrets(name: str, content: bytes) -> bool:
    if not name.endswith(".ipynb"):
        return "BEGIN SOLUTION" in marked_text(content.decode(errors="replace"), name, name.endswith(".py"))
    cells = list(marked_cells(name, content))
    has_lost_cells = len(cells) < len(notebooks.cells(name, content))
    return has_lost_cells or any("BEGIN SOLUTION" in source for _, _, source in cells)


def _stripped(name: str, content: bytes) -> bytes:
    if not name.endswith(".ipynb"):
        is_code = name.endswith(".py")
        return strip_solutions(marked_text(content.decode(), name, is_code), name, is_code).encode()
    cells = [
        (kind, strip_solutions(source, f"{name}, cell {number}", is_code=kind == "code").rstrip("\n"))
        for number, kind, source in marked_cells(name, content)
    ]
    return notebooks.write(notebooks.made_of(cells))
