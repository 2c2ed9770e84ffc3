"""Who is running an action, and whether they may still be at it.

A thread renews the leases that this process holds. So a lease ends by the clock only if its holder
has died, frozen or lost the database. Where the holder is seen to be gone, it ends at once.
"""

import itertools
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path

Renew = Callable[[str, str], object]  # of an instance's id and the lease

_LONGEST_SLEEP = 3600.0


def _host() -> str:
    """Names the set of processes that this one can see; empty where that cannot be known."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}.{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return ""


class _Holder:
    """This process."""

    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._host = _host()
        self._name = f"{self._host} {os.getpid()} {uuid.uuid4().hex}."
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self.held: dict[str | None, tuple[float, Renew, str]] = {}
        self._kept: set[float] = set()  # the lengths of lease that have a thread
        self._suspect = ""

    def acquire(self, seconds: float, renew: Renew, id: str) -> str:
        lease = f"{self._name}{next(self._numbers)}"
        self.held[lease] = seconds, renew, id
        if seconds not in self._kept:
            self._start_keeping(seconds)
        return lease

    def acquire_alone(self, seconds: float, renew: Renew, id: str) -> str | None:
        """For an action that may be what kills its process. None while another such runs.

        Those that died beside the culprit then do not share all of its deaths.
        """
        lease = self.acquire(seconds, renew, id)
        with self._lock:
            if self._suspect not in self.held:
                self._suspect = lease
                return lease
        self.release(lease)
        return None

    def release(self, lease: str | None) -> None:
        self.held.pop(lease, None)

    def is_abandoned(self, lease: str) -> bool:
        if lease.startswith(self._name):
            return lease not in self.held
        host, pid, _ = lease.split(" ")
        if not host or host != self._host:
            return False
        if int(pid) == os.getpid():  # an earlier process had this number
            return True
        try:
            os.kill(int(pid), 0)  # signal 0 only asks
        except ProcessLookupError:
            return True
        except PermissionError:
            pass
        return False

    def _start_keeping(self, seconds: float) -> None:
        with self._lock:
            if seconds not in self._kept:
                name = "stateward leases"
                threading.Thread(target=self._keep, args=[seconds], name=name, daemon=True).start()
                self._kept.add(seconds)

    def _keep(self, seconds: float) -> None:
        while True:
            time.sleep(min(seconds / 3, _LONGEST_SLEEP))
            with self._lock:
                self._kept.discard(seconds)  # first, so that a new lease is either seen or kept
                own = [entry for entry in self.held.copy().items() if entry[1][0] == seconds]
                if not own:
                    return
                self._kept.add(seconds)
            for lease, (_, renew, id) in own:
                try:
                    renew(id, lease or "")
                except Exception as error:  # noqa: BLE001  (the next round may do better)
                    log = logging.getLogger("stateward")
                    log.warning("a lease on `%s` was not renewed: %s", id, error)


holder = _Holder()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=holder.start_afresh)
