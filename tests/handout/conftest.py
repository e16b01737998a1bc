import functools

import pytest

from grader.course import Course
from grader.handout.bundle import write_handout
from tests.handout.bundles import OWN_ASSIGNMENT, environment_with
from tests.support import write_folder


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return Course(write_folder(tmp_path_factory.mktemp("course"), OWN_ASSIGNMENT))


@pytest.fixture(scope="session")
def handout(sandbox, course, tmp_path_factory):
    """An assignment's handout folder. Copy it before changing it."""

    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp("handout")
        write_handout(sandbox, course, name, folder)
        return folder

    return make


@pytest.fixture(scope="session")
def python_of(handout, tmp_path_factory):
    """The interpreter of a student who has installed this assignment's self-check."""

    @functools.cache
    def install(name):
        return environment_with(*handout(name).glob("selfcheck/*.whl"), tmp_path_factory.mktemp("venv"))

    return install
