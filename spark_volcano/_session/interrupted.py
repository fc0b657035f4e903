"""How an interrupt ends the wait for a session."""


class SessionInterrupted(KeyboardInterrupt):
    """The wait for the gang was interrupted, and the job was withdrawn.

    It is no `Exception`, so that a loop which retries on errors still stops at Ctrl-C.
    """
