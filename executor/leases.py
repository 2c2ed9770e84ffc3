"""Who is running an action, and whether they may still be at it.

A lease ends by the clock. Where its holder is seen to be gone, it ends at once.
"""

import os
import uuid
from functools import cache
from pathlib import Path

_held: set[str] = set()


@cache
def _host() -> str:
    """Names the set of processes that this one can see; empty where that cannot be known."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}.{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return ""


def acquire() -> str:
    lease = f"{_host()} {os.getpid()} {uuid.uuid4().hex}"
    _held.add(lease)
    return lease


def release(lease: str) -> None:
    _held.discard(lease)


def abandoned(lease: str) -> bool:
    host, pid, _ = lease.split(" ")
    if not host or host != _host():
        return False
    if int(pid) == os.getpid():
        return lease not in _held
    try:
        os.kill(int(pid), 0)  # signal 0 only asks
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False
