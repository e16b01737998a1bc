import pytest

from grader import assignments, paths
from grader.submission.unpack import read_files
from grader.template.files import template_files
from tests.support import failed, grade, recording, reference_files

pytestmark = pytest.mark.parametrize("name", assignments.names())


def test_the_template_is_what_the_reference_generates(name):
    generated = template_files(assignments.load_rubric(name))
    assert read_files(paths.TEMPLATES / name) == generated, "run: python -m grader.handout.renew_templates"


def test_it_is_recognised_from_its_files(name):
    assert assignments.recognise(reference_files(name)) == name


def test_the_reference_passes_the_quick_checks(quick, name):
    assert failed(grade(quick, name, reference_files(name)), but=()) == set()


def test_the_template_earns_nothing_and_leaves_nothing_to_mark(full, name):
    result = grade(full, name, read_files(paths.TEMPLATES / name))
    assert failed(result) and result.score == 0
    assert [check.id for check in result.checks if check.status == "pending"] == []


def test_recorded_answers_judge_the_template_as_live_ones_do(quick, name):
    files = read_files(paths.TEMPLATES / name)
    live = grade(quick, name, files, reference=quick.reference(assignments.load_rubric(name)))
    assert grade(quick, name, files, reference=recording(quick, name)).checks == live.checks


@pytest.mark.real_data
def test_the_reference_earns_every_automatic_point_on_real_data(real, name):
    result = grade(real, name, reference_files(name))
    assert {check.status for check in result.checks} <= {"passed", "pending"}
