import numpy as np
import pytest
from scipy.io import loadmat, savemat

from grader.data import natural_images
from grader.data.source import Source, load, locate, write_view
from grader.errors import GraderError


def supplied(folder, **fields):
    savemat(folder / "IMAGES_RAW.mat", fields)
    return Source("natural_images", folder, "real", "")


def noise():
    return np.random.default_rng(0).integers(256, size=(512, 512, 10), dtype=np.uint8)


def test_practice_images_have_the_real_layout_and_so_has_their_view(practice, tmp_path):
    source = practice("natural_images")
    assert source.kind == "practice"
    write_view(source, tmp_path / "view", np.random.default_rng(0))
    images = loadmat(tmp_path / "view" / "IMAGES_RAW.mat")["IMAGESr"]
    assert images.shape == (512, 512, 10)
    strips = [load(source, split)[0] for split in ("train", "test")]
    np.testing.assert_array_equal(np.concatenate(strips, axis=2), np.moveaxis(images, -1, 0))


def test_a_supplied_file_is_real_and_a_folder_without_one_gets_practice_images(tmp_path, empty_cache):
    assert locate("natural_images", tmp_path).kind == "practice"
    supplied(tmp_path, IMAGESr=noise())
    assert locate("natural_images", tmp_path).kind == "real"


def test_training_patches_owe_nothing_to_held_out_pixels(tmp_path):
    def draw(images, split):
        return natural_images.patches(
            supplied(tmp_path, IMAGESr=images), split, 500, np.random.default_rng(1)
        )

    changed = noise()
    changed[:, 384:] = changed[::-1, 384:]
    train = draw(noise(), "train")
    assert train.shape == (144, 500)
    assert train.var() == pytest.approx(0.1, rel=0.05)
    np.testing.assert_array_equal(train, draw(changed, "train"))
    assert not np.allclose(draw(noise(), "test"), draw(changed, "test"))


def test_whitening_weighs_each_frequency_as_stated():
    rows, columns = np.indices((40, 60))
    slow, fast = np.cos(2 * np.pi * 0.1 * rows), np.cos(2 * np.pi * 0.4 * columns)
    expected = 0.1 * np.exp(-(0.25**4)) * slow + 0.4 * np.exp(-1) * fast
    whitened = natural_images.whiten((7 + slow + fast)[None])[0]
    np.testing.assert_allclose(whitened, expected * np.sqrt(0.1 / expected.var()), atol=1e-12)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (lambda: {"IMAGES": noise()}, "holds no IMAGESr"),
        (lambda: {"IMAGESr": noise()[:100]}, "512 × 512 × 10"),
        (lambda: {"IMAGESr": noise() * 0}, "blank image"),
        (lambda: {"IMAGESr": noise() + np.float32("nan")}, "not finite"),
    ],
)
def test_wrong_content_is_named(tmp_path, fields, reason):
    with pytest.raises(GraderError, match=reason):
        load(supplied(tmp_path, **fields()), "train")


@pytest.mark.parametrize("size", [10, 200, 100_000])
def test_a_cut_file_never_reaches_a_submission(tmp_path, size):
    source = supplied(tmp_path, IMAGESr=noise())
    path = tmp_path / "IMAGES_RAW.mat"
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(GraderError, match=r"IMAGES_RAW\.mat"):
        write_view(source, tmp_path / "view", np.random.default_rng(0), "python")
