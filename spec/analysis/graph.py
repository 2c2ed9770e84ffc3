"""A definition as a networkx graph."""

from collections.abc import Container

import networkx as nx

from ..loading.load import Source, load
from ..model.definition import Machine, Transition
from ..model.pipeline import Pipeline
from .origins import DataFlow
from .table import Table


def graph(spec: Source) -> "nx.MultiDiGraph[str]":
    """The states and moves of a definition.

    A node is a state's path (`machine.path` in a system), with the attributes machine, name,
    parent, initial, final and terminal. An edge has event, kind, by, when and actions.
    Of a pipeline, the nodes are its steps, and an edge hands a `variable` from one to another.
    """
    spec = load(spec)
    if spec.pipeline:
        return data_graph(spec.pipeline, DataFlow(spec.pipeline), spec.name)
    result: nx.MultiDiGraph[str] = nx.MultiDiGraph(name=spec.name)
    for machine in spec.machines.values():
        nodes = [spec.qualified(machine, state.path) for state in machine.states]
        starts = {s for state in machine.states if state.initial for s in state.initial.targets}
        for state in machine.states[1:]:
            result.add_node(
                nodes[state.index],
                machine=machine.name,
                name=state.name,
                parent=nodes[state.parent] if state.parent else None,
                initial=state.index in starts,
                final=state.final,
                terminal=state.terminal,
            )
        for source, target, t in Table(spec, machine).moves:
            result.add_edge(
                nodes[source.index],
                nodes[target.index],
                event=t.event,
                kind=t.kind,
                by=list(t.by),
                when=t.when.text if t.when else None,
                actions=[action for block in t.blocks for action in block.actions],
            )
    return result


def data_graph(pipeline: Pipeline, flow: DataFlow, name: str = "") -> "nx.MultiDiGraph[str]":
    result: nx.MultiDiGraph[str] = nx.MultiDiGraph(name=name)
    for stage in pipeline.stages:
        for step in stage.steps:
            result.add_node(
                step.name,
                stage=stage.name,
                function=step.action.name,
                actor=step.action.actor,
                type=step.action.type,
                when=step.when.text if step.when else None,
            )
    for read in flow.reads:
        for maker in filter(None, (*read.makers, *read.rivals)):
            result.add_edge(maker.name, read.step.name, variable=read.variable.name)
    return result


def connected_states(
    table: Table, start: frozenset[int], without: Container[Transition] = ()
) -> set[int]:
    """The states that the table alone, whatever its guards say, connects to `start`."""
    machine: Machine = table.machine
    moves: nx.DiGraph[int] = nx.DiGraph([(-1, state) for state in start])
    moves.add_edges_from((s.index, s.parent) for s in machine.states[1:])
    kept = (t for t in machine.transitions if t not in without)
    moves.add_edges_from((t.source, s) for t in kept for s in table.landing(t))
    return set(nx.descendants(moves, -1))
