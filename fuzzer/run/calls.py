"""Calls the application's code, so that nothing it does can take the fuzzer down with it."""

import asyncio
import inspect
import signal
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

_OURS = {str(path) for path in Path(__file__).parents[1].rglob("*.py")}
_PLUMBING = {"asyncio", "threading.py", "selectors.py"}


class TargetError(Exception):
    """The target crashed or hung."""

    def __init__(self, kind: Literal["crash", "hang"], message: str, where: str = "") -> None:
        super().__init__(message)
        self.kind, self.where = kind, where


class UnfitTargetError(TypeError):
    """The class cannot be used as a target for this definition or script."""


class _TimeUp(BaseException):  # not an Exception, which the target might catch
    pass


class Caller:
    """Makes each call, awaits it if need be, and cuts it off after `timeout` seconds."""

    def __init__(self, timeout: float) -> None:
        self.timeout, self.slowest = timeout, 0.0
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._alarm = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Only a signal can interrupt a call that is stuck, and only the main thread gets one."""

        def time_up(*_: object) -> None:
            raise _TimeUp

        is_main = threading.current_thread() is threading.main_thread()
        self._alarm = is_main and hasattr(signal, "setitimer")
        if self._alarm:
            handler = signal.signal(signal.SIGALRM, time_up)
            left, every = signal.setitimer(signal.ITIMER_REAL, 0)
        try:
            yield
        finally:
            self._runner.close()
            if self._alarm:
                signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
                signal.setitimer(signal.ITIMER_REAL, left, every)

    def __call__(
        self,
        what: str,
        function: Callable[[], Any],
        around: Callable[[], AbstractContextManager[object]] = nullcontext,
        is_doomed: Callable[[], bool] = bool,
    ) -> Any:
        """Whatever a call raises once it `is_doomed` is part of its death, and no failure."""
        started = time.monotonic()
        try:
            try:
                if self._alarm:
                    signal.setitimer(signal.ITIMER_REAL, self.timeout, 1)
                with around():
                    result = function()
                    if inspect.isawaitable(result):
                        result = self._await(result)
            finally:
                if self._alarm:
                    signal.setitimer(signal.ITIMER_REAL, 0)
        except _TimeUp as error:
            raise TargetError("hang", f"{what} did not return", _frames(error)) from None
        except BaseException as error:
            if is_doomed() and not isinstance(error, KeyboardInterrupt):
                traceback.clear_frames(error.__traceback__)  # they hold cursors, and so locks
                return None
            is_fault = isinstance(error, Exception | SystemExit | asyncio.CancelledError)
            if isinstance(error, UnfitTargetError) or not is_fault:
                raise
            cause = "".join(traceback.format_exception_only(error)).strip()
            raise TargetError("crash", f"{what} raised {cause}", _frames(error)) from None
        self.slowest = max(self.slowest, time.monotonic() - started)
        return result

    def _await(self, pending: Awaitable[Any]) -> Any:
        loop = self._runner.get_loop()
        task = asyncio.ensure_future(pending, loop=loop)
        timer = loop.call_later(self.timeout, task.cancel)
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if loop.time() < timer.when() - 0.01:
                raise
            raise _TimeUp from None
        finally:
            timer.cancel()
            task.cancel()


def _frames(error: BaseException) -> str:
    """The traceback, as far as it lies in the target's own code."""
    stack = traceback.extract_tb(error.__traceback__)
    frames = [f for f in stack if _PLUMBING.isdisjoint(Path(f.filename).parts)]
    theirs = [f for f in frames if f.filename not in _OURS]
    own = [f for f in theirs[:-3] if "site-packages" not in f.filename]  # above those of libraries
    return "".join(traceback.format_list([*own, *theirs[-3:]][-6:])).rstrip()
