"""Makes an assignment's template from its reference. `python -m grader.handout.template` renews all."""

import shutil
import sys
from pathlib import Path

from grader import assignments, paths
from grader.errors import GraderError
from grader.handout.markers import strip_solutions
from grader.rubric import Rubric
from grader.submission import notebooks

HANDOUT_TEXT = "README.md"


def template_files(rubric: Rubric) -> dict[str, bytes]:
    """Only what the rubric names: the reference's other files may be solutions with no markers."""
    files = {name: (rubric.reference / name).read_bytes() for name in rubric.handout_files}
    if (rubric.reference / HANDOUT_TEXT).exists():
        files[HANDOUT_TEXT] = _stripped(HANDOUT_TEXT, (rubric.reference / HANDOUT_TEXT).read_bytes())
    for name in rubric.files:
        original = (rubric.reference / name).read_bytes()
        files[name] = _stripped(name, original)
        # In the students' self-check, the template stands in for the reference.
        if b"BEGIN SOLUTION" not in original and not rubric.reference.is_relative_to(paths.TEMPLATES):
            raise GraderError(f"{name} has no solution markers, so students would get all of it.")
    for name, content in rubric.given_files().items():
        if b"BEGIN SOLUTION" in content:
            raise GraderError(f"{name} is given to students whole, but has a solution in it.")
        files[name] = content
    return files


def write_files(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _stripped(name: str, content: bytes) -> bytes:
    if name.endswith(".ipynb"):
        notebook = notebooks.read(name, content)
        for number, cell in enumerate(notebook.cells, 1):
            cut = strip_solutions(cell.source, f"{name}, cell {number}", is_code=cell.cell_type == "code")
            cell.source = cut.rstrip("\n")
        return notebooks.write(notebook)
    return strip_solutions(content.decode(), name, is_code=name.endswith(".py")).encode()


def main() -> None:
    for name in sys.argv[1:] or assignments.names():
        files = template_files(assignments.load_rubric(name))
        shutil.rmtree(paths.TEMPLATES / name, ignore_errors=True)
        write_files(files, paths.TEMPLATES / name)


if __name__ == "__main__":
    main()
