"""`stateward worker`"""

import logging
import os
import signal
import threading
import time

import click

from ...executor.errors import UnreachableError
from ...executor.executor import Executor
from ...executor.pipelines.executor import PipelineExecutor
from ...executor.scheduler import Outage, Scheduler
from ...executor.telling import log
from ...spec.loading.importing import import_object
from ...spec.model.durations import HOW_TO_WRITE, parse_duration
from ...spec.problems import LoadError, Position, Problem
from ..common import plain

_POLL = 0.05  # a signal's handler must take no lock, so the main thread looks for what it has left


def _duration(ctx: click.Context, param: click.Parameter, text: str) -> float:
    if not (seconds := parse_duration(text)):
        raise click.BadParameter(f"`{text}` is not a duration; {HOW_TO_WRITE}")
    return seconds


@click.command()
@click.argument("executors", nargs=-1, required=True, metavar="MODULE:EXECUTOR...")
@click.option(
    "--concurrency",
    type=click.IntRange(1, 1000),
    default=8,
    show_default=True,
    metavar="N",
    help="Instances to work on at once.",
)
@click.option(
    "--interval",
    default="1s",
    callback=_duration,
    show_default=True,
    metavar="DURATION",
    help="How often to look for work when there is none.",
)
@click.option(
    "--grace",
    default="25s",
    callback=_duration,
    show_default=True,
    metavar="DURATION",
    help="How long running actions may take after SIGTERM.",
)
@click.option("--once", is_flag=True, help="Stop when nothing more is due.")
def worker(
    *, executors: tuple[str, ...], concurrency: int, interval: float, grace: float, once: bool
) -> None:
    """Fire the deadlines and run the actions and pipelines of your application's executors.

    Any number of workers may share a store. SIGTERM or Ctrl-C lets the running actions end.

    Exit status: 0 it stopped cleanly, 1 running actions were cut off, 2 it could not start.
    """
    signals: list[int] = []
    found = _imported(executors, once)
    _set_up_logging()
    stopping = threading.Event()
    scheduler = Scheduler(found, stopping, interval, once)
    stops = (signal.SIGTERM, signal.SIGINT)
    usual = [signal.signal(stop, lambda number, _: signals.append(number)) for stop in stops]
    try:
        log.info(
            "working on %s, %d at once", ", ".join(one.spec.name for one in found), concurrency
        )
        scheduler.start(concurrency)
        while not signals and not stopping.is_set():
            time.sleep(_POLL)
        scheduler.stop()
        if signals:
            log.info("stopping; %d under way", len(scheduler.under_way()))
        give_up = time.monotonic() + grace
        while scheduler.is_running() and len(signals) < 2 and time.monotonic() < give_up:
            time.sleep(_POLL / 5)
    finally:
        for stop, handler in zip(stops, usual, strict=True):
            signal.signal(stop, handler)
    if scheduler.is_running():
        if under_way := scheduler.under_way():
            log.error("cut off, to be run again: %s", ", ".join(under_way))
        else:
            log.info("stopped")
        logging.shutdown()
        os._exit(int(bool(under_way)))  # Python would wait for the threads of a pipeline's steps
    if scheduler.failure:
        raise scheduler.failure
    log.info("stopped")


def _imported(references: tuple[str, ...], once: bool) -> list[Executor | PipelineExecutor]:
    """A module that opens its store while that is away is imported again."""
    outage = Outage(threading.Event())
    while True:
        try:
            _set_up_django()
            return list(dict.fromkeys(map(_executor, references)))
        except LoadError as error:
            if once or not isinstance(error.__context__, UnreachableError):
                raise
            _set_up_logging()
            outage.wait(error.__context__)


def _set_up_django() -> None:
    if settings := os.environ.get("DJANGO_SETTINGS_MODULE"):
        import_object(f"{settings}:__name__")
        import_object("django:setup")()


def _executor(reference: str) -> Executor | PipelineExecutor:
    found = import_object(reference)
    if not isinstance(found, Executor | PipelineExecutor):
        message = f"this is a {type(found).__name__}, not an Executor or a PipelineExecutor"
        fix = "name the variable that holds it, as in `shop.lifecycle:orders`"
    elif not found._store.is_shared:
        message = "this executor keeps its instances in memory, where a worker cannot see them"
        fix = "give it the `store` that your application uses"
    else:
        return found
    raise LoadError(Problem("usage", message, Position(reference), fix))


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        return plain(super().formatMessage(record))


def _set_up_logging() -> None:
    """Unless the application has."""
    if not log.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s"))
        logging.getLogger().addHandler(handler)
    if not log.level:
        log.setLevel(logging.INFO)
