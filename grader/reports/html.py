"""One self-contained page: no script, and nothing fetched."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from grader.reports.outline import STATUS_WORDS, Outline, excerpts, raised_elsewhere
from grader.result import Result

# The plotting area within a curve's 640 × 260 picture.
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 620, 12, 216


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    environment.filters["with_code"] = with_code
    return environment


def with_code(text: str) -> Markup:
    """Escape the text, and show what stands between backticks as code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def render(result: Result, next_step: str | None = None) -> str:
    page, outline = templates().get_template("report.html"), Outline(result)
    return page.render(
        result=result,
        outline=outline,
        next_step=next_step or outline.next_step,
        words=STATUS_WORDS,
        plot=_plot,
        excerpts=excerpts,
        raised_elsewhere=raised_elsewhere,
    )


def _plot(curve: Mapping[str, Any]) -> dict[str, Any]:
    values, quarters = curve["values"], [0, 0.25, 0.5, 0.75, 1]
    low, span = min(values), (max(values) - min(values)) or 1.0

    def x(share: float) -> float:
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)

    def y(share: float) -> float:
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    points = (
        f"{x(index / (len(values) - 1))},{y((value - low) / span)}" for index, value in enumerate(values)
    )
    return {
        "points": " ".join(points),
        "x_ticks": [(x(share), f"{share * curve['steps']:,.0f}") for share in quarters],
        "y_ticks": [(y(share), f"{low + share * span:.3g}") for share in quarters],
        "left": _LEFT,
        "right": _RIGHT,
    }
