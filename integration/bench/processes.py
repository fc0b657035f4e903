"""What the kernel says of a process."""

import os
from pathlib import Path


def memory_mb(pid: int, field: str = "VmRSS") -> float:
    """Resident now, or with `VmHWM` at its peak. 0 once the process has ended."""
    for line in _read(f"/proc/{pid}/status").splitlines():
        if line.startswith(f"{field}:"):
            return int(line.split()[1]) * 1024 / 1e6
    return 0.0


def cpu_seconds(pid: int) -> float:
    user, system = _read(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def family(pid: int) -> list[int]:
    """The process and its descendants."""
    parents = {
        int(name): int(stat.rpartition(")")[2].split()[1])
        for name in os.listdir("/proc")
        if name.isdigit() and (stat := _read(f"/proc/{name}/stat"))
    }
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def _read(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""
