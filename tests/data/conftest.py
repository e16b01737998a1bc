import pytest

from grader.data.source import locate


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    """Locates practice data in a cache that the tests share, so that each data set is made once."""

    def find(dataset):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("GRADER_CACHE", str(tmp_path_factory.getbasetemp() / "practice-cache"))
            return locate(dataset, None)

    return find


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
