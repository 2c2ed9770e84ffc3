"""Check, draw, run and fuzz state machines under late, repeated, reordered and lost messages."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stateward.checker.check import check
    from stateward.checker.report import Finding, Report
    from stateward.diagrams.draw import draw
    from stateward.executor.clock import FakeClock
    from stateward.executor.errors import (
        IncompatibleError,
        InstanceExistsError,
        StoreError,
        UnknownInstanceError,
    )
    from stateward.executor.executor import Executor
    from stateward.executor.pipelines.calls import StepContext
    from stateward.executor.pipelines.executor import PipelineExecutor, Run
    from stateward.executor.results import (
        Completion,
        Context,
        DeferredRequest,
        HistoryRow,
        PendingAction,
        Result,
        Snapshot,
        Task,
    )
    from stateward.executor.stores.schema import metadata
    from stateward.executor.workers import Inbox, TerminalWorker, Worker
    from stateward.fuzzer.adapters.app import app_target
    from stateward.fuzzer.adapters.http import http_target
    from stateward.fuzzer.adapters.objects import object_target
    from stateward.fuzzer.failure import FuzzError
    from stateward.fuzzer.fuzz import fuzz
    from stateward.fuzzer.generate.examples import histories
    from stateward.spec.analysis.graph import graph
    from stateward.spec.loading.load import load
    from stateward.spec.model.definition import Spec
    from stateward.spec.problems import LoadError
    from stateward.spec.semantics.outcomes import Outcome

__all__ = [
    "Completion",
    "Context",
    "DeferredRequest",
    "Executor",
    "FakeClock",
    "Finding",
    "FuzzError",
    "HistoryRow",
    "Inbox",
    "IncompatibleError",
    "InstanceExistsError",
    "LoadError",
    "Outcome",
    "PendingAction",
    "PipelineExecutor",
    "Report",
    "Result",
    "Run",
    "Snapshot",
    "Spec",
    "StepContext",
    "StoreError",
    "Task",
    "TerminalWorker",
    "UnknownInstanceError",
    "Worker",
    "app_target",
    "check",
    "draw",
    "fuzz",
    "graph",
    "histories",
    "http_target",
    "load",
    "metadata",
    "object_target",
]

# Names are loaded on first use, so that each command imports only what it needs.
_HOMES = {
    "Completion": "executor.results",
    "Context": "executor.results",
    "DeferredRequest": "executor.results",
    "Executor": "executor.executor",
    "FakeClock": "executor.clock",
    "Finding": "checker.report",
    "FuzzError": "fuzzer.failure",
    "HistoryRow": "executor.results",
    "Inbox": "executor.workers",
    "IncompatibleError": "executor.errors",
    "InstanceExistsError": "executor.errors",
    "LoadError": "spec.problems",
    "Outcome": "spec.semantics.outcomes",
    "PendingAction": "executor.results",
    "PipelineExecutor": "executor.pipelines.executor",
    "Report": "checker.report",
    "Result": "executor.results",
    "Run": "executor.pipelines.executor",
    "Snapshot": "executor.results",
    "Spec": "spec.model.definition",
    "StepContext": "executor.pipelines.calls",
    "StoreError": "executor.errors",
    "Task": "executor.results",
    "TerminalWorker": "executor.workers",
    "UnknownInstanceError": "executor.errors",
    "Worker": "executor.workers",
    "app_target": "fuzzer.adapters.app",
    "check": "checker.check",
    "draw": "diagrams.draw",
    "fuzz": "fuzzer.fuzz",
    "graph": "spec.analysis.graph",
    "histories": "fuzzer.generate.examples",
    "http_target": "fuzzer.adapters.http",
    "load": "spec.loading.load",
    "metadata": "executor.stores.schema",
    "object_target": "fuzzer.adapters.objects",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'stateward' has no attribute '{name}'")
        globals()[name] = value = getattr(import_module(f"stateward.{_HOMES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
