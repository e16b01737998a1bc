"""The result as strict JSON."""

import json

from grader.result import Result


def render(result: Result) -> str:
    return json.dumps(result.to_json(), allow_nan=False) + "\n"
