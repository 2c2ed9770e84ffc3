"""What an operator does to an instance by hand. None of it takes a step."""

from collections.abc import Sequence

from .modes import Mode
from .records import Work
from .stores import Store
from .transaction import Done, Transactions


def retry(transactions: Transactions, id: str, mode: Mode) -> Done:
    def edit(work: Work) -> None:
        if not work.outbox or not work.outbox[0].parked:
            raise ValueError("the instance has no parked action")
        due = min(work.outbox[0].due, work.now)
        first = work.outbox[0]._replace(parked=False, failures=0, cuts=0, due=due)
        work.outbox = (first, *work.outbox[1:])

    return transactions.update(id, mode, edit)


def discard(transactions: Transactions, id: str, mode: Mode) -> Done:
    """An action that the definition no longer has can never run, so it counts as parked."""

    def edit(work: Work) -> None:
        first = work.outbox[0] if work.outbox else None
        if not first or not (first.parked or transactions.queues.is_orphan(first)):
            raise ValueError("the instance has no parked action")
        work.outbox = work.outbox[1:]

    return transactions.update(id, mode, edit)


def delete(store: Store, id: str, beside: Sequence[Store], force: bool) -> None:
    if not store.delete(id, beside, not force):
        raise ValueError(
            f"`{id}` has unfinished actions or tasks; let them finish, or pass force=True"
        )
