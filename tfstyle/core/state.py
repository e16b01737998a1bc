"""What a session remembers from one run to the next."""

from dataclasses import dataclass, field

import numpy as np

from tfstyle.errors import FailedPreconditionError


@dataclass(eq=False)
class Cell:
    """Where one variable keeps its value. Updates change the array in place."""

    name: str
    stored: np.ndarray | None = None

    @property
    def array(self) -> np.ndarray:
        if self.stored is None:
            raise FailedPreconditionError(
                f"Attempting to use uninitialized variable {self.name}: "
                "run tf.global_variables_initializer(), made after the last variable and optimizer"
            )
        return self.stored


@dataclass
class State:
    cells: dict[str, Cell] = field(default_factory=dict)
    generators: dict[object, "np.random.Generator"] = field(default_factory=dict)
