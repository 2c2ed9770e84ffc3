"""Those who take tasks: the protocol, and the two workers that need nothing of the application."""

import json
import sys
import threading
from decimal import Decimal
from typing import Any, Protocol

from ..spec.model.definition import Value
from ..spec.printing import printable, show_value
from .results import Completion, Task


class Worker(Protocol):
    def ask(self, prompt: str) -> Any:
        """The answer to a question."""

    def do(self, task: Task) -> Any:
        """The task's result, a `Completion`, or `task` itself to leave it open."""


class Inbox:
    """Leaves every task open, to be listed and completed later."""

    def ask(self, prompt: str) -> str:
        raise RuntimeError("an inbox has nobody to answer at once; give it a task")

    def do(self, task: Task) -> Task:
        return task


class TerminalWorker:
    """Asks the person at the terminal. With no answer, the task stays open."""

    _turn = threading.RLock()  # parallel steps share one terminal

    def ask(self, prompt: str) -> str:
        with self._turn:
            print(printable(prompt), end=" ", file=sys.stderr, flush=True)
            return sys.stdin.readline().strip() if sys.stdin else ""

    def do(self, task: Task) -> Task | Completion:
        lines = [f"Task {task.id} for {task.worker}: {task.description or task.type}"]
        for name, value in {**task.data, **task.results}.items():
            lines.append(f"  {name}: {as_typed(value)}")
        with self._turn:
            print(*map(printable, lines), sep="\n", file=sys.stderr)
            if not (answer := self.ask("Result, as text or JSON (nothing leaves it open):")):
                return task
            event = "?" if task.events else ""
            while event and event not in task.events:
                event = self.ask(f"Event to send ({', '.join(task.events)}, or nothing):")
        return Completion(typed(answer), event or None)


def typed(text: str) -> Value:
    """What a person typed: JSON if it is that, and otherwise the text."""
    try:
        json.dumps(value := json.loads(text), allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return value


def as_typed(value: Value) -> str:
    """What a person would type to give `value`."""
    if isinstance(value, Decimal):
        return show_value(value)
    return json.dumps(value, ensure_ascii=False)
