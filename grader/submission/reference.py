"""An assignment's reference solution, as if it had been handed in."""

from grader.rubric import Rubric
from grader.submission.arrange import Submission, arrange
from grader.submission.unpack import read_files


def reference_submission(rubric: Rubric) -> Submission:
    files = {name: text for part in rubric.members for name, text in read_files(part.reference).items()}
    return arrange("reference", files, rubric)
