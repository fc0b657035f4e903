"""A network namespace with no way in or out."""

import ctypes
import os
import subprocess
from pathlib import Path

from integration import install

_CLONE_NEWNET = 0x40000000
_OWN = Path("/proc/thread-self/ns/net")
_entered: set[Path] = set()


def enter_private_network(advice: str) -> None:
    """For good, and with loopback alone. The threads and programs started later inherit it."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        reason = os.strerror(ctypes.get_errno())
        raise install.SetupError(f"Cannot make a network namespace: {reason}. {advice}")
    _entered.add(_OWN.readlink())
    ip("link", "set", "lo", "up")


def is_private() -> bool:
    return _OWN.readlink() in _entered


def ip(*arguments: str) -> None:
    subprocess.run([install.require("ip", "Install iproute2."), *arguments], check=True)
