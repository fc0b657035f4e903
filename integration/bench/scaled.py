"""Our own pauses, shrunk with the period as every other delay is. As a program: the controller."""

import sys

from spark_volcano._cli.main import main
from spark_volcano._controller import line as controllers_line
from spark_volcano._controller import progress
from spark_volcano._protocol import backfill, handover, line, order, short_first

_TIMERS = {
    (module, name): getattr(module, name)
    for module, names in {
        handover: ["PROPAGATION"],
        line: ["HIDING", "FIRST_PAUSE", "LINGER"],
        order: ["ROTATION", "DOUBT", "REST"],
        backfill: ["HORIZON"],
        short_first: ["SHORT"],
        progress: ["SETTLE"],
        controllers_line: ["TICK"],
    }.items()
    for name in names
}


def scale_timers(period: float) -> None:
    for (module, name), seconds in _TIMERS.items():
        setattr(module, name, seconds * period)


if __name__ == "__main__":
    scale_timers(float(sys.argv.pop(1)))
    sys.exit(main())
