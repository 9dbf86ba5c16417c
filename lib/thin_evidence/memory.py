"""How much memory this process may have."""

import math
from contextlib import suppress
from pathlib import Path

import psutil


def container_limit() -> float:
    """Which the host's figures ignore."""
    with suppress(OSError, ValueError):
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    return math.inf


def allowed() -> float:
    caps = [getattr(psutil, name) for name in ("RLIMIT_AS", "RLIMIT_DATA") if hasattr(psutil, name)]
    limits = (psutil.Process().rlimit(cap)[0] for cap in caps)
    return min(psutil.virtual_memory().total, container_limit(), *(n for n in limits if n > 0))
