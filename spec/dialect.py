"""What a machine from another notation means, beyond what a tree in our language can say."""

from collections.abc import Iterable
from typing import NamedTuple

from .problems import Severity, listing


class Excuse(NamedTuple):
    """Why a finding is less than an error: its author may well have nothing to mend."""

    code: str
    severity: Severity
    reason: str
    subjects: frozenset[str] | None = None  # None: all
    only_in_passing: bool = False  # it does not count in a file that the user has named

    def covers(self, code: str, subject: str) -> bool:
        return code == self.code and (self.subjects is None or subject in self.subjects)


def resting_on(code: str, guards: Iterable[str]) -> Excuse:
    """For a finding that needs a verdict each from several guards whose code is not known."""
    names = listing([f"`{name}`" for name in sorted(guards)])
    return Excuse(code, "warning", f"that is so only if {names} can go that way together")


class NotationRules(NamedTuple):
    """The first two are about the states that are taken for ends, where none is marked as one."""

    ends_are_final: bool = True  # such a state completes its parent, and stops the machine's `on`
    ends_are_owed: bool = True  # a run that can reach none of them `cannot-finish`
    guards_are_code: bool = False  # so two of them may exclude each other, unknown to us
    excuses: tuple[Excuse, ...] = ()
    answers: frozenset[str] = frozenset()  # made-up variables: an event that comes once has come
    is_met_in_passing: bool = False  # in a folder, where it may be a rough drawing

    def excuse(self, code: str, subject: str) -> Excuse | None:
        valid = (e for e in self.excuses if self.is_met_in_passing or not e.only_in_passing)
        return next((excuse for excuse in valid if excuse.covers(code, subject)), None)


def in_passing(code: str, reason: str, subjects: frozenset[str] | None = None) -> Excuse:
    return Excuse(code, "warning", reason, subjects, only_in_passing=True)


SKETCH = NotationRules(ends_are_owed=False)
PROGRAM = NotationRules(ends_are_final=False, ends_are_owed=False, guards_are_code=True)
