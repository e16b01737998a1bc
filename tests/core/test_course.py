import pytest

from grader.course import Course
from grader.errors import InputError
from tests.core.work import NAME, in_predict
from tests.support import grade, write_folder

SETTINGS = """
format = 1
[two_layer_net]
imports = ["numpy", "scipy"]
off = ["report.*", "extra.*", "train.steps"]
points = { gradient.W1 = 16, "loss.data" = 0.5 }
thresholds = { "accuracy.test" = 0.5 }
limits = { training_seconds = 600, call_memory_mb = 512 }
"""


def course(folder, text):
    return Course.open(write_folder(folder, {"course.toml": text}))


def test_settings_change_points_thresholds_limits_and_imports(quick, tmp_path):
    rubric = course(tmp_path, SETTINGS).rubric(NAME)
    result = grade(quick, rubric, {"neural_net.py": in_predict("import scipy.constants as c; c.value")})
    assert (result.score, result.max_score) == (62.5, 82.5)
    assert (rubric.training_limits.seconds, rubric.call_limits.memory) == (600, 512 << 20)
    assert [check.threshold for check in rubric.checks if "accuracy" in check.id] == [0.45, 0.5]
    assert Course.open().rubric(NAME).imports == ("numpy",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[two_layer]", "Did you mean two_layer_net"),
        ("[two_layer_net]\npoint = {}", "Did you mean points"),
        ("[two_layer_net.points]\ngradient.w1 = 1", "Did you mean gradient.W1"),
        ("[two_layer_net.points]\ngradient.W1 = -1", "from 0 up"),
        ("[two_layer_net.points]\ngradient.W1 = '5'", "must be a number"),
        ("[two_layer_net.thresholds]\ngradient.W1 = 1", "not a check with a threshold"),
        ("[two_layer_net.thresholds]\naccuracy.test = 45", "fractions"),
        ("[two_layer_net.limits]\ntraining_second = 1", "Did you mean training_seconds"),
        ("[two_layer_net.limits]\ntraining_threads = 0.5", "cannot be 0.5"),
        ("[two_layer_net]\noff = ['reports.*']", "is not a check"),
        ("[two_layer_net]\nimports = 'scipy'", "must be a list"),
        ("format = 2", "later grader"),
        ("[two_layer_net", "line 1|end of document"),
    ],
)
def test_a_slip_in_the_settings_is_an_error_that_names_it(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        course(tmp_path, text).rubric(NAME)


def test_the_secret_is_made_once_and_kept_private(tmp_path):
    secret = Course.open(tmp_path).secret
    assert Course.open(tmp_path).secret == secret != Course.open(tmp_path, seed=1).secret
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0
    assert secret.value not in f"{secret} {secret.fingerprint}"


def test_a_misspelt_course_folder_starts_no_new_course(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_COURSE", str(tmp_path / "curse"))
    with pytest.raises(InputError, match="curse does not exist"):
        Course.open()
    with pytest.raises(InputError, match="does not exist"):
        Course.open(tmp_path / "corse")
