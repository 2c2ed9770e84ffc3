"""Builds a pipeline. Whether its data flows is for the check to say."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ..model.definition import Actor, Named, Spec, Term
from ..model.pipeline import Breaker, Mention, Pipeline, PipelineStep, Stage
from ..problems import Position
from ..tree import Node, Pairs, Scalar
from . import declarations
from .claims import Claims
from .expressions import Destination, ExpressionError, expression
from .fields import Body, Fields
from .names import Namespace

MAX_STEPS = 1000
CONCURRENCY, MAX_CONCURRENCY = 8, 256
PIPELINE_KEYS = ("pipeline", "was", "inputs", "stages", "actors", "guards", "on_failure", "allow")
ON_FAILURE = ("fail", "rollback")
BREAKER_KEYS = ("failures", "reset")
MAX_FAILURES = 10_000
STAGE_KEYS = ("name", "type", "steps")
STAGE_TYPES = ("sequential", "parallel", "choice")
STEP_KEYS = (
    "name", "function", "actor", "type", "input", "output", "when", "map", "concurrency", "reduce",
    "retry", "breaker", "undo", "deadline", "ui", "was",
)  # fmt: skip
_TYPE_OF_KIND = {"human": "human", "agent": "agentic", "model": "generative"}


def build(fields: Fields, tree: Pairs) -> Spec:
    top = fields.body(tree, "a pipeline", PIPELINE_KEYS)
    if "pipeline" not in top:
        fields.error(tree.position, "the pipeline has no name", "add `pipeline: NAME` at the top")
    name = fields.name(top.get("pipeline"), "`pipeline`") or Scalar("", "", tree.position)
    actors = declarations.actors(fields, top.get("actors"))
    guards = declarations.guards(fields, top.get("guards"))
    pipeline = Pipeline(
        stages=tuple(_stages(fields, top.get("stages"), actors, guards)),
        inputs=_mentions(fields, top.get("inputs")),
        guards=tuple(guards.values()),
        rolls_back=fields.choice(top.get("on_failure"), "`on_failure`", ON_FAILURE) == "rollback",
    )
    if not pipeline.stages:
        fix = "add `stages: [{name: NAME, steps: [{function: NAME}]}]`"
        fields.error(name.position, "the pipeline has no stages", fix)
    if len(pipeline.steps) > MAX_STEPS:
        message = f"a pipeline may have at most {MAX_STEPS:,} steps"
        fields.error(name.position, message, "use `map` for steps that are alike", "too-large")
    first: dict[str, PipelineStep] = {}
    for step in pipeline.steps:
        if (other := first.setdefault(step.name, step)) is not step:
            message = f"the step on line {other.position.line} is called `{step.name}` too"
            fields.error(step.position, message, "a run knows a step by its `name`: rename one")
    fields.check_former_names(pipeline.steps, "step")
    allow = Claims(fields, {}, Namespace({}, None)).allow(top.get("allow"))
    return Spec(
        **fields.naming(name, top),
        machines={},
        actors=actors,
        allow=tuple(allow),
        pipeline=pipeline,
    )


def _stages(
    fields: Fields, node: Node | None, actors: Mapping[str, Actor], guards: Mapping[str, Named]
) -> Iterator[Stage]:
    for number, item in enumerate(fields.items(node), 1):
        body = fields.body(item, "a stage", STAGE_KEYS)
        unnamed = Scalar(None, f"stage {number}", item.position)
        name = fields.name(body.get("name"), "a stage's `name`") or unnamed
        steps = tuple(_step(fields, s, actors, guards) for s in fields.items(body.get("steps")))
        kind = fields.choice(body.get("type"), "type of stage", STAGE_TYPES) or "sequential"
        if not steps:
            fields.error(item.position, f"`{name.text}` has no steps", "add `steps`, or remove it")
        for step in steps[:-1]:
            if kind == "choice" and not step.when:
                message = f"`{step.name}` has no `when`, so no later step of the choice can run"
                fields.error(step.position, message, "give it one, or make it the last")
        yield Stage(**fields.naming(name, body), type=kind, steps=steps)


def _step(
    fields: Fields, node: Node, actors: Mapping[str, Actor], guards: Mapping[str, Named]
) -> PipelineStep:
    body: Body = {"function": node}
    if not isinstance(node, Scalar):
        body = fields.body(node, "a step", STEP_KEYS)
    given = [fields.name(body.get(key), f"a step's `{key}`") for key in ("name", "function")]
    if not any(given):
        fields.error(node.position, "this step has no `name` or `function`", "add `function: NAME`")
    named = [name for name in given if name] or [Scalar("", str(node.position), node.position)]
    action = declarations.action(fields, named[-1], body)
    if "type" not in body:
        action = replace(action, type=usual_type(action.actor, actors))
    for key in ("concurrency", "reduce"):
        if key in body and "map" not in body:
            fields.error(body[key].position, f"`{key}` needs `map`", "add `map: VARIABLE`")
    for key in ("map", "breaker"):
        if action.is_task and key in body:
            message = f"a task for `{action.actor or 'a worker'}` cannot have `{key}`"
            fix = "give the worker the whole job, or call it from a step of `type: code`"
            fields.error(body[key].position, message, fix, "unsupported")

    def word(key: str) -> Mention | None:
        name = fields.name(body.get(key), f"`{key}`")
        return Mention(name.text, name.position) if name else None

    over, reduce, undo = word("map"), word("reduce"), word("undo")
    return PipelineStep(
        **fields.naming(named[0], body),
        action=action,
        inputs=_mentions(fields, body.get("input")),
        output=word("output"),
        when=expression(fields, body["when"], _Variables(guards)) if "when" in body else None,
        over=over,
        concurrency=fields.count(body, "concurrency", MAX_CONCURRENCY)
        or (CONCURRENCY if over else 1),
        reduce=reduce and reduce.name,
        undo=undo and undo.name,
        breaker=_breaker(fields, body),
    )


def usual_type(actor: str | None, actors: Mapping[str, Actor]) -> str:
    """The type of a step that gives none."""
    kind = actors[actor].kind if actor and actor in actors else None
    return _TYPE_OF_KIND.get(kind or (actor or "").lower(), "code")


def _breaker(fields: Fields, step: Body) -> Breaker | None:
    if not isinstance(node := step.get("breaker"), Pairs):
        return Breaker() if fields.flag(step, "breaker") else None
    body, usual = fields.body(node, "`breaker`", BREAKER_KEYS), Breaker()
    failures = fields.count(body, "failures", MAX_FAILURES)
    reset = fields.duration(body.get("reset"))
    return Breaker(failures or usual.failures, reset or usual.reset)


def _mentions(fields: Fields, node: Node | None) -> tuple[Mention, ...]:
    found: dict[str, Position] = {n.text: n.position for n in fields.names(node, "a variable")}
    return tuple(map(Mention._make, found.items()))


class _Variables:
    """In a condition, a name is a declared guard or else a variable."""

    def __init__(self, guards: Mapping[str, Named]) -> None:
        self._guards = guards

    def name(self, dotted: str) -> Term:
        return Term("guard" if dotted in self._guards else "field", dotted, value=dotted)

    def call(self, function: str, argument: str) -> Term:
        fix = "declare a name under `guards`, and bind a function to it"
        raise ExpressionError(f"a condition cannot call `{function}`", fix, "unsupported")

    def aggregate(self, function: str, read: object) -> Term:
        return self.call(function, "")

    def exact(self, term: Term, into: Destination | None) -> Term:
        return term

    def review(self, term: Term, warn: Callable[[str, str], None]) -> None:
        pass
