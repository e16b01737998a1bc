"""A signature is right if every call that the contract allows works as the contract says."""

import re
from collections.abc import Sequence

from grader.rubric import Check
from grader.solvers import probes
from grader.trial import Trial
from grader.verdicts import Failed, Misfit, NotAttempted, Passed

Parameter = tuple[str, str, bool]  # name, kind, whether it has a default


def signature(id: str, contract: str) -> Check:
    """Make a check of a signature. `contract` is like "neural_net.TwoLayerNet.loss(X, y=None, reg=0.0)"."""
    name, _, rest = contract.partition("(")
    wanted = [(match[1], bool(match[2])) for match in re.finditer(r"(?:^|,)\s*([A-Za-z_]\w*)(=)?", rest)]
    short = name.rpartition(".")[2]

    def judge(trial: Trial) -> Passed:
        found = parameters(trial, name)
        names = [label for label, _ in wanted]
        for label, kind, _ in found[len(wanted) :]:
            if label not in names and kind != "VAR_POSITIONAL":
                trial.observations.note("added parameter", label[:40])
        if problem := _incompatibility(wanted, found):
            shown = ", ".join(_show(*parameter) for parameter in found)[:300]
            if {label for label, _, _ in found}.issuperset(names):
                trial.observations.by_keyword[name] = names
            module = trial.submission.module_of(name)
            raise Misfit(f"Expected {short}({rest}, found {short}({shown}).", problem, module=module)
        return Passed()

    return Check(id, f"Signature of {short}", judge)


def parameters(trial: Trial, name: str) -> list[Parameter]:
    answer = trial.student.ask(probes.parameters, name)
    try:
        return [(str(label), str(kind), bool(optional)) for label, kind, optional in answer]
    except (TypeError, ValueError):
        raise Failed(f"The signature of {name} cannot be read.") from None


def expect_keyword(trial: Trial, name: str, keyword: str) -> None:
    if not any(label == keyword or kind == "VAR_KEYWORD" for label, kind, _ in parameters(trial, name)):
        raise NotAttempted(f"Not attempted: {name.rpartition('.')[2]} has no keyword `{keyword}`.")


def _incompatibility(wanted: Sequence[tuple[str, bool]], found: Sequence[Parameter]) -> str | None:
    kinds = {kind for _, kind, _ in found}
    positional = [item for item in found if item[1] in ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")]
    names = [name for name, _ in wanted]
    for index, (name, optional) in enumerate(wanted):
        if index >= len(positional):
            if not ({"VAR_POSITIONAL", "VAR_KEYWORD"} if optional else {"VAR_POSITIONAL"}) <= kinds:
                return f"The parameter `{name}` is missing."
            continue
        label, _, has_default = positional[index]
        # A required parameter is passed by position, so another name for it does no harm.
        if label != name and (optional or label in names):
            return f"Parameter {index + 1} must be `{name}`, not `{label}`. New parameters go at the end."
        if optional and not has_default:
            return f"`{name}` needs a default value."
    added = [*positional[len(wanted) :], *(item for item in found if item[1] == "KEYWORD_ONLY")]
    return next((f"The added parameter `{n}` needs a default value." for n, _, has in added if not has), None)


def _show(name: str, kind: str, optional: bool) -> str:
    return {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(kind, "") + name + ("=…" if optional else "")
