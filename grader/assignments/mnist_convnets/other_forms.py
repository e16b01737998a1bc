"""PyTorch work that cannot be run here, or that is not in the template's form. Neither gets a zero."""

import re
from dataclasses import replace
from importlib.util import find_spec

from grader.assignments.mnist_convnets import models
from grader.assignments.mnist_convnets.frameworks import PYTORCH, framework, source
from grader.assignments.mnist_convnets.probes import imports
from grader.authoring import Absent, Check, Failed, NotRun, Passed, Pending, Raised, Trial

_INSTALL = "This needs PyTorch, which is not installed for this Python. Run: python -m pip install torch"
_TEMPLATE_NAMES = {"OriginalNet", *models.NAMES}


def fair_to_pytorch(check: Check) -> Check:
    """Return the check, made to spare PyTorch work that cannot run here or has another form."""

    def judge(trial: Trial) -> Passed:
        if not imports(source(trial), "torch|training_pytorch"):
            return check.judge(trial)
        # In a whole run, even an import that nothing uses would stop its cell.
        if (framework(trial) is PYTORCH or not check.calls_code) and not find_spec("torch"):
            raise NotRun(_INSTALL)
        try:
            return check.judge(trial)
        except Failed as failure:
            if isinstance(failure, Raised) and "No module named 'torch'" in failure.exception:
                raise NotRun(_INSTALL) from None
            if check.is_advice or not (doubt := _doubt(trial, check, failure)):
                raise
            if trial.environment.has_a_marker:
                raise Pending(f"{failure.message} {doubt} A person must judge it.") from None
            raise replace(failure, message=f"{failure.message} {doubt}") from None

    return replace(check, judge=judge)


def _doubt(trial: Trial, check: Check, failure: Failed) -> str | None:
    """Why the failure may only mean that the work has another form, if it may."""
    if not imports(source(trial), "training_pytorch"):
        has_layers = re.search(r"\bnn\.(Module|Sequential|Conv2d|Linear)\b", source(trial))
        is_pytorch = has_layers or framework(trial) is PYTORCH
        return f"The code uses PyTorch, but not in the form of {PYTORCH.template}." if is_pytorch else None
    classes = re.findall(r"(?m)^class +(\w+)", source(trial))
    if repeated := [name for name in classes if classes.count(name) > 1]:
        return f"The class {repeated[0]} is defined more than once, and the grader sees only the last."
    own = [name for name in classes if name not in _TEMPLATE_NAMES]
    if isinstance(failure, Absent) and own and check.group != "count":
        return f"But there are classes of your own: {', '.join(own[:6])}."
    if check.group == "api" and not isinstance(failure, Absent):
        return "The grader can call the code only if it has the same form as in the template."
    return None
