import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import GraderError
from grader.rubric import Rubric
from grader.template.files import template_files
from grader.template.markers import CODE_PROMPT, TEXT_PROMPT, strip_solutions
from tests.support import write_folder


def test_solutions_give_way_to_a_prompt_or_to_nothing():
    code = "# BEGIN SOLUTION NO PROMPT\nA = 1\n# END SOLUTION\n"
    code += "def f():\n    # BEGIN SOLUTION\n    A\n    # END SOLUTION\n"
    assert strip_solutions(code, "f.py") == f"def f():\n    {CODE_PROMPT}\n"
    text = "# The solution\n<!-- BEGIN SOLUTION -->\n42\n<!-- END SOLUTION -->\n"
    assert strip_solutions(text, "a.md", is_code=False) == f"# The solution\n{TEXT_PROMPT}\n"


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("# BEGIN SOLUTION", ""),
        ("", "# END SOLUTION"),
        ("# BEGIN SOLUTION\n# BEGIN SOLUTION", "# END SOLUTION"),
        ("# BEGIN SOLUTOIN", "# END SOLUTOIN"),
        ("# begin solution", "# end solution"),
        ("### BEGIN SOLUTION", "### END SOLUTION"),
        ("x = 1  # BEGIN SOLUTION", "y = 2  # END SOLUTION"),
        ("# SOLUTION START", "# SOLUTION END"),
        ("<!-- BEGIN SOLUTION -->", "<!-- END SOLUTION -->"),
    ],
)
def test_a_doubtful_marker_stops_generation(begin, end):
    with pytest.raises(GraderError, match=r"f\.py, line \d"):
        strip_solutions(f"{begin}\nhidden = 1\n{end}\n", "f.py")


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from([0, 1]), st.integers(0, 13), st.text("abZ #\n-", max_size=2))
def test_no_slip_in_a_marker_leaks_the_solution(which, position, slip):
    markers = ["# BEGIN SOLUTION", "# END SOLUTION"]
    markers[which] = markers[which][:position] + slip + markers[which][position + 1 :]
    with contextlib.suppress(GraderError):
        assert "hidden" not in strip_solutions("\nhidden = 1\n".join(markers), "f.py")


def test_a_file_to_be_written_by_students_must_have_markers(tmp_path):
    rubric = Rubric("a", "A", ("f.py",), folder=write_folder(tmp_path, {"f.py": "hidden = 1\n"}))
    with pytest.raises(GraderError, match="no solution markers"):
        template_files(rubric)
