"""What is wrong with a file, and where."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "note"]
# What people call our faults and commands. By spelling alone, `duplicate` is nearest to `late`.
_SYNONYMS = {
    **dict.fromkeys(("duplicate", "duplicates", "duplicated", "retry", "at-least-once"), "twice"),
    **dict.fromkeys(("delay", "delayed", "slow"), "late"),
    **dict.fromkeys(("reorder", "out-of-order"), "unordered"),
    **dict.fromkeys(("drop", "dropped", "never", "at-most-once"), "lost"),
    **dict.fromkeys(("validate", "verify", "lint"), "check"),
}


class Position(NamedTuple):
    """A place in a file. Lines and columns count from 1; 0 means that there is no text."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class Problem(NamedTuple):
    """An error that stops a file from loading, or a note on how it was read."""

    code: str
    message: str
    position: Position
    help: str = ""
    severity: Severity = "error"
    subject: str = ""  # of a note: the name by which `allow` may accept it

    def __str__(self) -> str:
        return f"{self.position}: {self.message}" + (f" ({self.help})" if self.help else "")


class LoadError(ValueError):
    """A file cannot be loaded. `problems` holds all of its errors."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def listing(names: Sequence[str], most: int = 6) -> str:
    """`a`, `a and b`, `a, b and c`, or the first few and how many more."""
    shown = (
        [*names] if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    )
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


class StopError(Exception):
    """A search has reached a limit. The text says which."""


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """Name the known word nearest to `word`; failing that, say `otherwise` or list them."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    if (meant := _SYNONYMS.get(word.lower())) in by_lower:
        return f"did you mean `{by_lower[meant]}`?"
    if near := difflib.get_close_matches(word.lower()[:80], by_lower, n=1, cutoff=0.6):
        return f"did you mean `{by_lower[near[0]]}`?"
    if otherwise or not by_lower:
        return otherwise
    names = [f"`{name}`" for name in by_lower.values()]
    return "choose from " + ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
