"""python with_gradescope_utils.py SUBMISSION_FOLDER RESULTS_FILE"""

import importlib
import sys
import unittest
from collections.abc import Callable
from typing import Any

from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
from ten_checks import CHECKS


def as_test(check: Callable[[Any], None]) -> Any:
    return weight(1)(lambda _: check(importlib.import_module("neural_net").TwoLayerNet))


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # each submission is new, in every round
    sys.path.insert(0, sys.argv[1])
    case = type("Net", (unittest.TestCase,), {f"test_{n}": as_test(check) for n, check in enumerate(CHECKS)})
    with open(sys.argv[2], "w") as results:
        JSONTestRunner(stream=results).run(unittest.defaultTestLoader.loadTestsFromTestCase(case))
