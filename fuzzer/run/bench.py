"""What all the trials of one run share, and what they find out about the target."""

from collections.abc import Callable
from typing import Any

from ...spec.model.script import Script
from ..generate.vocabulary import Vocabulary
from ..interrupt.track import Track
from ..options import Options
from .calls import Caller
from .claims import ClaimSet
from .judge import StateNames
from .target import Target


class Bench:
    def __init__(
        self, vocabulary: Vocabulary, factory: Callable[..., Any], options: Options
    ) -> None:
        self.vocabulary, self.factory, self.options = vocabulary, factory, options
        self.call, self.track = Caller(options.timeout), Track()
        self.names = StateNames(vocabulary.charts)
        self.claims = ClaimSet(vocabulary.charts.spec, self.names) if options.only_rules else None
        self.steps = 0
        self.has_database = False  # whether a statement has been seen
        self.is_async, self.has_actions = False, True
        self.compared: set[str] = set()  # the variables that data() has given
        self.named: set[str] = set()  # the actions, as actions() has given them
        self.resent = 0  # racing requests that an error of the database has ended

    def target(self, script: Script) -> Target:
        target = Target(self.factory, script, self.vocabulary, self.call)
        self.is_async, self.has_actions = target.is_async, target.has("actions")
        return target
