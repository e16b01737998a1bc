import pytest

from tests.fuzzing.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_fuzzer_starts_from_input_that_is_read(name, tmp_path):
    target = TARGETS[name]
    for seed in target.seeds:
        target.parse(seed, tmp_path)
