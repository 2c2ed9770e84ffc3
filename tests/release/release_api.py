"""Describes the public names, and says where a later description breaks an earlier one."""

import dataclasses
import enum
import inspect

import stateward

# Only stateward makes these, from internal parts. Their fields are tested on real objects.
OPAQUE = {"Finding", "Report", "Spec"}
# Classes that the manual presents as functions.
FUNCTIONS = {"http_target", "object_target"}


def default(value):
    if callable(value) or repr(value) == "<factory>":
        return "..."  # there is one, but it has no lasting text
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def parameters(function):
    """As they are written in a `def`, such as `["id", "*", "by=None"]`."""
    words = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self" or name.startswith("_"):
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and not any(w[0] == "*" for w in words):
            words.append("*")
        word = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        word += name
        if parameter.default is not parameter.empty:
            word += f"={default(parameter.default)}"
        if parameter.kind is parameter.POSITIONAL_ONLY:
            words = [*(w for w in words if w != "/"), word, "/"]
        else:
            words.append(word)
    return words


def function(thing):
    return {"async": inspect.iscoroutinefunction(thing), "parameters": parameters(thing)}


def members(kind):
    if issubclass(kind, enum.Enum):
        yield from ((member.name, {"value": member.value}) for member in kind)
        return
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    for name in {*dir(kind), *(field.name for field in fields)}:
        if name in ("__enter__", "__exit__"):
            yield name, {}
        elif not name.startswith("_"):
            member = getattr(kind, name, None)
            yield name, function(member) if inspect.isfunction(member) else {"attribute": True}


def described():
    found = {}
    for name in stateward.__all__:
        thing = getattr(stateward, name)
        if not callable(thing):
            found[name] = {}
        elif name in FUNCTIONS or not inspect.isclass(thing):
            found[name] = function(thing)
        elif name in OPAQUE:
            found[name] = {}
        elif issubclass(thing, Exception):
            bases = (base.__name__ for base in thing.__mro__[1:-3])
            found[name] = {"bases": sorted(bases)}
        else:
            if issubclass(thing, enum.Enum):
                found[name] = {"bases": ["StrEnum"] if issubclass(thing, enum.StrEnum) else []}
            else:
                found[name] = {} if name == "Worker" else {"parameters": parameters(thing)}
            found |= {f"{name}.{member}": what for member, what in members(thing)}
    return found


def _ways(words):
    """How each parameter can be passed: `{name: (position, by keyword, default)}`."""
    ways, positional = {}, True
    for place, word in enumerate(words):
        name, _, value = word.partition("=")
        positional = positional and not name.startswith("*")
        if name not in ("*", "/"):
            ways[name] = (len(ways) if positional else None, "/" not in words[place:], value)
    return ways


def _broken_calls(pinned, today):
    old, new = _ways(pinned), _ways(today)
    for name, (position, keyword, value) in old.items():
        if name not in new:
            yield f"`{name}` is gone"
            continue
        new_position, new_keyword, new_value = new[name]
        if position not in (None, new_position):
            yield f"`{name}` has moved"
        if keyword and not new_keyword:
            yield f"`{name}` is no longer a keyword"
        if value and value != new_value:
            yield f"`{name}` has lost its default"
    for name, (_, _, value) in new.items():
        if name not in old and not value and not name.startswith("*"):
            yield f"`{name}` is new and required"


def breaks(pinned, today):
    """What a user of one pinned name can no longer do. `today` is None if the name is gone."""
    if today is None:
        return ["it is gone"]
    found = []
    for key, old in pinned.items():
        if key == "parameters" and key in today:
            found += _broken_calls(old, today[key])
        elif key == "bases":
            found += [f"it is no {base}" for base in old if base not in today.get(key, ())]
        elif old != today.get(key):
            found.append(f"`{key}` has changed")
    return found
