"""A program that uses us as a library can route all that we say, through `logging`."""

import logging

MESSAGES = logging.getLogger("spark_volcano.job")
DRIVER = logging.getLogger("spark_volcano.driver")
_OURS = logging.getLogger("spark_volcano")


def routed(logger: logging.Logger, text: str) -> bool:
    """Log it at INFO if the program has asked for that. If not, the caller prints it."""
    has_own = any(each.handlers or each.level for each in (logger, _OURS))
    # The driver's log is the job's output, which a mere basicConfig must not take off stdout.
    by_root = logger is MESSAGES and logger.isEnabledFor(logging.INFO) and logger.hasHandlers()
    if not (has_own or by_root):
        return False
    if logger.isEnabledFor(logging.INFO) or not (logger.level or _OURS.level):
        logger.handle(logger.makeRecord(logger.name, logging.INFO, "", 0, "%s", (text,), None))
    return True
