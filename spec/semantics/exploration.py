"""The one way to run a step on unknown values: run it again for each way to answer its questions.

The step function is deterministic given its oracle's answers. So the ways in which a step can go
form a tree of questions, and `Backtracker` visits that tree depth first: each run replays the
answers of the one before up to its last open question, and takes the next answer there. The
check, the compiler, `show`, `diff` and `audit` differ only in the questions that they leave open,
and each has its own kind of `Explorer`.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, Self, TypeVar

from ..model.definition import Value
from ..problems import StopError
from .blocks import Newborn
from .step import Oracle, Step

T = TypeVar("T")

MAX_QUESTIONS = 300_000  # over all the ways in which one step can go
_TOO_MANY = "one step can go too many ways; look for a loop of `always` moves on a wide value"


class Assumption(NamedTuple):
    kind: Literal["guard", "within", "value"]
    subject: Value  # the guard's name, (state, seconds), or a sentence
    holds: bool = True


class Backtracker:
    __slots__ = ("_answers", "_options", "asked")

    def __init__(self) -> None:
        self._answers: list[int] = []
        self._options: list[int] = []
        self.asked = 0  # in this run

    def choose(self, options: int) -> int:
        """This run's answer, from 0, to a question that has so many."""
        if self.asked == len(self._answers):
            self._answers.append(0)
            self._options.append(options)
        self.asked += 1
        return self._answers[self.asked - 1]

    def advance(self) -> bool:
        """Prepare the next run. False if there is none."""
        answers, options = self._answers, self._options
        while answers and answers[-1] + 1 == options[-1]:
            answers.pop()
            options.pop()
        if answers:
            answers[-1] += 1
        self.asked = 0
        return bool(answers)


class Explorer(Oracle):
    """Declared guards and `within` go either way, and keep that answer throughout a step."""

    def __init__(self, tick: Callable[[], None] = lambda: None) -> None:
        """`tick` is called between runs, and may raise to stop them."""
        self.tick, self.backtracker = tick, Backtracker()
        self.forget()

    def forget(self) -> None:
        """Start a step afresh."""
        self.answers: dict[Hashable, Value] = {}
        self.assumed: tuple[Assumption, ...] = ()
        self.stores = 0  # a condition may have another answer once a variable has been set
        self._just_entered: frozenset[int] = frozenset()
        self.spawned: tuple[Newborn, ...] = ()  # by the earlier steps of this moment

    def go_on_from(self, step: Step) -> None:
        """Start a step that is part of the same moment as `step`, as a deferred message's is."""
        self.stores += 1  # it has another payload
        self.spawned += step.spawned
        self._just_entered = self._just_entered.union(*(each.entries for each in step.microsteps))

    @contextmanager
    def supposing(self, verdicts: Iterable[Assumption]) -> Iterator[None]:
        """For a step that is only thought through. Guards and `within` repeat `verdicts`."""
        outer = self.answers, self.assumed, self.stores, self._just_entered, self.spawned
        self.forget()
        self.answers = {a.subject: a.holds for a in verdicts if a.kind != "value"}
        try:
            yield
        finally:
            self.answers, self.assumed, self.stores, self._just_entered, self.spawned = outer

    def every(self, run: Callable[[Self], T]) -> Iterator[tuple[T, tuple[Assumption, ...]]]:
        """The result of `run` under each set of answers, with what those assume."""
        self.backtracker = backtracker = Backtracker()
        asked = 0
        while True:
            self.forget()
            yield run(self), self.assumed
            asked += backtracker.asked + self.stores
            if not backtracker.asked or not backtracker.advance():
                return
            self.tick()
            if asked > MAX_QUESTIONS:
                raise StopError(_TOO_MANY)

    def choose(self, options: Sequence[T]) -> T:
        return options[0] if len(options) == 1 else options[self.backtracker.choose(len(options))]

    def answer(
        self, question: Hashable, options: Sequence[T], assume: Callable[[T], Assumption]
    ) -> T:
        """One of `options`, and the same again if `question` comes again."""
        if question not in self.answers:
            self.answers[question] = self.choose(options)
            self.assumed += (assume(self.answers[question]),)
        chosen: T = self.answers[question]
        return chosen

    def either(self, question: Hashable, assume: Callable[[bool], Assumption]) -> bool:
        return self.answer(question, (True, False), assume)

    def guard(self, name: str, data: Sequence[Value]) -> bool:
        return self.either(name, lambda holds: Assumption("guard", name, holds))

    def within(self, state: int, seconds: float) -> bool:
        if state in self._just_entered:
            return True
        question = state, seconds
        return self.either(question, lambda holds: Assumption("within", question, holds))
