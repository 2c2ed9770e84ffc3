"""Check, draw, run and fuzz state machines under late, repeated, reordered and lost messages."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stateward.checker.check import check
    from stateward.checker.finding import Finding, Report
    from stateward.spec.graph import graph
    from stateward.spec.load import load
    from stateward.spec.model import Spec
    from stateward.spec.problems import LoadError

__all__ = ["Finding", "LoadError", "Report", "Spec", "check", "graph", "load"]

# Names are loaded on first use, so that each command imports only what it needs.
_HOMES = {
    "Finding": "checker.finding",
    "LoadError": "spec.problems",
    "Report": "checker.finding",
    "Spec": "spec.model",
    "check": "checker.check",
    "graph": "spec.graph",
    "load": "spec.load",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'stateward' has no attribute '{name}'")
        globals()[name] = value = getattr(import_module(f"stateward.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
