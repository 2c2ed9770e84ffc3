"""The part that Hypothesis plays: seeds, settings profiles and the example database."""

from collections.abc import Callable, Iterable
from random import Random
from typing import TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis import strategies as st
from hypothesis.database import ExampleDatabase

from ...spec.loading.load import Source, load
from ...spec.model.script import Script
from ..options import Options
from .histories import Author
from .plausibility import plausible

T = TypeVar("T")
_SEED_BYTES = 8
_SEEDS = st.binary(min_size=_SEED_BYTES, max_size=_SEED_BYTES)


def histories(spec: Source) -> st.SearchStrategy[Script]:
    """Scripts for a definition: legal moves mixed with every fault of delivery and of the clock.

    They shrink by losing lines.
    """
    author = Author(load(spec), Options())

    @st.composite
    def history(draw: st.DrawFn) -> Script:
        script = author.write(draw(_SEEDS)).script
        kept = draw(st.binary(min_size=len(script.lines), max_size=len(script.lines)))
        lines = (line for line, keep in zip(script.lines, kept, strict=True) if keep)
        origin = author.graph(script).origin
        return script._replace(lines=tuple(plausible(lines, author.vocabulary, origin)))

    return history()


def count(asked: int | None, usual: int) -> int:
    """A profile of the user's own sets the number of histories."""
    current = settings().max_examples
    built_in = settings.get_current_profile_name() in ("default", "ci") and current == 100
    return asked or (usual if built_in else current)


def may_shrink() -> bool:
    return Phase.shrink in settings().phases


class _FoundError(Exception):
    pass


def first(
    attempt: Callable[[bytes], T | None], examples: int, seed: int | None, name: str
) -> T | None:
    """The first result of `attempt` on generated seeds. `name` keeps its stored examples apart."""
    if seed is None:
        return _first_drawn(attempt, examples, name)
    # Hypothesis mixes the constants of every imported module into its draws, so its own seed
    # would not repeat a run of pytest's on the command line, or after an edit to the target.
    random, drawn = Random(seed), bytes(_SEED_BYTES)  # zeros first, as Hypothesis has it
    for _ in range(examples):
        if result := attempt(drawn):
            return result
        drawn = random.randbytes(_SEED_BYTES)
    return None


def _first_drawn(attempt: Callable[[bytes], T | None], examples: int, name: str) -> T | None:
    found: dict[bytes, T] = {}
    errors: list[Exception] = []
    database = settings().database

    @settings(
        max_examples=examples,
        deadline=None,
        database=database and _Shelf(database, name),
        derandomize=settings().derandomize and not database,
        phases=[p for p in settings().phases if p in (Phase.reuse, Phase.generate)],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        verbosity=Verbosity.quiet,
    )
    @hypothesis.given(_SEEDS)
    def run(drawn: bytes) -> None:
        try:
            if not found and not errors and (result := attempt(drawn)):
                found[drawn] = result
        except Exception as error:  # noqa: BLE001  (not a failing example: raised below as it is)
            errors.append(error)
        if drawn in found:  # remembered, for a race need not repeat itself
            raise _FoundError

    try:
        run()
    except _FoundError:
        return next(iter(found.values()))
    if errors:
        raise errors[0]
    return None


class _Shelf(ExampleDatabase):
    """Hypothesis files examples under the test function, which here is the same for every run."""

    def __init__(self, database: ExampleDatabase, name: str) -> None:
        super().__init__()
        self._database, self._prefix = database, name.encode(errors="replace")

    def save(self, key: bytes, value: bytes) -> None:
        self._database.save(self._prefix + key, value)

    def fetch(self, key: bytes) -> Iterable[bytes]:
        return self._database.fetch(self._prefix + key)

    def delete(self, key: bytes, value: bytes) -> None:
        self._database.delete(self._prefix + key, value)
