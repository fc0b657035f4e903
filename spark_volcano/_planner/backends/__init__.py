"""What a plan says to its scheduler. `_backends` has what then happens in the cluster."""

from spark_volcano._core import marks
from spark_volcano._planner.backends.interface import Planner
from spark_volcano._planner.backends.volcano import VolcanoPlanner
from spark_volcano._planner.backends.yunikorn import YuniKornPlanner

_PLANNERS: dict[str, Planner] = {marks.VOLCANO: VolcanoPlanner(), marks.YUNIKORN: YuniKornPlanner()}


def planner_for(scheduler: str) -> Planner:
    """Volcano may run under any name. YuniKorn has only its own."""
    return _PLANNERS.get(scheduler, _PLANNERS[marks.VOLCANO])
