"""Finding the instances that are due, for `tick` and for a worker."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import TypeVar

from ..spec.semantics.deadlines import next_deadline
from ..spec.semantics.instance import Charts
from .errors import BusyError, IncompatibleError, StepError, StoreError, UnknownInstanceError
from .records import ANY_TIME, Record, Unfit
from .stores import Store
from .telling import log

T = TypeVar("T")
Chore = tuple[str, Callable[[], bool]]  # an instance, and its due work, which says if there was any

PAGE = 100  # instances that are loaded together
REVIEWED = 2000  # by one tick, so that a new definition does not hold up what is due


def pages(items: Sequence[T], spread: bool) -> list[Sequence[T]]:
    """With `spread`, in an order of this process's own, so that workers seldom meet."""
    found = [items[start : start + PAGE] for start in range(0, len(items), PAGE)]
    if spread:
        found[:-1] = random.SystemRandom().sample(found[:-1], len(found[:-1]))
    return found


def due_records(
    charts: Charts, store: Store, now: float, spread: bool = False
) -> Iterator[Record | Unfit]:
    """Loaded a page at a time, without those that have been dealt with meanwhile, or are locked."""
    store.review(partial(own_wake, charts), REVIEWED)
    for ids in pages([id for _, id in store.due(now)], spread):
        yield from store.unlocked(ids, now)


def own_wake(charts: Charts, record: Record) -> float:
    """When this definition next has a step to take."""
    if record.unsettled:
        return ANY_TIME
    deadline = next_deadline(charts.timed, record.machines)
    return min(deadline[0] if deadline else inf, record.brood.wake if record.brood else inf)


def fitting(row: Record | Unfit) -> Record:
    if isinstance(row, Unfit):
        raise IncompatibleError(row.reason)
    return row


@contextmanager
def carrying_on(id: str, failed: Callable[[], object] = bool) -> Iterator[None]:
    """One instance that cannot be advanced must not hold up the others."""
    try:
        yield
    except (BusyError, UnknownInstanceError) as error:
        log.debug("the instance `%s` was passed over: %s", id, error)
    except Exception as error:
        is_explained = isinstance(error, IncompatibleError | StepError)
        if isinstance(error, StoreError) and not is_explained:
            raise
        failed()
        log.error("the instance `%s` was left as it is: %s", id, error, exc_info=not is_explained)
