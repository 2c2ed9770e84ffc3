"""`enum.Enum` and its kin, and Django's `TextChoices` and `IntegerChoices`."""

from .values import (
    Called,
    Const,
    EnumMember,
    Imported,
    PyClass,
    PyFunction,
    PyScope,
    Value,
    known,
    one_or_many,
)

KINDS = (
    "Enum",
    "IntEnum",
    "StrEnum",
    "Flag",
    "IntFlag",
    "Choices",
    "TextChoices",
    "IntegerChoices",
)


def make_enum(kind: PyClass, bases: list[str]) -> None:
    """Turn the constants of a class into members. `bases` are the last names of foreign ones."""
    kind.members = []
    names, last = kind.scope.names, 0
    for name, given in names.items():
        if name.startswith("_") or isinstance(given, PyFunction):
            continue
        value, label = given, name.replace("_", " ").title()
        if isinstance(given, tuple) and given and any("Choices" in base for base in bases):
            value, label = given[0], known(given[-1], label) if given[1:] else label
        at = getattr(value, "at", kind.at)
        if isinstance(value, Called) and isinstance(value.callee, Imported):
            if not value.callee.path.endswith(".auto"):
                continue
            texts = {"StrEnum": name.lower(), "TextChoices": name}
            value = Const(next((texts[base] for base in bases if base in texts), last + 1), at)
        if type(known(value)) is int:
            last = value.value
        member = Const(
            known(value, name), at, f"{kind.name}.{name}", EnumMember(kind, name, value, label)
        )
        names[name] = next((other for other in kind.members if other == member), member)
        if names[name] is member:
            kind.members.append(member)


def from_call(call: Called, base: Value, bases: list[str]) -> PyClass | None:
    """`Enum("Stage", "new old")`, with the names in a text or a list, or with their values."""
    title, given = map(known, call.args)
    names = given.replace(",", " ").split() if isinstance(given, str) else []
    rows = [Const(name, call.at) for name in names] or call.args[1]
    rows = list(rows.items()) if isinstance(rows, dict) else rows
    if call.kwargs or not isinstance(rows, list | tuple):
        return None
    kind = PyClass(str(title), call.at, [base], PyScope(call.at.file))
    for number, row in enumerate(map(one_or_many, rows), 1):
        if len(row) not in (1, 2) or not isinstance(name := known(row[0]), str):
            return None
        automatic = Const(name.lower() if "StrEnum" in bases else number, row[0].at)
        kind.scope.names[name] = row[1] if row[1:] else automatic
    make_enum(kind, bases)
    return kind


def choices_class(call: Called) -> PyClass | None:
    """`model_utils.Choices`, whose rows are a value, perhaps a name for it, and perhaps a label."""
    members: list[Const] = []
    kind = PyClass("Choices", call.at, [], PyScope(call.at.file), members)
    for row in map(one_or_many, call.args):
        if not row or not all(isinstance(cell, Const) for cell in row[: max(len(row) - 1, 1)]):
            return None
        value, name = row[0], str(row[1 if len(row) > 2 else 0].value)
        member = EnumMember(kind, name, value, str(known(row[-1], name)))
        members.append(Const(value.value, value.at, value.spelling or name, member))
        kind.scope.names[name] = members[-1]
    return kind


def of_member(const: Const, name: str) -> Value:
    member = const.member
    if member is None:
        return None
    if name == "value" and not isinstance(member.value, Const):
        return member.value
    values = {"value": const.value, "name": member.name, "label": member.label}
    return Const(values[name], const.at, const.spelling) if name in values else None


def of_enum(kind: PyClass, name: str) -> Value:
    members = kind.members or []
    if name == "choices":
        return [(of_member(each, "value"), of_member(each, "label")) for each in members]
    if name in ("values", "names", "labels"):
        return [of_member(each, name[:-1]) for each in members]
    return None
