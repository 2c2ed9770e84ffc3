"""What a run does next. Its history is all that it goes by, so any process can take it up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...spec.model.definition import Value
from ...spec.model.pipeline import Pipeline, PipelineStep, Stage
from ...spec.semantics.evaluate import compile_condition
from ..attempts import cause_of
from ..errors import TaskError
from ..results import Completion, Context
from ..transaction import Transactions
from ..values import copy_of
from ..waiting import call
from .calls import StepContext, StepFunction
from .steps import Steps
from .summaries import DONE, RunSummary, Summaries


class Progress:
    def __init__(
        self,
        pipeline: Pipeline,
        steps: Mapping[str, Steps],
        functions: Mapping[str, StepFunction],
        guards: Mapping[str, StepFunction],
    ) -> None:
        self._pipeline, self._steps = pipeline, steps
        self._waves, self._order = pipeline.waves, pipeline.steps
        self._functions, self._guards = functions, guards
        self.summaries = Summaries(steps)
        self.runs: Transactions

    def summary(self, run: str) -> RunSummary:
        return self.summaries.of(self.runs, run)

    def current(self, summary: RunSummary) -> tuple[Stage | None, list[PipelineStep]]:
        """The first steps that are not behind the run, without those that it skips."""
        for place in range(summary.wave, len(self._waves)):
            (stage, wave), summary.wave = self._waves[place], place
            steps = [step for step in wave if step.name not in summary.skipped]
            if not all(map(summary.is_done, steps)):
                return stage, steps
        return None, []

    def values(
        self,
        run: str,
        summary: RunSummary,
        before: Sequence[PipelineStep],
        wanted: set[str] | None = None,
    ) -> dict[str, Value]:
        """The run's inputs, and what the steps `before` have made; or of that, the `wanted`."""
        values = dict(summary.inputs)
        makers = {s.output.name if s.output else s.name: s for s in before if summary.is_done(s)}
        for name, step in makers.items():
            if wanted is None or (step.output and name in wanted):
                if step.name not in summary.results:
                    summary.results[step.name] = self._steps[step.name].result(run)
                if (result := summary.results[step.name]) is not None or step.output:
                    values[name] = result
        return copy_of(values)

    def advance(self, job: Context) -> Completion | None:
        summary = self.summary(job.id)
        if summary.state == "in_progress":
            return self._forward(job.id, summary)
        return self._backward(job.id, summary) if summary.state == "compensating" else None

    def undo(self, job: Context) -> Completion:
        assert job.request
        name = self.summaries.name_of(job.request.payload["step"])
        if name not in self._steps or not (function := self._steps[name].step.undo):
            raise TaskError(f"the pipeline no longer has an `undo` for the step `{name}`")
        steps = self._steps[name]
        context = steps.context(job.id, steps.given(job.id))
        key, output = f"{context.idempotency_key}:undo", steps.result(job.id)
        call(self._functions[function], replace(context, idempotency_key=key, output=output))
        return Completion(None, "undone", job.request.payload)

    def _forward(self, run: str, summary: RunSummary) -> Completion | None:
        stage, wave = self.current(summary)
        if stage is None:
            return Completion(None, "complete")
        running = [self._steps[step.name] for step in wave if step.name not in summary.ended]
        if fresh := [steps for steps in running if steps.step.name not in summary.started]:
            if verdict := self._decide(run, summary, stage, wave):
                return verdict
            self._start(run, summary, stage, fresh)
        if running:
            return None
        if self._pipeline.rolls_back:
            return Completion(None, "begin_compensation")
        failed = ", ".join(f"`{step.name}`" for step in wave if not summary.is_done(step))
        return Completion(None, "fail", {"cause": f"{failed} failed"})

    def _decide(
        self, run: str, summary: RunSummary, stage: Stage, wave: Sequence[PipelineStep]
    ) -> Completion | None:
        """Ask the conditions of a wave, until one says to skip its step."""
        for step in (s for s in wave if s.name not in summary.chosen):
            steps = self._steps[step.name]
            if (step.when or stage.type == "choice") and not steps.record(run):
                if stage.type == "choice" and step is not wave[0]:
                    return Completion(None, "skip", {"step": steps.key})
                given = self._given(run, summary, stage, step)
                try:
                    if not self._holds(steps.context(run, copy_of(given)), step):
                        return Completion(None, "skip", {"step": steps.key})
                except Exception as error:  # noqa: BLE001  (whatever the user's guard raises)
                    cause = f"the condition of `{step.name}` failed: {cause_of(error)}"
                    event = "give_up" if self._pipeline.rolls_back else "fail"
                    return Completion(None, event, {"cause": cause})
                if (
                    stage.type == "choice"
                ):  # before the others are skipped, so it is not asked again
                    steps.create(run, given)
            summary.chosen.add(step.name)
        return None

    def _start(self, run: str, summary: RunSummary, stage: Stage, fresh: Sequence[Steps]) -> None:
        states = [steps.state(run) for steps in fresh]
        for steps, state in zip(fresh, states, strict=True):
            if state is None:
                steps.create(run, self._given(run, summary, stage, steps.step))
        for steps, state in zip(fresh, states, strict=True):
            # The key lets each turn of the run start a step once, whichever event does it.
            event = "retry" if state == "failed" else "initial_start"
            steps.send(run, event, f"turn {summary.version}")
            summary.started.add(steps.step.name)

    def _backward(self, run: str, summary: RunSummary) -> Completion | None:
        # A step that was added since may stand before those that have begun.
        left = (s for s in self._order if not summary.is_done(s) and s.name not in summary.idle)
        unfinished = {steps: steps.state(run) for steps in (self._steps[s.name] for s in left)}
        summary.idle.update(s.step.name for s, state in unfinished.items() if state is None)
        if busy := [s for s, state in unfinished.items() if state in ("in_progress", *DONE)]:
            for steps in busy:  # each will report its end, which brings the run here again
                steps.withdraw(run)
            return None
        undone = set(summary.steps["undone"])
        for name, end in reversed(summary.ended.items()):
            if end not in DONE or name in undone:
                continue
            if name not in self._steps and name not in summary.harmless:
                raise TaskError(
                    f"the step `{name}` has completed and may need undoing, but the pipeline no "
                    f"longer has it; put it back, or give its successor `was: {name}`"
                )
            if name in self._steps and self._steps[name].step.undo:
                begun = name in summary.steps["undo"]
                return None if begun else Completion(None, "undo", {"step": self._steps[name].key})
        for steps, state in unfinished.items():
            if state == "failed":
                steps.send(run, "compensate")
        return Completion(None, "finish_compensation")

    def _given(
        self, run: str, summary: RunSummary, stage: Stage, step: PipelineStep
    ) -> dict[str, Value]:
        """A step that names no input is given all that there is."""
        first = step if stage.type == "sequential" else stage.steps[0]
        wanted = {name for name, _ in step.reads} if step.inputs or step.over else None
        return self.values(run, summary, self._order[: self._order.index(first)], wanted)

    def _holds(self, context: StepContext, step: PipelineStep) -> bool:
        scope: Any = _ConditionScope(context, self._guards)
        return not step.when or compile_condition(step.when.term, "")(scope)


@dataclass
class _ConditionScope:
    context: StepContext
    guards: Mapping[str, StepFunction]

    def field(self, dotted: str) -> Value:
        value: Value = self.context.data
        for name in dotted.split("."):
            if not isinstance(value, Mapping) or name not in value:
                raise LookupError(f"`{dotted}` has no value")
            value = value[name]
        return value

    def guard(self, name: str) -> bool:
        return bool(call(self.guards[name], self.context))
