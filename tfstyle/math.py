"""`tf.math`: the newer home of functions that `tf` also has."""

from typing import Any

import tfstyle
from tfstyle.core.coverage import missing, tensorflow_names


def __getattr__(name: str) -> Any:
    if f"math.{name}" in tensorflow_names():
        for namespace in (vars(tfstyle), vars(tfstyle.nn)):
            if name in namespace:
                return namespace[name]
    raise missing("math", name)
