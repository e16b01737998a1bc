import gzip
import os

import numpy as np
import pytest
from scipy import ndimage

import tfstyle as tf
from tests.assignments.notebook_work import definitions

ORIGINAL = 857_738


@pytest.fixture(scope="module")
def notebook():
    return definitions("mnist_convnets")


def bars(notebook, count):
    """Upright bars are class 0, and level ones class 1."""
    labels = np.arange(count) % 2
    images = np.zeros((count, 28, 28, 1), np.float32)
    images[labels == 0, 7:21, 13:15] = images[labels == 1, 13:15, 7:21] = 1
    return notebook.Digits(images, labels)


def evaluate(layer, images):
    with tf.Graph().as_default(), tf.Session() as session:
        return session.run(layer(tf.constant(images)))


def test_the_original_has_its_stated_size_however_often_it_is_counted(notebook):
    assert [notebook.count_parameters(notebook.original_model) for _ in range(2)] == [ORIGINAL] * 2


@pytest.mark.parametrize(("name", "ratio", "depth"), [("half", 0.5, 4), ("double", 2, 4), ("deeper", 1, 6)])
def test_sizes_and_depths(notebook, name, ratio, depth):
    model = getattr(notebook, f"{name}_model")
    assert notebook.count_parameters(model) == pytest.approx(ratio * ORIGINAL, rel=0.02)
    assert sum(weights.ndim > 1 for weights in notebook.Classifier(model).weights()) == depth


def test_the_transformation_keeps_to_its_ranges(notebook):
    upright = bars(notebook, 400).take(slice(None, None, 2))
    images = notebook.transform(upright, np.random.default_rng(0)).images[..., 0]
    shifts = np.array([ndimage.center_of_mass(image) for image in images]) - 13.5
    assert 2.7 < np.abs(shifts).max() < 3.1
    scales = np.sqrt(images.sum(axis=(1, 2)) / upright.images[0].sum())
    assert 0.88 < scales.min() < 0.92 < 1.08 < scales.max() < 1.12
    spreads = np.array(
        [np.cov(np.indices((28, 28)).reshape(2, -1), aweights=image.ravel()) for image in images]
    )
    angles = np.degrees(np.arctan2(2 * spreads[:, 0, 1], spreads[:, 0, 0] - spreads[:, 1, 1]) / 2)
    assert 19 < np.abs(angles).min() < 22 < 38 < np.abs(angles).max() < 41
    assert 0.4 < np.mean(angles > 0) < 0.6


def test_centring_undoes_a_shift_and_survives_a_blank_image(notebook):
    images = bars(notebook, 3).images
    images[2] = 0
    np.testing.assert_allclose(
        evaluate(notebook.centred, np.roll(images, (3, -2), (1, 2))), images, atol=1e-4
    )


def test_each_images_views_stay_together(notebook):
    images = bars(notebook, 2).images
    views = evaluate(notebook.turned_views, images).reshape(2, 3, 22, 22)
    np.testing.assert_allclose(views[:, 1], images[:, 3:25, 3:25, 0], atol=1e-6)
    np.testing.assert_allclose(views[:, 0], views[:, 2, :, ::-1], atol=1e-6)
    assert not np.allclose(views[:, 0], views[:, 1], atol=0.5)


def test_a_classifier_learns_and_a_reloaded_one_agrees_with_it(notebook, tmp_path):
    def model(images, is_training):
        x = notebook.batch_norm(notebook.max_pool(images), is_training)
        return notebook.dense(notebook.dropout(x, is_training), 10)

    digits, classifier = bars(notebook, 650), notebook.Classifier(model)
    history = classifier.train(digits, 4, validation=digits)
    assert history.training[0] > history.training[-1]
    assert history.validation[-1] == 0

    classifier.save(tmp_path / "model")
    reloaded = notebook.Classifier(model, seed=1)
    noise = np.random.default_rng(0).normal(size=(201, 28, 28, 1)).astype(np.float32)
    assert np.any(reloaded.predict(noise) != classifier.predict(noise))
    reloaded.restore(tmp_path / "model")
    # In another order and other batches: a prediction may not depend on its neighbours, or on dropout.
    np.testing.assert_array_equal(reloaded.predict(noise[::-1])[::-1], classifier.predict(noise))


def test_scores_of_the_wrong_shape_are_named(notebook):
    with pytest.raises(ValueError, match=r"shape \(N, 10\)"):
        notebook.Classifier(lambda images, is_training: notebook.dense(images, 9))


def test_a_file_of_another_kind_is_named(notebook, tmp_path):
    (tmp_path / "mnist").mkdir()
    (tmp_path / "mnist" / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"<html>"))
    with pytest.raises(ValueError, match=r"train-images.*not an IDX file"):
        notebook.load_mnist(tmp_path)


@pytest.mark.real_data
def test_the_best_model_misreads_at_most_80_test_digits(notebook):
    train, test = notebook.load_mnist(os.environ["GRADER_DATA"])
    classifier = notebook.Classifier(notebook.best_model, seed=1)
    classifier.train(train, epochs=2)
    print(f"test error: {(error := classifier.error(test)):.2%}")
    assert error <= 0.008


@pytest.mark.real_data
def test_the_robust_model_reads_transformed_digits_and_the_original_does_not(notebook):
    train, test = notebook.load_mnist(os.environ["GRADER_DATA"])
    transformed, accuracies = notebook.transform(test, np.random.default_rng(3)), []
    for model in notebook.original_model, notebook.robust_model:
        classifier = notebook.Classifier(model, seed=1)
        classifier.train(train.take(slice(10_000)), epochs=3)
        accuracies.append(1 - classifier.error(transformed))
    print(f"transformed accuracy of the original and the robust model: {accuracies}")
    assert 0.5 < accuracies[0] < 0.65
    assert accuracies[1] >= 0.9
