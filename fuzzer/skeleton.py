"""The skeleton of a target for one definition, as Python source."""

from collections.abc import Iterator
from textwrap import wrap

from ..spec.model.definition import Spec
from ..spec.semantics.instance import Charts
from .generate.vocabulary import RequestTemplate, Vocabulary
from .naming import with_id


def skeleton(spec: Spec, command: str) -> str:
    """Each part that is not written yet raises, so that a run cannot pass without it."""
    return "\n".join(_lines(Vocabulary(Charts(spec)), command)) + "\n"


def _lines(vocabulary: Vocabulary, command: str) -> Iterator[str]:
    charts, spec = vocabulary.charts, vocabulary.charts.spec
    machines = spec.machines.values()
    actions = dict.fromkeys(name for machine in machines for name in machine.actions)
    yield from _comment(f"A fuzz target for {spec.name}. Replace each `raise`, and then run:", "")
    yield f"#   {_printable(command)}"
    if charts.many:
        yield from ("", "import re")
    yield from ("", "", "class Target:")
    yield f"    def __init__(self{', data' if vocabulary.inputs else ''}):"
    if vocabulary.inputs:
        yield from _comment(f"`data` has {', '.join(vocabulary.inputs)}.")
    if charts.timed or vocabulary.graces:
        yield from _comment("time.time() and datetime.now() follow the history from here on.")
    if actions:
        yield from _comment(
            f"Stub your calls to the outside so that they append to this: {', '.join(actions)}. "
            "For a call with an idempotency key, append (name, key)."
        )
        yield "        self.actions = []"
    yield _todo("make a new instance, such as a row, for this history")
    yield from ("", "    def send(self, request):")
    yield from _comment("Return False to refuse it, or list your exceptions in `self.refusals`.")
    if vocabulary.guards:
        yield from _comment(f"Take {', '.join(vocabulary.guards)} from request.guards.")
    if charts.many:
        yield from _comment("A request to an instance has its id, as in `machine[ID].event`.")
        yield '        event = re.sub(r"\\[.+?\\]", "[ID]", request.event, count=1)'
    for event in dict.fromkeys(template.event for template in vocabulary.proper):
        asked = "event" if charts.many else "request.event"
        yield f"        if {asked} == {_text(with_id(event, charts.many))}:"
        yield from _comment(_about([t for t in vocabulary.proper if t.event == event]), " " * 12)
        yield f"    {_todo(f'call your handler for {event}')}"
    yield "        return False"
    if charts.timed:
        yield from ("", f"    def tick(self{', guards=None' if vocabulary.guards else ''}):")
        yield from _comment("Delete this method if deadlines fire only when a request comes.")
        yield _todo("run your scheduler once")
    states = [spec.qualified(m, s.key) for m in machines for s in m.states if s.is_leaf]
    states = [with_id(state, charts.many) for state in states]
    yield from ("", "    def state(self):", *_comment(f"Among {', '.join(states)}."))
    yield _todo("return the name of each active state, as it is stored now")
    if vocabulary.domains:
        yield from ("", "    def data(self):")
        variables = (with_id(name, charts.many) for name in vocabulary.domains)
        yield from _comment(f"Some or all of {', '.join(variables)}.")
        yield _todo("return a dict of the variables, as they are stored now")


def _about(templates: list[RequestTemplate]) -> str:
    senders = [template.by or "anyone" for template in templates]
    fields = (name for t in templates for name in (*t.payloads[0], *t.echoes, t.number) if name)
    parts = [f"request.payload[{_text(name)}]" for name in dict.fromkeys(fields)]
    if any(template.keyed for template in templates):
        parts.append("request.key")
    if any(template.fenced for template in templates):
        parts.append("request.seen")
    return f"From {' or '.join(senders)}{', with ' if parts else ''}{', '.join(parts)}."


def _comment(text: str, indent: str = " " * 8) -> list[str]:
    return [f"{indent}# {line}" for line in wrap(_printable(text), 98 - len(indent))]


def _todo(what: str) -> str:
    return f"        raise NotImplementedError({_text(what)})"


def _text(value: str) -> str:
    """A literal, in double quotes where it can be."""
    return repr(value) if '"' in value or "'" in value else f'"{repr(value)[1:-1]}"'


def _printable(text: str) -> str:
    """A name from the definition must not end its comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
