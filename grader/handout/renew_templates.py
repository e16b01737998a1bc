"""`python -m grader.handout.renew_templates [NAME ...]` writes student_template anew from the references."""

import shutil
import sys

from grader import assignments, paths
from grader.submission.writing import write_files
from grader.template.files import template_files


def main() -> None:
    for name in sys.argv[1:] or assignments.names():
        files = template_files(assignments.load_rubric(name))
        shutil.rmtree(paths.TEMPLATES / name, ignore_errors=True)
        write_files(files, paths.TEMPLATES / name)


if __name__ == "__main__":
    main()
