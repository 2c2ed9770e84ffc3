"""What was added, removed or altered in the text, whether or not any run is the worse for it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..spec.analysis.table import Table
from ..spec.model.definition import Action, Block, Machine, Spec, State, Transition
from ..spec.model.durations import format_duration
from ..spec.semantics.chart import Chart
from ..spec.semantics.migrate import kind_misfit
from ..spec.writers.data import data, spelled
from .change import ADDED, BREAKING, CHANGED, UNOPENABLE, WARNING, Change, ChangeKind
from .versions import Versions

Moves = dict[tuple[str, str, str], list[Transition]]  # by source, event and target


def of_machine(versions: Versions) -> Iterator[Change]:
    old, new = versions.old, versions.new
    name = new.machine.name
    olds, news = _Aspects(old), _Aspects(new)
    counterparts = {after: before for before, after in versions.states.items()}
    for state in (s for s in old.states if s.index not in versions.states and not s.synthetic):
        message = f"the state `{state.key}` is gone; no instance rests in it"
        yield Change(CHANGED, "state-removed", name, state.key, message, state.position, _at(state))
    for state in (s for s in new.states[1:] if not s.synthetic):
        said = partial(Change, machine=name, subject=state.key, position=state.position)
        if (index := counterparts.get(state.index)) is None:
            yield said(ADDED, "state-added", message=f"the state `{state.key}`", states=_at(state))
            continue
        was = old.states[index]
        if was.path != state.path or (was.is_leaf and not state.is_leaf):
            what = f"is now `{state.path}`" if was.path != state.path else "now has states inside"
            yield said(CHANGED, "state-moved", message=f"`{was.path}` {what}", states=_at(was))
        if altered := _altered(olds.state(index), news.state(state.index)):
            yield said(CHANGED, "state-changed", message=f"`{state.key}`: {altered}")
    yield from _of_actions(old.machine, new.machine)
    yield from _of_many(old, new)
    yield from _of_constants(old.machine, new.machine)
    titles = {
        t: o.transitions[0].event for o, d in versions.deadlines.items() for t in d.transitions
    }
    before, after = _moves(old, versions.paths, {}), _moves(new, {}, titles)
    for key in before | after:
        (source, event, target), first = key, (after.get(key) or before[key])[0]
        title = f"`{event}` in `{source}`" if source else f"`{event}` in every state"
        arrows = []
        if target:
            title += f" to `{target}`"
            arrows.append((source, target))
        said = partial(Change, machine=name, subject=event, position=first.position, moves=arrows)
        if key not in before:
            yield said(ADDED, "move-added", message=title)
        elif key not in after:
            yield said(CHANGED, "move-removed", message=f"{title} is gone")
        elif altered := _altered(olds.move(before[key]), news.move(after[key])):
            yield said(CHANGED, "move-changed", message=f"{title}: {altered}")


def _of_many(old: Chart, new: Chart) -> Iterator[Change]:
    was, now = old.machine, new.machine
    said = partial(Change, machine=now.name, subject=now.name, position=now.position)
    if kind_misfit(now, bool(was.many)):
        what = "now has many instances" if now.many else "no longer has many instances"
        message = f"`{now.name}` {what}, so its events have other addresses, and the store can no "
        yield said(BREAKING, "many-changed", message=f"{message}longer open an instance with it")
    elif was.name in old.spec.made_on_demand and now.name not in new.spec.made_on_demand:
        message = f"`{now.name}` is now spawned, so a request for a new id is refused"
        yield said(BREAKING, "many-changed", message=message)
    elif was.many != now.many:
        message = f"the check now tries {now.many} of `{now.name}`, not {was.many}"
        yield said(CHANGED, "many-changed", message=message)


def _of_constants(old: Machine, new: Machine) -> Iterator[Change]:
    """No run changes one, so the search sees only its `initial`. But `create` may override that."""
    written = {variable for block in old.blocks for variable, _ in block.sets}
    constants = {v.name: v for v in old.variables if not (v.is_input or v in written)}
    for now in (variable for variable in new.variables if variable.name in constants):
        was = constants[now.name].domain
        ends = (*was.values, *was.bounds.values())
        if any(now.domain.taken(value) not in now.domain for value in ends):
            message = (
                f"`{now.name}` must now be {now.domain}, so an instance that was created with "
                "another value cannot be opened"
            )
            yield Change(WARNING, "data-narrowed", new.name, now.name, message, now.position)


def _of_actions(old: Machine, new: Machine) -> Iterator[Change]:
    def aspects(action: Action) -> dict[str, object]:
        names = ("type", "actor", "on_error", "attempts", "backoff", "deadline")
        return {name: getattr(action, name) for name in names}

    for name, was in old.actions.items():
        now = new.actions.get(name)
        if now is None and was.is_task:
            message = f"`{name}` is gone, and an instance may have a task open for it{UNOPENABLE}"
            yield Change(BREAKING, "task-removed", new.name, name, message, new.position)
        elif now and (now.deadline or math.inf) < (was.deadline or math.inf):
            message = f"`{name}` now waits only {format_duration(now.deadline or 0)}"
            yield Change(BREAKING, "deadline-shortened", new.name, name, message, now.position)
        elif now and (altered := _altered(aspects(was), aspects(now))):
            message = f"the action `{name}`: {altered}"
            yield Change(CHANGED, "action-changed", new.name, name, message, now.position)


def of_claims(old: Spec, new: Spec) -> Iterator[Change]:
    """Rules, pairs and what is said of senders."""
    before, after = (_claims(data(spec)) for spec in (old, new))
    yield from _entries(new, before, after, "claim", CHANGED)


def of_pipeline(old: Spec, new: Spec) -> Iterator[Change]:
    before, after = data(old), data(new)
    assert old.pipeline and new.pipeline
    for name, at in new.pipeline.inputs:
        if name not in dict(old.pipeline.inputs):
            message = f"`{name}` is a new input, which no caller gives and no run has"
            yield Change(BREAKING, "input-required", new.name, name, message, at)
    for name, _ in old.pipeline.inputs:
        if new.pipeline.inputs and name not in dict(new.pipeline.inputs):  # with none, any is taken
            message = f"the input `{name}` is gone, so a caller that gives it is refused"
            yield Change(BREAKING, "request-refused", new.name, name, message, new.position)
    policies = ({"on_failure": written.get("on_failure", "fail")} for written in (before, after))
    if altered := _altered(*policies):
        yield Change(CHANGED, "pipeline-changed", new.name, "on_failure", altered, new.position)
    steps = {step.name: step for step in new.pipeline.steps}
    for step in old.pipeline.steps:
        now = steps.get(step.name)
        if now and (now.action.deadline or math.inf) < (step.action.deadline or math.inf):
            message = f"`{step.name}` now waits only {format_duration(now.action.deadline or 0)}"
            yield Change(BREAKING, "deadline-shortened", new.name, step.name, message, now.position)
    yield from _entries(new, _steps(old, before), _steps(new, after), "step", BREAKING)


def _at(state: State) -> dict[str, None]:
    return {state.path: None}


def _entries(
    new: Spec, before: Mapping[str, Any], after: Mapping[str, Any], what: str, removal: ChangeKind
) -> Iterator[Change]:
    for name in {**before, **after}:
        said = partial(Change, machine=new.name, subject=name, position=new.position)
        if name not in before:
            yield said(ADDED, f"{what}-added", message=name)
        elif name not in after:
            yield said(removal, f"{what}-removed", message=f"{name} is gone")
        elif altered := _altered(before[name], after[name]):
            yield said(CHANGED, f"{what}-changed", message=f"{name}: {altered}")


def _steps(spec: Spec, written: Mapping[str, Any]) -> dict[str, Any]:
    assert spec.pipeline
    bodies = ((stage, body) for stage in written["stages"] for body in stage["steps"])
    return {
        f"the step `{step.name}`": {**body, "stage": stage.get("name"), "runs": stage.get("type")}
        for step, (stage, body) in zip(spec.pipeline.steps, bodies, strict=True)
    }


def _claims(written: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **{f"the actor `{name}`": body for name, body in written.get("actors", {}).items()},
        **{f"the rule `{name}`": body for name, body in written.get("rules", {}).items()},
        **{"the illegal pair `{} -> {}`".format(*pair): {} for pair in written.get("illegal", ())},
    }


def _moves(chart: Chart, paths: Mapping[str, str], titles: Mapping[Transition, str]) -> Moves:
    found: Moves = {}
    arrows = [(a.path, b.path, t) for a, b, t in Table(chart.spec, chart.machine).moves]
    arrows += [
        (chart.states[t.source].path, "", t) for t in chart.machine.transitions if not t.targets
    ]
    for source, target, t in arrows:
        key = paths.get(source, source), titles.get(t, t.event), paths.get(target, target)
        found.setdefault(key, []).append(t)
    return found


class _Aspects:
    """The parts of states and moves, in words that are the same however the file spells them."""

    def __init__(self, chart: Chart) -> None:
        self._states = chart.states
        self._spelled = partial(spelled, replace(chart.spec, is_system=True), chart.machine)

    def state(self, index: int) -> dict[str, object]:
        state = self._states[index]
        end = next((end for end in ("final", "terminal") if getattr(state, end)), None)
        return {"end": end, "entry": self._work(state.entry), "exit": self._work(state.exit)}

    def move(self, alike: list[Transition]) -> dict[str, object]:
        waits = (d for t in alike for d in self._states[t.source].deadlines if t in d.transitions)
        return {
            "by": sorted({by for t in alike for by in t.by or ("anybody",)}),
            "when": [self._spelled(t.when) for t in alike if t.when],
            "within": [format_duration(t.within) for t in alike if t.within is not None],
            "the wait": [
                d.text if d.seconds is None else format_duration(d.seconds) for d in waits
            ],
            "kind": sorted({t.kind for t in alike}),
            "work": self._work(block for t in alike for block in t.blocks),
        }

    def _work(self, blocks: Iterable[Block]) -> list[str]:
        work = []
        for block in blocks:
            work += [f"{variable.name} = {self._spelled(value)}" for variable, value in block.sets]
            for spawn in block.spawns:
                inputs = ", ".join(f"{v.name}={self._spelled(value)}" for v, value in spawn.sets)
                work.append(f"spawn {spawn.machine}({inputs})".removesuffix("()"))
            work += block.actions
            sends = {s.reply or -n: s for n, s in enumerate(block.sends)}.values()
            work += [f"send {'sender' if s.reply else s.machine}.{s.event}" for s in sends]
            work += [f"raise {event}" for event in block.raises]
        return work


def _altered(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    def shown(value: object) -> str:
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value or "")
        return "true" if value is True else text or "none"

    keys = (key for key in {**before, **after} if key not in ("label", "description", "was"))
    pairs = ((key, shown(before.get(key)), shown(after.get(key))) for key in keys)
    return "; ".join(f"{key} was {was}, now {now}" for key, was, now in pairs if was != now)
