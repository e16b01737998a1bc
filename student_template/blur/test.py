"""Starter tests: `python test.py`. They need no data set.

They check only the basics, and wrong code can pass them all. Add your own.
"""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import train_eval_model
import train_eval_model_tf
from models.linear_model import LinearModel
from models.linear_model_tf import LinearModelTf
from models.linear_regression import LinearRegression
from models.linear_regression_tf import LinearRegressionTf
from models.logistic_regression import LogisticRegression
from models.logistic_regression_tf import LogisticRegressionTf
from models.support_vector_machine import SupportVectorMachine
from models.support_vector_machine_tf import SupportVectorMachineTf
from PIL import Image
from utils.data_tools import preprocess_data
from utils.io_tools import Data, read_dataset, write_dataset

MODELS: list[type[LinearModel]] = [LinearRegression, LogisticRegression, SupportVectorMachine]
TF_MODELS: list[type[LinearModelTf]] = [LinearRegressionTf, LogisticRegressionTf, SupportVectorMachineTf]


def random_images() -> Data:
    pixels = np.random.default_rng(0).integers(0, 256, (3, 28, 28), dtype=np.uint8)
    return {"image": pixels, "label": np.array([1, -1, -1])}


def two_clusters() -> Data:
    """40 examples of 5 features, which a plane separates with room to spare."""
    labels = np.tile([1, -1], 20)
    return {"image": np.random.default_rng(0).normal(labels[:, None], 0.3, (40, 5)), "label": labels}


class DataTest(unittest.TestCase):
    def test_reading_gives_back_what_was_saved(self) -> None:
        saved = random_images()
        with tempfile.TemporaryDirectory() as folder:
            for index, image in enumerate(saved["image"]):
                Image.fromarray(image).save(Path(folder, f"{index}.png"))
            label_file = Path(folder, "labels.txt")
            label_file.write_text("0.png\t1\n1.png\t-1\n2.png\t-1\n")
            data = read_dataset(str(label_file), folder)
        np.testing.assert_array_equal(data["image"], saved["image"])
        np.testing.assert_array_equal(data["label"], saved["label"])

    def test_kaggle_file(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "kaggle.csv")
            write_dataset(str(path), random_images())
            lines = path.read_text().splitlines()
        self.assertEqual(lines[:3], ["Id,Prediction", "test_00000.png,1", "test_00001.png,-1"])

    def test_features_are_flat(self) -> None:
        for method in ("raw", "default"):
            with self.subTest(method):
                self.assertEqual(preprocess_data(random_images(), method)["image"].shape, (3, 784))


class NumpyTest(unittest.TestCase):
    def test_shapes(self) -> None:
        data = two_clusters()
        for model_class in MODELS:
            with self.subTest(model_class.__name__):
                model = model_class(5)
                scores = model.forward(data["image"])
                self.assertEqual(np.shape(scores), (40,))
                self.assertEqual(np.shape(model.backward(scores, data["label"])), (6,))

    def test_training_separates_two_clusters(self) -> None:
        for model_class in MODELS:
            with self.subTest(model_class.__name__):
                model = train_eval_model.train_model(two_clusters(), model_class(5), 0.01, num_steps=50)
                self.assertEqual(train_eval_model.eval_model(two_clusters(), model)[1], 1)


class TfTest(unittest.TestCase):
    def test_training_separates_two_clusters(self) -> None:
        for model_class in TF_MODELS:
            with self.subTest(model_class.__name__):
                model = train_eval_model_tf.train_model(two_clusters(), model_class(5), 0.01, num_steps=50)
                self.assertEqual(train_eval_model_tf.eval_model(two_clusters(), model)[1], 1)

    def test_agrees_with_numpy_step_for_step(self) -> None:
        """For the square loss, this needs the ½ in both of your versions or in neither."""
        data = two_clusters()
        for model_class, tf_class in zip(MODELS, TF_MODELS, strict=True):
            with self.subTest(model_class.__name__):
                model, twin = model_class(5), tf_class(5)
                for _ in range(20):
                    train_eval_model.update_step(data["image"], data["label"], model, 0.05)
                    train_eval_model_tf.update_step(data["image"], data["label"], twin, 0.05)
                    np.testing.assert_allclose(twin.session.run(twin.w).ravel(), model.w, atol=1e-5)


if __name__ == "__main__":
    unittest.main()
