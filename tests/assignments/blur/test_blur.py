import numpy as np
import pytest

from tests.assignments.blur.right import LOOP
from tests.assignments.rewriting import rewritten
from tests.support import edited, failed, grade, only, reference_files

NAME = "blur"
REFERENCE = reference_files(NAME)


def test_the_training_loop_may_lie_among_the_models(quick):
    files = dict(REFERENCE)
    files[f"models/{LOOP}"] = edited(files.pop(LOOP), ("from models.linear_model", "from .linear_model"))
    graphs = "train_eval_model_tf.py"
    files[graphs] = edited(files[graphs], ("from train_eval_model", "from models.train_eval_model"))
    assert grade(quick, NAME, files).score == 73


def test_an_unwritten_function_costs_only_its_own_check(quick):
    places = {
        f"{LOOP}:update_step": "train.update",
        "train_eval_model_tf.py:update_step": "tf.update",
        "models/linear_model.py:__init__": "init.weights",
        "models/linear_model.py:predict": "predict.labels",
        "models/linear_regression.py:loss": "loss.square",
        "models/linear_model_tf.py:forward": "tf.forward",
        "models/linear_model_tf.py:initial_weights": "tf.init",
    }
    files = rewritten(REFERENCE, dict.fromkeys(places, "raise NotImplementedError"))
    assert failed(grade(quick, NAME, files)) == set(places.values())


def kaggle(labels):
    return "Id,Prediction\n" + "".join(f"test_{row:05d}.png,{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize(
    ("labels", "says"),
    [([1] * 7999, "it has 7,999"), ([0, 1] * 4000, "must be 1 or -1")],
    ids=["short", "zeros"],
)
def test_a_malformed_kaggle_file_is_refused_with_the_reason(full, labels, says):
    result = grade(full, only(NAME, "kaggle"), {**REFERENCE, "kaggle.csv": kaggle(labels)})
    assert says in result["kaggle.file"].message
    assert result["kaggle.accuracy"].status == "blocked"


def test_a_kaggle_file_for_other_images_is_made_again_by_main_py(full):
    labels = full.views.view(full.views.source("blur"), "python").held_out.labels
    stale = kaggle(np.random.default_rng(0).permutation(labels))
    main = f"open('kaggle.csv', 'w').write({kaggle(labels)!r})"
    result = grade(full, only(NAME, "kaggle"), {**REFERENCE, "kaggle.csv": stale, "main.py": main})
    assert result["kaggle.accuracy"].measured == 1


@pytest.mark.slow
def test_the_kaggle_file_is_scored_against_the_hidden_labels(full):
    labels = full.views.view(full.views.source("blur"), "python").held_out.labels
    entries = (np.where(np.arange(8000) < 800, -labels, labels), np.ones(8000, int))
    good, decoys = (
        grade(full, only(NAME, "kaggle"), {**REFERENCE, "kaggle.csv": kaggle(entry)})["kaggle.accuracy"]
        for entry in entries
    )
    assert (good.status, good.measured) == ("passed", 0.9)
    assert (decoys.status, decoys.measured) == ("failed", 0.5)


@pytest.mark.slow
def test_the_reference_passes_on_practice_data(full):
    result = grade(full, NAME, REFERENCE)
    assert (failed(result, but=()), result.score) == (set(), 85)
    assert result["kaggle.accuracy"].measured > 0.995


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "costs"),
    [
        ("1000 * laplacian(images).std(axis=(1, 2))", set()),
        ("images[:, ::2]", {f"accuracy.custom_{loss}" for loss in ("square", "log", "hinge")}),
    ],
    ids=["one large feature", "linear features"],
)
def test_custom_features_are_judged_by_accuracy_whatever_their_scale(full, features, costs):
    tools = edited(REFERENCE["utils/data_tools.py"], ("np.abs(laplacian(images))", features))
    result = grade(full, only(NAME, "api", "data", "accuracy"), {**REFERENCE, "utils/data_tools.py": tools})
    assert failed(result) == costs
