import pytest

import tfstyle as tf


@pytest.fixture
def sess():
    """A session on a fresh default graph."""
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


@pytest.fixture
def small_blocks(monkeypatch):
    """Send even tiny arrays down the paths for large ones: in blocks, on three threads."""
    from tfstyle.fast import kernels, parallel, unrolling

    monkeypatch.setattr("tfstyle.fast.LARGE", 0)
    monkeypatch.setattr(parallel, "thread_count", lambda: 3)
    monkeypatch.setattr(parallel, "WORTH_A_THREAD", 1)
    monkeypatch.setattr(kernels, "WORTH_A_THREAD", 2)
    monkeypatch.setattr(parallel, "CACHE_SIZED", 7)
    monkeypatch.setattr(unrolling, "PATCH_NUMBERS", 1)
