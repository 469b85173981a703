"""The report of `swarmdx fit`."""

from collections.abc import Mapping
from typing import Any

from swarmdx.report.figures import draw_all
from swarmdx.report.page import Report, render_page
from swarmdx.report.panel import panel_drawings
from swarmdx.report.performance import performance_drawings
from swarmdx.report.tripod import checklist


def render(results: Mapping[str, Any]) -> Report:
    figures = draw_all(performance_drawings(results) | panel_drawings(results))
    return render_page("fit.html", figures, tripod=checklist("fit"), **results)
