"""The definitions that ship here, fitted to one pipeline."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...spec.loading.load import load
from ...spec.model.definition import Spec
from ...spec.model.durations import format_duration
from ...spec.model.pipeline import Breaker, Pipeline, PipelineStep
from ...spec.semantics.instance import Charts
from ...spec.writers.data import data


@cache
def shipped(name: str) -> Spec:
    return load(Path(__file__).with_name(f"{name}.yaml"))


def for_run(pipeline: Spec) -> Charts:
    return Charts(replace(shipped("run"), name=pipeline.name, was=pipeline.was))


def shape_of(pipeline: Pipeline) -> str:
    """What decides which steps a run waits for."""
    return repr([[(step.name, step.was) for step in wave] for _, wave in pipeline.waves])


def for_step(pipeline: str, step: PipelineStep, is_task: bool) -> Charts:
    spec = shipped("step")
    (machine,) = spec.machines.values()
    kind = "human" if is_task else "code"
    actor = step.action.actor or step.action.name
    perform = replace(step.action, name="perform", actor=actor, type=kind, on_error="fail")
    machine = replace(machine, actions={**machine.actions, "perform": perform})
    return Charts(replace(spec, name=f"{pipeline}/{step.name}", machines={machine.name: machine}))


def for_breaker(name: str, breaker: Breaker) -> Charts:
    text = json.dumps(data(shipped("breaker")))
    body = json.loads(text.replace('"30s"', json.dumps(format_duration(breaker.reset))))
    body["data"]["left"] = {"range": [1, breaker.failures], "initial": breaker.failures}
    body["states"]["closed"]["entry"] = {"set": {"left": breaker.failures}}
    return Charts(replace(load(body), name=name))
